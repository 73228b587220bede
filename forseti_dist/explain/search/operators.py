"""The compiled loops on candidates: keep them within their limits, breed them and measure them.

A candidate is one float per column, with categories as their positions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import FLOAT, INT, array, helper, kernel

# What one column of one row may become.
CONSTRAINT = np.dtype(
    [
        ("own", np.float64),  # the row's value
        ("home", np.float64),  # the same, unless the bounds shut it out
        ("low", np.float64),
        ("high", np.float64),
        ("weight", np.float64),  # 1 / its range in the background data
        ("steps", np.float64),  # per unit: 1 for whole numbers, 100 for cents, 0 for no rounding
        ("first", np.int64),  # its sorted run in the pool of values to draw from
        ("count", np.int64),
        ("is_category", np.bool_),
        ("is_single", np.bool_),  # stored as float32
    ],
    align=True,
)

_TRIES = 4  # mutations of a child before it is given up as seen already
_MEMORY = array(np.uint64).copy(readonly=False)


def new_memory(seed: int, candidates: int) -> NDArray[np.uint64]:
    """A search's random state, then a hash set with room for that many candidates."""
    memory = np.zeros(1 + 2 ** (3 * candidates // 2).bit_length(), np.uint64)
    memory[0] = seed
    return memory


@helper
def _mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _uniform(memory: NDArray) -> float:
    memory[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(_mix(memory[0]) >> np.uint64(11)) * 2.0**-53


@helper
def _below(memory: NDArray, bound: int) -> int:
    return int(_uniform(memory) * bound)


@helper
def _remember(memory: NDArray, candidate: NDArray) -> bool:
    """Whether it is new."""
    key = np.uint64(1)
    for value in candidate:
        key = _mix(key + np.float64(value + 0.0).view(np.uint64))  # adding 0 makes -0 and 0 one value
    key |= np.uint64(1)
    mask = len(memory) - 2
    slot = np.int64(key >> np.uint64(8)) & mask
    while memory[1 + slot] != 0:
        if memory[1 + slot] == key:
            return False
        slot = (slot + 1) & mask
    memory[1 + slot] = key
    return True


@helper
def _differ(one: float, other: float) -> bool:
    return one != other and (one == one or other == other)


@helper
def _in_pool(constraint: np.void, pool: NDArray, value: float) -> bool:
    start, count = constraint["first"], constraint["count"]
    while count > 1:
        half = count // 2
        start += half * (pool[start + half] <= value)
        count -= half
    return count > 0 and pool[start] == value


@helper
def _permitted(constraint: np.void, pool: NDArray, value: float) -> float:
    """The nearest value that the column may take; for a category, that value or none."""
    low, high, steps = constraint["low"], constraint["high"], constraint["steps"]
    if value == constraint["home"] or not math.isfinite(value):
        return constraint["home"]
    if constraint["is_category"]:
        return value if low <= value <= high and _in_pool(constraint, pool, value) else constraint["home"]
    value = min(max(value, low), high)
    if steps > 0:
        whole = np.rint(value * steps)
        value = (whole + (whole / steps < low) - (whole / steps > high)) / steps
    if constraint["is_single"]:
        value = min(max(np.float64(np.float32(value)), low), high)
    return value if low <= value <= high and value != constraint["home"] else constraint["home"]


@kernel(array(np.float64, 2), array(CONSTRAINT), array(np.float64))
def permitted(candidates: NDArray, constraints: NDArray, pool: NDArray) -> NDArray:
    repaired = np.empty(candidates.shape)
    for index in range(len(candidates)):
        for column in range(len(constraints)):
            repaired[index, column] = _permitted(constraints[column], pool, candidates[index, column])
    return repaired


@kernel(array(np.int64), array(np.float64), array(CONSTRAINT), array(np.float64))
def permitted_moves(columns: NDArray, values: NDArray, constraints: NDArray, pool: NDArray) -> NDArray:
    repaired = np.empty(len(values))
    for move in range(len(values)):
        repaired[move] = _permitted(constraints[columns[move]], pool, values[move])
    return repaired


@kernel(array(np.float64, 2), _MEMORY)
def are_new(candidates: NDArray, memory: NDArray) -> NDArray:
    new = np.empty(len(candidates), np.bool_)
    for index in range(len(candidates)):
        new[index] = _remember(memory, candidates[index])
    return new


@helper
def _changed_column(child: NDArray, constraints: NDArray, memory: NDArray, otherwise: int) -> int:
    changed = 0
    for column in range(len(constraints)):
        changed += _differ(child[column], constraints[column]["home"])
    skipped = _below(memory, changed)
    for column in range(len(constraints)):
        skipped -= _differ(child[column], constraints[column]["home"])
        if skipped < 0:
            return column
    return otherwise


@helper
def _fraction(memory: NDArray) -> float:
    """Of any order of magnitude, so that one operator both explores and homes in on a threshold."""
    return _uniform(memory) / (1 << _below(memory, 9))


@helper
def _drawn(constraint: np.void, pool: NDArray, memory: NDArray) -> float:
    if constraint["is_category"] or _uniform(memory) < 0.7:
        return pool[constraint["first"] + _below(memory, constraint["count"])]
    return constraint["low"] + _uniform(memory) * (constraint["high"] - constraint["low"])


@helper
def _mutate(
    child: NDArray, guide: NDArray, constraints: NDArray, free: NDArray, pool: NDArray, memory: NDArray
) -> None:
    """Change one column. `guide` is the background row nearest to the child's parent."""
    choice, column = _uniform(memory), free[_below(memory, len(free))]
    if choice < 0.55:
        column = _changed_column(child, constraints, memory, column)
    constraint, value = constraints[column], child[column]
    if choice < 0.2:
        value = constraint["home"]
    elif choice < 0.4 and not constraint["is_category"]:
        value += _fraction(memory) * (constraint["home"] - value)
    elif 0.45 <= choice < 0.7 and guide[column] != value:
        value = guide[column]
    elif choice < 0.85 and not constraint["is_category"] and math.isfinite(value):
        step = max(
            _fraction(memory) * (constraint["high"] - constraint["low"]),
            1 / constraint["steps"] if constraint["steps"] else 0.0,
        )
        value += step if _uniform(memory) < 0.5 else -step
    else:
        value = _drawn(constraint, pool, memory)
    child[column] = _permitted(constraint, pool, value)


@helper
def _tournament(memory: NDArray, size: int) -> int:
    return min(_below(memory, size), _below(memory, size))


@kernel(
    array(np.float64, 2), array(np.int64), array(np.float64, 2), array(CONSTRAINT), array(np.int64), array(np.float64),
    INT, _MEMORY,
)  # fmt: skip
def breed(
    parents: NDArray,
    neighbours: NDArray,
    background: NDArray,
    constraints: NDArray,
    free: NDArray,
    pool: NDArray,
    size: int,
    memory: NDArray,
) -> NDArray:
    """Up to `size` candidates that have not been seen, from parents that come best first."""
    children, born = np.empty((size, len(constraints))), 0
    for _ in range(size):
        mother, father = _tournament(memory, len(parents)), _tournament(memory, len(parents))
        child, choice = children[born], _uniform(memory)
        nearest = neighbours[mother] if neighbours[mother] >= 0 else _below(memory, background.shape[1])
        guide = background[:, nearest]
        for column in range(len(constraints)):
            child[column] = parents[father if choice < 0.3 and _uniform(memory) < 0.5 else mother, column]
        if choice > 0.9:
            for column in free:
                child[column] = _permitted(constraints[column], pool, guide[column])
        mutations = (0.15 < choice < 0.95) + (_uniform(memory) < 0.3)
        for done in range(mutations + _TRIES):
            if done >= mutations and _remember(memory, child):
                born += 1
                break
            _mutate(child, guide, constraints, free, pool, memory)
    return children[:born]


@kernel(array(np.float64, 2), array(np.float64), array(CONSTRAINT), FLOAT, FLOAT)
def measure(candidates: NDArray, scores: NDArray, constraints: NDArray, lowest: float, highest: float) -> NDArray:
    """[candidate, objective], with o4 left at 0."""
    objectives = np.zeros((len(candidates), 4))
    for index in range(len(candidates)):
        distance = changes = 0.0
        for column in range(len(constraints)):
            value, constraint = candidates[index, column], constraints[column]
            if _differ(value, constraint["own"]):
                share = abs(value - constraint["own"]) * constraint["weight"]
                distance += share if share < 1 else 1.0  # and 1 from a missing value
                changes += 1
        objectives[index, 0] = max(lowest - scores[index], scores[index] - highest, 0.0)
        objectives[index, 1], objectives[index, 2] = distance / len(constraints), changes
    return objectives
