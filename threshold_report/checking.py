"""Check that a result computed by hand agrees with the library's."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from threshold_report.exceptions import InputError
from threshold_report.messages import join_words, sanitize_text
from threshold_report.stats.intervals import Estimate
from threshold_report.stats.metrics import Matrix


def check(yours: Any, library: Any, what: str = "") -> None:
    """Raise an InputError with both values unless `yours` agrees with `library`. `what` names the result.

    Each is a number, a Matrix, a DataFrame, or a dict of those. Tables are matched by their labels, so they may be
    sorted or transposed, and a column that only one of them has is ignored.

    >>> tr.check(0.25, tr.evaluate([1, 0, 0, 0], [0.9, 0.1, 0.2, 0.6]).balance.null_error_rate)
    >>> tr.check(0.5, 0.25, "the null error rate")
    Traceback (most recent call last):
    threshold_report.exceptions.InputError: For the null error rate, the notebook has 0.5 but the library has 0.25.
    """
    if isinstance(library, pd.DataFrame):
        _check_table(yours, library, what or "a table")
    elif isinstance(library, Matrix):
        for cell, count in vars(library).items():
            check(getattr(yours, cell), count, cell.upper())
    elif isinstance(library, Mapping):
        if not all(isinstance(key, str) for key in library):  # thresholds must all match, but names need not
            _check_labels(list(yours), list(library), what or "the results")
        for key in [key for key in library if key in yours]:
            check(yours[key], library[key], f"{what} at {key}" if what else str(key))
    else:
        expected = library.value if isinstance(library, Estimate) else library
        if not _is_close(yours, expected):
            raise _build_mismatch_error(what or "a result", _format_value(yours), _format_value(expected))


def _build_mismatch_error(description: str, actual: str, expected: str) -> InputError:
    return InputError(f"For {sanitize_text(description)}, the notebook has {actual} but the library has {expected}.")


def _is_close(actual: Any, expected: Any) -> bool:
    if pd.isna(actual) or pd.isna(expected):
        return bool(pd.isna(actual) and pd.isna(expected))
    if isinstance(actual, Real) and isinstance(expected, float):
        is_count = expected.is_integer() and float(actual).is_integer()
        # A sum of weights depends slightly on its order.
        return actual == expected if is_count else math.isclose(actual, expected, rel_tol=1e-7, abs_tol=1e-9)
    return bool(actual == expected)


def _format_value(value: Any) -> str:
    if pd.isna(value):
        return "undefined"
    return f"{value:.15g}" if isinstance(value, Real) else sanitize_text(value)


def _check_labels(actual: list[Any], expected: list[Any], description: str) -> None:
    if set(actual) != set(expected) or len(actual) != len(expected):
        raise _build_mismatch_error(
            description, join_words(map(sanitize_text, actual)), join_words(map(sanitize_text, expected))
        )


def _check_table(actual: pd.DataFrame, expected: pd.DataFrame, description: str) -> None:
    is_transposed = set(actual.columns) == set(expected.index) and (
        set(actual.index) != set(expected.index) or actual.columns.name == expected.index.name
    )
    if is_transposed:
        actual = actual.T
    _check_labels(list(actual.index), list(expected.index), description)
    shared_columns = [column for column in expected if column in actual]
    if not shared_columns:
        _check_labels(list(actual.columns), list(expected.columns), description)
    actual = actual.loc[list(expected.index), shared_columns]
    expected = expected[shared_columns]
    for row, column in zip(*(actual.to_numpy() != expected.to_numpy()).nonzero(), strict=True):
        cell_name = f"{shared_columns[column]} at {expected.index[row]} in {description}"
        check(actual.iloc[row, column], expected.iloc[row, column], cell_name)
