"""A project's editable files: read them, and write them for `--init`."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from threshold_report.exceptions import InputError
from threshold_report.messages import join_words, mark_option, quote_text
from threshold_report.paths import TEMPLATE
from threshold_report.rendering.cells import Notebook

FORMAT_VERSION = 3
BINARY_NOTEBOOK = "analysis.ipynb"
MULTICLASS_NOTEBOOK = "multiclass.ipynb"
NOTEBOOKS = (BINARY_NOTEBOOK, MULTICLASS_NOTEBOOK)
REQUIRED_FILES = (*NOTEBOOKS, "helpers.py", "report.qmd", "_quarto.yml", "assets/editions.yml")
INLINE_HELPERS_ID = "helpers-source"  # the cell of an exported notebook that holds helpers.py
_TEMPLATE_DIRECTORIES = ("assets", "data", "examples")
_GENERATED_FILES = {
    "requirements.txt": "jupyterlab\nmatplotlib\nnumpy\npandas>=2.2\nseaborn\n",
    "README.md": """# A report on a classifier's predictions

| file | holds |
|---|---|
| `analysis.ipynb` | the analysis of a score and its thresholds |
| `multiclass.ipynb` | the analysis of predicted classes |
| `helpers.py` | the functions that both notebooks call |
| `report.qmd`, `_quarto.yml`, `assets/` | the report's title, formats, style and further sections |

To work in a notebook, set its parameters and choose Run All:

```
pip install -r requirements.txt
jupyter lab analysis.ipynb
```

To render the report, with threshold-report installed, run either of these here:

```
threshold-report data/penguins.csv --project .
quarto render --to html -P csv_url:data/penguins.csv
```
""",
}


def is_project(directory: Path) -> bool:
    return all((directory / name).is_file() for name in (BINARY_NOTEBOOK, "helpers.py", "report.qmd"))


def read_notebook(path: Path) -> Notebook:
    """Return the notebook at `path` as plain JSON with joined sources, which avoids the slow import of nbformat."""
    try:
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
    except ValueError, KeyError, TypeError:
        raise InputError(f"{quote_text(path)} is not a valid notebook.") from None
    return notebook


def detect_format_version(notebook: Notebook) -> int:
    """Return the project format of `notebook`, from its code, since some editors drop a notebook's metadata."""
    code = "\n".join(cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
    if "from threshold_report.presenting" in code:
        return 1
    return 2 if "tr.start_lesson(" in code or "\n#| needs: " in code else FORMAT_VERSION


def _check_notebook(directory: Path) -> None:
    """Raise an InputError if `directory` has an analysis.ipynb that this release cannot run with its helpers.py."""
    if not (directory / BINARY_NOTEBOOK).is_file():
        return
    notebook = read_notebook(directory / BINARY_NOTEBOOK)
    if (version := detect_format_version(notebook)) < FORMAT_VERSION:
        raise InputError(
            f"The notebook in {quote_text(directory)} was made by threshold-report {version}.0. Run the command with "
            f"{mark_option('upgrade', str(directory))}, which keeps your edits and the original files."
        )
    if any(cell.get("id") == INLINE_HELPERS_ID for cell in notebook["cells"]):
        raise InputError(
            f"{quote_text(directory)} holds the {BINARY_NOTEBOOK} that a run wrote, which ignores helpers.py. "
            "Create the project with --init in another directory, or move that notebook away."
        )


def check_project(directory: Path) -> None:
    _check_notebook(directory)
    if missing := [name for name in REQUIRED_FILES if not (directory / name).is_file()]:
        raise InputError(f"The project {quote_text(directory)} lacks {join_words(missing)}. Add them with --init.")


def read_template_files() -> dict[str, bytes]:
    """Return the content of each file of a new project, by its relative path."""
    paths = [TEMPLATE / name for name in (*REQUIRED_FILES, "practice.ipynb")]
    for name in _TEMPLATE_DIRECTORIES:
        paths += sorted(path for path in (TEMPLATE / name).rglob("*") if path.is_file() and path.suffix != ".pyc")
    files = {path.relative_to(TEMPLATE).as_posix(): path.read_bytes() for path in paths}
    return files | {name: text.encode() for name, text in _GENERATED_FILES.items()}


def init_project(directory: Path) -> dict[Path, bool]:
    """Write each template file that `directory` lacks, and return whether each file is new."""
    _check_notebook(directory)
    is_new = {}
    try:
        for name, content in read_template_files().items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_new[path] = False
            with suppress(FileExistsError), path.open("xb") as file:
                file.write(content)
                is_new[path] = True
        write_quarto_environment(directory)
    except OSError as error:
        raise InputError(f"Cannot write the project to {quote_text(directory)}: {error.strerror}.") from None
    return is_new


def write_quarto_environment(directory: Path) -> None:
    """Point `quarto render` in `directory` to this Python, in Quarto's file for machine-specific settings."""
    path = directory / "_environment.local"
    other_lines = re.sub(r"(?m)^QUARTO_PYTHON=.*\n?", "", path.read_text()) if path.exists() else ""
    path.write_text(f'QUARTO_PYTHON="{Path(sys.executable).as_posix()}"\n{other_lines}')
