"""Define the names that earlier releases gave a user's code, and the current template lacks."""

import ast
from collections.abc import Collection

from threshold_report.upgrade.names import find_free_names, get_statement_source, parse_statements, rename_globals
from threshold_report.upgrade.snapshot import load_snapshot

_HELPERS_SOURCE = load_snapshot(2).texts["helpers.py"]
_FUNCTIONS = {
    node.name: get_statement_source(_HELPERS_SOURCE, node)
    for node in parse_statements(_HELPERS_SOURCE)
    if isinstance(node, ast.FunctionDef) and node.name != "divide"
}
LEGACY_NAMES = {name: f"legacy_{name}" for name in _FUNCTIONS}
_EXPORTS = "Matrix Report check decimal exact number percent quiz say show show_formula"

# A definition uses only those above it.
STATIC_DEFINITIONS = {
    **{name: f"from helpers import {name}" for name in ("COLUMNS", "Counts", "divide")},
    "Any": "from typing import Any",
    "Callable": "from collections.abc import Callable",
    "Axes": "from matplotlib.axes import Axes",
    "tr": "import threshold_report as tr",
    **{name: f"from threshold_report import {name}" for name in _EXPORTS.split()},
    "metrics": "from threshold_report.stats import metrics",
    **{LEGACY_NAMES[name]: f"\n{rename_globals(source, LEGACY_NAMES)}\n" for name, source in _FUNCTIONS.items()},
}
REPORT_DEFINITION = """report = tr.evaluate(
    predictions, truth=truth, positive=positive, unit=unit, {arguments},
    count=count if count in predictions else None, id=id if id in predictions else None,
    weight=None if weight in (count, "n", "count") else weight,  # frequencies are not sampling weights
    predicted=predicted if predicted in predictions else None, group=group, keep=keep,
    cost_fp=cost_fp, cost_fn=cost_fn, max_flagged=max_flagged,
    min_recall=min_recall, min_precision=min_precision, min_specificity=min_specificity,
)"""
DERIVED_DEFINITIONS = {  # these depend on `report`
    "analysis": "analysis = report",
    "m": "m = report.example.matrix",
    "others": 'others = legacy_class_balance(report)["Count"].iloc[1:].sum()',
    "flagged": 'flagged = legacy_flag(report.frame["score"], report.example.threshold, report.rule) if report.scores '
    'else report.frame["predicted"] == report.example.positive',
    "matrices": "matrices = {t: legacy_confusion_matrix(report, t) for t in report.thresholds if report.scores}",
}


def select_definitions(required_names: Collection[str], definitions: dict[str, str]) -> list[str]:
    """Return the source of the `definitions` of `required_names`, and of those that they need in turn."""
    required = set(required_names)
    selected = []
    for name, source in reversed(definitions.items()):
        if name in required:
            selected.append(source)
            required |= find_free_names(source)
    return selected[::-1]
