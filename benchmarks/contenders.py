"""What is timed, for us and for the peers: contenders.py TASK INPUT [warm | OPTIONS AS JSON].

A task on arrays, or a warm one on a DataFrame, prints its best of three.
"""

import json
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from evidently import BinaryClassification, DataDefinition, Dataset, Report
lazy from evidently.presets import ClassificationPreset
lazy from sklearn import metrics as sklearn_metrics

lazy import helpers
lazy import threshold_report as tr
lazy from threshold_report.stats import cumulative_counts, ranking


def run_evidently(file: str) -> None:
    run_evidently_results(pd.read_csv(file)).save_html("evidently.html")


def run_evidently_results(frame: Any) -> Any:
    frame = frame.assign(sex=(frame["sex"] == "female").astype(int))  # text labels take it about five times as long
    task = BinaryClassification(target="sex", prediction_probas=".pred_female", pos_label=1)
    data = Dataset.from_pandas(frame, data_definition=DataDefinition(classification=[task]))
    return Report([ClassificationPreset()]).run(data, None)


def run_evidently_display(frame: Any) -> None:
    run_evidently_results(frame)._repr_html_()


def run_our_helpers(file: str) -> None:
    predictions = pd.read_csv(file)
    helpers.count_classes(predictions["sex"])
    helpers.compare_thresholds(predictions["sex"] == "female", predictions[".pred_female"], [0.2, 0.5, 0.8])


def run_our_save(file: str, name: str = "saved.html", **options: Any) -> None:
    tr.evaluate(file, **options).save(name)


def run_our_results(source: Any, **options: Any) -> None:
    tr.evaluate(source, **options).to_dict()


def run_our_display(frame: Any) -> None:
    report = tr.evaluate(frame)
    report._repr_markdown_()
    report.scores.build_figure()


def run_our_sweep(scores: Any, y_true: Any) -> None:
    table = cumulative_counts.count_by_score(scores, y_true)
    ranking.estimate_roc_auc(table)
    ranking.estimate_average_precision(table)


def run_sklearn_sweep(scores: Any, y_true: Any) -> None:
    sklearn_metrics.precision_recall_curve(y_true, scores)
    sklearn_metrics.roc_auc_score(y_true, scores)
    sklearn_metrics.average_precision_score(y_true, scores)


if __name__ == "__main__":
    task: Callable[..., None] = globals()[sys.argv[1]]
    if sys.argv[2].endswith(".npz"):
        arrays = dict(np.load(sys.argv[2]))
        print(min(timeit.repeat(lambda: task(**arrays), number=1, repeat=3)))
    elif sys.argv[3:] == ["warm"]:
        frame = pd.read_csv(sys.argv[2])
        print(min(timeit.repeat(lambda: task(frame), number=1, repeat=3)))
    else:
        task(sys.argv[2], **json.loads(sys.argv[3] if sys.argv[3:] else "{}"))
