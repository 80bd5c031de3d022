"""Read and set the values in a notebook's parameters cell."""

import ast
import json
from collections.abc import Iterator, Mapping
from typing import Any

from threshold_report.exceptions import InputError
from threshold_report.messages import quote_text
from threshold_report.rendering.cells import Cell, Notebook, get_tags
from threshold_report.settings import FIELDS


def find_parameters_cell(notebook: Notebook) -> Cell:
    for cell in notebook["cells"]:
        if "parameters" in get_tags(cell):
            return cell
    raise InputError("The notebook needs a cell tagged `parameters`.")


def _build_literal_error(name: str) -> InputError:
    return InputError(
        f"In the notebook's parameters cell, {quote_text(name)} must be set to a literal, such as a number, a string "
        "or a list. Compute other values in a later cell."
    )


def _iter_assignments(source: str) -> Iterator[tuple[str, ast.expr]]:
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise InputError(f"Line {error.lineno} of the notebook's parameters cell is not valid Python.") from None
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                yield name, value
            case _:  # a statement such as `thresholds += [0.9]` would change an option behind the command's back
                if options := FIELDS.keys() & {getattr(node, "id", "") for node in ast.walk(statement)}:
                    raise _build_literal_error(min(options))


def parse_parameters(source: str) -> dict[str, Any]:
    """Return each parameter's value in `source`. A custom parameter may be any expression, and is then None."""
    values = {}
    for name, expression in _iter_assignments(source):
        try:
            values[name] = ast.literal_eval(expression)
        except ValueError:
            if name in FIELDS:
                raise _build_literal_error(name) from None
            values[name] = None
    return values


def format_literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def set_parameters(source: str, values: Mapping[str, Any]) -> str:
    """Return `source` with `values` in place of its own. Its comments and other statements are kept."""
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    old_values = parse_parameters(source)
    for name, expression in reversed(list(_iter_assignments(source))):
        if name in values and values[name] != old_values[name]:
            first_line = expression.lineno - 1
            last_line = (expression.end_lineno or expression.lineno) - 1
            prefix = lines[first_line][: expression.col_offset]
            suffix = lines[last_line][expression.end_col_offset :]
            lines[first_line : last_line + 1] = [prefix + format_literal(values[name]).encode() + suffix]
    added = [f"{name} = {format_literal(value)}" for name, value in values.items() if name not in old_values]
    return "\n".join([b"".join(lines).decode().rstrip("\n"), *added])
