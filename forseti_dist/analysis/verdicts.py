"""Fair, or only trivial? Each model against the study's plain reference, and against the cheap tricks on that."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.counts import Stored
from forseti_dist.analysis.dilution import diluted
from forseti_dist.analysis.gaps import Gaps, GapsByMetric
from forseti_dist.analysis.groups import groups_table, moves
from forseti_dist.analysis.hypotheses import worst_group_note
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.tricks import Trick, Tricks, share_kept
from forseti_dist.base.holm import holm
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.questions import meant
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT
from forseti_dist.metrics.gaps import root

COLUMNS = [
    "dataset", "model", "setting", "verdict", "fairest", "reference", "metric", "fairness", "fairness_gain",
    "p_fairer", "diluted_fairness", "p_informed", "accuracy", "accuracy_change", "balanced_accuracy",
    "balanced_accuracy_change", "lifted", "lowered", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds", "gap",
    "gap_change", "diluted_gap", "threshold_gap", "positive_rate", "diluted_positive_rate", "levels_down",
    "ties_fairest", "note",
]  # fmt: skip
BASELINE_COLUMNS = ["dataset", "reference", "replaced", "accuracy", "balanced_accuracy", "metric", "fairness", "gap"]
VERDICT_ALPHA, _TIE_ALPHA = 0.01, 0.05
_BASELINE_STEPS = 11
_MEANS = ("accuracy", "balanced_accuracy", "positive_rate", SENSITIVE_SHIFT, "fit_seconds", "predict_seconds")


class Judge:
    def __init__(self, gaps: GapsByMetric, pooled: PooledGroups, stored: Stored, manifest: Manifest) -> None:
        self._array = array = gaps.array
        self._counts, self._stored = pooled.counts, stored
        self._metric = manifest.questions.fairness_among(array.metrics) or ""
        of_metric = gaps[self._metric]
        assert of_metric is not None
        self._gaps: Gaps = of_metric
        self._reference = self._choose_reference(manifest)
        self.groups = groups_table(pooled, self._reference)

    def verdicts(self) -> pd.DataFrame:
        array = self._array
        found = pd.DataFrame(array.names()).assign(
            verdict=array.triviality,
            metric=self._metric,
            fairness=array.means(self._metric),
            gap=self._gaps.sizes,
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

    def baseline(self) -> pd.DataFrame:
        """The reference, as more and more of its decisions are replaced at its own positive rate."""
        if (reference := self._reference) is None:
            return pd.DataFrame()
        array, replaced = self._array, np.linspace(0, 1, _BASELINE_STEPS).round(3)
        shares, rates = np.broadcast_arrays(replaced[:, None], array.values("positive_rate")[reference])
        curves = diluted(self._counts, reference, shares, rates, ["accuracy", "balanced_accuracy", self._metric])
        found = pd.DataFrame({name: array.design.centre(values) for name, values in curves.items()})
        square, mean_rate = (array.design.centre(each[reference]) for each in self._gaps.terms)
        mean_rates = mean_rate + replaced * (array.means("positive_rate")[reference] - mean_rate)
        gap = root(self._gaps.definition.scaled((1 - replaced) ** 2 * square, mean_rates))
        names = {"dataset": array.dataset.name, "reference": array.labels[reference], "metric": self._metric}
        return found.rename(columns={self._metric: "fairness"}).assign(replaced=replaced, gap=gap, **names)

    def _fairest(self, contenders: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The smallest gap, and those that it is not shown to beat. Among gaps that do not show, accuracy decides."""
        everyone = np.arange(len(self._array.arms))
        shows = [self._gaps.test(arm, arm).p_second_has_gap <= _TIE_ALPHA for arm in contenders.index]
        ranked = contenders.assign(gap=contenders["gap"] * shows).sort_values(
            ["gap", "accuracy"], ascending=[True, False]
        )
        first, others = ranked.index[:1], ranked.index[1:]
        ties = [arm for arm in others if self._p_fairer(first[0], arm, _TIE_ALPHA).max() > _TIE_ALPHA]
        return np.isin(everyone, first), np.isin(everyone, ties)

    def _p_fairer(self, arm: int, than: int, alpha: float) -> Floats:
        """On the gap and, if that could show it, on the worst group."""
        on_gap = self._gaps.test(arm, than).p_value
        return np.array([on_gap, self._gaps.p_worst(arm, than)[0] if on_gap <= alpha else 0])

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
        array, gaps, everyone = self._array, self._gaps, np.arange(len(found))
        changes = {name: found[name] - found[name][reference] for name in ("accuracy", "balanced_accuracy", "gap")}
        tested = np.array([self._p_fairer(arm, reference, VERDICT_ALPHA) for arm in range(len(found))])
        if array.lacks_refits:
            tested[:] = np.nan
        p_fairer = self._adjusted(everyone, tested.max(axis=1))
        is_worse = (self._adjusted(everyone, tested[:, 0]) <= VERDICT_ALPHA) & (p_fairer > VERDICT_ALPHA)
        fairer = np.flatnonzero(p_fairer <= VERDICT_ALPHA)

        tricks = Tricks(gaps, self._counts, self._stored.cells(array, ["bands"], [reference])[0][0], reference, fairer)

        def p_beats(trick: Trick) -> Floats:
            smaller = [gaps.test_against(*pair).p_value for pair in zip(fairer.tolist(), trick.squares, strict=True)]
            return self._adjusted(fairer, np.minimum(smaller, array.design.p_above_zero(trick.surplus)))

        guessed, moved = tricks.guessing(), tricks.moving()
        p_guessing = np.where(changes["balanced_accuracy"] >= 0, 0, p_beats(guessed))
        p_moved = p_beats(Trick(moved, 0 * moved))
        p_informed = np.max([p_guessing, p_moved, p_beats(tricks.both())], axis=0)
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
            diluted_gap=self._spread(fairer, root(array.design.centre(guessed.squares))),
            threshold_gap=self._spread(fairer, root(array.design.centre(moved))) if tricks.knows_scores else np.nan,
            note=np.select(list(notes.values()), list(notes), ""),
            **{f"{name}_change": change for name, change in changes.items()},
            **self._diluted_as_measured(reference, fairer),
        )

    def _diluted_as_measured(self, reference: int, arms: Integers) -> dict[str, Floats]:
        array = self._array
        skill, rates = array.values("balanced_accuracy") - 0.5, array.values("positive_rate")
        shares = 1 - share_kept(skill[arms], rates[arms], skill[reference], rates[reference])
        shares[np.isnan(skill[arms])] = np.nan
        found = diluted(self._counts, reference, shares, rates[arms], [self._metric, "positive_rate"])
        means = (self._spread(arms, array.design.centre(values)) for values in found.values())
        return dict(zip(("diluted_fairness", "diluted_positive_rate"), means, strict=True))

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
