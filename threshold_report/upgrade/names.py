"""Find and rename the global names in Python source, which may hold IPython's magics."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress


def parse_statements(source: str) -> list[ast.stmt]:
    """Return the statements of `source`, or none if it is not Python. A magic's argument counts as code if it can."""
    blanked = re.sub(r"(?m)^( *)(%time(?:it)? )", lambda magic: f"{magic[1]}{'0;':{len(magic[2])}}", source)
    for text in (source, re.sub(r"(?m)^( *)[%!].*", r"\1pass", blanked)):
        with suppress(SyntaxError):
            return ast.parse(text).body
    return []


def get_statement_source(source: str, statement: ast.stmt) -> str:
    """Return the lines of `statement`, with its decorators and the comments directly above it."""
    lines = source.splitlines()
    start = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", []))) - 1
    while start and re.match(r" *#(?!\|)", lines[start - 1]):
        start -= 1
    return "\n".join(line.removeprefix(" " * statement.col_offset) for line in lines[start : statement.end_lineno])


def _iter_globals(node: ast.AST, local_names: frozenset[str] = frozenset()) -> Iterator[tuple[str, ast.AST]]:
    """Yield each use or binding of a global name under `node`."""
    name = getattr(node, "id", None)
    if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias):
        name = getattr(node, "asname", None) or node.name.partition(".")[0]
    if name and name not in local_names:
        yield name, node
    if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        inner_nodes = list(ast.walk(node))
        local_names |= {n.id for n in inner_nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local_names |= {n.arg for n in inner_nodes if isinstance(n, ast.arg)}
        local_names -= {name for n in inner_nodes if isinstance(n, ast.Global) for name in n.names}
    for child in ast.iter_child_nodes(node):
        yield from _iter_globals(child, local_names)


def find_bound_names(source: str, include_imports: bool = True) -> set[str]:
    nodes = _iter_globals(ast.Module(parse_statements(source), []))
    nodes = (pair for pair in nodes if include_imports or not isinstance(pair[1], ast.alias))
    return {name for name, node in nodes if not isinstance(getattr(node, "ctx", None), ast.Load)}


def find_free_names(source: str) -> set[str]:
    """Return the names that `source` reads before it binds them."""
    free_names: set[str] = set()
    bound_names: set[str] = set()
    for statement in parse_statements(source):
        names = list(_iter_globals(statement))
        read = {name for name, node in names if isinstance(getattr(node, "ctx", None), ast.Load)}
        bound = {name for name, node in names if not isinstance(getattr(node, "ctx", None), ast.Load)}
        read |= bound if isinstance(statement, ast.AugAssign) else set()
        free_names |= read - bound_names - (bound if isinstance(statement, ast.For | ast.With) else set())
        bound_names |= bound
    return free_names


def rename_globals(source: str, new_names: Mapping[str, str]) -> str:
    """Return `source` with `new_names` for its variables and functions. Strings and attributes are unchanged."""
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    nodes = _iter_globals(ast.Module(parse_statements(source), []))
    positions = {
        (node.lineno - 1, node.col_offset, name)
        for name, node in nodes
        if name in new_names and isinstance(node, ast.Name | ast.FunctionDef | ast.ClassDef)
    }
    for index, column, name in sorted(positions, reverse=True):
        tail = re.sub(rf"\b{name}\b", new_names[name], lines[index][column:].decode(), count=1)
        lines[index] = lines[index][:column] + tail.encode()
    return b"".join(lines).decode()
