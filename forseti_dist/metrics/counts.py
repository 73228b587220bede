"""Confusion counts by group, from which nearly every metric follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.effective import effective_size, effective_terms, heaviest_kind
from forseti_dist.metrics.losses import LOSSES, from_means

LABELLED_RATES, PRECISION = ("tpr", "fpr"), "precision"
_DENOMINATORS = {"tpr": slice(2, 4), "fpr": slice(0, 2), PRECISION: slice(1, 4, 2)}  # their cells, if not all


def rate(part: Floats, whole: Floats) -> Floats:
    """NaN where there is no denominator."""
    return part / np.where(whole > 0, whole, np.nan)


def mean_of_defined(values: Floats) -> Floats:
    """Over the last axis."""
    is_defined = ~np.isnan(values)
    return rate(np.where(is_defined, values, 0).sum(axis=-1), is_defined.sum(axis=-1))


def variance_of_defined(values: Floats) -> Floats:
    """Over the last axis, on one degree of freedom less than there are values."""
    deviations = values - mean_of_defined(values)[..., None]
    return rate(np.nansum(deviations**2, axis=-1), (~np.isnan(values)).sum(axis=-1) - 1)


def _first(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])[0]


@dataclass(frozen=True)
class GroupCounts:
    """Sums by group, on the last axis. The axes between stand for models, shuffles or draws.

    `sums` holds tn, fp, fn and tp, and then the scores' rank sums among negatives and among positives.
    A row counts as its weight. Every group has a row, and as many along all the axes between.
    """

    sums: Floats  # [6, ..., group]
    named_reference: int | None = None
    everyone: "GroupCounts | None" = None  # the total, if some groups have been left out
    squares: Floats | None = None  # [4, ..., group]: of the weights, if there are any
    losses: Floats | None = None  # [field, series, ..., group], if the scores are probabilities

    @classmethod
    def of_counts(cls, counts: Floats | Integers, squares: Floats | None = None) -> "GroupCounts":
        """From [..., group, (tn, fp, fn, tp)], with the rank sums unknown."""
        sums = np.empty((6, *counts.shape[:-1]))
        sums[:4], sums[4:] = counts.transpose(-1, *range(counts.ndim - 1)), np.nan
        return cls(sums, squares=None if squares is None else np.moveaxis(squares, -1, 0))

    @classmethod
    def stacked(cls, each: Sequence["GroupCounts"]) -> "GroupCounts":
        """Along a new axis before the groups'. Losses that only some have are NaN for the others."""

        def stack(arrays: list) -> Floats | None:
            if (known := next((array for array in arrays if array is not None), None)) is None:
                return None
            return np.concatenate([(known * np.nan if array is None else array)[..., None, :] for array in arrays], -2)

        sums, squares, losses = (stack([getattr(one, name) for one in each]) for name in ("sums", "squares", "losses"))
        assert sums is not None
        return cls(sums, squares=squares, losses=losses)

    def mapped(
        self, change: Callable[[Floats], Floats], reference: int | None = None, everyone: "GroupCounts | None" = None
    ) -> "GroupCounts":
        squares, losses = (None if each is None else change(each) for each in (self.squares, self.losses))
        return GroupCounts(change(self.sums), reference, everyone, squares, losses)

    def merged(self, order: Integers, starts: Integers, reference: int | None = None) -> "GroupCounts":
        """With the groups put in this order, and added up from each start."""
        return self.mapped(lambda sums: np.add.reduceat(sums.take(order, axis=-1), starts, axis=-1), reference)

    def only(self, kept: NDArray[np.bool_]) -> GroupCounts:
        if kept.all():
            return self
        named = self.named_reference
        reference = int(kept[:named].sum()) if named is not None and kept[named] else None
        return self.mapped(lambda sums: sums[..., kept], reference, self.total)

    def defined(self, rates: Sequence[str]) -> GroupCounts:
        """The groups that have these rates."""
        return self.only(self.behind(rates) > 0)

    def behind(self, rates: Sequence[str]) -> Floats:
        """For each group, the fewest effective rows that any of these rates rests on."""
        return reduce(np.minimum, (_first(self.sizes(name)) for name in rates))

    def terms(self, rate: str) -> tuple[Floats, Floats]:
        """A rate's numerator and denominator. `rank` is the mean rank of the scores."""
        if rate in LABELLED_RATES:
            return (self.sums[3], self.positives) if rate == "tpr" else (self.sums[1], self.negatives)
        if rate == PRECISION:
            return self.sums[3], self.accepted
        return (self.sums[4] + self.sums[5] if rate == "rank" else self.accepted), self.rows

    def sizes(self, rate: str = "positive_rate") -> Floats:
        """The effective rows in a rate's denominator."""
        rate = rate if rate in (*LABELLED_RATES, PRECISION) else "positive_rate"
        if self.squares is None:
            return self.terms(rate)[1]
        return effective_size(self.terms(rate)[1], GroupCounts(self.squares).terms(rate)[1])

    def effective(self, rate: str, is_cautious: bool = True) -> tuple[Floats, Floats]:
        """Its `terms` as independent rows. Intervals and tests are cautious about that, and floors are not."""
        if self.squares is None:
            return self.terms(rate)
        cells = _DENOMINATORS.get(rate, slice(4))
        heaviest = heaviest_kind(self.sums[cells], self.squares[cells], 0) if is_cautious else None
        return effective_terms(*self.terms(rate), *GroupCounts(self.squares).terms(rate), heaviest)

    def loss(self, name: str) -> Floats:
        return self.mean_losses[LOSSES.index(name)]

    @cached_property
    def views(self) -> dict[object, GroupCounts]:
        """The ways in which these groups have been merged so far."""
        return {}

    @cached_property
    def mean_losses(self) -> Floats:
        if self.losses is None:
            return np.full((len(LOSSES), *self.rows.shape), np.nan)
        return from_means(rate(self.losses[1], self.rows))

    @cached_property
    def total(self) -> "GroupCounts":
        return self.everyone or self.mapped(lambda sums: sums.sum(axis=-1, keepdims=True))

    @property
    def others(self) -> "GroupCounts":
        """For each group, the counts of everyone else."""
        ours, all_squares = self.squares, self.total.squares
        squares = None if ours is None or all_squares is None else all_squares - ours
        return GroupCounts(self.total.sums - self.sums, squares=squares)

    @property
    def counts(self) -> Floats:
        return self.sums[:4]

    @cached_property
    def rows(self) -> Floats:
        return self.positives + self.negatives

    @cached_property
    def reference(self) -> int:
        """Unless one is named, the largest group; of equally large ones, the last."""
        if self.named_reference is not None:
            return self.named_reference
        rows = _first(self.rows)
        return len(rows) - 1 - int(rows[::-1].argmax())

    @cached_property
    def positives(self) -> Floats:
        return self.sums[2] + self.sums[3]

    @cached_property
    def negatives(self) -> Floats:
        return self.sums[0] + self.sums[1]

    @cached_property
    def accepted(self) -> Floats:
        return self.sums[1] + self.sums[3]

    @cached_property
    def positive_rate(self) -> Floats:
        return self.accepted / self.rows

    @cached_property
    def tpr(self) -> Floats:
        return rate(self.sums[3], self.positives)

    @cached_property
    def fpr(self) -> Floats:
        return rate(self.sums[1], self.negatives)

    @property
    def precision(self) -> Floats:
        return rate(self.sums[3], self.accepted)

    @property
    def accuracy(self) -> Floats:
        return (self.sums[0] + self.sums[3]) / self.rows

    @property
    def f1(self) -> Floats:
        return rate(2 * self.sums[3], self.positives + self.accepted)
