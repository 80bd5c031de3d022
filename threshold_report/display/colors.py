"""Okabe and Ito's color-blind-safe palette."""

ORANGE, BLUE = "#d55e00", "#0072b2"  # the positive class, and the negative
TEXT_COLOR = "#1f2933"
GRAY = "#7b8794"
VIOLET = "#6030a0"  # for the recommended threshold; not in the palette, but dark enough for text
SERIES_COLORS = (
    TEXT_COLOR,
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    GRAY,
)  # models and metrics, which are not classes
LINE_STYLES = ("-", "--", ":", "-.")
