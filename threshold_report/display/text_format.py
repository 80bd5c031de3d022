"""Plain-text formatting of names, quantities and sentences."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from threshold_report.display.number_format import number
from threshold_report.messages import join_words
from threshold_report.stats.intervals import Estimate

_NOT_A_NAME = re.compile(r"(?i)[-+]?[\d.]+|true|false|yes|no|[yntf]|pos|neg|positive|negative|.{25,}")
_SINGLE_WORD = re.compile(r"[^\W\d_]\w+")
# Without quotation marks, these would read as part of the sentence.
_AMBIGUOUS_WORDS = re.compile(
    r"(?i)yes|no|true|false|none|null|nan?|pos|neg|positives?|negatives?|undefined|unknown|missing|correct|wrong|right"
    r"|an|the|this|that|these|those|it|its|we|you|he|she|they|who|which|what|all|any|both|each|every|either|neither"
    r"|some|many|few|more|most|less|least|same|others?|another|zero|one|two|three|and|or|nor|not|but|if|so|as|than"
    r"|at|by|for|from|in|into|of|off|on|out|over|to|under|up|down|with|without|above|below|before|after"
    r"|is|are|was|were|be|do|has|have|can|may|will|here|there|never|always|only|high|low|higher|lower|better|best"
    r"|model|baseline|chance|class|group|score|threshold|default"
)


def quote_name(text: object) -> str:
    """Return `text`, such as a column name, in quotation marks, without truncating it."""
    return f"“{text}”"


def format_name(name: str) -> str:
    """Return the `name` of a class, group or model, in quotation marks only if it could be misread without them."""
    return name if _SINGLE_WORD.fullmatch(name) and not _AMBIGUOUS_WORDS.fullmatch(name) else quote_name(name)


def pluralize(count: float, singular: str, plural: str) -> str:
    return singular if number(count) == "1" else plural


def format_quantity(count: float, singular: str, plural: str = "") -> str:
    """Return `count` with the matching form of the noun, such as "1 row" or "2 rows"."""
    return f"{number(count)} {pluralize(count, singular, plural or f'{singular}s')}"


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def join_sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def explain_undefined(rows: Mapping[str, Mapping[str, Estimate]], preposition: str = "for") -> str:
    """Return a sentence for each kind of undefined estimate in `rows` (row label -> title -> estimate)."""
    labels_by_reason = defaultdict(list)
    for row_label, estimates in rows.items():
        for title, estimate in estimates.items():
            if not estimate.defined:
                labels_by_reason[title, estimate.reason].append(row_label)
    return " ".join(
        f"{title} is undefined {preposition} {join_words(labels, max_items=8)}, because {reason}."
        for (title, reason), labels in labels_by_reason.items()
    )


@dataclass(frozen=True)
class Terminology:
    """The words for a report's rows and classes. `positive_code` is the positive class's index in `classes`."""

    classes: tuple[str, ...]
    positive_code: int
    unit: str
    units: str

    def format_units(self, count: float) -> str:
        return format_quantity(count, self.unit, self.units)

    def format_class(self, code: int) -> str:
        return format_name(self.classes[code])

    def format_classes(self, codes: Iterable[int]) -> str:
        return join_words(map(self.format_class, codes), max_items=6)

    @property
    def binary_labels(self) -> tuple[str, str]:
        """The labels of the positive and the negative class, without quotation marks."""
        positive = self.classes[self.positive_code]
        return positive, self.classes[1 - self.positive_code] if len(self.classes) == 2 else f"not {positive}"

    @property
    def positive(self) -> str:
        return format_name(self.binary_labels[0])

    @property
    def negative(self) -> str:
        return format_name(self.binary_labels[1])

    @property
    def labels_are_names(self) -> bool:
        """Whether the labels can modify a noun, as "female" can and "1" cannot."""
        return not any(map(_NOT_A_NAME.fullmatch, self.binary_labels[: 2 if len(self.classes) == 2 else 1]))

    def format_positives(self, count: float | None = None) -> str:
        """Return a phrase such as "39 female penguins", or only the plural if `count` is None."""
        return self._format_noun_phrase(self.positive if self.labels_are_names else "positive", count)

    def format_negatives(self, count: float | None = None) -> str:
        if len(self.classes) > 2:
            return self._format_noun_phrase("other", count)
        return self._format_noun_phrase(self.negative if self.labels_are_names else "negative", count)

    def _format_noun_phrase(self, adjective: str, count: float | None) -> str:
        if count is None:
            return f"{adjective} {self.units}"
        return format_quantity(count, f"{adjective} {self.unit}", f"{adjective} {self.units}")
