"""A criterion as linear bounds on the share of each cell that is accepted."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.table import Floats, Integers
from forseti_dist.models.thresholds.sample import Sample, ratio

FIRM = 100.0  # a price at which no gain in accuracy pays for a breach
_PRECISION = 0.05  # over the root of the rows: a tenth of a standard error


class Rates(NamedTuple):
    """The rates that a criterion compares. A group has none where it lacks the rows."""

    kind: Integers  # those of one kind are compared
    group: Integers
    shares: Floats  # [rate, label]: the rate is this mean of its group's two cells
    rows: Floats

    @classmethod
    def of(cls, sample: Sample, kinds: tuple[tuple[int, ...], ...]) -> "Rates":
        """A kind of rate is given by the labels of the rows that it counts."""
        parts = []
        for kind, labels in enumerate(kinds):
            group = np.flatnonzero(rows := sample.rows(labels))
            mass = sample.mass[group] * [0 in labels, 1 in labels]
            parts.append((np.full(len(group), kind), group, ratio(mass, mass.sum(axis=1)[:, None]), rows[group]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def values(self, cell_rates: Floats) -> Floats:
        return (self.shares * cell_rates.reshape(-1, 2)[self.group]).sum(axis=1)

    def pairs(self) -> tuple[Integers, ...]:
        return np.nonzero((self.kind[:, None] == self.kind) & (self.group[:, None] != self.group))

    def entries(self, rate: Integers, factor: float) -> tuple[Floats, Integers]:
        """[rate, label]: the values and the cells that give `factor` times each of these rates."""
        return factor * self.shares[rate], 2 * self.group[rate, None] + np.arange(2)


@dataclass(frozen=True)
class Bounds:
    """`on_cells @ rates + on_levels @ levels <= limit`, for levels that are free."""

    on_cells: csr_array
    on_levels: Floats
    limit: Floats
    price: Floats  # the most accuracy that is given up to mend a breach, per unit of it
    precision: Floats  # a breach that is not worth a search

    @classmethod
    def band(cls, sample: Sample, rates: Rates, tolerance: float, least_ratio: float) -> "Bounds":
        """Each rate lies under the level of its kind, and not far under. The work is linear in the groups."""
        each = np.arange(count := len(rates.group))
        on_cells = _matrix(sample, rates.entries(each, 1), rates.entries(each, -1), axis=0)
        of_kind = np.eye(rates.kind.max() + 1)[rates.kind]
        # A group's share of the rows is the price at which it can move itself. More lets it move the others, which
        # the noise in a few rows must not do.
        price = np.minimum(sample.mass.sum(axis=1)[rates.group] * (rates.rows / SMALL_GROUP) ** 2, FIRM)
        return cls(
            on_cells,
            np.vstack([-of_kind, least_ratio * of_kind]),
            np.repeat([0.0, tolerance], count),
            np.tile(price, 2),
            np.tile(_PRECISION / np.sqrt(rates.rows), 2),
        )

    @classmethod
    def pairwise(cls, sample: Sample, rates: Rates, tolerance: float, least_ratio: float) -> "Bounds":
        """A firm bound for each of `rates.pairs()`, so that each can have a margin of its own."""
        high, low = rates.pairs()
        count, on_cells = len(high), _matrix(sample, rates.entries(high, least_ratio), rates.entries(low, -1), axis=1)
        precision = _PRECISION / np.sqrt(np.minimum(rates.rows[high], rates.rows[low]))
        return cls(on_cells, np.empty((count, 0)), np.full(count, tolerance), np.full(count, FIRM), precision)

    @property
    def is_firm(self) -> NDArray[np.bool_]:
        """False for the rates of groups so small that a breach may be left."""
        return self.price >= 1

    def with_positive_rate(self, sample: Sample, rate: float) -> "Bounds":
        return Bounds(
            vstack([self.on_cells, csr_array(np.outer([1, -1], sample.mass))], format="csr"),
            np.pad(self.on_levels, ((0, 2), (0, 0))),
            np.append(self.limit, [rate, -rate]),
            np.append(self.price, [FIRM, FIRM]),
            np.append(self.precision, [_PRECISION / np.sqrt(sample.all_rows)] * 2),
        )

    def tightened(self, margin: Floats) -> "Bounds":
        """The first bounds, each by its margin."""
        return replace(self, limit=self.limit - np.pad(margin, (0, len(self.limit) - len(margin))))

    def breaches(self, cell_rates: Floats) -> Floats:
        """How far each bound is exceeded, at the levels at which that costs least."""
        excess = self.on_cells @ cell_rates - self.limit
        for column in self.on_levels.T:
            if len(own := np.flatnonzero(column)):
                kinks, pull = -excess[own] / column[own], self.price[own] * column[own]
                order = np.argsort(kinks)
                slope = np.minimum(pull, 0).sum() + np.cumsum(np.abs(pull[order]))
                excess += column * kinks[order[np.argmax(slope >= -1e-12)]]
        return np.maximum(excess, 0)


def _matrix(sample: Sample, *entries: tuple[Floats, Integers], axis: int) -> csr_array:
    """Entries are joined as further bounds along axis 0, and as terms of the same bounds along axis 1."""
    values, cells = (np.concatenate(each, axis) for each in zip(*entries, strict=True))
    starts = np.arange(0, values.size + 1, values.shape[1])
    return csr_array((values.ravel(), cells.ravel(), starts), shape=(len(values), 2 * sample.groups))
