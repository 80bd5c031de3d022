"""Non-fatal notices about the primary model's predictions."""

from functools import reduce

import numpy as np

from threshold_report.io.notices import Notice, inference_notice, warning_notice
from threshold_report.messages import format_count, quote_all
from threshold_report.predictions import Bools, count_by_code
from threshold_report.preprocessing.label_encoding import ClassEncoding
from threshold_report.preprocessing.parse_columns import ParsedRows
from threshold_report.preprocessing.score_conversion import compute_predicted_codes
from threshold_report.schema.label_alignment import is_abstention

_UNKNOWN_LABEL_EFFECT = (
    "Those count as wrong, and as a class in the macro averages, which lowers them or leaves them undefined."
)


def diagnose_class_scores(rows: ParsedRows, is_usable: Bools) -> list[Notice]:
    primary = rows.outputs[0]
    notices = []
    if len(primary.by_class) < 3:
        return []
    if rows.scale not in ("logit", "raw"):
        is_unnormalized = abs(reduce(np.add, primary.scores.values()) - 1) > 0.006 * len(primary.scores)
        if row_count := int(np.count_nonzero(is_unnormalized & is_usable)):
            notices.append(
                warning_notice(f"On {format_count(row_count)} the classes' probabilities do not add up to 1.")
            )
    if not primary.predicted or (is_usable & (primary.predicted.codes < 0)).any():
        notices.append(
            inference_notice("Predicted classes: where the file gives none, the class with the highest score.")
        )
    return notices


def diagnose_unknown_labels(rows: ParsedRows, is_usable: Bools, classes: ClassEncoding) -> list[Notice]:
    """Return warnings on the labels that are predicted but never actual, with their effect on the results."""
    primary = rows.outputs[0]
    display_names = classes.names | (primary.predicted.names if primary.predicted else {})
    # A binary file with one actual class has its own warning, so its other class is not reported as unknown.
    expected = classes.names if len(classes.names) == 2 and len(classes.actual_counts) == 1 else classes.actual_counts
    if display_names.keys() <= expected.keys():
        return []
    unknown_labels = {
        label: count
        for label, count in _count_predicted_labels(rows, is_usable, classes).items()
        if count and label not in expected
    }
    abstentions = [
        label for label in unknown_labels if is_abstention(label, expected) and label not in primary.by_class
    ]
    others = [label for label in unknown_labels if label not in abstentions]
    effect = "This report goes by the scores." if primary.scores and len(classes.names) == 2 else _UNKNOWN_LABEL_EFFECT
    return [
        warning_notice(
            f"On {format_count(sum(unknown_labels[label] for label in labels))} the model {verb} "
            f"{quote_all(display_names[label] for label in labels)}, "
            f"which no row has as its actual class. {effect}"
        )
        for verb, labels in (("abstains with", abstentions), ("predicts", others))
        if labels
    ]


def _count_predicted_labels(rows: ParsedRows, is_usable: Bools, classes: ClassEncoding) -> dict[str, int]:
    """Return the number of rows for which the primary model predicts each label."""
    primary = rows.outputs[0]
    counts = None if rows.counts is None else rows.counts[is_usable]
    if len(primary.by_class) > 2 and (codes := compute_predicted_codes(primary, classes)) is not None:
        return dict(
            zip(classes.names, count_by_code(codes[is_usable], counts, len(classes.names)).tolist(), strict=True)
        )
    return primary.predicted.take(is_usable).count_rows(counts) if primary.predicted else {}
