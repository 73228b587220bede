"""Scored candidates, and the front of those that are worth returning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.data.table import Floats, Integers
from forseti_dist.explain.search.ranking import CHANGES, DISTANCE, MISS, PLAUSIBILITY, best_first

_DECIMALS = 12  # equal distances that were summed in another order should tie


class Candidates(NamedTuple):
    values: Floats  # [candidate, column], with categories as their positions
    scores: Floats
    objectives: Floats  # [candidate, o1 to o4]
    neighbours: Integers  # the nearest background row; -1, and no o4, for those that miss the outcome

    @classmethod
    def none(cls, columns: int) -> Candidates:
        return cls(np.empty((0, columns)), np.empty(0), np.empty((0, 4)), np.empty(0, np.int64))

    def take(self, chosen: Integers) -> Candidates:
        return Candidates._make([part.take(chosen, axis=0) for part in self])


def join(groups: Sequence[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*groups, strict=True)))


def merge(groups: Sequence[Candidates]) -> Candidates:
    """The distinct candidates that reach the outcome and that no other dominates.

    They come sparsest first, then nearest, in an order that does not depend on that of `groups`.
    """
    found = join(groups)
    found = found._replace(objectives=np.column_stack([found.objectives[:, MISS], _tied(found.objectives[:, 1:])]))
    found = found.take(np.flatnonzero(best_first(found.objectives)[1] == 0))
    by_merit = found.objectives[:, [PLAUSIBILITY, DISTANCE, CHANGES]].T
    found = found.take(np.lexsort((*found.values.T, -found.scores, *by_merit)))
    first = {(values + 0.0).tobytes(): index for index, values in reversed(list(enumerate(found.values)))}
    return found.take(np.array(sorted(first.values()), np.int64))


def _tied(objectives: Floats) -> Floats:
    return objectives.round(_DECIMALS)


def thin(front: Candidates, most: int) -> Candidates:
    """The sparsest, then the front's least crowded members, in their old order."""
    return front.take(np.sort(best_first(front.objectives)[0][:most]))
