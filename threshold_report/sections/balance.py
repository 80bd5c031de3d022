"""The class distribution and the majority-class baseline."""

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from threshold_report.display import plots
from threshold_report.display.blocks import Block
from threshold_report.display.colors import BLUE, ORANGE
from threshold_report.display.number_format import number, percent
from threshold_report.display.outputs import format_paragraphs
from threshold_report.display.tables import build_frame
from threshold_report.display.text_format import capitalize_first
from threshold_report.sections.base import Json, Section
from threshold_report.stats import comparisons
from threshold_report.stats.intervals import Estimate


class Balance(Section):
    """The size of each class, and the null error rate: the error rate of always predicting the largest class."""

    max_rows = 20

    @property
    def largest_size(self) -> float:
        return self.context.class_sizes.max().item()

    def _estimate_proportion(self, code: int) -> Estimate:
        """Return the proportion of class `code`. With two classes, the `prevalence` option makes it exact."""
        proportion = self.context.estimate_class_proportion(code)
        is_fixed = self.context.settings.prevalence and len(self.terms.classes) == 2
        return Estimate(proportion.value, proportion.value, proportion.value) if is_fixed else proportion

    @property
    def null_error_rate(self) -> Estimate:
        accuracy = self.baseline_accuracy
        return Estimate(
            (self.context.total_weight - self.largest_size) / self.context.total_weight,
            1 - accuracy.high,
            1 - accuracy.low,
        )

    @property
    def baseline_accuracy(self) -> Estimate:
        return self._estimate_proportion(int(self.context.class_sizes.argmax()))

    @property
    def baseline_prediction(self) -> str:
        """The class that the baseline predicts, as a phrase."""
        largest = comparisons.find_largest_classes(self.context.class_sizes)
        if len(largest) == 1:
            return self.terms.format_class(largest[0])
        return "the same class" if len(largest) == len(self.terms.classes) else "one of the largest classes"

    def _format_finding(self) -> str:
        terms = self.terms
        largest = comparisons.find_largest_classes(self.context.class_sizes)
        if self.largest_size == self.context.total_weight:
            return f"Every {terms.unit} is {self.baseline_prediction}."
        if len(largest) > 1:
            return (
                f"No class is the majority: "
                f"{terms.format_classes(largest)} have {terms.format_units(self.largest_size)} each."
            )
        superlative = "larger" if len(terms.classes) == 2 else "largest"
        size = f"{number(self.largest_size)} of the {terms.format_units(self.context.total_weight)}"
        return f"The {superlative} class is {self.baseline_prediction}, with {size}."

    @property
    def details(self) -> list[str]:
        matrix = self.context.central_matrix
        terms = self.terms
        if not matrix or len(comparisons.find_largest_classes(np.array([matrix.positives, matrix.negatives]))) == 2:
            return []
        if len(terms.classes) > 2:
            if not self.context.has_scores:
                return []
            prediction, size = (
                (terms.positive, matrix.positives)
                if matrix.positives > matrix.negatives
                else (terms.negative, matrix.negatives)
            )
            return [
                f"That baseline is for all {len(terms.classes):,} classes. A threshold decides only whether a case "
                f"is {terms.positive}, so its baseline always predicts {prediction} and has an error rate of "
                f"{percent(1 - size / matrix.total)}."
            ]
        if matrix.positives > matrix.negatives:
            return ["Positives are the majority, so this baseline predicts positive for every case."]
        return [f"This baseline finds none of the {terms.format_positives()}."] if matrix.positives else []

    def _get_class_order(self) -> list[int]:
        return np.argsort(-self.context.class_sizes, kind="stable").tolist()

    def build_blocks(self) -> list[Block]:
        """Return only the details, because the notebook states the finding."""
        return [Block(format_paragraphs(self.details))]

    def _build_frame(self) -> pd.DataFrame:
        sizes = self.context.class_sizes.tolist()
        classes = self.terms.classes
        return build_frame(
            {
                classes[code]: {"Count": sizes[code], "Share": self._estimate_proportion(code)}
                for code in self._get_class_order()
            },
            "Class",
        )

    def _draw_figure(self, ax: Axes) -> str:
        codes = self._get_class_order()[: self.max_rows]
        classes = self.terms.classes
        colors = [ORANGE if code == self.context.data.positive else BLUE for code in codes]
        plots.draw_bars(ax, [classes[code] for code in codes], self.context.class_sizes[codes].tolist(), colors)
        truncation_note = (
            f" (the {len(codes)} largest of {len(classes):,} classes)" if len(codes) < len(classes) else ""
        )
        ax.set_xlabel(capitalize_first(self.terms.units) + truncation_note)
        return f"Bar chart of the actual classes. {self.finding}"

    def _get_figure_size(self, width: float) -> tuple[float, float]:
        return plots.compute_figure_size(
            width, [self.terms.classes[code] for code in self._get_class_order()[: self.max_rows]]
        )

    def build_results(self) -> Json:
        return {
            "classes": dict(zip(self.terms.classes, self.context.class_row_counts.tolist(), strict=True)),
            "null_error_rate": self.null_error_rate,
            "baseline_accuracy": self.baseline_accuracy,
        }
