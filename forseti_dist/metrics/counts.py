"""Confusion counts by group, from which nearly every metric follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers

LABELLED_RATES = ("tpr", "fpr")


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


@dataclass(frozen=True)
class GroupCounts:
    """Sums by group, on the last axis. The axes between stand for models, shuffles or draws.

    `sums` holds tn, fp, fn and tp, and then the scores' rank sums among negatives and among positives.
    Every group has a row, and as many along all the axes between.
    """

    sums: Floats  # [6, ..., group]
    named_reference: int | None = None
    everyone: GroupCounts | None = None  # the total, if some groups have been left out

    @classmethod
    def of_counts(cls, counts: Floats | Integers) -> GroupCounts:
        """From [..., group, (tn, fp, fn, tp)], with the rank sums unknown."""
        first = np.moveaxis(counts, -1, 0)
        return cls(np.concatenate([first, np.full(first[:2].shape, np.nan)]))

    def only(self, kept: NDArray[np.bool_]) -> GroupCounts:
        if kept.all():
            return self
        named = self.named_reference
        return GroupCounts(
            self.sums[..., kept], int(kept[:named].sum()) if named is not None and kept[named] else None, self.total
        )

    def defined(self, rates: Sequence[str]) -> GroupCounts:
        """The groups that have these rates."""
        return self.only(self.behind(rates) > 0)

    def behind(self, rates: Sequence[str]) -> Floats:
        """For each group, the fewest rows that any of these rates rests on."""
        sizes = [self.terms(name)[1] for name in rates]
        return np.min([each.reshape(-1, each.shape[-1])[0] for each in sizes], axis=0)

    def terms(self, rate: str) -> tuple[Floats, Floats]:
        """A rate's numerator and denominator. `rank` is the mean rank of the scores."""
        if rate in LABELLED_RATES:
            return (self.sums[3], self.positives) if rate == "tpr" else (self.sums[1], self.negatives)
        return (self.sums[4] + self.sums[5] if rate == "rank" else self.accepted), self.rows

    @cached_property
    def total(self) -> GroupCounts:
        return self.everyone or GroupCounts(self.sums.sum(axis=-1, keepdims=True))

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
        rows = self.behind(["positive_rate"])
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
    def accuracy(self) -> Floats:
        return (self.sums[0] + self.sums[3]) / self.rows

    @property
    def f1(self) -> Floats:
        return rate(2 * self.sums[3], self.positives + self.accepted)
