"""Run an upgraded notebook once, to find every cell that fails."""

import copy
from pathlib import Path

from nbclient import NotebookClient

from threshold_report.messages import sanitize_text
from threshold_report.rendering.cells import INLINE_EXPRESSION, Notebook, get_tags, parse_cell_options
from threshold_report.rendering.kernel import start_kernel
from threshold_report.rendering.notebook_input import NotebookInput
from threshold_report.rendering.parameters import find_parameters_cell, set_parameters


def find_failing_cells(notebook: Notebook, directory: Path, notebook_input: NotebookInput) -> dict[str, str]:
    """Return the error of each cell that fails, by its id. A Markdown cell fails if one of its inline values does."""
    notebook = copy.deepcopy(notebook)
    parameters = find_parameters_cell(notebook)
    values = notebook_input.parameters | {"csv_url": str(notebook_input.path)}
    parameters.source = set_parameters(parameters.source, values)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            source = "\n".join(f"({expression})" for expression in INLINE_EXPRESSION.findall(cell.source))
            cell.update(cell_type="code", source=source, outputs=[], execution_count=None)
        elif parse_cell_options(cell).get("eval") is False:
            cell.source = ""
    with start_kernel(directory) as manager:
        client = NotebookClient(notebook, km=manager, allow_errors=True)
        client.execute()
        if client.kc:
            client.kc.stop_channels()
    return {
        cell.id: f"{output.ename}: {sanitize_text(output.evalue, 200)}"
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error" and "raises-exception" not in get_tags(cell)
    }
