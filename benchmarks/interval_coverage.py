"""The coverage of each 95% interval: python benchmarks/interval_coverage.py [SAMPLES]

Prints the tables in docs/methods.md. Negatives are N(0, 1) and positives N(d, 1) on a latent scale, and the score is
the posterior probability. In a "hard" scenario a tenth of the positives are drawn from N(d/3, 1), and d is raised to
keep the AUC. True values come from four million rows.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, softmax

from threshold_report.stats import calibration, metrics, ranking
from threshold_report.stats.cumulative_counts import CumulativeCounts, count_by_score
from threshold_report.stats.intervals import Z_95, Estimate
from threshold_report.stats.multiclass import MulticlassMatrix, estimate_hand_till_auc

BINARY_SCENARIOS = {  # row_count, prevalence, auc, hard_proportion
    "n 93, AUC .97": (93, 39 / 93, 0.97, 0.0),
    "n 500, 2%, AUC .97": (500, 0.02, 0.97, 0.0),
    "n 500, 2%, AUC .85": (500, 0.02, 0.85, 0.0),
    "n 93, hard": (93, 39 / 93, 0.97, 0.1),
    "n 500, 2%, hard": (500, 0.02, 0.97, 0.1),
}
MULTICLASS_SCENARIOS = {  # row_count, priors, separation
    "n 90, 3 equal classes": (90, [1 / 3] * 3, 2.5),
    "n 300, 4 unequal": (300, [0.55, 0.3, 0.1, 0.05], 1.8),
    "n 600, 20 equal": (600, [0.05] * 20, 3.0),
}
RESAMPLE_COUNT = 500

type Coverage = dict[str, list[bool]]  # whether each sample's interval covered; a name ending in * is the bootstrap's


def compute_estimates(counts: CumulativeCounts) -> dict[str, Estimate]:
    matrix = counts.get_matrix(0.5)
    auc, variance = ranking.compute_auc_and_variance(counts)
    return {metric.name: metric(matrix) for metric in metrics.METRICS} | {
        "AUC": ranking.estimate_roc_auc(counts),
        "AUC, plain DeLong": Estimate(auc, auc - Z_95 * variance**0.5, auc + Z_95 * variance**0.5),
        "average precision": ranking.estimate_average_precision(counts),
        "Brier score": calibration.estimate_brier_score(counts),
        "log loss": calibration.estimate_log_loss(counts),
        "Youden's J": metrics.estimate_youden_index(matrix),
        "net benefit": metrics.estimate_net_benefit(matrix, 0.5),
        "cost (1 and 4)": metrics.estimate_mean_cost(matrix, 1, 4),
    }


def bootstrap_metrics(scores: Any, y_true: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Return each metric on bootstrap resamples, computed independently of the package. `scores` must have no ties."""
    order = np.argsort(-scores)
    scores, y_true = scores[order], y_true[order]
    size = len(scores)
    indices = rng.integers(0, size, (RESAMPLE_COUNT, size)) + size * np.arange(RESAMPLE_COUNT)[:, None]
    weights = np.bincount(indices.ravel(), minlength=RESAMPLE_COUNT * size).reshape(RESAMPLE_COUNT, size)
    y_pred = scores >= 0.5
    masks = (y_pred & y_true, y_pred & ~y_true, ~y_pred & ~y_true, ~y_pred & y_true)
    tp, fp, tn, fn = (weights[:, mask].sum(1) for mask in masks)
    positives = weights[:, y_true]
    positives_above = positives.cumsum(1)
    rows_above = weights.cumsum(1)[:, y_true]
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": (tp + tn) / size,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "AUC": 1 - (positives * (rows_above - positives_above)).sum(1) / ((tp + fn) * (tn + fp)),
            "average precision": (positives * positives_above / np.maximum(rows_above, 1)).sum(1) / (tp + fn),
            "Brier score": (weights * (scores - y_true) ** 2).sum(1) / size,
        }


def simulate_binary(
    sample_count: int, row_count: int, prevalence: float, auc: float, hard_proportion: float
) -> Coverage:
    rng = np.random.default_rng(0)
    d = brentq(lambda d: (1 - hard_proportion) * ndtr(d / 2**0.5) + hard_proportion * ndtr(d / 3 / 2**0.5) - auc, 0, 10)

    def draw_rows(size: int) -> tuple[Any, Any]:
        y_true = np.zeros(size, bool)
        while not 2 <= y_true.sum() <= size - 2:
            y_true = rng.random(size) < prevalence
        latent = rng.normal(size=size) + y_true * np.where(rng.random(size) < hard_proportion, d / 3, d)
        return expit(d * latent - d * d / 2 + logit(prevalence)), y_true

    population = compute_estimates(count_by_score(*draw_rows(4_000_000)))
    coverage = defaultdict(list)
    for _ in range(sample_count):
        scores, y_true = draw_rows(row_count)
        resampled = bootstrap_metrics(scores, y_true, rng)
        for name, estimate in compute_estimates(count_by_score(scores, y_true)).items():
            if estimate.defined:
                coverage[name].append(estimate.low <= population[name].value <= estimate.high)
            if estimate.defined and name in resampled:
                low, high = np.nanquantile(resampled[name], [0.025, 0.975])
                coverage[f"{name}*"].append(low <= population[name].value <= high)
    return coverage


def simulate_multiclass(sample_count: int, row_count: int, priors: list[float], separation: float) -> Coverage:
    rng = np.random.default_rng(0)
    class_count = len(priors)

    def draw_estimates(size: int) -> dict[str, Estimate]:
        y_true = rng.choice(class_count, size, p=priors)
        latent = rng.normal(size=(size, class_count)) + separation * np.eye(class_count)[y_true]
        scores = softmax(separation * latent + np.log(priors), axis=1)
        confusion = MulticlassMatrix.from_labels(y_true, scores.argmax(1), None, class_count)
        averages = {
            f"{average} {metric.name}": confusion.average_metric(metric, average == "weighted")
            for average in ("macro", "weighted")
            for metric in (metrics.precision, metrics.f1)
        }
        return {
            "balanced accuracy": confusion.balanced_accuracy,
            **averages,
            "kappa": confusion.kappa,
            "Hand–Till AUC": estimate_hand_till_auc(tuple(scores.T), y_true, None),
        }

    population = draw_estimates(1_000_000)
    coverage = defaultdict(list)
    for _ in range(sample_count):
        for name, estimate in draw_estimates(row_count).items():
            if estimate.defined:
                coverage[name].append(estimate.low <= population[name].value <= estimate.high)
    return coverage


def print_table(scenarios: dict[str, Any], simulate: Callable[..., Coverage], sample_count: int) -> None:
    columns = [simulate(sample_count, *scenario) for scenario in scenarios.values()]
    print(f"| interval | {' | '.join(scenarios)} |\n|---|{'--:|' * len(scenarios)}")
    for name in (name for name in columns[0] if not name.endswith("*")):
        cells = (
            f"{100 * np.mean(coverage[name]):.0f}"
            + (f" ({100 * np.mean(coverage[name + '*']):.0f})" if name + "*" in coverage else "")
            for coverage in columns
        )
        print(f"| {name.replace('f1', 'F1')} | {' | '.join(cells)} |")
    print()


if __name__ == "__main__":
    sample_count = int(sys.argv[1]) if sys.argv[1:] else 2000
    print_table(BINARY_SCENARIOS, simulate_binary, sample_count)
    print_table(MULTICLASS_SCENARIOS, simulate_multiclass, sample_count)
