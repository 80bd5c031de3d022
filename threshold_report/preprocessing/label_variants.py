"""Decide whether variants of a label, such as "Yes" and "yes" or 250 and 250.0, are one class or several.

People spell inconsistently and models do not, so variants that a model distinguishes stay distinct. The rest merge.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from threshold_report.io.na_values import NA_VALUES
from threshold_report.io.notices import Notice, inference_notice
from threshold_report.messages import join_words, quote_all, quote_text
from threshold_report.schema.column_names import find_conventional_positive
from threshold_report.schema.labels import clean_label, fold_width, natural_sort_key, normalize_label

Variants = dict[str, set[str]]  # the spellings of each normalized label


@dataclass(frozen=True)
class LabelNormalizer:
    distinct_labels: frozenset[str] = frozenset()  # normalized labels whose spellings are not merged

    def normalize_label(self, cell: str) -> str:
        label = normalize_label(cell)
        return fold_width(clean_label(cell)) if label in self.distinct_labels else label


def infer_class_normalizer(
    actual: list[str], predicted: list[list[str]], score_labels: Collection[str], has_one_score: bool
) -> tuple[LabelNormalizer, list[Notice]]:
    """Return the normalizer for classes.

    `predicted` holds each model's raw labels, and `score_labels` the labels that have a score column.
    """
    truth_variants = _group_variants(actual)
    score_variants = _group_variants(score_labels)
    all_variants = _group_variants([*actual, *(cell for cells in predicted for cell in cells)])
    if any(len(spellings) > 1 for spellings in score_variants.values()):
        is_exact = True
    elif (
        len(score_variants) > 1
        or find_conventional_positive(truth_variants)
        or (has_one_score and len(truth_variants) == 2)
    ):
        is_exact = False  # the score columns or a convention determine the classes
    else:
        is_exact = any(_distinguishes_variants(_group_variants(cells), truth_variants) for cells in predicted)
    labels = all_variants.keys() | score_variants.keys()
    distinct = {
        label
        for label in labels
        if is_exact and len(all_variants.get(label, set()) | score_variants.get(label, set())) > 1
    }
    notices = _describe_variants(all_variants, distinct, "class", "classes, since the model tells such spellings apart")
    return LabelNormalizer(frozenset(distinct)), notices + _describe_whitespace_merges(actual, "class")


def _distinguishes_variants(predicted: Variants, actual: Variants) -> bool:
    varied = [label for label, spellings in predicted.items() if len(spellings) > 1]
    if any(_is_code(label, predicted[label]) for label in varied):
        return True
    # Language models vary their spelling, so the truth must vary too. Variation in most classes is only noise.
    in_both = [label for label in varied if len(predicted[label] & actual.get(label, set())) > 1]
    is_inconsistent_spelling = len(varied) > 1 and 2 * len(varied) > len(predicted)
    return not is_inconsistent_spelling and (bool(in_both) or any(label.isdigit() for label in varied))


def _is_code(label: str, spellings: Collection[str]) -> bool:
    """Return whether `label` has one or two letters, or one of its `spellings` has a leading zero."""
    return 0 < sum(map(str.isalpha, label)) < 3 or any(re.match(r"0\d", spelling) for spelling in spellings)


def infer_group_normalizer(cells: list[str]) -> tuple[LabelNormalizer, list[Notice]]:
    """Return the normalizer for groups. With no model to consult, only deliberate forms ("mM", "038") stay distinct."""

    def is_deliberate(spelling: str) -> bool:
        has_mixed_case = spelling not in (spelling.lower(), spelling.upper(), spelling.title(), spelling.capitalize())
        return (has_mixed_case and len(spelling) <= 4) or bool(re.match(r"0\d", spelling))

    variants = _group_variants(cells, missing={""})
    distinct = {
        label for label, spellings in variants.items() if len(spellings) > 1 and any(map(is_deliberate, spellings))
    }
    return LabelNormalizer(frozenset(distinct)), _describe_variants(
        variants, distinct, "group", "groups"
    ) + _describe_whitespace_merges(cells, "group")


def _group_variants(cells: Iterable[str], missing: Collection[str] = NA_VALUES) -> Variants:
    variants = defaultdict(set)
    for cell in cells:
        if (label := normalize_label(cell)) not in missing:
            variants[label].add(fold_width(clean_label(cell)))
    return dict(variants)


def _describe_variants(variants: Variants, distinct: Collection[str], noun: str, plural_phrase: str) -> list[Notice]:
    varied = sorted((label for label, spellings in variants.items() if len(spellings) > 1), key=natural_sort_key)
    merged = [" = ".join(map(quote_text, sorted(variants[label]))) for label in varied if label not in distinct]
    notices = [inference_notice(f"Spellings read as one {noun}: {join_words(merged, max_items=20)}.")] if merged else []
    if example := next((label for label in varied if label in distinct), None):
        notices.append(
            inference_notice(f"Labels such as {quote_all(sorted(variants[example]))} are different {plural_phrase}.")
        )
    return notices


def _describe_whitespace_merges(cells: list[str], noun: str) -> list[Notice]:
    nonempty = [cell for cell in cells if cell.strip()]
    if len(set(map(clean_label, nonempty))) == len(nonempty):
        return []
    return [inference_notice(f"Labels that differ only in spaces, quotes or brackets are read as one {noun}.")]
