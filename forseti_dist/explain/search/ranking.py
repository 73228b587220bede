"""NSGA-II's order of merit (Deb, Pratap, Agarwal and Meyarivan 2002): fronts, then crowding.

As in their handling of constraints, a candidate that misses the outcome ranks below all that reach
it, by how far it misses. The rest are sorted into fronts by o2, o3 and o4.
"""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import array, helper, kernel
from forseti_dist.data.table import Floats, Integers

MISS, DISTANCE, CHANGES, PLAUSIBILITY = range(4)  # o1 to o4
_END = 2.0  # more than all gaps together, since distances run from 0 to 1


def best_first(objectives: Floats) -> tuple[Integers, Integers]:
    """The order of [candidate, objective], and each candidate's front. Among equals, the earlier leads."""
    by_distance = np.lexsort((objectives[:, CHANGES], objectives[:, PLAUSIBILITY], objectives[:, DISTANCE]))
    by_plausibility = objectives[:, PLAUSIBILITY].argsort(kind="stable")
    fronts, crowding = _fronts_and_crowding(objectives, by_distance, by_plausibility)
    return np.lexsort((crowding, fronts)), fronts


@helper
def _same_objectives(objectives: NDArray, one: int, other: int) -> bool:
    same = True
    for objective in range(objectives.shape[1]):
        same &= objectives[one, objective] == objectives[other, objective]
    return same


@helper
def _sort_into_fronts(objectives: NDArray, by_distance: NDArray, least_o4: NDArray, fronts: NDArray) -> None:
    """Only an earlier candidate can dominate, so a front needs just its least o4 up to each o3."""
    previous, opened = -1, 0
    for candidate in by_distance:
        if objectives[candidate, MISS] > 0:
            fronts[candidate] = len(fronts)
            continue
        if previous >= 0 and _same_objectives(objectives, candidate, previous):
            fronts[candidate] = fronts[previous]
            continue
        changes, o4, front = int(objectives[candidate, CHANGES]), objectives[candidate, PLAUSIBILITY], 0
        while front < opened and least_o4[front, changes] <= o4:
            front += 1
        if front == opened:
            opened += 1
            for count in range(least_o4.shape[1]):
                least_o4[front, count] = np.inf
        for count in range(changes, least_o4.shape[1]):
            least_o4[front, count] = min(least_o4[front, count], o4)
        fronts[candidate], previous = front, candidate


@helper
def _subtract_gaps(values: NDArray, order: NDArray, runs: NDArray, ends: NDArray, crowding: NDArray) -> None:
    """Each gap between neighbours in a run counts for both, and a run's ends outrank all between."""
    for candidate in order:
        ends[runs[candidate], 0] = -1
        ends[runs[candidate], 1] = candidate
    for candidate in order:
        previous, last = ends[runs[candidate], 0], ends[runs[candidate], 1]
        if previous < 0 or candidate == last:
            crowding[candidate] -= _END
        if previous >= 0:
            crowding[candidate] -= values[candidate] - values[previous]
            crowding[previous] -= values[candidate] - values[previous]
        ends[runs[candidate], 0] = candidate


@kernel(array(np.float64, 2), array(np.int64), array(np.int64))
def _fronts_and_crowding(
    objectives: NDArray, by_distance: NDArray, by_plausibility: NDArray
) -> tuple[NDArray, NDArray]:
    """Lower is better in both."""
    size, most_changes, sparsest, fewest = len(objectives), 0, -1, np.inf
    for candidate in by_distance:
        changes = objectives[candidate, CHANGES]
        most_changes = max(most_changes, int(changes))
        if objectives[candidate, MISS] == 0 and changes < fewest:
            sparsest, fewest = candidate, changes
    fronts, runs, crowding = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(size)
    _sort_into_fronts(objectives, by_distance, np.empty((size, most_changes + 1)), fronts)
    # o3 takes too few values to space candidates by. So crowding is judged in each front's run of equal o3.
    for candidate in range(size):
        runs[candidate] = fronts[candidate] * (most_changes + 1) + int(objectives[candidate, CHANGES])
    ends = np.empty(((size + 1) * (most_changes + 1), 2), np.int64)
    _subtract_gaps(objectives[:, DISTANCE], by_distance, runs, ends, crowding)
    _subtract_gaps(objectives[:, PLAUSIBILITY], by_plausibility, runs, ends, crowding)
    if sparsest >= 0:
        crowding[sparsest] = -np.inf
    for candidate in range(size):
        if objectives[candidate, MISS] > 0:
            crowding[candidate] = objectives[candidate, MISS]
    return fronts, crowding
