"""The tokens that stand for a missing value."""

NA_VALUES = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"})
PLAIN_NA_VALUES = ("", "NA", "N/A", "NaN", "nan", "NULL", "null")  # equal to MISSING_VALUES in helpers.py
NUMERIC_NA_VALUES = NA_VALUES | {"none", "-", "."}
