"""The rows on which a rule is set, and how far their scores can be taken as probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.odds import sigmoid
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats, Integers

_SUREST = 1e-4
_POOLED_PRECISION, _GROUP_PRECISION = 1.0, 16.0  # of the priors on a calibration line's height and slope
_MOST_STEPS, _LAST_STEP = 40, 1e-6


@dataclass(frozen=True)
class Sample:
    """A cell is a group and a label: 2 × group + label."""

    score: Floats  # the base's, distributed as on new rows
    cell: Integers
    weight: Floats  # sums to 1
    unit: Integers
    groups: int

    @cached_property
    def mass(self) -> Floats:
        """[group, label]"""
        return self._by_cell(self.cell, self.weight)

    @cached_property
    def _squares(self) -> Floats:
        of_unit = np.bincount(self.unit, self.weight)
        return self._by_cell(self.cell, self.weight * of_unit[self.unit])

    def rows(self, labels: tuple[int, ...]) -> Floats:
        """Each group's effective number of rows with these labels (Kish)."""
        return ratio(self.mass[:, labels].sum(axis=1) ** 2, self._squares[:, labels].sum(axis=1))

    @property
    def all_rows(self) -> float:
        return float(1 / self._squares.sum())

    def rates(self, accepted: NDArray) -> Floats:
        """The share of each cell that is accepted."""
        return ratio(self._by_cell(self.cell, self.weight * accepted), self.mass).ravel()

    @cached_property
    def base_rates(self) -> Floats:
        return self.rates(self.score >= THRESHOLD)

    def _by_cell(self, cell: Integers, values: Floats) -> Floats:
        return np.bincount(cell, values, 2 * self.groups).reshape(-1, 2)


def ratio(part: NDArray, whole: NDArray) -> Floats:
    """0 where there is no whole."""
    return part / np.where(whole > 0, whole, np.inf)


def log_odds(score: Floats) -> Floats:
    score = score.clip(_SUREST, 1 - _SUREST)
    return np.log(score / (1 - score))


def pooled_line(odds: Floats, counts: Floats) -> Floats:
    """Height and slope of the true log-odds against the score's (Platt 1999). `counts` is [point, label]."""
    return _lines(odds, counts, np.zeros(len(odds), np.int64), np.array([0.0, 1.0]), _POOLED_PRECISION, np.zeros(2))[0]


def calibrated_by_group(odds: Floats, counts: Floats, group: Integers) -> Floats:
    """Each point's probability, by a line for its group that few rows leave near the pooled one."""
    pooled = pooled_line(odds, counts)
    height, slope = _lines(odds, counts, group, pooled, _GROUP_PRECISION, pooled)[group].T
    return sigmoid(height + slope * odds)


def _lines(odds: Floats, counts: Floats, group: Integers, prior: Floats, precision: float, start: Floats) -> Floats:
    """Newton's method for all groups at once."""
    lines, rows = np.tile(start, (int(group.max()) + 1, 1)), counts.sum(axis=1)
    for _ in range(_MOST_STEPS):
        chance = sigmoid(lines[group, 0] + lines[group, 1] * odds)
        error, spread = rows * chance - counts[:, 1], rows * chance * (1 - chance)
        sums = [np.bincount(group, each) for each in (error, error * odds, spread, spread * odds, spread * odds**2)]
        gradient = np.column_stack(sums[:2]) + precision * (lines - prior)
        curvature = np.column_stack([sums[2], sums[3], sums[3], sums[4]]).reshape(-1, 2, 2) + precision * np.eye(2)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        lines -= step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max() < _LAST_STEP:
            break
    return np.maximum(lines, [-np.inf, _SUREST])  # never against the base's order
