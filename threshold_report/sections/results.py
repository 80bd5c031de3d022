"""Collect results.json from the sections. docs/results.md describes the keys."""

import math
from dataclasses import is_dataclass
from typing import Any

from threshold_report.context import EvaluationContext
from threshold_report.messages import format_for_cli
from threshold_report.sections import SECTIONS
from threshold_report.sections.base import Json
from threshold_report.stats.intervals import Estimate

FORMAT_VERSION = 1


def collect_warnings(context: EvaluationContext) -> list[str]:
    """Return the warnings of all sections, with option names still marked by `mark_option`."""
    return [
        warning for section_class in SECTIONS.values() for warning in context.get_section(section_class).get_warnings()
    ]


def collect_results(context: EvaluationContext) -> Json:
    metadata = context.data.metadata
    results: Json = {
        "format_version": FORMAT_VERSION,
        "source": {"location": metadata.location, "sha256": metadata.sha256, "sample": metadata.is_sample},
        "parameters": context.settings.to_dict() | {"thresholds": context.thresholds},
        "warnings": [
            format_for_cli(warning) for warning in collect_warnings(context)
        ],  # identical for the CLI and library
    }
    for name in dict.fromkeys(["data", "balance", "metrics", *SECTIONS]):
        results |= context.get_section(SECTIONS[name]).build_results()
    return _to_json_value(results)


def _to_json_value(value: Any) -> Any:
    """Convert `value` to lists, dicts and finite numbers."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int | str):
        return value
    if isinstance(value, Estimate):
        if not value.defined:
            return {"value": None, "low": None, "high": None} | ({"reason": value.reason} if value.reason else {})
        fields = {"value": float(value.value), "low": _to_json_value(value.low), "high": _to_json_value(value.high)}
        return fields | {"reason": value.reason} if value.reason else fields
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _to_json_value(item) for key, item in value.items() if not (key == "reason" and item == "")}
    return [_to_json_value(item) for item in value] if isinstance(value, list | tuple) else value
