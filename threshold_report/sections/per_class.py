"""One-vs-rest metrics for each class."""

from functools import cached_property

lazy import pandas as pd
lazy from matplotlib.axes import Axes

from threshold_report.display import plots
from threshold_report.display.blocks import Caption
from threshold_report.display.number_format import format_distinct, percent
from threshold_report.display.tables import build_frame
from threshold_report.display.text_format import explain_undefined, join_sentences
from threshold_report.sections.base import Json, Section
from threshold_report.sections.confusion import Confusion
from threshold_report.sections.metrics import build_matrix_results
from threshold_report.stats import metrics
from threshold_report.stats.binary_sample import BinarySample
from threshold_report.stats.intervals import Estimate
from threshold_report.stats.ranking import estimate_roc_auc


class PerClass(Section):
    """Each class's metrics when it is called positive, with its AUC if every class has a score."""

    table_caption = Caption("tbl-classes", "Each class against the rest, with 95% intervals.")
    is_optional = True
    max_rows = 30

    def get_skip_reason(self) -> str:
        return self.context.get_section(Confusion).get_skip_reason()

    @cached_property
    def aucs(self) -> list[Estimate]:
        context = self.context
        return [
            BinarySample.from_scores(
                scores, context.data.y_true == code, context.effective_weights, context.design
            ).curve_replicates.compute_estimate(estimate_roc_auc)
            for code, scores in enumerate(context.data.class_scores)
        ]

    def _get_class_order(self) -> list[int]:
        """Return the class codes in order or, if there are more than `max_rows`, by ascending recall."""
        matrices = self.context.confusion.class_matrices
        if len(matrices) <= self.max_rows:
            return list(range(len(matrices)))
        return sorted(
            range(len(matrices)),
            key=lambda code: matrices[code].tp / matrices[code].positives if matrices[code].positives else 2,
        )

    def _estimate_metrics(self, code: int) -> dict[str, Estimate]:
        replicates = self.context.multiclass_sample.get_class_replicates(code)
        estimates = {metric.title: replicates.compute_estimate(metric) for metric in metrics.PER_CLASS_METRICS}
        return estimates | ({"AUC": self.aucs[code]} if self.aucs else {})

    def _format_finding(self) -> str:
        recalls = [metrics.recall(matrix).value for matrix in self.context.confusion.class_matrices if matrix.positives]
        low, high = format_distinct(min(recalls), max(recalls), formatter=percent)
        return (
            f"Recall is {low} for every actual class."
            if low == high
            else f"Recall ranges from {low} to {high} across the classes."
        )

    @property
    def note(self) -> str:
        displayed = self._get_class_order()[: self.max_rows]
        return join_sentences(
            "These classes have the lowest recall; results.json has all."
            if len(displayed) < len(self.terms.classes)
            else "",
            "AUC is the probability that the class’s score is higher for a random member than for a random non-member."
            if self.aucs
            else "",
            explain_undefined({self.terms.format_class(code): self._estimate_metrics(code) for code in displayed}),
        )

    def _build_frame(self) -> pd.DataFrame:
        sizes = self.context.class_sizes.tolist()
        classes = self.terms.classes
        return build_frame(
            {classes[code]: {"Count": sizes[code], **self._estimate_metrics(code)} for code in self._get_class_order()},
            "Class",
        )

    def _draw_figure(self, ax: Axes) -> str:
        displayed = self._get_class_order()[: self.max_rows]
        class_count = len(self.terms.classes)
        plots.draw_intervals(ax, [self._estimate_metrics(code)["Recall"] for code in displayed])
        plots.label_rows(ax, [self.terms.classes[code] for code in displayed])
        ax.set_xlabel(
            "Recall, with 95% interval"
            if len(displayed) == class_count
            else f"Recall: the lowest {len(displayed)} of {class_count:,}"
        )
        return f"Each class’s recall. {self.finding}"

    def _get_figure_size(self, width: float) -> tuple[float, float]:
        return plots.compute_figure_size(
            width, [self.terms.classes[code] for code in self._get_class_order()[: self.max_rows]]
        )

    def build_results(self) -> Json:
        if not self:
            return {}
        class_results = [
            build_matrix_results(self.context.multiclass_sample.get_class_replicates(code))
            for code in range(len(self.terms.classes))
        ]
        for results, auc in zip(class_results, self.aucs, strict=False):
            results["roc_auc"] = auc
        return {"per_class": dict(zip(self.terms.classes, class_results, strict=True))}
