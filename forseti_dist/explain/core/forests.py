"""A forest's scores for every value of one column. A tree is asked again only where a value crosses one of its cuts."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import INT, array, helper, kernel
from forseti_dist.data.binning import encode
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.explain.core.tables import Varied, columns_of
from forseti_dist.models.forest.core.nodes import NODE
from forseti_dist.models.forest.learner import FittedForest

_BLOCK = 512
_NODES = 256  # in a tree, at most: a leaf's position is a byte


def varied_forest(fitted: FittedForest, features: list[str], table: Table) -> Varied | None:
    """None for large trees, since this visits all their nodes."""
    nodes, sizes, bins = fitted.forest.nodes, fitted.forest.sizes, fitted.bins
    if sizes.max() > _NODES:
        return None
    by_name = {column.name: column for column in columns_of(table)}
    codes = encode(bins, [by_name[name] for name in features])
    starts, tree = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
    splits_on = np.where(nodes["left"] + starts[tree] == np.arange(len(nodes)), -1, nodes["feature"].astype(np.int64))
    # Rates are added as integers, so that rows which end in the same leaves get the very same score.
    unit = 2.0 ** (62 - len(sizes).bit_length())
    rates = (nodes["rate"] * unit).astype(np.int64)

    def sums(feature: int, tried: NDArray, trees: NDArray) -> Integers:
        """[variation, row], of some trees."""
        occurs = np.bincount(tried.ravel()) > 0
        distinct, splits = np.flatnonzero(occurs).astype(np.uint8), np.flatnonzero(splits_on == feature)
        # By the rule in trees/nodes.py, which the kernels below repeat: Numba would not notice an edit elsewhere.
        goes_right = distinct + nodes["missing_left"][splits, None] > nodes["cut"][splits, None]
        is_asked = np.zeros((len(sizes), len(distinct)), bool)
        is_asked[trees, 0] = True
        split, before = np.nonzero(np.diff(goes_right))
        is_asked[tree[splits[split]], before + 1] = True
        slots = (np.cumsum(occurs) - 1).astype(np.uint8).take(tried)
        return _leaf_sums(nodes, rates, starts, codes, feature, distinct, is_asked, slots)

    @cache
    def own_sums() -> Integers:
        return sums(-1, np.zeros((1, 1), np.uint8), np.arange(len(sizes)))[0]

    def varied(position: int, values: Column, chosen: Integers) -> Floats:
        feature = features.index(values.name)
        tried, users = bins[feature].encode(values).take(chosen), np.unique(tree[splits_on == feature])
        if 2 * len(users) > len(sizes):
            return sums(feature, tried, np.arange(len(sizes))) / (unit * len(sizes))
        found = sums(feature, np.vstack([codes[feature], np.broadcast_to(tried, (len(tried), codes.shape[1]))]), users)
        return (found[1:] + (own_sums() - found[0])) / (unit * len(sizes))

    return varied


@helper
def _choose(codes: NDArray, shift: np.uint8, cut: np.uint8, left: NDArray, right: NDArray, chosen: NDArray) -> None:
    for row in range(len(codes)):
        one, other = left[row], right[row]
        chosen[row] = other if np.uint8(codes[row] + shift) > cut else one


@helper
def _find_leaves(
    tree: NDArray, codes: NDArray, first: int, feature: int, code: int, is_new: bool, leaves: NDArray, lines: NDArray
) -> None:
    """From the bottom up, so that each node is one vectorised loop: the leaf that each row would reach from it.

    `leaves[lines[0, node]]` holds those, and `lines[1, node]` says whether they differ from the last code's.
    """
    for at in range(len(tree) - 1, -1, -1):
        node, left = tree[at], np.int64(tree[at]["left"])
        if left == at:
            lines[0, at], lines[1, at] = at, is_new
        elif node["feature"] == feature:
            child = left + (np.uint8(code + node["missing_left"]) > node["cut"])
            lines[0, at], lines[1, at] = lines[0, child], lines[1, child] | (lines[0, at] != lines[0, child])
        else:
            lines[0, at], lines[1, at] = _NODES + at, lines[1, left] | lines[1, left + 1]
            if lines[1, at]:
                own, sides = codes[node["feature"]][first : first + _BLOCK], lines[0, left : left + 2]
                _choose(own, node["missing_left"], node["cut"], leaves[sides[0]], leaves[sides[1]], leaves[_NODES + at])


@helper
def _add_change(rates: NDArray, leaves: NDArray, last: NDArray, steps: NDArray, is_new: bool) -> None:
    for row in range(len(last)):
        rate = rates[leaves[row]]
        steps[row] += rate if is_new else rate - last[row]
        last[row] = rate


@kernel(
    array(NODE), array(np.int64), array(np.int64), array(np.uint8, 2), INT, array(np.uint8), array(np.bool_, 2),
    array(np.uint8, 2),
)  # fmt: skip
def _leaf_sums(
    nodes: NDArray,
    rates: NDArray,
    starts: NDArray,
    codes: NDArray,
    feature: int,
    distinct: NDArray,
    is_asked: NDArray,
    slots: NDArray,
) -> NDArray:
    """[variation, row], when the feature has the code `distinct[slots[variation, row]]`. A last axis of 1 is shared."""
    sums, last = np.empty((len(slots), codes.shape[1]), np.int64), np.empty(_BLOCK, np.int64)
    leaves, lines = np.empty((2 * _NODES, _BLOCK), np.uint8), np.empty((2, _NODES), np.int64)
    steps = np.empty((len(distinct), _BLOCK), np.int64)  # from each code to the next
    for leaf in range(_NODES):
        for row in range(_BLOCK):
            leaves[leaf, row] = leaf
    for first in range(0, codes.shape[1], _BLOCK):
        rows = min(_BLOCK, codes.shape[1] - first)
        for slot in range(len(distinct)):
            for row in range(rows):
                steps[slot, row] = 0
        for tree in range(len(is_asked)):
            start, end = starts[tree], starts[tree + 1]
            for slot in range(len(distinct)):
                if is_asked[tree, slot]:
                    _find_leaves(nodes[start:end], codes, first, feature, distinct[slot], slot == 0, leaves, lines)
                    _add_change(rates[start:end], leaves[lines[0, 0]], last[:rows], steps[slot], slot == 0)
        for slot in range(1, len(distinct)):
            for row in range(rows):
                steps[slot, row] += steps[slot - 1, row]
        for variation in range(len(slots)):
            for row in range(rows):
                sums[variation, first + row] = steps[slots[variation, min(first + row, slots.shape[1] - 1)], row]
    return sums
