"""The Matplotlib style and Figure class of the report."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from IPython.display import publish_display_data
lazy from matplotlib import pyplot

from threshold_report.display.colors import GRAY, TEXT_COLOR

# In inches. Scaled to a phone's 343 pixels, the text is still 11 pixels high. A wider figure scrolls there.
WIDTH = 4.5

STYLE: Any = {
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "threshold-report",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GRAY,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), TEXT_COLOR),
    **dict.fromkeys(("xtick.color", "ytick.color"), GRAY),
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply the report's style temporarily, overriding the user's matplotlibrc and style."""
    # rc_context would also undo the settings that Jupyter makes at the first figure, and later ones would not show.
    saved_params: Any = {
        key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key not in ("backend", "interactive")
    }
    matplotlib.style.use(["default", STYLE])
    try:
        with warnings.catch_warnings():  # an SVG leaves its text to the browser, which has more fonts
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield
    finally:
        matplotlib.rcParams.update(saved_params)


class ReportFigure(Figure):
    """A figure that displays in a notebook as SVG, with the label of its first Axes as alt text."""

    @contextmanager
    def _freeze_layout(self) -> Iterator[None]:
        """Run the layout engine once and disable it, which saves the extra draw that savefig would make."""
        if engine := self.get_layout_engine():
            engine.execute(self)
        self.set_layout_engine(None)
        try:
            yield
        finally:
            self.set_layout_engine(engine)

    def render_svg(self) -> str:
        svg = io.StringIO()
        with use_report_style(), self._freeze_layout():
            self.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return svg.getvalue()

    def _ipython_display_(self) -> None:
        display_svg(self.render_svg(), str(self.axes[0].get_label()) if self.axes else "")


def display_svg(svg: str, alt: str) -> None:
    publish_display_data({"image/svg+xml": svg, "text/plain": alt or "A figure."}, {"alt": alt} if alt else {})


def canvas(width: float = WIDTH, height: float = 2.8, alt: str = "") -> Axes:
    """Return new Axes in the report's style. `width` and `height` are in inches, and `alt` is the alt text.

    >>> ax = tr.canvas(height=2, alt="A rising line.")
    >>> lines = ax.plot([1, 2, 3], color=tr.ORANGE)
    """
    with use_report_style():
        figure = pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=ReportFigure)
        return figure.add_subplot(label=alt)
