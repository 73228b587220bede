"""Intervals for a rate or a mean loss, and for the difference and the ratio of two."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts, rate
from forseti_dist.metrics.effective import divisor
from forseti_dist.metrics.losses import LOSSES, Losses

TAIL = 0.025  # on each side of a 95% interval
_BEYOND_DOUBT, _FEWEST_ROWS = 0.001, 5


def exact_interval(part: Floats, whole: Floats, tail: float = TAIL) -> Floats:
    """Clopper and Pearson's (1934). Shorter ones miss too often on rare outcomes, and in the far tails."""
    from scipy.special import betaincinv

    rest = np.maximum(whole - part, 0)
    low = np.where(part > 0, betaincinv(part, rest + 1, tail), 0)
    high = np.where(rest > 0, 1 - betaincinv(rest, part + 1, tail), 1)
    return np.where(whole > 0, [low, high], np.nan)


def loss_interval(groups: GroupCounts, name: str, tail: float = TAIL) -> Floats:
    """Each group is lent the variance of one bad row, which its own may happen to lack."""
    from scipy.special import gammaincinv

    value = groups.loss(name)
    if groups.losses is None or groups.total.losses is None:
        return np.array([value, value])
    sums, whole, rows = Losses.of(groups.losses), divisor(groups.rows), divisor(groups.sizes())
    if name == "ece":
        _, bias, reach = CalibrationErrors.in_groups(groups, tail)
        return np.clip([value - bias - reach, value + reach], 0, 1)
    series, everyone = LOSSES.index(name), Losses.of(groups.total.losses)
    # A log loss has no bound: twice the size of the losses that make up most of it.
    bad = (1 if name == "brier" else np.maximum(2 * everyone.squares[1] / divisor(everyone.crossed[1]), 1)) / rows
    scatter = sums.squares[series] - 2 * value * sums.crossed[series] + value**2 * sums.squared_weights[series]
    variance = np.maximum(scatter, 0) / whole**2 + bad**2
    # Losses are skewed, so the ends are a gamma distribution's (Fay and Feuer 1997).
    low, high = (
        gammaincinv(divisor(mean) ** 2 / variance, share) * variance / divisor(mean) * (mean > 0) + 0 * mean
        for mean, share in ((value, tail), (value + bad, 1 - tail))
    )
    return np.array([np.minimum(low, value), np.clip(high, value, 1 if name == "brier" else np.inf)])


class Rates(NamedTuple):
    """Independent rates with their intervals, which combine by Newcombe's (1998) and Zou and Donner's (2008) rule."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, part: Floats, whole: Floats, tail: float = TAIL) -> Rates:
        return cls(rate(part, whole), *exact_interval(part, whole, tail))

    @classmethod
    def in_groups(cls, groups: GroupCounts, name: str, tail: float = TAIL) -> "Rates":
        if name in LOSSES:
            return cls(groups.loss(name), *loss_interval(groups, name, tail))
        return cls.of(*groups.effective(name), tail)

    def at(self, index: object) -> "Rates":
        return Rates(*(each[index] for each in self))  # type: ignore[call-overload]

    def least_over(self, other: Rates) -> Floats:
        """The lower end for this rate less the other."""
        return self.value - other.value - np.hypot(self.value - self.low, other.high - other.value)

    def least_ratio(self, other: Rates) -> Floats:
        """The lower end for this rate over the other."""
        product, ours = self.value * other.value, self.low * (2 * self.value - self.low)
        theirs = other.high * (2 * other.value - other.high)
        found = rate(ours, product + np.sqrt(np.maximum(product**2 - ours * theirs, 0)))
        return np.where(self.value == 0, 0 * other.value, found)

    def most_ratio(self, other: Rates) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / other.least_ratio(self)


class CalibrationErrors(NamedTuple):
    """As `Rates`, for figures that noise only adds to. Unlike their errors, that does not partly cancel between two."""

    value: Floats
    bias: Floats  # at most the mean size of each bin's noise
    reach: Floats

    @classmethod
    def in_groups(cls, groups: GroupCounts, tail: float) -> CalibrationErrors:
        from scipy.special import ndtri

        assert groups.losses is not None
        squares, whole = Losses.of(groups.losses).squares[2:], divisor(groups.rows)
        error = np.hypot(np.sqrt(squares.sum(axis=0)) / whole, 1 / divisor(groups.sizes()))
        return cls(groups.loss("ece"), np.sqrt(2 / np.pi * squares).sum(axis=0) / whole, -ndtri(tail) * error)

    def at(self, index: object) -> CalibrationErrors:
        return CalibrationErrors(*(each[index] for each in self))  # type: ignore[call-overload]

    def least_over(self, other: CalibrationErrors) -> Floats:
        found = self.value - self.bias - other.value - np.hypot(self.reach, other.reach)
        return np.maximum(found, -np.minimum(other.value + other.reach, 1))


def stands_out(part: Floats, whole: Floats, is_large: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The small groups whose rate differs beyond doubt from that of the large ones together."""
    tail = _BEYOND_DOUBT / np.count_nonzero(~is_large)
    each, rest = (
        Rates.of(part, whole, tail),
        Rates.of(part[is_large].sum(keepdims=True), whole[is_large].sum(keepdims=True), tail),
    )
    return (whole >= _FEWEST_ROWS) & (np.maximum(each.least_over(rest), rest.least_over(each)) > 0)
