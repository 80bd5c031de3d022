"""helpers.py, against scikit-learn and manual arithmetic."""

import ast
import math

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from sklearn import metrics as sk

import helpers
from threshold_report.io.na_values import PLAIN_NA_VALUES


def test_helpers_is_short_and_imports_no_package_code():
    source = (ROOT / "helpers.py").read_text()
    ast.parse(source, feature_version=(3, 11))
    assert len(source.splitlines()) <= 200
    assert "threshold_report" not in source
    assert tuple(helpers.MISSING_VALUES) == PLAIN_NA_VALUES


@pytest.mark.parametrize("seed", range(12))
def test_compare_thresholds_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    y_true = pd.Series(random.random(60) < random.random())
    y_score = pd.Series(random.integers(0, 11, 60) / 10)
    sample_weight = [None, pd.Series(random.integers(1, 9, 60)), pd.Series(random.random(60))][seed % 3]
    rule = ["ge", "gt"][seed % 2]
    comparison = helpers.compare_thresholds(y_true, y_score, np.array([0.8, 0.2, 1]), rule, sample_weight)
    assert comparison.index.tolist() == [0.2, 0.8, 1, "Baseline"]
    predictions = [y_score >= t if rule == "ge" else y_score > t for t in (0.2, 0.8, 1)]
    predictions.append(np.full(60, np.average(y_true, weights=sample_weight) > 0.5))
    options = {"sample_weight": sample_weight, "zero_division": np.nan}
    for row, y_pred in zip(comparison.to_numpy(), predictions, strict=True):
        tn, fp, fn, tp = sk.confusion_matrix(y_true, y_pred, sample_weight=sample_weight, labels=[False, True]).ravel()
        expected = [
            *(tp, fp, tn, fn),
            sk.accuracy_score(y_true, y_pred, sample_weight=sample_weight),
            sk.precision_score(y_true, y_pred, **options),
            sk.recall_score(y_true, y_pred, **options),
            sk.recall_score(y_true, y_pred, pos_label=False, **options),
            sk.f1_score(y_true, y_pred, **options),
        ]
        assert row.tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("square_root", [math.sqrt, np.sqrt, lambda x: x**0.5])
@pytest.mark.parametrize("frequency", [1, 10**7])
def test_added_metric_is_one_function_of_the_counts(monkeypatch, square_root, frequency):
    def compute_mcc(m):
        return (m.tp * m.tn - m.fp * m.fn) / square_root((m.tp + m.fp) * (m.tp + m.fn) * (m.tn + m.fp) * (m.tn + m.fn))

    monkeypatch.setitem(helpers.COLUMNS, "MCC", compute_mcc)
    y_true = pd.Series([1, 1, 0, 1, 0, 0, 0]) == 1
    y_score = pd.Series([0.9, 0.6, 0.55, 0.3, 0.25, 0.1, 0.7])
    comparison = helpers.compare_thresholds(y_true, y_score, [0.2, 0.5], sample_weight=pd.Series([frequency] * 7))
    expected = [sk.matthews_corrcoef(y_true, y_score >= threshold) for threshold in (0.2, 0.5)]
    assert comparison["MCC"].tolist() == pytest.approx([*expected, np.nan], nan_ok=True)


def test_format_rate_rounds_halves_up_and_never_hides_an_error():
    rates = [17 / 80, 0.99996, 0.0002, 1, 0, np.nan]
    assert list(map(helpers.format_rate, rates)) == ["0.213", "0.99996", "0.0002", "1.000", "0.000", "undefined"]


def test_format_count_agrees_with_its_noun():
    arguments = [(1, "row"), (0, "row"), (12345, "mouse,mice"), (1.0, "mouse,mice"), (37.456, "")]
    assert [helpers.format_count(*each) for each in arguments] == ["1 row", "0 rows", "12,345 mice", "1 mouse", "37.5"]


def test_show_formula_rejects_a_value_that_the_formula_does_not_give():
    with pytest.raises(ValueError, match=r"Precision is 0.4, which TP / \(TP \+ FN\) does not give"):
        helpers.show_formula("Precision", "TP / (TP + FN)", helpers.Counts(2, 3, 2, 1), 0.4)
