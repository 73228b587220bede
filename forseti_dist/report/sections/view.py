"""One dataset's part of a study, with what its figures need."""

from functools import cached_property

import numpy as np
import pandas as pd

from forseti_dist.analysis.results_array import ResultsArray, arrays_of
from forseti_dist.analysis.study import Study
from forseti_dist.metrics.definitions import is_fairness
from forseti_dist.report.choice import Part
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import MUTED
from forseti_dist.report.drawing.styles import Style, model_styles
from forseti_dist.report.wording import hint

_MOST_SETTINGS_SHOWN = 24
_MOST_MAIN_METRICS = 9


class View(Part):
    def __init__(self, study: Study, array: ResultsArray, styles: dict[str, Style]) -> None:
        super().__init__(study, array.dataset)
        self.array, self.styles = array, styles
        self.triviality = dict(zip(array.labels, array.triviality, strict=True))
        self.shown = self.labels_shown(_MOST_SETTINGS_SHOWN)

    def shown_part(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = self.part(table)
        return rows[rows["label"].isin(self.shown)]

    def style(self, label: str) -> Style:
        """Hollow where the model is constant or chance."""
        if label not in self.arms:  # the decision tree, which only explains
            return Style(MUTED)
        return self.styles[self.arms[label].model]._replace(hollow=bool(self.triviality[label]))

    def titled(self, label: str, text: str = "") -> str:
        """The label, or a text about it, followed by "(constant)" or "(chance)" where that holds."""
        triviality = self.triviality.get(label)
        return (text or label) + f" ({triviality})" * bool(triviality)

    def competes(self, label: str) -> bool:
        return not (self.triviality[label] or self.arms[label].is_dummy)

    def means(self, metric: str, column: str = "mean") -> pd.Series:
        """By label."""
        return self.summary[self.summary["metric"] == metric].set_index("label")[column]

    def key_labels(self, most: int) -> list[str]:
        """For a chart with room for few: the reference, the fairest, and then one of each model that competes."""
        first_of_model = {self.arms[label].model: label for label in reversed(self.shown) if self.competes(label)}
        leading = {self.arms[label].model for label in self.leads}
        others = [label for model, label in reversed(first_of_model.items()) if model not in leading]
        return self.with_leads([*others, *(label for label in self.shown if not self.arms[label].setting)], most)

    @cached_property
    def main_metrics(self) -> tuple[list[str], list[str]]:
        """Of performance, and of fairness."""
        names = self.metrics_shown(briefly=False)
        performance = [name for name in names if not is_fairness(name)]
        return performance[:_MOST_MAIN_METRICS], list(filter(is_fairness, names))[:_MOST_MAIN_METRICS]

    def intervals(self, metric: str) -> np.ndarray:
        """[arm, (low, high)]: the 95% interval of the mean that suits the design."""
        return np.array([self.array.design.t_test(values, "greater")[-2:] for values in self.array.values(metric)])


def views_of(study: Study) -> list[View]:
    """Of the datasets that have results."""
    arms = study.blueprint.arms
    styles = model_styles((arm.model for arm in arms), {arm.model for arm in arms if arm.is_dummy})
    return [View(study, array, styles) for array in arrays_of(study.blueprint, study.results) if array.repetitions.size]


def gap_axis(metric: str) -> Axis:
    return Axis(f"gap on {metric}", "without noise; lower is better")


def metric_axis(metric: str) -> Axis:
    return Axis(metric, hint(metric))
