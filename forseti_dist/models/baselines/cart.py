"""CART (Breiman, Friedman, Olshen and Stone 1984) with exact splits, on columns that are sorted once.

An entry is one word: a number's place in the order of single-precision floats, its row, and its label.
Each number column has a line of entries. A split keeps every line sorted, with a node's rows side by side.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import BOOL, INT, array, helper, kernel

_TIE = 1e-12
_ROWS_TOGETHER = 64


class Tree(NamedTuple):
    """A node's children are `left` and the one after it. A leaf's `left` is 0."""

    left: NDArray[np.int64]
    line: NDArray[np.int64]  # a number column or, counted on from those, a text column
    bound: NDArray[np.float64]  # a number above it, or a cell equal to it, goes right
    rate: NDArray[np.float64]

    def score(self, numbers: NDArray[np.float64], cells: NDArray[np.uint32]) -> NDArray[np.float64]:
        return _leaf_rates(*self, numbers, cells)


def grow_tree(
    blocks: Iterable[tuple[NDArray, NDArray]],
    none: int,
    label: NDArray,
    entropy: bool,
    max_depth: int | None,
    min_leaf: int,
) -> Tree:
    """`blocks` are runs of rows: their numbers [column, row], of which the last is constant, and their cells.

    Cells are the categories of all text columns, numbered on. No split singles out the cell `none`, the highest.
    """
    rows = len(label)
    places, cells = (np.hstack(parts) for parts in zip(*((_places(n), c) for n, c in blocks), strict=True))
    entries = np.left_shift(places, 32, dtype=np.int64)
    entries |= 2 * np.arange(rows) + label
    entries[:-1].sort()
    counts = np.arange(rows + 1.0)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    limits = none, min(max_depth or rows, rows), min(min_leaf, rows)
    nodes = _grow(entries, cells, n_log_n, entropy, *limits)
    start, end, _, positives, left, line, low, high = nodes.T.copy()
    low_number, high_number = (_flipped(ends.astype(np.int32)).view(np.float32).astype(float) for ends in (low, high))
    return Tree(
        left, line, np.where(line < len(entries), (low_number + high_number) / 2, low), positives / (end - start)
    )


def _places(numbers: NDArray) -> NDArray[np.int32]:
    return _flipped((numbers.astype(np.float32) + np.float32(0)).view(np.int32))


def _flipped(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Floats' bits as integers in the floats' order, or back again."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@helper
def _row(entry: np.int64) -> np.uint32:
    return np.uint32(np.uint32(entry) >> 1)


@helper
def _impurity(rows: int, positives: int, n_log_n: NDArray, entropy: bool) -> float:
    """Times the number of rows."""
    if entropy:
        return n_log_n[np.uint64(rows)] - (n_log_n[np.uint64(positives)] + n_log_n[np.uint64(rows - positives)])
    return positives * (rows - positives) / rows


@helper
def _cost(side: int, its_positives: int, rows: int, positives: int, n_log_n: NDArray, entropy: bool) -> float:
    other = _impurity(rows - side, positives - its_positives, n_log_n, entropy)
    return _impurity(side, its_positives, n_log_n, entropy) + other


@helper
def _choose(
    entries: NDArray, cells: NDArray, node: NDArray, counts: NDArray, n_log_n: NDArray, entropy: bool, min_leaf: int
) -> bool:
    """Write the best split into `node`, if there is any. Of equally good ones it takes the first."""
    start, end, positives = node[0], node[1], node[3]
    rows, best = end - start, np.inf
    tie = _TIE * rows
    for line in range(len(entries) - 1):
        members, below = entries[line, start:end], 0
        for side in range(1, rows - min_leaf + 1):
            last, following = members[np.uint64(side - 1)], members[np.uint64(side)]
            below += last & 1
            cost = _cost(side, below, rows, positives, n_log_n, entropy)
            if cost < best - tie and side >= min_leaf and last >> 32 != following >> 32:
                best, node[5], node[6], node[7] = cost, line, last >> 32, following >> 32
    members = entries[-1, start:end]
    for text in range(len(cells)):
        own, lowest, highest = cells[text], len(counts), 0
        for entry in members:
            cell = own[_row(entry)]
            counts[cell, np.uint64(entry & 1)] += 1
            if cell < len(counts) - 1:
                lowest, highest = min(lowest, cell), max(highest, cell)
        for cell in range(lowest, highest + 1):
            side = counts[cell, 0] + counts[cell, 1]
            if min(side, rows - side) >= min_leaf:
                cost = _cost(side, counts[cell, 1], rows, positives, n_log_n, entropy)
                if cost < best - tie:
                    best, node[5], node[6] = cost, len(entries) + text, cell
            counts[cell, 0] = counts[cell, 1] = 0
    return best < np.inf


@helper
def _mark(entries: NDArray, cells: NDArray, node: NDArray, goes_right: NDArray) -> tuple[int, int]:
    """Note each row's side, and return the rows and the positives on the right."""
    line, bound, rows, positives = node[5], node[6], 0, 0
    for entry in entries[min(line, len(entries) - 1), node[0] : node[1]]:
        side = entry >> 32 > bound if line < len(entries) else cells[line - len(entries), _row(entry)] == bound
        goes_right[_row(entry)] = side
        rows, positives = rows + side, positives + (side & entry)
    return rows, positives


@helper
def _partition(members: NDArray, goes_right: NDArray, spare: NDArray) -> None:
    left = right = 0
    for entry in members:
        members[np.uint64(left)] = spare[np.uint64(right)] = entry
        side = goes_right[_row(entry)]
        left, right = left + 1 - side, right + side
    for index in range(right):
        members[np.uint64(left + index)] = spare[index]


@kernel(array(np.int64, 2).copy(readonly=False), array(np.uint32, 2), array(np.float64), BOOL, INT, INT, INT)
def _grow(
    entries: NDArray, cells: NDArray, n_log_n: NDArray, entropy: bool, none: int, max_depth: int, min_leaf: int
) -> NDArray:
    """Each node's start, end, depth, positives, left child, line, and the places or cell that it splits at."""
    rows = entries.shape[1]
    nodes = np.zeros((min(2 * rows, 2 << min(max_depth, 40)), 8), np.int64)
    counts, goes_right, spare = np.zeros((none + 1, 2), np.int64), np.zeros(rows, np.uint8), np.empty(rows, np.int64)
    nodes[0, 1], size = rows, 1
    for entry in entries[-1]:
        nodes[0, 3] += entry & 1
    for index in range(len(nodes)):
        node = nodes[index]
        start, end, depth, positives = node[0], node[1], node[2], node[3]
        if depth == max_depth or positives == 0 or positives == end - start:
            continue
        if not _choose(entries, cells, node, counts, n_log_n, entropy, min_leaf):
            continue
        right_rows, right_positives = _mark(entries, cells, node, goes_right)
        for line in range(len(entries) if depth + 1 < max_depth else 0):
            _partition(entries[line, start:end], goes_right, spare)
        left, right = nodes[size], nodes[size + 1]
        left[0], left[1], left[2], left[3] = start, end - right_rows, depth + 1, positives - right_positives
        right[0], right[1], right[2], right[3] = end - right_rows, end, depth + 1, right_positives
        node[4] = size
        size += 2
    return nodes[:size]


@kernel(
    array(np.int64), array(np.int64), array(np.float64), array(np.float64), array(np.float64, 2), array(np.uint32, 2)
)
def _leaf_rates(
    left: NDArray, line: NDArray, bound: NDArray, rate: NDArray, numbers: NDArray, cells: NDArray
) -> NDArray:
    rates, reached = np.empty(numbers.shape[1]), np.empty(_ROWS_TOGETHER, np.int64)
    for first in range(0, len(rates), _ROWS_TOGETHER):  # so that no row waits for its own last step
        rows, is_moving = min(_ROWS_TOGETHER, len(rates) - first), True
        for place in range(rows):
            reached[place] = 0
        while is_moving:
            is_moving = False
            for place in range(rows):
                node, row = np.uint64(reached[place]), np.uint64(first + place)
                if left[node]:
                    if line[node] < len(numbers):
                        goes_right = np.float32(numbers[np.uint64(line[node]), row]) > bound[node]
                    else:
                        goes_right = cells[np.uint64(line[node] - len(numbers)), row] == bound[node]
                    reached[place], is_moving = left[node] + goes_right, True
        for place in range(rows):
            rates[first + place] = rate[reached[place]]
    return rates
