"""With the group read, the best rule is a threshold for each group, or a mix of a few (Hardt, Price and Srebro 2016).

A linear program chooses among each group's thresholds. It counts the rates on the labels, and the accuracy on
calibrated scores, whose curves are smooth where those of labels would have it chase noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import coo_array

from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats, Integers
from forseti_dist.models.learner import split_by_group
from forseti_dist.models.thresholds.bounds import Bounds
from forseti_dist.models.thresholds.rules import UNMOVED, Cut
from forseti_dist.models.thresholds.sample import Sample, calibrated_by_group, log_odds, ratio

_KNOTS = 48  # for each label of a group
_NEGLIGIBLE = 1e-7


class _Curve(NamedTuple):
    """One group. At position i, its i best distinct scores are accepted."""

    scores: Floats
    accepted: Floats  # [position, label], as mass
    unmoved: int
    knots: Integers  # the positions that the program may choose

    @classmethod
    def of(cls, score: Floats, label: Integers, weight: Floats) -> "_Curve":
        negated, place = np.unique(-score, return_inverse=True)
        accepted = np.bincount(2 * place + label + 2, weight, 2 * len(negated) + 2).reshape(-1, 2).cumsum(axis=0)
        unmoved = int(np.searchsorted(negated, -THRESHOLD, "right"))
        # Off the round shares, where rounding would decide on which side of a row a knot falls.
        shares = (np.arange(_KNOTS) + 1 / np.e) / _KNOTS
        spread = (np.searchsorted(mass, shares * mass[-1]) for mass in accepted.T)
        return cls(-negated, accepted, unmoved, np.unique(np.concatenate([[0, unmoved, len(negated)], *spread])))

    def between_knots(self) -> tuple[Floats, Floats]:
        """The mean log-odds of the rows there, and their mass by label."""
        mass = np.diff(self.accepted.sum(axis=1))
        odds, total = (np.add.reduceat(each, self.knots[:-1]) for each in (mass * log_odds(self.scores), mass))
        return ratio(odds, total), np.diff(self.accepted[self.knots], axis=0)

    def threshold(self, position: int) -> float:
        """Of all that accept these rows, the nearest to the base's own."""
        lowest = np.nextafter(self.scores[position], 2) if position < len(self.scores) else 0
        return float(min(max(THRESHOLD, lowest), self.scores[position - 1] if position else 2))

    def cut(self, positions: Integers, shares: Floats, only_rate: tuple[int, ...] | None) -> Cut:
        """Where only the rate among these labels is bounded, one threshold does what a mix does, and better."""
        if only_rate and len(positions) > 1 and (counted := self.accepted[:, only_rate].sum(axis=1))[-1] > 0:
            wanted = shares @ counted[positions]
            last = int(np.clip(np.searchsorted(counted, wanted), positions[0] + 1, positions[-1]))
            tied = float(np.clip(ratio(wanted - counted[last - 1], counted[last] - counted[last - 1]), 0, 1))
            return Cut((float(np.nextafter(at := self.scores[last - 1], 2)), float(at)), (1 - tied, tied))
        return Cut(tuple(map(self.threshold, positions.tolist())), tuple(shares.tolist()))


class CutSearch:
    """What all criteria and tolerances share."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._present, members = split_by_group(np.arange(len(sample.cell)), sample.cell // 2)
        self._curves = [_Curve.of(sample.score[rows], sample.cell[rows] % 2, sample.weight[rows]) for rows in members]
        self._positions = np.concatenate([curve.knots for curve in self._curves])
        sizes = np.array([len(curve.knots) for curve in self._curves])
        self._curve = np.arange(len(sizes)).repeat(sizes)  # of each knot
        self._lifts = self._positions >= np.array([curve.unmoved for curve in self._curves])[self._curve]
        accepted = np.concatenate([curve.accepted[curve.knots] for curve in self._curves])
        self._rates = ratio(accepted, sample.mass[self._present[self._curve]])
        odds, mass = map(np.concatenate, zip(*(curve.between_knots() for curve in self._curves), strict=True))
        chance = calibrated_by_group(odds, mass * sample.all_rows, self._curve[self._positions > 0])
        gains = np.split(mass.sum(axis=1) * (2 * chance - 1), np.cumsum(sizes - 1)[:-1])
        self._gain = np.concatenate([np.append(0, gain.cumsum()) for gain in gains])

    def solve(self, bounds: Bounds, level_up: bool, only_rate: tuple[int, ...] | None) -> list[Cut]:
        knots = np.flatnonzero(self._lifts | (not level_up))
        shares = self._mix(bounds, knots)
        knots, shares = knots[shares > _NEGLIGIBLE], shares[shares > _NEGLIGIBLE]
        cuts = [UNMOVED] * self._sample.groups
        for curve, own in zip(*split_by_group(np.arange(len(knots)), self._curve[knots]), strict=True):
            mix = self._positions[knots[own]], shares[own] / shares[own].sum()
            cuts[self._present[curve]] = self._curves[curve].cut(*mix, only_rate)
        return cuts

    def _mix(self, bounds: Bounds, knots: Integers) -> Floats:
        """The variables are each knot's share of its group, each bound's breach, and the levels."""
        curve, (count, levels), curves = self._curve[knots], bounds.on_levels.shape, len(self._curves)
        each, breach = np.arange(len(knots)), np.arange(count)
        on_cells, (bound, level) = bounds.on_cells, bounds.on_levels.nonzero()
        # An entry for a cell becomes one for each knot of its group. The matrix adds up those that meet.
        first = np.searchsorted(self._present[curve], np.arange(self._sample.groups + 1))
        group, label = np.divmod(on_cells.indices, 2)
        sizes = np.diff(first)[group]
        entry = np.arange(len(sizes)).repeat(sizes)
        knot = np.arange(len(entry)) + (first[group] + sizes - sizes.cumsum())[entry]
        on_knots = on_cells.data[entry] * self._rates[knots[knot], label[entry]]
        entries = [
            (on_knots, breach.repeat(np.diff(on_cells.indptr))[entry], knot),
            (-np.ones(count), breach, len(each) + breach),
            (bounds.on_levels[bound, level], bound, len(each) + count + level),
            (np.ones(len(each)), count + curve, each),
        ]
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        cost = np.concatenate([-self._gain[knots], bounds.price, np.zeros(levels)])
        matrix = coo_array((values, (rows, columns)), (count + curves, len(cost)))
        lower, upper = (np.append(limit, np.ones(curves)) for limit in (np.full(count, -np.inf), bounds.limit))
        # In rows, so that what a small group gains is above the solver's tolerance.
        found = milp(
            cost * self._sample.all_rows,
            constraints=LinearConstraint(matrix, lower, upper),
            options={"presolve": False},
        )
        if not found.success:
            raise FloatingPointError(f"no thresholds were found: {found.message}")
        return found.x[: len(each)]
