"""One dataset's rows of a study's tables, and which of its models, settings and metrics are shown."""

import math
from collections import defaultdict
from functools import cached_property

import pandas as pd

from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.results_array import ResultsArray, arrays_of
from forseti_dist.analysis.study import Study
from forseti_dist.metrics.definitions import CONSISTENCY, INDIVIDUAL, WORST_ATTRIBUTE, attribute_metric
from forseti_dist.report.charts import MUTED, Axis, Style, model_styles
from forseti_dist.report.wording import arrowed, hint, labels_of, number

MOST_ARMS_SHOWN = 40
_DECIMALS, _MOST_DECIMALS = 3, 18
_MOST_SETTINGS, _MOST_SETTINGS_IN_BRIEF, _MOST_MAIN_METRICS, _MOST_METRICS_IN_BRIEF = 24, 12, 9, 24
_USUAL = ("balanced_accuracy", "f1", "auc", "positive_rate", "intersectional_parity", *WORST_ATTRIBUTE, CONSISTENCY)


class DatasetView:
    def __init__(self, study: Study, array: ResultsArray, styles: dict[str, Style], brief: bool) -> None:
        """`brief` is for the terminal, which has less room."""
        self.study, self.array, self.styles, self.brief = study, array, styles, brief
        self.dataset, self.name, self.catalogue = array.dataset, array.dataset.name, study.blueprint.catalogue
        self.arms = dict(zip(array.labels, array.arms, strict=True))
        self.gaps = GapsByMetric(array)
        self.position = {label: index for index, label in enumerate(self.arms)}
        self.triviality = dict(zip(array.labels, array.triviality, strict=True))
        self.summary, self.verdicts = self.rows_of(study.summary), self.rows_of(study.verdicts)
        self.fairness = study.blueprint.questions.fairness_among(self.dataset.catalogue)
        self.finished: list[str] = self.summary["label"].unique().tolist()
        self.reference: str | None = next(iter(self.verdicts["reference"].dropna()), None)
        self.fairest: list[str] = self.verdicts["label"][self.verdicts["fairest"].astype(bool)].tolist()
        self.leads = [label for label in (self.reference, *self.fairest) if label]

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """This dataset's, with each one's model and setting as its `label`."""
        rows = table[table["dataset"] == self.name]
        return rows.assign(label=labels_of(rows)) if "model" in rows else rows

    def shown_rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = self.rows_of(table)
        return rows[rows["label"].isin(self.shown)]

    @cached_property
    def shown(self) -> list[str]:
        """Of a long sweep: evenly spaced settings of the front, and those that the answer names."""
        swept = [label for label in self.finished if self.arms[label].setting]
        if len(swept) > (most := _MOST_SETTINGS_IN_BRIEF if self.brief else _MOST_SETTINGS):
            fronts = self.rows_of(self.study.fronts)
            best = fronts[fronts["on_model_front"].astype(bool) & (fronts["setting"] != "")]
            swept = spaced(best.sort_values(["x", "y", "x_mean"])["label"].unique().tolist() or swept, most)
        plain = [label for label in self.finished if not self.arms[label].setting]
        return self._with_leads([*plain, *swept], MOST_ARMS_SHOWN)

    def key_labels(self, most: int) -> list[str]:
        """For a chart with room for few: the reference, the fairest, and then one of each model that competes."""
        first_of_model = {self.arms[label].model: label for label in reversed(self.shown) if self.competes(label)}
        leading = {self.arms[label].model for label in self.leads}
        others = [label for model, label in reversed(first_of_model.items()) if model not in leading]
        return self._with_leads([*others, *(label for label in self.shown if not self.arms[label].setting)], most)

    def _with_leads(self, labels: list[str], most: int) -> list[str]:
        return sorted(list(dict.fromkeys([*self.leads, *labels]))[:most], key=self.position.__getitem__)

    @cached_property
    def notable_metrics(self) -> list[str]:
        """Those that the job asks about, then those that the papers report. Of a table from elsewhere, all."""
        manifest, metrics = self.study.blueprint, self.dataset.metrics
        selected_by = [name for arm in manifest.arms if arm.selection for name in arm.selection.metrics]
        asked = [*manifest.questions.metrics_asked(), *selected_by]
        if not self.dataset.has_rows:
            return [name for name in dict.fromkeys([*asked, *metrics]) if name in self.array.metrics]
        wanted = ["accuracy", self.fairness, *asked, *self.dataset.own_metrics, *_USUAL]
        if not self.brief:
            wanted += ["specificity", *INDIVIDUAL]
            wanted += [
                attribute_metric(each, name) for each in ("auc", "kl", "parity") for name in self.dataset.sensitive[:1]
            ]
        return [
            name for name in dict.fromkeys(wanted + [*metrics] * (not self.dataset.keys)) if name and name in metrics
        ]

    @cached_property
    def main_metrics(self) -> tuple[list[str], list[str]]:
        """Of performance, and of fairness."""
        in_all, of_each = (_MOST_METRICS_IN_BRIEF, None) if self.brief else (None, _MOST_MAIN_METRICS)
        names = self.notable_metrics[:in_all]
        fairness = [name for name in names if self.catalogue[name].is_fairness]
        return [name for name in names if name not in fairness][:of_each], fairness[:of_each]

    @cached_property
    def decimals(self) -> dict[str, int]:
        """By metric. A user's may be on any scale."""
        found = defaultdict[str, int](lambda: _DECIMALS)
        for name in self.dataset.own_metrics:
            if (largest := self.means(name).abs().max()) > 0:
                found[name] = min(max(_DECIMALS - 1 - math.floor(math.log10(largest)), _DECIMALS), _MOST_DECIMALS)
        return found

    def number(self, metric: str, value: float, sign: str = "") -> str:
        return number(value, self.decimals[metric], sign)

    def competes(self, label: str) -> bool:
        return not (self.triviality[label] or self.arms[label].is_dummy)

    def means(self, metric: str, column: str = "mean") -> pd.Series:
        """By label."""
        return self.summary[self.summary["metric"] == metric].set_index("label")[column]

    def style(self, label: str) -> Style:
        """Hollow where the model is trivial."""
        if label not in self.arms:  # the decision tree, which only explains
            return Style(MUTED)
        return self.styles[self.arms[label].model]._replace(hollow=bool(self.triviality[label]))

    def legend(self, labels: list[str]) -> dict[str, Style]:
        return {self.titled(label): self.style(label) for label in labels}

    def titled(self, label: str, text: str = "") -> str:
        """The label, or a text about it, followed by "(constant)" or "(chance)" where that holds."""
        triviality = self.triviality.get(label)
        return (text or label) + f" ({triviality})" * bool(triviality)

    def arrowed(self, metric: str) -> str:
        return arrowed(metric, self.catalogue[metric])

    def hint(self, metric: str) -> str:
        return hint(self.catalogue[metric])

    def axis(self, metric: str, is_gap: bool = False) -> Axis:
        return Axis(f"gap on {metric}", "without noise; lower is better") if is_gap else Axis(metric, self.hint(metric))


def views_of(study: Study, brief: bool = False) -> list[DatasetView]:
    """Of the datasets that have results."""
    arms, arrays = study.blueprint.arms, arrays_of(study.blueprint, study.results)
    styles = model_styles((arm.model for arm in arms), {arm.model for arm in arms if arm.is_dummy})
    return [DatasetView(study, array, styles, brief) for array in arrays if array.repetitions.size]


def spaced(items: list, most: int) -> list:
    return items[:: math.ceil(len(items) / most) or 1]
