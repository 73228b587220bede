"""Which of a dataset's models, settings and metrics are shown, on the page and in the terminal alike."""

import math
from collections.abc import Iterable
from itertools import islice

import pandas as pd

from forseti_dist.analysis.study import Study
from forseti_dist.job.manifest import DatasetRecord, Manifest
from forseti_dist.metrics.definitions import (
    CONSISTENCY,
    INDIVIDUAL,
    SENSITIVE_SHIFT,
    WORST_ATTRIBUTE,
    attribute_metric,
)
from forseti_dist.report.cautions import bounds_broken
from forseti_dist.report.wording import UNLAWFUL, labels_of, listed

MOST_ARMS_SHOWN = 40
MOST_DATASETS_IN_FULL = 3
_BRIEFLY = (
    "balanced_accuracy", "f1", "auc", "positive_rate", "intersectional_parity", *WORST_ATTRIBUTE, CONSISTENCY,
)  # fmt: skip


class Part:
    """One dataset's rows of a study's tables."""

    def __init__(self, study: Study, dataset: DatasetRecord) -> None:
        self.study, self.dataset, self.name = study, dataset, dataset.name
        self.arms = {arm.label: arm for arm in study.blueprint.arms}
        self.position = {label: index for index, label in enumerate(self.arms)}
        self.summary, self.verdicts = self.part(study.summary), self.part(study.verdicts)
        self.fairness = study.blueprint.questions.fairness_among(dataset.catalogue)
        self.finished: list[str] = self.summary["label"].unique().tolist()
        self.reference: str | None = next(iter(self.verdicts["reference"].dropna()), None)
        self.fairest: list[str] = self.verdicts["label"][self.verdicts["fairest"].astype(bool)].tolist()
        self.fairest_levels_down = bool(self.verdicts["levels_down"][self.verdicts["fairest"].astype(bool)].any())
        self.leads = [label for label in (self.reference, *self.fairest) if label]

    def part(self, table: pd.DataFrame) -> pd.DataFrame:
        """This dataset's rows, with each one's model and setting as its `label`."""
        rows = table[table["dataset"] == self.name]
        return rows.assign(label=labels_of(rows)) if "model" in rows else rows

    def ties(self) -> str:
        """A sentence, if the fairest model's lead is in doubt."""
        labels = self.verdicts["label"][self.verdicts["ties_fairest"].astype(bool)]
        return f"It is not shown to be fairer than {listed(labels, 4)}." if len(labels) else ""

    def groups_read(self, label: str) -> list[str]:
        """The sensitive attributes that move its scores, if any do."""
        shifts = self.summary[(self.summary["metric"] == SENSITIVE_SHIFT) & (self.summary["label"] == label)]
        if not (shifts["mean"] > 0).any():
            return []
        arm = self.arms[label]
        only = {self.arms[each].only_attribute for each in (arm.selection.select if arm.selection else [label])}
        return [name for name in self.dataset.sensitive if None in only or name in only] or ["the groups"]

    def reading_groups(self, label: str) -> str:
        """A sentence, if a model that the answer names may not be used everywhere."""
        if not (attributes := self.groups_read(label)):
            return ""
        informed = self.verdicts[self.verdicts["verdict"] == "informed"].sort_values("gap")["label"]
        others = (each for each in informed if not (self.arms[each].is_dummy or self.groups_read(each)))
        instead = "".join(f" The fairest informed model that does not is {each}." for each in islice(others, 1))
        return f"It reads {listed(attributes, 12)} when it decides, {UNLAWFUL}.{instead}"

    def broken_bounds(self) -> list[str]:
        results = self.study.results.filter(["dataset", "model", "feasible", "held_on_test"])
        return list(bounds_broken(results[results["dataset"] == self.name])) if "feasible" in results else []

    def levelling_down(self) -> str:
        """A sentence, if models close the gap only by taking favourable decisions away."""
        is_fairer = self.verdicts["verdict"].isin(["informed", "threshold only", "diluted"])
        found = self.verdicts[is_fairer & self.verdicts["levels_down"].astype(bool)].sort_values(
            "fairest", ascending=False, kind="stable"
        )
        if not (labels := [label for label in found["label"] if not self.arms[label].is_dummy]):
            return ""
        groups = self.part(self.study.groups)
        groups = groups[
            groups["label"].isin(labels)
            & groups["attribute"].isin(self.dataset.sensitive)
            & ~groups["too_small"].astype(bool)
        ]
        who = (
            "every group loses favourable decisions"
            if (groups["change_high"] < 0).all()
            else "some groups lose favourable decisions, and none is shown to gain"
        )
        return f"{listed(labels, 4)} {'levels' if len(labels) == 1 else 'level'} down: against {self.reference}, {who}."

    def small_groups(self) -> pd.DataFrame:
        """Their rows of the table of groups, under the reference and the fairest model, the largest first."""
        groups = self.part(self.study.groups)
        found = groups[groups["too_small"].astype(bool) & groups["label"].isin(self.leads or self.finished[:1])]
        return found.sort_values(["rows", "attribute", "group"], ascending=[False, True, True])

    def labels_shown(self, most_settings: int) -> list[str]:
        """Of a long sweep: evenly spaced settings of the front, and those that the answer names."""
        swept = [label for label in self.finished if self.arms[label].setting]
        if len(swept) > most_settings:
            fronts = self.part(self.study.fronts)
            best = fronts[fronts["on_model_front"].astype(bool) & (fronts["setting"] != "")]
            swept = spaced(best.sort_values(["x", "y", "x_mean"])["label"].unique().tolist() or swept, most_settings)
        plain = [label for label in self.finished if not self.arms[label].setting]
        return self.with_leads([*plain, *swept], MOST_ARMS_SHOWN)

    def with_leads(self, labels: list[str], most: int) -> list[str]:
        return sorted(list(dict.fromkeys([*self.leads, *labels]))[:most], key=self.position.__getitem__)

    def metrics_shown(self, briefly: bool) -> list[str]:
        """Those that the job asks about, then those that the papers report. Of a table from elsewhere, all."""
        of_first = [
            attribute_metric(family, name) for family in ("auc", "kl", "parity") for name in self.dataset.sensitive[:1]
        ]
        usual = _BRIEFLY if briefly else (*_BRIEFLY, "specificity", *INDIVIDUAL, *of_first)
        metrics = self.dataset.metrics
        wanted = ["accuracy", self.fairness, *_asked(self.study.blueprint), *usual, *metrics * (not self.dataset.keys)]
        return [name for name in dict.fromkeys(wanted) if name and name in metrics]


def winners_reading_groups(parts: Iterable[Part]) -> str:
    """A sentence about several datasets."""
    labels = list(dict.fromkeys(label for part in parts for label in part.fairest if part.groups_read(label)))
    verb = (
        "reads the sensitive attributes when it decides"
        if len(labels) == 1
        else "read the sensitive attributes when they decide"
    )
    return f"{listed(labels)} {verb}, {UNLAWFUL}." if labels else ""


def spaced(items: list, most: int) -> list:
    return items[:: math.ceil(len(items) / most) or 1]


def _asked(manifest: Manifest) -> list[str]:
    selections = (arm.selection for arm in manifest.arms if arm.selection)
    return [*manifest.questions.metrics_asked(), *(name for selection in selections for name in selection.metrics)]
