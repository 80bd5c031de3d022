"""Messages for the report. Each step returns its own, and the pipeline collects them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """An inference, a warning, or a statement of which rows are evaluated."""

    kind: Literal["inferred", "warning", "sampling"]
    text: str


def inference_notice(text: str) -> Notice:
    return Notice("inferred", text)


def warning_notice(text: str) -> Notice:
    return Notice("warning", text)


def sampling_notice(text: str) -> Notice:
    return Notice("sampling", text)
