"""Each model's whole front on one dataset: what it reaches at stated bounds, and on average over a range of them."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.front_curves import Curve, Ground
from forseti_dist.analysis.front_draws import Reading
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.questions import Questions

HYPERVOLUME, AT_BOUND = "hypervolume", "at bound"
MEASURE = ["metric", "front", "measure", "bound"]
RESULT_COLUMNS = ["dataset", "repetition", "model", *MEASURE, "value"]
SUMMARY_COLUMNS = [
    "dataset", "model", *MEASURE, "tightest_bound", "mean", "low", "high", "flattered", "repetitions", "settings",
    "tightest_reached", "trivial_share",
]  # fmt: skip
USUAL_GAPS = (0.03, 0.05, 0.1)
_MIXABLE_RATES = ("positive_rate", "tpr", "fpr", "rank")  # a trivial model has no gap in these
_OF_A_COIN = {"balanced_accuracy": 0.5, "auc": 0.5, "mcc": 0.0}
_BEYOND_THE_LOOSEST = 0.1  # of the range, so that the loosest setting adds to its hypervolume too


class Figures(NamedTuple):
    """A model's loss with its settings chosen without their test rows, and with them. The truth lies between."""

    held_out: Reading
    flattered: Reading


class WholeFronts:
    """Of one pair of metrics. A bound is in the units of `front` or its gap. None stands for the hypervolume."""

    def __init__(
        self, gaps: GapsByMetric, metric: str, front: str, questions: Questions, repetitions: slice = slice(None)
    ) -> None:
        self.gaps, self.metric, self.front, self._questions = gaps, metric, front, questions
        self.array = array = gaps.array
        self.are_gaps = gaps[metric] is not None, gaps[front] is not None
        self.sign, self._front_sign = (self._sign(name) for name in (metric, front))
        stated = questions.fronts_at.get(front, USUAL_GAPS * self.are_gaps[1])
        self._stated = sorted(set(stated), key=lambda bound: self._front_sign * bound)
        tested = [each.at for each in questions.hypotheses if (each.metric, each.front) == (metric, front)]
        self.bounds = list(dict.fromkeys([None, *self._stated, *tested]))
        ground = Ground(array.design, self.are_gaps, *self._trivial_model())
        self.mixes = not np.isnan(ground.trivial)
        unseen = np.nan_to_num([self._sign(name) * array.moves_with_share(name) for name in (metric, front)])
        self._curves = {
            model: [Curve(samples, ground, held_out, unseen[:, arms]) for held_out in (True, False)]
            for model, arms, samples in self._by_model(repetitions)
        }
        self.models, self.figures, self.of_first = list(self._curves), cache(self._figures), cache(self._of_first)

    def _of_first(self, repetitions: int) -> WholeFronts:
        """As a smaller run saw them."""
        first = slice(self.array.repetitions.searchsorted(repetitions))
        return WholeFronts(self.gaps, self.metric, self.front, self._questions, first)

    def measure(self, bound: float | None) -> dict[str, str | float]:
        figures = (HYPERVOLUME, self.range[1]) if bound is None else (AT_BOUND, bound)
        return dict(zip(MEASURE, (self.metric, self.front, *figures), strict=True))

    @cached_property
    def range(self) -> tuple[float, float]:
        """The hypervolume's tightest and loosest bound, which take in every front."""
        if not self.models:
            return np.nan, np.nan
        reached = np.append(self._corners[1], self._front_sign * np.array(self._stated))
        tightest = 0.0 if self.are_gaps[1] else reached.min()
        loosest = reached.max() + _BEYOND_THE_LOOSEST * (reached.max() - tightest or 1) * (not self.mixes)
        return float(self._front_sign * tightest), float(self._front_sign * (loosest or USUAL_GAPS[0] * self.mixes))

    def interval(self, model: str, bound: float | None) -> tuple[float, float, float]:
        """The held-out mean and its 95% interval, whose better end allows for a better choice of settings."""
        held_out, flattered = self.figures(model, bound)
        ends = np.fmin(flattered.low, held_out.low) + 0 * held_out.value, held_out.high
        low, high = (self.sign * end for end in ends[:: self.sign])
        return self.sign * held_out.value, low, high

    def trivial_share(self, model: str, bound: float | None) -> float:
        return np.nan if bound is None else self._curves[model][0].trivial_share(self._front_sign * bound)

    def summary(self) -> pd.DataFrame:
        rows = [
            {
                "dataset": self.array.dataset.name,
                "model": model,
                **self.measure(bound),
                "tightest_bound": self.range[0] if bound is None else np.nan,
                **dict(zip(("mean", "low", "high"), self.interval(model, bound), strict=True)),
                "flattered": self.sign * self.figures(model, bound).flattered.value,
                "repetitions": held_out.repetitions,
                "settings": held_out.settings,
                "tightest_reached": self._front_sign * held_out.tightest + 0.0,
                "trivial_share": self.trivial_share(model, bound),
            }
            for model, (held_out, _) in self._curves.items()
            for bound in self.bounds
        ]
        return pd.DataFrame(rows)

    def results(self) -> pd.DataFrame:
        """On a fixed test file the first repetition is no resample, and has no row."""
        repetitions = self.array.repetitions[self.array.design.kind == "fixed" :]
        named = [(model, bound) for model in self.models for bound in self.bounds]
        names = pd.DataFrame([{"model": model, **self.measure(bound)} for model, bound in named])
        return names.loc[names.index.repeat(len(repetitions))].assign(
            dataset=self.array.dataset.name,
            repetition=np.tile(repetitions, len(named)),
            value=self.sign * np.ravel([self.figures(*each).held_out.series for each in named]),
        )

    def _figures(self, model: str, bound: float | None) -> Figures:
        if model not in self._curves:
            return Figures(*[Reading(np.nan, np.array([np.nan]), np.array([np.nan]))] * 2)
        worst = self._corners[0].max()
        if bound is not None:
            return Figures(*(curve.at(self._front_sign * bound, worst) for curve in self._curves[model]))
        tightest, loosest = (self._front_sign * each for each in self.range)
        return Figures(*(curve.mean_over(tightest, loosest, worst) for curve in self._curves[model]))

    @cached_property
    def _corners(self) -> Floats:
        return np.hstack([flattered.points for _, flattered in self._curves.values()])

    def _sign(self, metric: str) -> int:
        return -1 if self.gaps[metric] is None and self.array.metrics[metric].better == "higher" else 1

    def _samples(self, metric: str) -> Floats:
        return gaps.squares if (gaps := self.gaps[metric]) else self._sign(metric) * self.array.samples(metric)

    def _by_model(self, repetitions: slice) -> Iterator[tuple[str, Integers, Floats]]:
        """As on a Pareto front, dummy models and trivial settings are left out. So are those with only one result."""
        array = self.array
        losses = np.array([self._samples(name)[:, repetitions] for name in (self.metric, self.front)])
        is_defined = np.isfinite(losses).all(axis=0)
        is_enough = is_defined.sum(axis=1) > 1
        if array.design.kind == "fixed":  # the file itself, and its resamples
            is_enough = is_defined[:, :1].any(axis=1) & (is_defined.sum(axis=1) > 2)
        counts = is_enough & ~array.is_trivial_or_dummy
        for settings in array.settings_by_model:
            if len(own := settings[counts[settings]]):
                yield array.arms[own[0]].model, own, np.where(is_defined[own], losses[:, own], np.nan)

    def _trivial_model(self) -> tuple[float, float]:
        """The loss and unseen error of a decision that looks at nothing, where mixing moves both metrics in step."""
        if (gaps := self.gaps[self.front]) is None or gaps.between.metric.rates[0] not in _MIXABLE_RATES:
            return np.nan, 0
        if self.metric != "accuracy":
            return -_OF_A_COIN.get(self.metric, np.nan), 0
        if gaps.definition.scale != "points":  # one answer for all would move the mean rate, which is its scale
            return np.nan, 0
        share, error = map(np.fmax.reduce, self.array.favourable_share)
        return -max(share, 1 - share), np.nan_to_num(-error if share > 0.5 else error)


def asked_for(gaps: GapsByMetric, questions: Questions) -> list[WholeFronts]:
    """Where a model is swept or a hypothesis asks, and there are repetitions to hold out."""
    array = gaps.array
    is_swept = any(len(settings) > 1 for settings in array.settings_by_model)
    tested = {(each.metric, each.front) for each in questions.hypotheses}
    pairs = [pair for pair in questions.whole_fronts_among(array.metrics) if is_swept or pair in tested]
    return [WholeFronts(gaps, *pair, questions) for pair in pairs if array.repetitions.size]
