"""Confusion counts by group, from which nearly every metric follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forseti_dist.data.table import Floats, Integers


def rate(part: Floats, whole: Floats) -> Floats:
    """NaN where there is no denominator."""
    return part / np.where(whole > 0, whole, np.nan)


@dataclass(frozen=True)
class Tally:
    """Sums by group, on the last axis. The axes between stand for models, shuffles or draws.

    `sums` holds tn, fp, fn and tp, and then the scores' rank sums among negatives and among positives.
    Every group has a row, and as many along all the axes between.
    """

    sums: Floats  # [6, ..., group]

    @classmethod
    def of_counts(cls, counts: Floats | Integers) -> "Tally":
        """From [..., group, (tn, fp, fn, tp)], with the rank sums unknown."""
        first = np.moveaxis(counts, -1, 0)
        return cls(np.concatenate([first, np.full(first[:2].shape, np.nan)]))

    def merged(self, level_of_group: Integers) -> "Tally":
        """One group for each level that occurs, in the levels' order."""
        order = np.argsort(level_of_group, kind="stable")
        starts = np.flatnonzero(np.diff(level_of_group[order], prepend=-1))
        return Tally(np.add.reduceat(self.sums[..., order], starts, axis=-1))

    @cached_property
    def total(self) -> "Tally":
        return Tally(self.sums.sum(axis=-1, keepdims=True))

    @property
    def counts(self) -> Floats:
        return self.sums[:4]

    @cached_property
    def rows(self) -> Floats:
        return self.positives + self.negatives

    @cached_property
    def commonest(self) -> int:
        """The largest group; of equally large ones, the last."""
        rows = self.rows.reshape(-1, self.rows.shape[-1])[0]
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
