"""`evaluate(y_true, y_score)` matches score columns to classes as a file does."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import threshold_report as tr
from threshold_report.exceptions import InputError

LABELS = ["low", "mid", "high"]
SCORES = np.eye(3) * 0.7 + 0.1  # row i has its highest score in column i
NUMERALS = [str(index) for index in range(12)]

PERFECT_PREDICTIONS = {
    "prefixed names": (LABELS, pd.DataFrame(SCORES, columns=["p_low", "p_mid", "p_high"])),
    "class names": (LABELS, pd.DataFrame(SCORES, columns=LABELS)),
    "Arrow table": (LABELS, pa.table(dict(zip(LABELS, SCORES.T, strict=True)))),
    "numerals": (NUMERALS, pd.DataFrame(np.eye(12) * 0.88 + 0.01, columns=NUMERALS).add_prefix("p_")),
    "absent class": ([0, 2], SCORES[[0, 2]]),
    "absent named class": (["low", "high"], pd.DataFrame(SCORES[[0, 2]], columns=LABELS)),
    "ignore index": ([0, 1, 2, -100], SCORES[[0, 1, 2, 0]]),
    "ignore index and absent class": ([0, 1, -100], SCORES),
}


@pytest.mark.parametrize("kind", PERFECT_PREDICTIONS)
def test_score_columns_are_matched_to_their_classes(kind):
    assert tr.evaluate(*PERFECT_PREDICTIONS[kind]).to_dict()["accuracy"]["value"] == 1


def test_absent_class_is_ambiguous_without_label_zero():
    with pytest.raises(InputError, match="3 columns, but y_true has 2 classes"):
        tr.evaluate([1, 2], SCORES[:2])


def test_series_with_a_reordered_index_are_rejected():
    y_true, y_score = pd.Series([1, 1, 0], index=[5, 6, 7]), pd.Series([0.9, 0.8, 0.1], index=[5, 6, 7])
    with pytest.raises(InputError, match="same index in a different order"):
        tr.evaluate(y_true, y_score.sort_values())
    assert tr.evaluate(y_true, y_score.reset_index(drop=True)).roc.auc.value == 1
