"""Insert a user's edits into a current notebook."""

import copy
import re
from typing import Any

from threshold_report.messages import quote_text
from threshold_report.rendering.cells import INLINE_EXPRESSION, Cell, Notebook, create_cell, find_section_end
from threshold_report.rendering.parameters import find_parameters_cell, parse_parameters, set_parameters
from threshold_report.settings import FIELDS
from threshold_report.upgrade import definitions
from threshold_report.upgrade.log import Log
from threshold_report.upgrade.names import find_bound_names, find_free_names, rename_globals
from threshold_report.upgrade.notebook_diff import NotebookEdits, UserCell

# The conditions that always hold in one notebook, and those that can hold only in analysis.ipynb.
_UNCONDITIONAL = re.compile(r"|data|balance|example|scores|metrics|labels_only")
_BINARY_CONDITION = re.compile(
    r"scores|metrics|sweep|curves|tradeoff|intervals|pairs|roc|precision_recall|tuning|choosing|costs|recommendation|gains"
)
_BINARY_REFERENCE = re.compile(r"@(tbl-(matrices|metrics|pairs|best|costs)|fig-(scores|sweep|roc|pr|decision))\b")
_APPLY_ROWS = """
# Give your changes to the template's cells, which read `predictions`.
is_indexed = {rows}.index.name == "position"
predictions = {rows}.set_axis(predictions.index[{rows}.index] if is_indexed else range(len({rows})))
predictions = predictions.astype(dict.fromkeys({rows}.filter(["actual", "predicted"]), "str")).rename(
    columns={{"actual": truth, "predicted": predicted or "predicted", "sample_weight": weight{score}}}
)"""


def move_section_edits(edits: NotebookEdits, files: dict[str, bytes | None], notebook_ids: set[str], log: Log) -> None:
    """Move the edits to sections that the library now appends from `edits` into their `files` in assets/sections."""
    section_files = {
        name: data.decode() for name, data in files.items() if data and name.startswith("assets/sections/")
    }
    for section_id, title in edits.headings.items():
        names = [name for name, text in section_files.items() if f"{{#{section_id}}}" in text]
        for name in names:
            section_files[name] = _replace_title(section_files[name], title)
        (log.carried if names or section_id in notebook_ids else log.omitted).append(f"the heading {quote_text(title)}")
    for item in list(edits.cells):
        name = f"assets/sections/{item.condition}.md"
        is_prose = item.cell.cell_type == "markdown" and not re.search(r"attachment:|`\{python\}", item.cell.source)
        if is_prose and name in section_files and notebook_ids.isdisjoint(item.sections[-1:]):
            section_files[name] += f"\n{item.cell.source}\n"
            edits.cells.remove(item)
            log.notes.append(f"{item.description} is now in {name}.")
    files |= {name: text.encode() for name, text in section_files.items()}


def _replace_title(markdown: str, title: str) -> str:
    title = re.sub(r" *\{#.*\}$", "", title)
    return re.sub(r"(?m)^(#+ ).*?(?=( \{#.*)?$)", lambda heading: heading[1] + title, markdown, count=1)


def _get_code(cell: Cell) -> str:
    return cell.source if cell.cell_type == "code" else "\n".join(INLINE_EXPRESSION.findall(cell.source))


def _is_applicable(item: UserCell, is_binary: bool) -> bool:
    if is_binary:
        return item.condition != "labels_only"
    return not (_BINARY_CONDITION.fullmatch(item.condition) or _BINARY_REFERENCE.search(item.cell.source))


def _rename_collisions(cells: list[Cell], reserved_names: set[str]) -> dict[str, str]:
    """Prefix each variable of `reserved_names` with `my_`, from the first of `cells` that binds it."""
    renames: dict[str, str] = {}
    for cell in cells:
        if cell.cell_type != "code":
            for code in INLINE_EXPRESSION.findall(cell.source):
                cell.source = cell.source.replace(f"}} {code}`", f"}} {rename_globals(code, renames)}`")
            continue
        names = sorted(find_bound_names(cell.source, include_imports=False) & reserved_names - renames.keys())
        copies = "".join(f"my_{name} = {name}\n" for name in names if name in find_free_names(cell.source))
        renames |= {name: f"my_{name}" for name in names}
        cell.source = re.sub(r"\A(#\|.*\n|%%.*\n)*", rf"\g<0>{copies}", rename_globals(cell.source, renames), count=1)
    return renames


def merge_notebook(
    notebook: Notebook, edits: NotebookEdits, options: dict[str, Any], is_binary: bool, log: Log
) -> None:
    """Add `edits` to `notebook`, and set `options` in its parameters cell."""
    cells = notebook.cells
    by_id = {cell.id: cell for cell in cells}
    items = [copy.deepcopy(item) for item in edits.cells if _is_applicable(item, is_binary)]
    parameters = find_parameters_cell(notebook)
    reserved_names = set().union(*(find_bound_names(_get_code(cell), include_imports=False) for cell in cells))
    custom_cell = create_cell("code", "custom", "\n".join(edits.custom_parameters))
    user_cells = [custom_cell, *(item.cell for item in items)]

    setup_code = "\n".join(item.cell.source for item in items if item.is_setup and item.cell.cell_type == "code")
    edits_rows = "rows" in find_free_names(setup_code) | find_bound_names(setup_code)
    required_names = {"rows", "report"} if edits_rows else set()
    bound_names: set[str] = set()
    for cell in user_cells:
        required_names |= find_free_names(_get_code(cell)) - bound_names
        bound_names |= find_bound_names(_get_code(cell))
    arguments = "score=score,\n    score_scale=score_scale, thresholds=thresholds, rule=rule"
    report = definitions.REPORT_DEFINITION.format(arguments=arguments if is_binary else "score=None")
    available = definitions.STATIC_DEFINITIONS | {"report": report, "rows": "rows = report.frame"}
    available |= definitions.DERIVED_DEFINITIONS
    sources = definitions.select_definitions(required_names, available)
    header = "#| code-summary: Define the names that your cells use"
    definitions_cell = create_cell("code", "definitions", "\n".join([header, *sources]).strip())
    if bound_names & {"report", "analysis"} or ("rows" in bound_names & required_names and not edits_rows):
        log.notes.append(
            "Setting `report`, `analysis` or `rows` now affects only your own cells. Filter `predictions`."
        )

    index = 1  # below the title
    if sources:
        cells.insert(cells.index(by_id["your-rows"]), definitions_cell)
    for item in items:
        has_code = bool(_get_code(item.cell))
        anchor = next((by_id[name] for name in reversed(item.sections) if name in by_id), None)
        if anchor:
            index = max(index, _find_template_section_end(cells, anchor, by_id))
        if has_code:
            index = max(index, cells.index(by_id["your-rows"]) + (not item.is_setup))
        if not _UNCONDITIONAL.fullmatch(item.condition):
            log.notes.append(f"{item.description} no longer checks that `{item.condition}` applies to the data.")
        if is_binary and re.search(r"(?m)^comparison(\[.*\] *=|\.insert\()", item.cell.source):
            item.cell.source += "\nhelpers.format_table(comparison)"  # the template has already shown the table
        cells.insert(index, item.cell)
        index += 1
    derived = [source for source in sources if source in definitions.DERIVED_DEFINITIONS.values()]
    apply_cell = create_cell("code", "apply-rows", "\n".join(["report = report.using(rows)", *derived]))
    if edits_rows:
        cells.insert(cells.index(by_id["your-rows"]), apply_cell)
    renames = _rename_collisions([custom_cell, *(cell for cell in cells if cell.id not in by_id)], reserved_names)
    apply_cell.source += _APPLY_ROWS.format(rows=renames.get("rows", "rows"), score=', "score": score' * is_binary)
    log.notes += [f"`{name}` is `my_{name}` in your cells, and has no effect on the template's." for name in renames]
    used_options = required_names.union(*map(find_free_names, sources)) & FIELDS.keys()
    undeclared = dict.fromkeys(sorted(used_options - parse_parameters(parameters.source).keys()))
    parameters.source = f"{set_parameters(parameters.source, undeclared | options)}\n{custom_cell.source}".rstrip()
    for section_id in edits.headings.keys() & by_id.keys():
        by_id[section_id].source = _replace_title(by_id[section_id].source, edits.headings[section_id])


def _find_template_section_end(cells: list[Cell], anchor: Cell, template_cells: dict[str, Cell]) -> int:
    index = find_section_end(cells, cells.index(anchor))
    while index < len(cells) and cells[index].id not in template_cells:
        index = find_section_end(cells, index)
    return index
