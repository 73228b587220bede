"""Without the group, the best rule is linear in the chances of each group and label (Xian and Zhao 2024).

Its coefficients follow from the multipliers of the bounds, which Newton's method finds on the smoothed dual. Curvature
comes from the models' chances, but slopes from the true groups and labels: so the bounds hold where the models err.
"""

import math
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear, minimize_scalar, nnls

from forseti_dist.base.odds import sigmoid
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats
from forseti_dist.models.thresholds.bounds import Bounds
from forseti_dist.models.thresholds.kernels import smoothed_sums
from forseti_dist.models.thresholds.rules import CellValues
from forseti_dist.models.thresholds.sample import Sample, log_odds, pooled_line, ratio

_FIRST_WIDTH, _LEAST_WIDTH, _NARROWING = 0.3, 0.02, 0.4
_MOST_STEPS, _FULL_STEPS, _MOST_RETREATS = 60, 8, 12
_STIFFNESS = 1e5  # holds the multipliers on either side of a level in balance
_FIRST_DAMPING, _LEAST_DAMPING = 0.01, 1e-5
_GROUPS_PER_STRIDE, _FEWEST_CURVED_ROWS = 2, 5000
_MOVED_PER_CELL = 4  # bounds in one step. Pairwise ones are many, and few of them bind
_MOST_DILUTED = 8
_LEAST_VARIANCE = 0.02
_SETTLED = 2e-5  # accuracy that is not worth another step


class _Point(NamedTuple):
    multipliers: Floats
    values: Floats
    worth: float
    expected: Floats  # each cell's rate, by the models
    found: Floats
    curvature: Floats


class MultiplierSearch:
    """What all criteria and tolerances share."""

    def __init__(self, sample: Sample, membership: NDArray) -> None:
        self._sample, self._membership = sample, membership.reshape(len(membership), -1)
        odds, counts = log_odds(sample.score), np.eye(2)[sample.cell % 2] * sample.weight[:, None] * sample.all_rows
        self._line = pooled_line(odds, counts)
        self._chance = sigmoid(self._line[0] + self._line[1] * odds)
        self._gain = np.tile([-1.0, 1.0], sample.groups)
        self._rows = np.column_stack([sample.rows((0,)), sample.rows((1,))]).ravel()
        self._stride = max(min(sample.groups // _GROUPS_PER_STRIDE, len(odds) // _FEWEST_CURVED_ROWS), 1)
        self._expected_mass = self._sums(np.ones(len(odds), bool), self._gain, 1.0)[1]
        self._width = float(np.clip(2 / np.sqrt(sample.all_rows), _LEAST_WIDTH, _FIRST_WIDTH))

    def _sums(self, kept: NDArray, values: Floats, width: float) -> tuple[float, Floats, Floats, Floats]:
        return smoothed_sums(
            self._membership, self._chance, self._sample.cell, self._sample.weight, kept, values, width, self._stride
        )

    def solve(self, bounds: Bounds, level_up: bool, positive_rate: float | None, smooths: bool) -> CellValues:
        """`smooths` is for rates among one label, whose few rows would have the search chase their noise."""
        mass, kept = self._sample.mass.ravel(), (self._sample.score >= THRESHOLD) & level_up
        on_cells = bounds.on_cells.toarray()
        on_mass = ratio(on_cells, self._expected_mass)
        balance = math.sqrt(_STIFFNESS) * bounds.on_levels
        scale = (on_mass**2) @ self._expected_mass  # of each multiplier's curvature

        def at(multipliers: Floats, width: float) -> _Point:
            values = self._gain - multipliers @ on_mass
            worth, expected, found, curvature = self._sums(kept, values, width)
            expected, found = ratio(expected, self._expected_mass), ratio(found, mass)
            found = _shrunk(found, expected, self._rows) if smooths else found
            return _Point(multipliers, values, worth, expected, found, curvature)

        def dual(point: _Point, limit: Floats) -> float:
            return point.worth + point.multipliers @ limit + np.square(point.multipliers @ balance).sum() / 2

        width, damping, error = _FIRST_WIDTH, _FIRST_DAMPING, np.zeros(len(mass))
        point = at(np.zeros(len(scale)), width)
        none, path = point.multipliers, []
        for step in range(_MOST_STEPS):
            # The models' error moves with the rule, by jumps in a small group. Shorter steps keep it from circling.
            error += (point.found - point.expected - error) * _FULL_STEPS / max(step, _FULL_STEPS)
            limit = bounds.limit - on_cells @ error
            slope = limit - on_cells @ point.expected + balance @ (point.multipliers @ balance)
            free = np.sort(np.lexsort((slope, point.multipliers == 0))[: _MOVED_PER_CELL * len(mass)])
            curvature = on_mass[free] @ point.curvature @ on_mass[free].T + balance[free] @ balance[free].T
            before, multipliers = dual(point, limit), point.multipliers.copy()
            for _ in range(_MOST_RETREATS):
                damped = curvature + np.diag(damping * scale[free])
                multipliers[free] = _in_box(damped, slope[free], point.multipliers[free], bounds.price[free])
                progress = before - dual(tried := at(multipliers, width), limit)
                if progress >= 0.25 * slope @ (point.multipliers - multipliers) - 1e-12:
                    point, damping = tried, max(damping / 3, _LEAST_DAMPING)
                    break
                damping *= 6
            if width > self._width:
                point = at(point.multipliers, width := max(width * _NARROWING, self._width))
                continue
            path.append(point)
            if progress < _SETTLED and not _breach(bounds, point.found)[point.multipliers < bounds.price].any():
                break
        best = min(path, key=lambda point: self._cost(bounds, point))
        guessed = guess = 0.0
        if _breach(bounds, best.found)[bounds.is_firm].any():  # the models see too little of the groups to get there
            guesses = [1.0] if level_up else [0.0, 1.0] if positive_rate is None else [positive_rate]
            options = product([best, at(none, self._width), *path[:: len(path) // _MOST_DILUTED + 1]], guesses)
            _, guessed, guess, best = min((self._diluted(bounds, *each) for each in options), key=itemgetter(0))
        return CellValues(best.values.reshape(-1, 2), self._line, self._width, level_up, guessed, guess)

    def _cost(self, bounds: Bounds, point: _Point, guessed: float = 0.0, guess: float = 0.0) -> float:
        found, expected = (rates + guessed * (guess - rates) for rates in (point.found, point.expected))
        return float(bounds.price @ _breach(bounds, found) - self._gain @ (expected * self._expected_mass))

    def _diluted(self, bounds: Bounds, point: _Point, guess: float) -> tuple[float, float, float, _Point]:
        """Deciding a share of the rows by lot narrows every gap. The least cost of that, and the share."""
        found = minimize_scalar(lambda share: self._cost(bounds, point, share, guess), bounds=(0, 1))
        return found.fun, float(found.x), guess, point


def _shrunk(found: Floats, expected: Floats, rows: Floats) -> Floats:
    """The cells' rates, drawn towards the models' as far as noise explains the difference (James and Stein 1961)."""
    misfit = (rows * (found - expected) ** 2 / np.maximum(expected * (1 - expected), _LEAST_VARIANCE)).sum()
    freedom = max(int(np.count_nonzero(rows)) - 2, 0)
    return found + (expected - found) * (freedom / misfit if misfit > freedom else 1)


def _breach(bounds: Bounds, cell_rates: Floats) -> Floats:
    return np.maximum(bounds.breaches(cell_rates) - bounds.precision, 0)


def _in_box(curvature: Floats, slope: Floats, start: Floats, most: Floats) -> Floats:
    """The least point of a quadratic, between 0 and `most`."""
    root = cholesky(curvature, check_finite=False)
    target = root @ start - solve_triangular(root, slope, trans="T", check_finite=False)
    found = nnls(root, target, maxiter=50 * len(start))[0]
    if (found > most).any():  # the general solver is ten times slower
        found = lsq_linear(root, target, (0, most), "bvls").x
    return found
