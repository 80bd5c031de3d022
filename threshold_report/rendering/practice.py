"""Render the exercises as one offline page, with nbconvert."""

import re
import tempfile
from itertools import groupby
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from threshold_report.exceptions import InputError, ToolError
from threshold_report.messages import mark_option
from threshold_report.rendering.cells import Cell, Notebook, create_cell, get_tags
from threshold_report.rendering.kernel import start_kernel
from threshold_report.rendering.notebook_input import NotebookInput, prepare_input
from threshold_report.rendering.parameters import find_parameters_cell, parse_parameters, set_parameters
from threshold_report.rendering.project import BINARY_NOTEBOOK
from threshold_report.report import Report

CELL_TIMEOUT_SECONDS = 30
_SOURCE_CELL_ID = "local-source"  # a temporary cell that points csv_url to the local copy

# nbconvert's default page loads require.js and MathJax from a CDN, so this extends its base template instead.
_TEMPLATE = """{% extends "classic/base.html.j2" %}
{% block header %}<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>Practice: judging a classifier by hand</title>
<style>{{ resources.style }}</style></head><body class="practice"><main>{% endblock header %}
{% block any_cell %}
{% if cell.metadata.opens_fold %}<details class="solution"><summary>Solution</summary>{% endif %}
{{ super() }}
{% if cell.metadata.closes_fold %}</details>{% endif %}
{% endblock any_cell %}
{% block footer %}</main></body></html>{% endblock footer %}
"""


def render_practice(project_directory: Path, report: Report) -> bytes:
    """Return the page of exercises on the rows of `report`. Raise a ToolError if a worked solution fails its check."""
    if not (project_directory / "practice.ipynb").is_file():
        raise InputError("The project has no practice.ipynb. Run --init on it to add one.")
    notebook = nbformat.read(project_directory / "practice.ipynb", as_version=4)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        if not report.context.data.metadata.is_sample or any("parameters" in get_tags(cell) for cell in notebook.cells):
            _set_input(notebook, prepare_input(report, Path(directory, "predictions.csv")))
        _execute_practice(notebook, project_directory)
    notebook.cells = [cell for cell in notebook.cells if cell.get("id") != _SOURCE_CELL_ID]
    for cell in notebook.cells:
        text = "".join(output.get("text", "") for output in cell.get("outputs", []))
        if "solution" in get_tags(cell) and "Not yet" in text:
            raise ToolError(f"A worked solution in practice.ipynb fails. {text[text.index('Not yet') :].strip()}")
    _mark_solutions(notebook.cells)
    return _export_html(notebook, (project_directory / "assets" / "report.css").read_text())


def _set_input(notebook: Notebook, notebook_input: NotebookInput) -> None:
    if notebook_input.notebook_name != BINARY_NOTEBOOK:
        raise InputError(f"The exercises need a score for one class. Name that class with {mark_option('positive')}.")
    cell = find_parameters_cell(notebook)
    names = parse_parameters(cell.source).keys() & notebook_input.parameters.keys()
    cell.source = set_parameters(cell.source, {name: notebook_input.parameters[name] for name in names})
    source_cell = create_cell("code", _SOURCE_CELL_ID, f"csv_url = {str(notebook_input.path)!r}")
    notebook.cells.insert(notebook.cells.index(cell) + 1, source_cell)


def _execute_practice(notebook: Notebook, project_directory: Path) -> None:
    """Execute `notebook`. A cell that fails or times out shows one line, and the others still run."""
    with start_kernel(project_directory) as manager:
        options = {"allow_errors": True, "timeout": CELL_TIMEOUT_SECONDS, "interrupt_on_timeout": True}
        NotebookClient(notebook, km=manager, coalesce_streams=True, **options).execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]  # it names local files
        for index, output in enumerate(cell.outputs):
            if output.output_type == "error":
                error_name = output.ename.replace("_IncompleteInputError", "SyntaxError")  # a private subclass
                summary = f"{error_name}: {re.sub(r' [(].*, line', ' (line', output.evalue)}"
                reason = "It took too long." if output.ename == "KeyboardInterrupt" else summary
                cell.outputs[index] = nbformat.v4.new_output("stream", text=f"Not yet: this cell stopped. {reason}")


def _mark_solutions(cells: list[Cell]) -> None:
    """Mark, for the template, the first and last of each run of `cells` that are tagged `solution`."""
    for is_solution, group in groupby(cells, lambda cell: "solution" in get_tags(cell)):
        if is_solution:
            solution = list(group)
            solution[0].metadata.opens_fold = solution[-1].metadata.closes_fold = True
            for cell in solution:  # Jupyter unhides a Markdown cell when it runs, so those fold themselves
                cell.source = re.sub(
                    r"(?s)\A<details><summary>Explanation</summary>(.*)</details>\Z", r"\1", cell.source
                )


def _export_html(notebook: Notebook, css: str) -> bytes:
    exporter = HTMLExporter(
        template_name="classic",
        raw_template=_TEMPLATE,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    style = HtmlFormatter(style="xcode").get_style_defs(".highlight") + css
    return exporter.from_notebook_node(notebook, {"style": style})[0].encode()
