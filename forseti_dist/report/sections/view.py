"""One dataset's part of a study, and the choice of what to show of it."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube, cubes_of
from forseti_dist.metrics.definitions import INDIVIDUAL, PERFORMANCE, WORST_ATTRIBUTE, attribute_metric, is_fairness
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import MUTED
from forseti_dist.report.drawing.styles import Style, model_styles
from forseti_dist.report.wording import hint, labels_of
from forseti_dist.study import Study

MOST_ARMS_SHOWN = 40
_MOST_SETTINGS_SHOWN = 24
_MOST_MAIN_METRICS = 9


class View:
    def __init__(self, study: Study, cube: Cube, styles: dict[str, Style]) -> None:
        self.study, self.cube, self.dataset, self.styles = study, cube, cube.dataset, styles
        self.name = cube.dataset.name
        self.fairness = study.blueprint.questions.fairness_among(cube.metrics)
        self.arms = {arm.label: arm for arm in cube.arms}
        self.position = {label: index for index, label in enumerate(cube.labels)}
        self.blindness = dict(zip(cube.labels, cube.blindness, strict=True))
        self.summary, self.verdicts = self.part(study.summary), self.part(study.verdicts)
        self.finished: list[str] = self.summary["label"].unique().tolist()
        self.reference: str | None = next(iter(self.verdicts["reference"].dropna()), None)

    def part(self, table: pd.DataFrame) -> pd.DataFrame:
        """This dataset's rows, with each one's model and setting as its `label`."""
        rows = table[table["dataset"] == self.name]
        return rows.assign(label=labels_of(rows)) if "model" in rows else rows

    def shown_part(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = self.part(table)
        return rows[rows["label"].isin(self.shown)]

    def style(self, label: str) -> Style:
        """Hollow where the model is constant or chance."""
        if label not in self.arms:  # the decision tree, which only explains
            return Style(MUTED)
        return self.styles[self.arms[label].model]._replace(hollow=bool(self.blindness[label]))

    def titled(self, label: str, text: str = "") -> str:
        """The label, or a text about it, followed by "(constant)" or "(chance)" where that holds."""
        blindness = self.blindness.get(label)
        return (text or label) + f" ({blindness})" * bool(blindness)

    def competes(self, label: str) -> bool:
        return not (self.blindness[label] or self.arms[label].is_reference)

    def means(self, metric: str, column: str = "mean") -> pd.Series:
        """By label."""
        return self.summary[self.summary["metric"] == metric].set_index("label")[column]

    @cached_property
    def fairest(self) -> list[str]:
        return self.verdicts.loc[self.verdicts["fairest"].astype(bool), "label"].tolist()

    @cached_property
    def shown(self) -> list[str]:
        """Of a long sweep: evenly spaced settings of the front, and those that the answer names."""
        swept = [label for label in self.finished if self.arms[label].setting]
        if len(swept) > _MOST_SETTINGS_SHOWN:
            fronts = self.part(self.study.fronts)
            best = set(fronts.loc[fronts["on_model_front"].astype(bool), "label"])
            swept = spaced([label for label in swept if label in best] or swept, _MOST_SETTINGS_SHOWN)
        plain = [label for label in self.finished if not self.arms[label].setting]
        return self._with_leads([*plain, *swept], MOST_ARMS_SHOWN)

    def key_labels(self, most: int) -> list[str]:
        """For a chart with room for few: the reference, the fairest, and then one of each model that competes."""
        first_of_model = {self.arms[label].model: label for label in reversed(self.shown) if self.competes(label)}
        leading = {self.arms[label].model for label in self.leads}
        others = [label for model, label in reversed(first_of_model.items()) if model not in leading]
        return self._with_leads([*others, *(label for label in self.shown if not self.arms[label].setting)], most)

    @cached_property
    def main_metrics(self) -> tuple[list[str], list[str]]:
        """Those of performance and those of fairness that the job asks about or the papers report."""
        questions, metrics = self.study.blueprint.questions, self.dataset.metrics
        asked = [*(each.metric for each in questions.hypotheses), *(name for pair in questions.fronts for name in pair)]
        first = self.dataset.sensitive[:1]
        usual = [
            *(name for name in PERFORMANCE if not name.startswith("group_") and name != "mcc"),
            "intersectional_parity", *WORST_ATTRIBUTE, *INDIVIDUAL,
            *(attribute_metric(family, name) for family in ("auc", "kl", "parity") for name in first),
        ]  # fmt: skip
        wanted = ["accuracy", self.fairness, *asked, *usual, *(() if self.dataset.keys else metrics)]
        names = [name for name in dict.fromkeys(wanted) if name and name in metrics]
        performance = [name for name in names if not is_fairness(name)]
        return performance[:_MOST_MAIN_METRICS], list(filter(is_fairness, names))[:_MOST_MAIN_METRICS]

    def intervals(self, metric: str) -> np.ndarray:
        """[arm, (low, high)]: the 95% interval of the mean that suits the design."""
        return np.array([self.cube.design.t_test(values, "greater")[-2:] for values in self.cube.values(metric)])

    @property
    def leads(self) -> list[str]:
        return [label for label in (self.reference, *self.fairest) if label]

    def _with_leads(self, labels: list[str], most: int) -> list[str]:
        return sorted(list(dict.fromkeys([*self.leads, *labels]))[:most], key=self.position.__getitem__)


def views_of(study: Study) -> list[View]:
    """Of the datasets that have results."""
    arms = study.blueprint.arms
    styles = model_styles((arm.model for arm in arms), {arm.model for arm in arms if arm.is_reference})
    return [View(study, cube, styles) for cube in cubes_of(study.blueprint, study.results) if cube.repetitions.size]


def metric_axis(metric: str) -> Axis:
    return Axis(metric, hint(metric))


def spaced(items: list, most: int) -> list:
    return items[:: math.ceil(len(items) / most) or 1]
