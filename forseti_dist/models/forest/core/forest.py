"""Growing a forest, on one thread or several, and scoring rows with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.base.threads import in_threads, parts
from forseti_dist.base.weighted import in_units
from forseti_dist.models.forest.core.grow import grow_trees
from forseti_dist.models.forest.core.predict import mean_leaf_rate

MOST_GROUPS = 100_000
_FEWEST_STEPS_PER_THREAD = 4_000_000  # of rows down trees


@dataclass(frozen=True)
class Forest:
    nodes: NDArray
    sizes: NDArray[np.int64]

    def score(self, codes: NDArray[np.uint8], threads: int = 1) -> NDArray[np.float64]:
        def score_part(part: NDArray) -> NDArray:
            return mean_leaf_rate(self.nodes, self.sizes, np.ascontiguousarray(part))

        threads = min(threads, int(codes.shape[1] * np.log2(self.sizes).sum() // _FEWEST_STEPS_PER_THREAD))
        return np.concatenate(in_threads(threads, score_part, parts(codes, threads)))


def grow_forest(
    codes: NDArray[np.uint8],
    bins: Sequence[int],
    label: NDArray[np.uint8],
    group: NDArray[np.int64],
    group_levels: NDArray[np.int64],
    seeds: NDArray[np.uint64],
    *,
    theta: float,
    max_depth: int | None,
    max_features: int,
    min_samples_leaf: int,
    bootstrap: bool,
    weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> Forest:
    """One tree per seed. `group_levels[group]` is a row's value of each sensitive attribute.

    A bootstrap draws rows evenly, and each brings its weight: they are what a survey sampled.
    """
    if len(group_levels) > MOST_GROUPS:
        raise InputError(
            f"the sensitive attributes make {len(group_levels):,} groups, and trees take at most "
            f"{MOST_GROUPS:,}. Merge their values into groups first."
        )
    rows = len(label)
    cells, lanes = (2 * group + label).astype(np.uint32), _lanes(group_levels)
    units, fewest = np.empty(0, np.int64), min(min_samples_leaf, rows)
    if weight is not None:
        scaled, one = in_units(weight)
        units, fewest = scaled.astype(np.int64), math.ceil(min(min_samples_leaf, float(weight.sum())) * one)
    limits = min(max_depth or rows, rows), max_features, fewest

    def grow(part: NDArray) -> tuple[NDArray, NDArray]:
        return grow_trees(codes, np.array(bins, np.int64), cells, lanes, units, part, theta, *limits, bootstrap)

    nodes, sizes = zip(*in_threads(threads, grow, parts(seeds, threads)), strict=True)
    return Forest(np.concatenate(nodes, dtype=nodes[0].dtype), np.concatenate(sizes))


def _lanes(group_levels: NDArray[np.int64]) -> NDArray[np.uint32]:
    """For each cell (group × label): its label's lane, then a lane per sensitive attribute."""
    sizes = group_levels.max(axis=0) + 1
    sensitive = np.repeat(2 + np.cumsum(sizes) - sizes + group_levels, 2, axis=0)
    return np.column_stack([np.arange(len(sensitive)) % 2, sensitive]).astype(np.uint32, order="C")
