"""Fair, or only blind? Each model against the study's plain reference, and against that reference diluted."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.counts import Counts
from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.dilution import diluted
from forseti_dist.analysis.groups import pooled_rates
from forseti_dist.blueprint import Blueprint
from forseti_dist.data.table import Floats
from forseti_dist.holm import holm
from forseti_dist.job.questions import meant
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT, direction_of
from forseti_dist.metrics.tally import rate

COLUMNS = [
    "dataset", "model", "setting", "verdict", "fairest", "reference", "metric", "fairness", "fairness_gain",
    "p_fairer", "diluted_fairness", "p_informed", "accuracy", "accuracy_change", "balanced_accuracy",
    "balanced_accuracy_change", "lifted", "lowered", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds",
]  # fmt: skip
BASELINE_COLUMNS = ["dataset", "reference", "replaced", "accuracy", "balanced_accuracy", "metric", "fairness"]
VERDICT_ALPHA = 0.01
_SMALLEST_CHANGE = 0.01
_BASELINE_STEPS = 11


class Judge:
    def __init__(self, cube: Cube, counts: Counts, blueprint: Blueprint) -> None:
        self._cube, self._counts = cube, counts
        self._metric = blueprint.questions.fairness_among(cube.metrics) or ""
        self._sign = 1 if direction_of(self._metric) == "higher" else -1
        self._reference = self._choose_reference(blueprint)
        self.groups = pooled_rates(cube, counts, self._reference)

    def verdicts(self) -> pd.DataFrame:
        cube = self._cube
        columns = ("accuracy", "balanced_accuracy", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds")
        found = pd.DataFrame(cube.names()).assign(
            verdict=cube.blindness,
            metric=self._metric,
            fairness=cube.means(self._metric),
            **{c: cube.means(c) for c in columns},
        )
        if self._reference is not None:
            found = self._against_reference(found, self._reference)
        found["verdict"] = found["verdict"].replace("", "untested")
        contenders = found[(found["verdict"] == "informed") & ~np.array([arm.is_reference for arm in cube.arms])]
        found["fairest"] = found.index == ((contenders["fairness"] * self._sign).idxmax() if len(contenders) else -1)
        return found[found["accuracy"].notna()]

    def baseline(self) -> pd.DataFrame:
        """The reference, as more and more of its decisions are replaced at its own positive rate."""
        if self._reference is None:
            return pd.DataFrame()
        cube, replaced = self._cube, np.linspace(0, 1, _BASELINE_STEPS).round(3)
        shares, rates = np.broadcast_arrays(replaced[:, None], cube.values("positive_rate")[self._reference])
        curves = diluted(self._counts, self._reference, shares, rates, ["accuracy", "balanced_accuracy", self._metric])
        found = pd.DataFrame({name: cube.mean_of(values) for name, values in curves.items()})
        names = {"dataset": cube.dataset.name, "reference": cube.labels[self._reference], "metric": self._metric}
        return found.rename(columns={self._metric: "fairness"}).assign(replaced=replaced, **names)

    def _choose_reference(self, blueprint: Blueprint) -> int | None:
        """The most accurate plain model, since beating a weak one's dilution would show little."""
        cube, named = self._cube, blueprint.questions.reference
        strength = cube.means("accuracy") - np.array([bool(blind) for blind in cube.blindness])
        if named is None:
            candidates = [index for index, arm in enumerate(cube.arms) if arm.is_unconstrained]
        else:
            candidates = [cube.labels.index(label) for label in meant(named, blueprint.labels)]
        return max((index for index in candidates if not np.isnan(strength[index])), key=strength.item, default=None)

    def _against_reference(self, found: pd.DataFrame, reference: int) -> pd.DataFrame:
        cube = self._cube
        fairness, skill = cube.values(self._metric), cube.values("balanced_accuracy") - 0.5
        p_fairer = self._p_values(fairness - fairness[reference])
        is_fairer = p_fairer <= VERDICT_ALPHA
        # Replacing a share of the decisions costs that share of the skill, whatever replaces them.
        shares = np.clip(1 - np.nan_to_num(rate(skill, skill[reference]), nan=1), 0, 1)
        shares[~is_fairer[:, None] | np.isnan(skill)] = np.nan
        baseline = diluted(self._counts, reference, shares, cube.values("positive_rate"), [self._metric])[self._metric]
        p_informed = self._p_values(fairness - baseline)
        changes = {name: found[name] - found[name][reference] for name in ("accuracy", "balanced_accuracy", "fairness")}
        is_informed = (p_informed <= VERDICT_ALPHA) | (changes["balanced_accuracy"] >= 0)
        return found.assign(
            verdict=np.select(
                [found["verdict"] != "", np.isnan(p_fairer) & (found.index != reference), ~is_fairer, is_informed],
                [found["verdict"], "untested", "no fairer", "informed"],
                "diluted",
            ),
            reference=cube.labels[reference],
            fairness_gain=self._sign * changes["fairness"] + 0.0,
            p_fairer=p_fairer,
            diluted_fairness=cube.mean_of(baseline),
            p_informed=p_informed,
            accuracy_change=changes["accuracy"],
            balanced_accuracy_change=changes["balanced_accuracy"],
            lifted=self._moved(1),
            lowered=self._moved(-1),
        )

    def _p_values(self, differences: Floats) -> Floats:
        """Adjusted over each model's settings, since among hundreds one would pass by luck."""
        found = np.array([self._cube.design.t_test(self._sign * each, "greater").p_value for each in differences])
        for settings in self._cube.settings_by_model:
            found[settings] = holm(found[settings])
        return found

    def _moved(self, way: int) -> list[str]:
        """For each arm, the groups whose positive rate it moves that way."""
        groups = self.groups
        moved = groups[groups["attribute"].isin(self._counts.attributes) & (way * groups["change"] >= _SMALLEST_CHANGE)]
        texts: list[list[str]] = [[] for _ in self._cube.arms]
        for arm, attribute, group, change in moved[["arm", "attribute", "group", "change"]].itertuples(index=False):
            texts[arm].append(f"{attribute} {group} {change:+.2f}")
        return [", ".join(each) for each in texts]
