"""A model's settings as one curve, which can be read at any bound.

Both metrics are losses here: the first is made low, and the second is bounded. Between two settings the curve is
straight, since a lottery between them gives that. The best of many settings is partly the luckiest, so a model has two
curves: a held-out one, whose settings are chosen without the rows that measure them, and a flattered one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forseti_dist.analysis.front_choice import choices, without_own_rows
from forseti_dist.analysis.front_draws import Reading, errors_of
from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import mean_of_defined, rate, variance_of_defined
from forseti_dist.metrics.gaps import root

_FIVE_PERCENT_POINT = 1.645


class Ground(NamedTuple):
    """What all curves of a comparison share."""

    design: Design
    are_gaps: tuple[bool, bool] = (False, True)  # such a loss comes as its unbiased square
    trivial: float = np.nan  # the first loss of a model that has none of the second, and can be mixed with any
    trivial_unseen: float = 0


def _as_loss(samples: Floats, design: Design, is_square: bool) -> Floats:
    """[setting, repetition], with the mean that the design gives them. A gap's unbiased square becomes the gap."""
    if design.kind == "fixed":
        samples = samples[:, 1:] + (samples[:, 0] - mean_of_defined(samples[:, 1:]))[:, None]
    if not is_square:
        return samples
    # A root is too steep at 0 for its tangent, so the slope is taken over the square's interval.
    means, counts = mean_of_defined(samples), np.maximum((~np.isnan(samples)).sum(axis=1), 1)
    reach = _FIVE_PERCENT_POINT * np.sqrt(design.variance_factor(counts) * variance_of_defined(samples))
    slopes = np.nan_to_num(rate(np.ones(len(means)), root(np.maximum(means, 0) + reach) + root(means - reach)))
    return root(means)[:, None] + slopes[:, None] * (samples - means[:, None])


class Curve:
    def __init__(self, samples: Floats, ground: Ground, held_out: bool, unseen: Floats | None = None) -> None:
        """`samples` are [loss, setting, repetition] as the design's tests take them, with both or neither missing.

        `unseen` is how far one standard error of the luck that all repetitions share moves each [loss, setting].
        """
        self._design, axes = ground.design, list(zip(samples, ground.are_gaps, strict=True))
        losses = seen = np.array([_as_loss(each, self._design, is_gap) for each, is_gap in axes])
        self.settings, self.tightest = losses.shape[1], mean_of_defined(losses[1]).min()
        unseen = np.zeros(losses.shape[:2]) if unseen is None else unseen
        if held_out and losses.shape[1] > 1:
            squares = (each if is_gap else None for each, is_gap in axes)
            seen = np.array(
                [without_own_rows(each, self._design, its) for each, its in zip(losses, squares, strict=True)]
            )
            picks = choices(losses, seen)
            losses, seen = (np.take_along_axis(each, picks[None], axis=1) for each in (losses, seen))
            unseen = unseen[:, picks].mean(axis=-1)
        self._is_there = ~np.isnan(losses[0]).all(axis=0)
        self.repetitions, self._mixes = int(self._is_there.sum()), not np.isnan(ground.trivial)
        # Corners too are picked by what the choice saw, and not by the results.
        places = mean_of_defined(seen)
        if self._mixes:
            last, trivial = places.shape[1], np.array([[ground.trivial], [0]])
            corners = hull(np.hstack([places, trivial]))
            corners = np.append(corners[corners != last], last)
            losses = np.hstack([losses, np.where(self._is_there, trivial[..., None], np.nan)])
            unseen = np.hstack([unseen, [[ground.trivial_unseen], [0]]])
        else:
            corners = hull(places)
        self._losses, self._unseen = losses[:, corners], unseen[:, corners]
        self.points = mean_of_defined(self._losses)  # [loss, corner], from the loosest to the tightest

    def at(self, bound: float, worst: float) -> Reading:
        """The first loss where the second meets the bound. It is NaN if none does, and `worst` in such a draw."""
        found = self._read(lambda first, second: np.nan_to_num(_at(first, second, bound), nan=worst))
        return found if self.points[1, -1] <= bound else Reading(np.nan, found.draws * np.nan, found.series * np.nan)

    def mean_over(self, tightest: float, loosest: float, worst: float) -> Reading:
        """The same averaged over a range of bounds, of which those that it does not meet count as `worst`."""
        return self._read(lambda first, second: _mean_over(first, second, tightest, loosest, worst))

    def trivial_share(self, bound: float) -> float:
        """Of the decisions that are left to the trivial model at this bound."""
        is_last = np.arange(self.points.shape[1])[::-1] == 0
        return float(_at(is_last * float(self._mixes), self.points[1], bound))

    @cached_property
    def _draws(self) -> Floats:
        """[loss, draw, corner]"""
        errors = errors_of(self._losses - self.points[..., None], self._unseen, self._design, self.repetitions)
        return self.points[:, None] + errors.swapaxes(1, 2)

    def _read(self, read: Callable[[Floats, Floats], Floats]) -> Reading:
        first, second = self.points
        by_repetition = read(np.where(np.isnan(self._losses[0]).T, first, self._losses[0].T), second)
        return Reading(float(read(first, second)), read(*self._draws), np.where(self._is_there, by_repetition, np.nan))


def hull(points: Floats) -> Integers:
    """Among [loss, point], those that no lottery between two others beats, from the loosest to the tightest."""
    x, y = points.tolist()
    kept: list[int] = []
    for new in np.lexsort(points).tolist():
        if kept and not x[new] < x[kept[-1]]:
            continue
        while len(kept) > 1:
            old, last = kept[-2:]
            if (x[last] - x[old]) * (y[new] - y[old]) < (x[new] - x[old]) * (y[last] - y[old]):
                break
            kept.pop()
        kept.append(new)
    return np.array(kept[::-1], int)


def _segments(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Each one's slope, and the range of bounds that it serves. Corners are on the last axis.

    A corner meets a bound only if all tighter ones do, since among many one would by luck.
    """
    run, met = np.diff(second), np.maximum.accumulate(second[..., ::-1], axis=-1)[..., ::-1]
    return np.diff(first) / np.where(run < 0, run, np.inf), met[..., 1:], met[..., :-1]


def _at(first: Floats, second: Floats, bound: float) -> Floats:
    slopes, low, high = _segments(first, second)
    between = ((first[..., 1:] + slopes * (bound - second[..., 1:])) * ((low <= bound) & (bound < high))).sum(axis=-1)
    return np.where(second.max(axis=-1) <= bound, first[..., 0], np.where(second[..., -1] <= bound, between, np.nan))


def _mean_over(first: Floats, second: Floats, tightest: float, loosest: float, worst: float) -> Floats:
    slopes, *ends = _segments(first, second)
    low, high, start, end = (np.clip(each, tightest, loosest) for each in (*ends, second.max(axis=-1), second[..., -1]))
    between = ((first[..., 1:] + slopes * ((low + high) / 2 - second[..., 1:])) * (high - low)).sum(axis=-1)
    return (between + first[..., 0] * (loosest - start) + worst * (end - tightest)) / (loosest - tightest)
