"""Reports on a classifier's predictions. `evaluate` is the way in, and docs/library.md is the guide.

>>> import threshold_report as tr
>>> tr.evaluate().balance.finding
'The larger class is male, with 168 of the 240 penguins.'
"""

# The imports are lazy, so that the command starts its kernel without waiting for NumPy.
lazy from threshold_report.checking import check
lazy from threshold_report.display.colors import BLUE, ORANGE
lazy from threshold_report.display.figures import canvas
lazy from threshold_report.display.matrices import show_formula
lazy from threshold_report.display.number_format import decimal, exact, number, percent
lazy from threshold_report.display.outputs import quiz, say
lazy from threshold_report.display.tables import show
lazy from threshold_report.display.truncation import short_names
lazy from threshold_report.exceptions import InputError
lazy from threshold_report.paths import DATA
lazy from threshold_report.rendering.pipeline import run_from_quarto
lazy from threshold_report.report import Report, evaluate
lazy from threshold_report.sections.base import Section
lazy from threshold_report.stats.intervals import Estimate
lazy from threshold_report.stats.metrics import Matrix

__all__ = [
    "BLUE",
    "DATA",
    "ORANGE",
    "Estimate",
    "InputError",
    "Matrix",
    "Report",
    "Section",
    "canvas",
    "check",
    "decimal",
    "evaluate",
    "exact",
    "number",
    "percent",
    "quiz",
    "run_from_quarto",
    "say",
    "short_names",
    "show",
    "show_formula",
]
