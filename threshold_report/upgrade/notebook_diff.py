"""Find a user's edits to an old analysis.ipynb."""

import ast
import difflib
import re
from dataclasses import dataclass, field
from typing import Any

from threshold_report.messages import quote_text
from threshold_report.rendering.cells import Cell, Notebook, create_cell, get_tags, split_paragraphs
from threshold_report.rendering.parameters import parse_parameters
from threshold_report.settings import FIELDS
from threshold_report.upgrade.log import Log
from threshold_report.upgrade.names import find_bound_names, get_statement_source, parse_statements
from threshold_report.upgrade.replacements import apply_replacements
from threshold_report.upgrade.snapshot import Snapshot

_REMOVED_TAGS = re.compile(r"needs-.*|setup|tutorial|coursework|brief|notes")


@dataclass
class UserCell:
    cell: Cell
    description: str
    sections: list[str]  # the ids of the template's headings above it, in order
    condition: str  # the section of the report that had to apply for it to be shown, or ""
    is_setup: bool  # whether it ran before 2.0's `report.using(rows)`


@dataclass
class NotebookEdits:
    options: dict[str, Any] = field(default_factory=dict)
    custom_parameters: list[str] = field(default_factory=list)  # as source
    headings: dict[str, str] = field(default_factory=dict)  # section id -> title
    cells: list[UserCell] = field(default_factory=list)


def _match_template_id(cell: Cell, unmatched: dict[str, dict[str, Any]], has_ids: bool) -> str | None:
    if has_ids and cell.get("id") in unmatched:
        return cell.id
    ids = {old["source"]: cell_id for cell_id, old in unmatched.items()}
    matches = difflib.get_close_matches(cell.source, ids, 1, 1.0 if has_ids else 0.7)  # some editors drop the ids
    return ids[matches[0]] if matches else None


def _split_statements(source: str) -> dict[str, tuple[str, str]]:
    """Map each normalized statement to its source, and to the topic of the 1.0 `if applies(…)` that holds it."""
    statements = {}
    for node in parse_statements(source):
        guard = isinstance(node, ast.If) and re.match(r"if applies\(analysis, '(\w+)'\):", ast.unparse(node))
        for inner in node.body if isinstance(node, ast.If) and guard and not node.orelse else [node]:
            code = get_statement_source(source, inner)
            key = code if isinstance(inner, ast.Pass) else ast.unparse(inner)  # a magic is parsed as `pass`
            statements[key] = code, guard[1] if guard and inner is not node else ""
    return statements


def _diff_code(source: str, old_source: str, description: str, log: Log) -> tuple[str, str]:
    """Return the statements that `source` adds to `old_source`, and their 1.0 condition. Log any other change."""
    statements, old_statements = _split_statements(source), _split_statements(old_source)
    removed = [key for key in old_statements if key not in statements]
    added = [
        value
        for key, value in statements.items()
        if key not in old_statements
        and not difflib.get_close_matches(key, removed, 1, 0.7)
        and not find_bound_names(key) & find_bound_names("\n".join(removed))
    ]
    if removed or re.findall(r"#\|.*", source) != re.findall(r"#\|.*", old_source):
        log.omitted.append(f"your changes to the template's own lines in {description}")
    if re.search(r"report\.using|helpers\.load", "\n".join(removed)):
        log.omitted.append(f"ANY ROW FILTER in those lines of {description}. Redo it on `predictions`.")
    lines = [line for code, _ in added for line in code.splitlines()]
    lines = [line for line in lines if not (line.startswith("#") and line in old_source)]
    return "\n".join(lines), added[0][1] if added and all(condition for _, condition in added) else ""


def _diff_parameters(source: str, old_source: str, edits: NotebookEdits, log: Log) -> None:
    values, defaults = parse_parameters(source), parse_parameters(old_source)
    edits.options |= {k: v for k, v in values.items() if k in FIELDS and v not in (None, defaults.get(k))}
    statements = (get_statement_source(source, node) for node in parse_statements(source))
    edits.custom_parameters += [code for code in statements if not find_bound_names(code) & FIELDS.keys()]
    log.carried += [f"the parameter `{name}`" for name in values if name in edits.options or name not in FIELDS]


def diff_notebook(notebook: Notebook, snapshot: Snapshot, is_exported: bool, log: Log) -> NotebookEdits:
    edits = NotebookEdits()
    unmatched = dict(snapshot.cells)
    has_ids = any(cell.get("id") in unmatched for cell in notebook.cells)
    sections: list[str] = []
    for number, cell in enumerate(notebook.cells, 1):
        old = unmatched.pop(_match_template_id(cell, unmatched, has_ids) or "", {})
        sections = [*sections, old["section"]] if "section" in old else sections
        description = f"cell {number}"
        source = cell.source
        needs = re.search(r"(?m)^(?:#\| *needs: *|needs-)(\w+)", "\n".join([source, *get_tags(cell)]))
        condition = needs[1] if needs else ""
        if "parameters" in get_tags(cell):
            defaults = next(old["source"] for old in snapshot.cells.values() if "parameters" in old.get("tags", []))
            _diff_parameters(source, defaults, edits, log)
            continue
        if "injected-parameters" in get_tags(cell):
            log.omitted.append(f"the values that papermill injected in {description}")
            continue
        if source == old.get("source") or cell.get("id") == "alias":  # 2.0's upgrade wrote `analysis = report` there
            continue
        if old and cell.cell_type == "code":
            source, guard = _diff_code(source, old["source"], description, log)
            condition = condition or guard
        elif old:
            paragraphs, old_paragraphs = split_paragraphs(source), split_paragraphs(old["source"])
            if "section" in old and source.lstrip().startswith("#"):
                title, old_title = (re.sub(r"^#+ +| *<!--.*", "", p.pop(0)) for p in (paragraphs, old_paragraphs))
                edits.headings |= {old["section"]: title} if title != old_title else {}
            source = "\n\n".join(paragraph for paragraph in paragraphs if paragraph not in old_paragraphs)
            if not set(old_paragraphs) <= set(paragraphs):
                log.omitted.append(
                    f"the removal of the template's wording from {description}: the new wording is shown"
                )
        elif {"tutorial", "coursework", "brief"} & set(get_tags(cell)):
            log.notes.append(
                f"{description} lost its edition tags: the tutorial and coursework show it, not the brief."
            )
        if source.strip():
            first_line = next((line for line in source.splitlines() if line.strip() and line[:2] != "#|"), "")
            description = f"{'your lines in ' if old else ''}{description} ({quote_text(first_line[:50])})"
            tags = [tag for tag in get_tags(cell) if not _REMOVED_TAGS.fullmatch(tag)]
            new_cell = create_cell(
                cell.cell_type, f"user-{number}", apply_replacements(source, snapshot.version), *tags
            )
            new_cell.update({"attachments": cell.attachments} if cell.get("attachments") else {})
            is_setup = snapshot.version == 2 and ("your-rows" in unmatched or old == snapshot.cells["your-rows"])
            edits.cells.append(UserCell(new_cell, description, sections, condition, is_setup))
            log.carried.append(description)
    if unmatched and not is_exported:  # a run omits the cells that do not apply
        log.omitted.append(f"your deletion of {len(unmatched)} of the template's cells: delete any that is back")
    return edits
