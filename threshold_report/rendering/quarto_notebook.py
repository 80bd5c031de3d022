"""Write the page's cells as the notebook that report.qmd embeds.

Unchanged, HTML outputs would make the page load scripts from a CDN, and Quarto would expand a `{{< shortcode >}}`
in a user's label.
"""

import re
from pathlib import Path
from typing import Any

import nbformat

from threshold_report.display.escaping import disable_shortcodes, escape, fence_code
from threshold_report.messages import strip_ansi
from threshold_report.rendering.cells import Cell, Notebook, create_cell, get_tags, parse_cell_options, parse_heading
from threshold_report.rendering.notes import NOTES_TAG

_IMAGE_TYPES = ("image/svg+xml", "image/png", "image/jpeg")


def write_quarto_notebook(notebook: Notebook, cells: list[Cell], path: Path) -> None:
    """Write `notebook` with `cells`, which are modified, to `path`."""
    # Quarto puts the first heading into an attribute unescaped, so it gets one that content.lua removes.
    prepared = [create_cell("markdown", "first-heading", "## Notebook {.placeholder}")]
    for cell in cells:
        if cell.cell_type == "code":
            _prepare_code_cell(cell)
        elif cell.cell_type == "markdown":
            _prepare_markdown_cell(cell)
        if "screen-only" in get_tags(cell):
            opening = create_cell("markdown", f"{cell.id}-start", "::: {.screen-only}")
            prepared += [opening, cell, create_cell("markdown", f"{cell.id}-end", ":::")]
        else:
            prepared.append(cell)
        cell.metadata = {key: value for key, value in cell.metadata.items() if key not in ("tags", "jupyter")}
    path.write_text(nbformat.v4.writes_json(nbformat.from_dict({**notebook, "cells": prepared})))


def _prepare_markdown_cell(cell: Cell) -> None:
    if NOTES_TAG in get_tags(cell):
        cell.source = re.sub(r"\{(?=\{+\\?[<%])", disable_shortcodes("{{")[:-1], cell.source)
    heading = parse_heading(cell)
    first_line, *other_lines = cell.source.strip().split("\n")
    # A section's anchor is its cell's id, so that links to it survive a change of title.
    if heading and first_line.rstrip().endswith(heading.title) and re.fullmatch(r"[a-z][a-z-]+", cell.id):
        cell.source = "\n".join([f"{first_line} {{#{cell.id}}}", *other_lines])
    cell.source = f"\n{cell.source}\n"


def _prepare_code_cell(cell: Cell) -> None:
    images = [output for output in cell.outputs if set(_IMAGE_TYPES) & set(output.get("data", {}))]
    if images:  # a cell's own `fig-alt` option takes precedence over this
        alt = " ".join(filter(None, (image.metadata.get("alt") for image in images)))
        cell.metadata["fig-alt"] = escape(
            alt or parse_cell_options(cell).get("fig-cap") or "A figure drawn by the code."
        )
    cell.source = disable_shortcodes(cell.source)
    cell.execution_count = None  # Quarto would make it an attribute, in an order that varies between runs
    for output in cell.outputs:
        if "execution_count" in output:
            output.execution_count = None
        if "text" in output:
            output.text = _neutralize_text(output.text)
        if "data" in output:
            output.data = _neutralize_data(output.data)


def _neutralize_text(text: str) -> str:
    """Quarto passes text with ANSI colours, and a string that holds a table, through as HTML."""
    return disable_shortcodes(strip_ansi(text)).replace("\x1b", "").replace("'<table", "'\u2060<table")


def _neutralize_data(data: dict[str, Any]) -> dict[str, Any]:
    if image_type := next((mime_type for mime_type in _IMAGE_TYPES if mime_type in data), None):
        return {image_type: data[image_type]}
    if "text/markdown" in data:
        # The comment keeps a list from continuing one above it.
        return {"text/markdown": f"\n<!-- -->\n\n{disable_shortcodes(data['text/markdown'])}\n"}
    if "text/html" in data:
        html = re.sub(r"(?s)<style scoped>.*?</style>", "", data["text/html"])  # pandas' own style
        return {"text/markdown": fence_code(disable_shortcodes(html), "{=html}")}
    if "text/latex" in data and data["text/latex"].startswith("$"):
        return {"text/markdown": disable_shortcodes(data["text/latex"])}
    return {"text/plain": _neutralize_text(data.get("text/plain", ""))}
