"""Escaping for Markdown and HTML. Sentences, labels and names are plain text until they pass through this module."""

import re

from threshold_report.messages import sanitize_text

# Quarto decodes entities in alt text and then expands {{< shortcodes >}}, so braces are separated by an
# invisible word joiner as well. Rendering removes it from the page.
BRACE = "{\u2060"

_PUNCTUATION = re.compile(
    r"""
      (?P<safe>
          [,;%=/?]
        | (?<=[0-9])\.(?=[0-9])     # a decimal point
        | (?<=[^\W_])-(?=[^\W_])    # a hyphen
      )
    | (?P<safe_after_first_word>\(|[.:)](?=[ .,:]|$)(?!\.\.))
    | [!-/:-@\[-`{-~]
    """,
    re.VERBOSE,
)


def escape(text: object) -> str:
    """Return `text` with entities for all punctuation that is syntax in Markdown, HTML or an attribute."""
    line = sanitize_text(text).replace("{", BRACE)
    first_word_length = len(line.partition(" ")[0])  # where "1." or "(a)" would start a list

    def to_entity(match: re.Match[str]) -> str:
        if match["safe"] or (match["safe_after_first_word"] and match.start() > first_word_length):
            return match[0]
        return f"&#{ord(match[0])};"

    return _PUNCTUATION.sub(to_entity, line)


def escape_markdown(text: object) -> str:
    """Escape `text` and wrap `$` and backslash in spans, because JupyterLab typesets math even from entities."""
    return re.sub("&#(36|92);", r"<span>\g<0></span>", escape(text))


def disable_shortcodes(text: str) -> str:
    """Return the markup or code `text`, changed only so that Quarto expands no shortcode in it."""
    return re.sub(r"\{(?=\{)", BRACE, text)


def fence_code(content: str, attributes: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{attributes}\n{content}\n{fence}"
