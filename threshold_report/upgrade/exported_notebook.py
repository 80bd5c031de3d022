"""Undo what a 2.0 run added to the notebook that it wrote."""

import html
import json
import re
from collections import Counter

from threshold_report.rendering.cells import Notebook

_GENERATED_ID = re.compile(r"title|colophon|.*-caption")


def restore_sources(notebook: Notebook) -> tuple[str | None, str]:
    """Remove the generated cells of `notebook`, and return its inline helpers.py, if any, and its front matter."""
    module = next((cell for cell in notebook.cells if cell.source.startswith("%%module helpers\n")), None)
    if module is None:
        return None, ""
    title = next((cell.source for cell in notebook.cells if cell.get("id") == "title"), "")
    lines = html.unescape(re.sub("</?span>", "", title)).split("\n\n")
    values = {"title": lines.pop(0)[2:]} if title.startswith("# ") else {}
    if len(lines) > 1:  # the last line is the date
        values["author"] = lines[0]
    notebook.cells = [
        cell
        for cell in notebook.cells
        if not (cell is module or _GENERATED_ID.fullmatch(cell.get("id", "")) or "report.lesson.module" in cell.source)
    ]
    counts: Counter[str] = Counter()
    references = {}
    for label in re.findall(r"(?m)^#\| *label: *((?:fig|tbl)-[\w-]+)", "\n".join(c.source for c in notebook.cells)):
        counts[kind := "Figure" if label.startswith("fig") else "Table"] += 1
        references[f"{kind} {counts[kind]}"] = f"@{label}"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(
                r"\b(Figure|Table) \d+\b", lambda match: references.get(match[0], match[0]), cell.source
            )
    front_matter = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return module.source.partition("\n")[2] + "\n", front_matter
