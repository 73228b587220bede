"""The chance of each group, given the features and the label, from any model of two classes.

The groups are halved again and again, rarest first as in a Huffman code, with a model for each split. So a row is
fitted on about as often as the logarithm of the number of groups.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Column, Integers, Table
from forseti_dist.models.learner import FitCache, Fitted, Learner

_FEWEST_ROWS = 10  # on each side of a split, for a model to learn from
_BLOCK_ROWS = 50_000


class _Split(NamedTuple):
    these: list[int]
    others: list[int]
    model: Fitted | float  # the chance of `these`, among both


@dataclass(frozen=True)
class Membership:
    splits: list[_Split]
    groups: int

    @classmethod
    def fit(cls, learner: Learner, table: Table, group: Integers, groups: int, seed: int, threads: int) -> "Membership":
        asked, splits = _with_label(table, table.label), []
        heap = [(mass, [each]) for each, mass in enumerate(np.bincount(group, table.weight, groups).tolist())]
        heapq.heapify(heap)
        while len(heap) > 1:
            (mass, these), (other_mass, others) = heapq.heappop(heap), heapq.heappop(heap)
            heapq.heappush(heap, (mass + other_mass, these + others))
            rows = np.flatnonzero(np.isin(group, these + others))
            is_these = np.isin(group[rows], these).astype(np.uint8)
            model: Fitted | float = mass / (mass + other_mass or 1)
            if _FEWEST_ROWS <= np.count_nonzero(is_these) <= len(rows) - _FEWEST_ROWS:
                among = asked.take(rows)
                model = learner.fit(FitCache(Table(among.features, (), is_these, among.weight)), seed, threads)
            splits.append(_Split(these, others, model))
        return cls(splits, groups)

    def chances(self, table: Table, threads: int = 1) -> NDArray[np.float32]:
        """[row, group, label]. Neither the rows' groups nor their labels are read."""
        found = np.empty((row_count(table.features), self.groups, 2), np.float32)
        for start in range(0, len(found), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            rows = Table(tuple(column.part(block) for column in table.features), (), np.empty(0, np.uint8))
            for label in (0, 1):
                asked = _with_label(rows, np.full(len(found[block]), label))
                by_group = np.ones((self.groups, len(found[block])))
                for these, others, model in self.splits:
                    chance = model if isinstance(model, float) else model.score(asked, threads)
                    by_group[these] *= chance
                    by_group[others] *= 1 - chance
                found[block, :, label] = by_group.T
        return found


def _with_label(table: Table, label: NDArray) -> Table:
    name = "label"
    while any(column.name == name for column in table.features):
        name += "_"
    return Table((*table.features, Column(name, label.astype(float))), (), table.label, table.weight)
