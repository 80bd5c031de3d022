"""Shorten labels for figures while keeping them distinct."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from threshold_report.messages import sanitize_text


def short_names(labels: Iterable[object], longest: int = 24, lines: int = 1) -> list[str]:
    """Return distinct names for `labels`, each of at most `lines` lines of about `longest` characters.

    A common prefix and suffix are removed first, and then the middle. If duplicates remain, all names are numbered.

    >>> tr.short_names([f"Saint Mary's Hospital, {side} wing, outpatients" for side in ("east", "west")])
    ['…east…', '…west…']
    """
    names = [sanitize_text(label) for label in labels]
    if lines > 1:
        wrapped = [textwrap.fill(name, longest) for name in short_names(names, lines * (longest - 3))]
        return wrapped if len(set(wrapped)) == len(names) else short_names(names, longest)
    if max(map(len, names), default=0) > longest and len(names) > 1:
        names = _strip_common_affixes(names)
    for truncate in (lambda name: sanitize_text(name, longest), lambda name: _truncate_end(name, longest)):
        if len(set(truncated := [truncate(name) for name in names])) == len(names):
            return truncated
    if len(set(truncated := _remove_common_words(names, longest))) == len(names):
        return truncated
    return [f"{number}. {sanitize_text(name, longest - 4)}" for number, name in enumerate(names, 1)]


def _tokenize(name: str) -> list[str]:
    """Split `name` into words and separators, which concatenate to `name`."""
    return re.findall(r"[^\W_]+|[\W_]", name)


def _count_common_prefix(token_lists: list[list[str]]) -> int:
    """Return the length of the longest common prefix of `token_lists`."""
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*token_lists, strict=False))))


def _strip_common_affixes(names: list[str]) -> list[str]:
    token_lists = [_tokenize(name) for name in names]
    prefix_length = _count_common_prefix(token_lists)
    suffix_length = _count_common_prefix([tokens[prefix_length:][::-1] for tokens in token_lists])
    if not all(tokens[prefix_length : len(tokens) - suffix_length] for tokens in token_lists):
        return names
    # An affix of up to three characters, such as a closing bracket, is kept: an ellipsis would save nothing.
    prefix = "".join(token_lists[0][:prefix_length])
    suffix = "".join(token_lists[0][len(token_lists[0]) - suffix_length :])
    prefix = "…" if len(prefix) > 3 else prefix
    if len(suffix) > 3:
        suffix = f"{suffix[0]}…" if suffix[0] in ")]" else "…"
    return [prefix + "".join(tokens[prefix_length : len(tokens) - suffix_length]) + suffix for tokens in token_lists]


def _truncate_end(name: str, max_length: int) -> str:
    return name if len(name) <= max_length else f"{name[: max_length - 1]}…"


def _remove_common_words(names: list[str], max_length: int) -> list[str]:
    """Replace the words that occur in more than half of `names` with an ellipsis."""
    frequencies = Counter(word for name in names for word in set(name.split()))
    kept = (" ".join("…" if 2 * frequencies[word] > len(names) else word for word in name.split()) for name in names)
    return [sanitize_text(re.sub(r"…( …)+", "…", name), max_length) for name in kept]
