"""Parse `where` conditions, and find the column that marks training, validation and test rows."""

from collections.abc import Sequence

from threshold_report.io.table import Table
from threshold_report.schema import vocabulary
from threshold_report.schema.column_names import get_polarity, has_word, split_words
from threshold_report.schema.column_profile import TableProfile

Conditions = dict[str, list[str]]  # the allowed values of each column
WILDCARD = "*"
SPLIT_WORDS = {"training": vocabulary.TRAINING, "validation": vocabulary.VALIDATION, "test": vocabulary.TEST}
_SPLIT_NAME_WORDS = vocabulary.SPLIT | {"is", "in", "type", "name"}


def parse_conditions(table: Table, where: Sequence[str]) -> Conditions:
    conditions: Conditions = {}
    for condition in where:
        equals_indexes = [index for index, character in enumerate(condition) if character == "=" and index]
        split_index = next(
            (index for index in equals_indexes if condition[:index] in table.column_indexes), equals_indexes[0]
        )  # names may contain "="
        conditions.setdefault(table.find_column(condition[:split_index], "where"), []).append(
            condition[split_index + 1 :].strip()
        )
    return conditions


def find_split_column(profiles: TableProfile, columns: list[str]) -> str | None:
    """Return the first of `columns` whose name, or else all of whose values, denote splits.

    One value is not enough: a mode of transport may be "train", but then no other value is "test".
    """
    matched_by_name = []
    matched_by_values = []
    for name in columns:
        if _get_flagged_split(name):
            if all(get_polarity(label) is not None for label in profiles[name].label_counts):
                matched_by_name.append(name)
        elif has_word(name, vocabulary.SPLIT) and _SPLIT_NAME_WORDS.union(*SPLIT_WORDS.values()).issuperset(
            split_words(name)
        ):
            splits = {classify_split(name, label) for label in profiles[name].label_counts}
            is_certain = has_word(name, frozenset({"split", "partition"})) or None not in splits or len(splits) > 2
            if is_certain and splits - {None}:
                matched_by_name.append(name)
        elif not has_word(name, vocabulary.TRUTH | vocabulary.LABEL | vocabulary.PREDICTED) and _has_only_split_values(
            profiles, name
        ):
            matched_by_values.append(name)
    return next(iter(matched_by_name + matched_by_values), None)


def _has_only_split_values(profiles: TableProfile, name: str) -> bool:
    if not classify_split(name, profiles[name].cells[0][:40]):  # fast path for most columns
        return False
    labels = profiles[name].label_counts
    is_single_word = all(len(set(split_words(label)) - _SPLIT_NAME_WORDS) == 1 for label in labels)
    splits = {classify_split(name, label) for label in labels}
    return is_single_word and None not in splits and len(splits) > 1


def _get_flagged_split(name: str) -> str | None:
    """Return the split that a `name` like `is_train` flags. `is_valid` and `test` usually mean something else."""
    words = set(split_words(name))
    if len(words) < 2 or len(words - _SPLIT_NAME_WORDS) != 1:
        return None
    return next((split for split in ("training", "test") if words & SPLIT_WORDS[split]), None)


def classify_split(name: str, label: str) -> str | None:
    """Return "training", "validation", "test" or None for the value `label` of column `name`."""
    if (flagged := _get_flagged_split(name)) and get_polarity(label) is not None:
        return flagged if get_polarity(label) else {"training": "test", "test": "training"}[flagged]
    return next((split for split, words in SPLIT_WORDS.items() if has_word(label, words)), None)
