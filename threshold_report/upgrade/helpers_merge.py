"""Carry a user's metrics and functions into the current helpers.py."""

import ast
import re

from threshold_report.upgrade.definitions import LEGACY_NAMES, STATIC_DEFINITIONS, select_definitions
from threshold_report.upgrade.log import Log
from threshold_report.upgrade.names import (
    find_bound_names,
    find_free_names,
    get_statement_source,
    parse_statements,
    rename_globals,
)
from threshold_report.upgrade.replacements import apply_replacements
from threshold_report.upgrade.snapshot import Snapshot

_MATRIX_PROPERTIES = {  # which the old Matrix had, and Counts lacks
    "flagged": "tp fp",
    "positives": "tp fn",
    "negatives": "fp tn",
    "total": "tp fp tn fn",
    "correct": "tp tn",
    "errors": "fp fn",
}


def _find_columns(source: str) -> tuple[ast.stmt | None, dict[str, str]]:
    """Return the statement that defines COLUMNS, and the source of each entry by its name."""
    for node in parse_statements(source):
        match node:
            case ast.Assign([ast.Name("COLUMNS")], ast.Dict() as table) | ast.AnnAssign(
                ast.Name("COLUMNS"), _, ast.Dict() as table
            ):
                entries = {}
                for key, value in zip(table.keys, table.values, strict=True):
                    prefix = f"{ast.get_source_segment(source, key)}: " if key else "**"
                    entries[ast.unparse(key or value)] = f"{prefix}{ast.get_source_segment(source, value)}"
                return node, entries
    return None, {}


def merge_helpers(source: str, template: str, snapshot: Snapshot, log: Log) -> tuple[str, dict[str, str]]:
    """Return `template` with the edits in `source`, and the new name of each function that had to be renamed."""
    old_source = snapshot.texts["helpers.py"]
    if not parse_statements(source):
        log.omitted.append("your edits to helpers.py: it is not valid Python")
        return template, {}
    old_names, template_names = find_bound_names(old_source), find_bound_names(template)
    user_names = find_bound_names(source, include_imports=False) - old_names
    renames = {name: f"my_{name}" for name in sorted(user_names & template_names)}
    removed_names = old_names - template_names - STATIC_DEFINITIONS.keys()
    legacy_names = {name: new_name for name, new_name in LEGACY_NAMES.items() if name in old_names}

    def convert_code(code: str, description: str) -> str:
        code = rename_globals(apply_replacements(code, snapshot.version), legacy_names | renames)
        if missing := find_free_names(code) & removed_names:
            log.omitted.append(f"{description}: it uses `{min(missing)}`, which was removed")
            removed_names.update(find_bound_names(code))
            return ""
        log.carried.append(description)
        return code

    columns, entries = _find_columns(source)
    old_statements = {ast.dump(node) for node in parse_statements(old_source)}
    above, below = [], []  # relative to COLUMNS
    for node in parse_statements(source):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or ast.dump(node) in old_statements or (columns and node.lineno == columns.lineno):
            continue
        code = get_statement_source(source, node)
        names = find_bound_names(code)
        description = f"`{min(names)}` in helpers.py" if names else f"line {node.lineno} of helpers.py"
        if names & find_bound_names(old_source, include_imports=False) - {"COLUMNS"}:
            log.omitted.append(f"your edit to {description}: the template's functions were rewritten")
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("threshold_report."):
            log.omitted.append(f"`{ast.unparse(node)}` in helpers.py: the package's internal modules were renamed")
        elif columns and node.lineno < columns.lineno:
            above.append(convert_code(code, description))
        else:
            below.append(convert_code(code, description))

    old_entries = _find_columns(old_source)[1]
    template_columns, template_entries = _find_columns(template)
    assert template_columns
    edited = {
        name: convert_code(f"{{{entry}}}", f"the metric {name}")[1:-1]
        for name, entry in entries.items()
        if entry != old_entries.get(name)
    }
    log.carried += [f"the removal of the metric {name}" for name in old_entries if columns and name not in entries]
    user_code = "\n".join([*above, *below, *(f"{{{entry}}}" for entry in edited.values())])
    above[:0] = select_definitions(
        find_free_names(user_code), {k: v for k, v in STATIC_DEFINITIONS.items() if k not in template_names}
    )
    old_block = new_block = get_statement_source(template, template_columns)
    if columns and entries != old_entries:
        lines = [f"    {entry},\n" for name in entries if (entry := edited.get(name) or template_entries.get(name))]
        new_block = f"{old_block.partition('= {')[0]}= {{\n{''.join(lines)}}}"
    properties = "".join(
        f"\n    @property\n    def {name}(self) -> float:\n        return self.{' + self.'.join(cells.split())}\n"
        for name, cells in _MATRIX_PROPERTIES.items()
        if re.search(rf"\.{name}\b", user_code)
    )
    merged = re.sub(r"(?m)^    fn: .*\n", lambda field: field[0] + properties, template, count=1)
    merged = merged.replace(old_block, "\n\n\n".join(code.strip() for code in [*above, new_block] if code))
    log.notes += [
        f"`{name}` in helpers.py is now `{new}`: the template uses that name." for name, new in renames.items()
    ]
    return "\n\n\n".join(filter(None, [merged.rstrip("\n"), *below])) + "\n", renames
