"""Text output as Markdown with a little HTML, which Jupyter and Quarto both render."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

lazy from IPython import display as ipython, get_ipython

from threshold_report.display.escaping import escape_markdown
from threshold_report.exceptions import InputError
from threshold_report.messages import join_words, quote_text

_STYLES = ("finding", "list", "lead", "formula")


@dataclass(frozen=True)
class Markup:
    """Escaped Markdown, with the same content as plain text for a terminal."""

    markdown: str
    text: str = ""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/markdown": self.markdown, "text/plain": self.text}


def display_markdown(markdown: str, text: str = "") -> None:
    if markdown and get_ipython() is not None:
        ipython.display(Markup(markdown, text))
    elif markdown:
        print(text)


def format_div(css_class: str, *blocks: str) -> str:
    """Wrap the Markdown `blocks` in a div of the class `css_class`."""
    return "\n\n".join([f'<div class="{css_class}">', *filter(None, blocks), "</div>"])


def format_paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(escape_markdown(text) for text in texts if text)


def format_bullets(texts: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(text)}" for text in texts if text)


def format_finding(finding: str, *details: str) -> str:
    """Return one paragraph, with `finding` in bold."""
    return " ".join([f"**{escape_markdown(finding)}**", *map(escape_markdown, filter(None, details))])


def format_quiz(question: str, answer: str) -> str:
    folded_answer = ["<details><summary>Answer</summary>", escape_markdown(answer), "</details>"]
    return format_div("check", escape_markdown(question), *folded_answer)


def say(*texts: str, style: str | None = None) -> None:
    """Show each text as a paragraph of the report. It is never read as Markdown, so any label is safe in it.

    `style` may be "finding" (the first text in bold, running on into the rest), "list", "lead" or "formula".

    >>> tr.say(f"The baseline is wrong {tr.percent(39 / 93)} of the time.")
    The baseline is wrong 41.9% of the time.
    """
    if style is not None and style not in _STYLES:
        raise InputError(f"style= must be {join_words(_STYLES, 'or')}; got {quote_text(style)}.")
    if not (texts := tuple(filter(None, map(str, texts)))):
        return
    if style == "finding":
        markdown = format_finding(*texts)
    elif style == "list":
        markdown = format_bullets(texts)
    else:
        markdown = format_div(style, format_paragraphs(texts)) if style else format_paragraphs(texts)
    display_markdown(markdown, "\n".join(texts))


def quiz(question: str, answer: str) -> None:
    """Show a question with its answer folded away.

    >>> tr.quiz("What is 3 out of 4?", "75%.")
    What is 3 out of 4? Answer: 75%.
    """
    display_markdown(format_quiz(question, answer), f"{question} Answer: {answer}")
