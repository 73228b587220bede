"""Fair, or only trivial? Each model against the study's plain reference, and against the cheap tricks on that."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.groups import groups_table, moves
from forseti_dist.analysis.hypotheses import worst_group_note
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.base.holm import holm
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.questions import meant
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT

COLUMNS = [
    "dataset", "model", "setting", "verdict", "fairest", "reference", "metric", "fairness", "fairness_gain",
    "p_fairer", "diluted_fairness", "p_informed", "accuracy", "accuracy_change", "balanced_accuracy",
    "balanced_accuracy_change", "lifted", "lowered", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds", "gap",
    "gap_change", "diluted_gap", "threshold_gap", "positive_rate", "diluted_positive_rate", "levels_down",
    "ties_fairest", "note", "threshold_fairness",
]  # fmt: skip
BASELINE_COLUMNS = ["dataset", "reference", "replaced", "accuracy", "balanced_accuracy", "metric", "fairness", "gap"]
VERDICT_ALPHA, TIE_ALPHA = 0.01, 0.05
_MEANS = ("accuracy", "balanced_accuracy", "positive_rate", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds")


class AgainstTricks(NamedTuple):
    """By arm, p-values that it beats the reference with each trick. NaN for one that is no fairer."""

    guessing: Floats
    moving: Floats
    both: Floats
    knows_scores: bool
    columns: dict[str, Floats]


class Judge(ABC):
    """A subclass says how fairness is measured and tested."""

    def __init__(self, metric: str, pooled: PooledGroups, manifest: Manifest) -> None:
        self._array, self._metric = pooled.array, metric
        self._reference = self._choose_reference(manifest)
        self.groups = groups_table(pooled, self._reference)

    @property
    def _sizes(self) -> Floats:
        """Each arm's gap without noise, if the metric has one."""
        return np.full(len(self._array.arms), np.nan)

    @abstractmethod
    def _unfairness(self, arm: int) -> float:
        """To rank by."""

    @abstractmethod
    def _p_fairer(self, arm: int, than: int, alpha: float) -> Floats:
        """Overall and, if that could show it, on the worst group."""

    @abstractmethod
    def _against_tricks(self, reference: int, fairer: Integers) -> AgainstTricks: ...

    def baseline(self) -> pd.DataFrame:
        """The reference, as more and more of its decisions are replaced at its own positive rate."""
        return pd.DataFrame()

    def verdicts(self) -> pd.DataFrame:
        array = self._array
        found = pd.DataFrame(array.names()).assign(
            verdict=array.triviality,
            metric=self._metric,
            fairness=array.means(self._metric),
            gap=self._sizes,
            **{name: array.means(name) for name in _MEANS},
            **moves(self.groups, array),
            note="",
        )
        if self._reference is not None:
            found = self._against_reference(found, self._reference)
        found["verdict"] = found["verdict"].replace("", "untested")
        is_contender = (found["verdict"] == "informed") & ~np.array([arm.is_dummy for arm in array.arms])
        found["fairest"], found["ties_fairest"] = self._fairest(found[is_contender])
        return found[found["accuracy"].notna()]

    def _fairest(self, contenders: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The smallest gap, and those that it is not shown to beat. Among gaps that do not show, accuracy decides."""
        everyone = np.arange(len(self._array.arms))
        ranked = contenders.assign(gap=list(map(self._unfairness, contenders.index))).sort_values(
            ["gap", "accuracy"], ascending=[True, False]
        )
        first, others = ranked.index[:1], ranked.index[1:]
        ties = [arm for arm in others if self._p_fairer(first[0], arm, TIE_ALPHA).max() > TIE_ALPHA]
        return np.isin(everyone, first), np.isin(everyone, ties)

    def _choose_reference(self, manifest: Manifest) -> int | None:
        """The most accurate plain model, since beating a weak one's dilution would show little."""
        array, named = self._array, manifest.questions.reference
        strength = array.means("accuracy") - np.array([bool(trivial) for trivial in array.triviality])
        if named is None:
            candidates = [index for index, arm in enumerate(array.arms) if arm.is_unconstrained]
        else:
            candidates = [array.labels.index(label) for label in meant(named, manifest.labels)]
        return max((index for index in candidates if not np.isnan(strength[index])), key=strength.item, default=None)

    def _against_reference(self, found: pd.DataFrame, reference: int) -> pd.DataFrame:
        array, everyone = self._array, np.arange(len(found))
        changes = {name: found[name] - found[name][reference] for name in ("accuracy", "balanced_accuracy", "gap")}
        tested = np.array([self._p_fairer(arm, reference, VERDICT_ALPHA) for arm in range(len(found))])
        if array.lacks_refits:
            tested[:] = np.nan
        p_fairer = self._adjusted(everyone, tested.max(axis=1))
        is_worse = (self._adjusted(everyone, tested[:, 0]) <= VERDICT_ALPHA) & (p_fairer > VERDICT_ALPHA)
        fairer = np.flatnonzero(p_fairer <= VERDICT_ALPHA)

        tricks = self._against_tricks(reference, fairer)
        p_guessing, p_moved = np.where(changes["balanced_accuracy"] >= 0, 0, tricks.guessing), tricks.moving
        p_informed = np.max([p_guessing, p_moved, tricks.both], axis=0)
        verdicts = {
            "untested": np.isnan(p_fairer) & (everyone != reference),
            "no fairer": ~np.isin(everyone, fairer),
            "informed": p_informed <= VERDICT_ALPHA,
            "diluted": ~(p_guessing <= VERDICT_ALPHA) | (p_moved <= VERDICT_ALPHA),
        }
        verdict = np.select(
            list(verdicts.values()), list(verdicts), "threshold only" if tricks.knows_scores else "untested"
        )
        notes = {
            worst_group_note(self._metric): is_worse,
            "it takes the reference's scores, which a new run stores": (verdict == "untested")
            & np.isin(everyone, fairer),
        }
        sign = 1 if array.metrics[self._metric].better == "higher" else -1
        return found.assign(
            verdict=np.where(found["verdict"] != "", found["verdict"], verdict),
            reference=array.labels[reference],
            fairness_gain=sign * (found["fairness"] - found["fairness"][reference]) + 0.0,
            p_fairer=p_fairer,
            p_informed=p_informed,
            note=np.select(list(notes.values()), list(notes), ""),
            **{f"{name}_change": change for name, change in changes.items()},
            **tricks.columns,
        )

    def _adjusted(self, arms: Integers, p_values: Floats) -> Floats:
        """Over each model's settings, since among hundreds one would pass by luck."""
        found = self._spread(arms, p_values)
        for settings in self._array.settings_by_model:
            found[settings] = holm(found[settings])
        return found

    def _spread(self, arms: Integers, values: Floats) -> Floats:
        found = np.full(len(self._array.arms), np.nan)
        found[arms] = values
        return found
