"""Tell the template's text and code from a user's edits.

In a checkout the template's files are the ones that the user edits, so the package keeps their sources in
template.json. After changing them, run `python -m threshold_report.rendering.template_diff`.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from threshold_report.paths import TEMPLATE
from threshold_report.rendering.cells import get_tags, split_paragraphs
from threshold_report.rendering.parameters import find_parameters_cell, parse_parameters
from threshold_report.rendering.project import NOTEBOOKS, read_notebook

SNAPSHOT_PATH = Path(__file__).with_name("template.json")


def read_sources(directory: Path) -> dict[str, Any]:
    """Return the parameter values of each notebook in `directory`, and the project's other code and prose."""
    parameters = {}
    code = [(directory / "helpers.py").read_text(errors="replace").strip()]
    markdown = [path.read_text() for path in sorted(directory.glob("assets/sections/*.md"))]
    for name in NOTEBOOKS:
        notebook = read_notebook(directory / name)
        parameters[name] = parse_parameters(find_parameters_cell(notebook)["source"])
        for cell in notebook["cells"]:
            if cell["source"].strip() and {"parameters", "injected-parameters"}.isdisjoint(get_tags(cell)):
                (code if cell["cell_type"] == "code" else markdown).append(cell["source"].strip())
    paragraphs = [paragraph.strip() for text in markdown for paragraph in split_paragraphs(text)]
    return {"parameters": parameters, "code": code, "paragraphs": list(dict.fromkeys(paragraphs))}


@cache
def read_snapshot() -> dict[str, Any]:
    return json.loads(SNAPSHOT_PATH.read_bytes())


def is_template_text(text: str) -> bool:
    """Return whether a paragraph, a code cell's source or helpers.py is unmodified."""
    return text.strip() in read_snapshot()["paragraphs"] or text.strip() in read_snapshot()["code"]


def find_edited_code(sources: dict[str, Any]) -> str | None:
    """Return the code lines in `sources` that the template lacks, or None if the code is the template's."""
    template_code = read_snapshot()["code"]
    if sources["code"] == template_code:
        return None
    template_lines = set("\n".join(template_code).splitlines())
    return "\n".join(line for line in "\n".join(sources["code"]).splitlines() if line not in template_lines)


def has_own_text(document_path: Path) -> bool:
    """Return whether the report.qmd at `document_path` shows anything besides the notebook."""
    template_parts = r"(?s)\A---\n.*?\n---\n|<!--.*?-->|\{\{< embed .*?>\}\}|```\{python\}.*?```"
    return bool(re.sub(template_parts, "", document_path.read_text(errors="replace")).strip())


if __name__ == "__main__":
    SNAPSHOT_PATH.write_text(json.dumps(read_sources(TEMPLATE), indent=1, ensure_ascii=False) + "\n")
