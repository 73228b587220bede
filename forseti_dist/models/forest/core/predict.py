"""The compiled loops that send rows down trees."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import array, helper, kernel
from forseti_dist.models.forest.core.nodes import NODE

_BLOCK = 4096
_MOST_NODES_SWEPT, _FEWEST_ROWS_SWEPT = 255, 32


@helper
def _goes_right(code: np.uint8, missing_left: np.uint8, cut: np.uint8) -> np.uint8:
    return np.uint8(np.uint8(code + missing_left) > cut)


@helper
def _sweep(tree: NDArray, codes: NDArray, first: int, reached: NDArray, of_node: NDArray, rates: NDArray) -> None:
    """For a small tree: each split looks at all rows, which the processor does many bytes at a time."""
    rows = len(rates)
    for row in range(rows):
        reached[row] = 0
    for index in range(len(tree)):
        node = tree[index]
        of_node[index] = node["rate"]
        if node["left"] != index:
            here, left, missing_left, cut = np.uint8(index), np.uint8(node["left"]), node["missing_left"], node["cut"]
            values = codes[node["feature"], first : first + rows]
            for row in range(rows):
                child = np.uint8(left + _goes_right(values[row], missing_left, cut))
                reached[row] = child if reached[row] == here else reached[row]
    for row in range(rows):
        rates[row] += of_node[reached[row]]


@helper
def _descend(tree: NDArray, codes: NDArray, first: int, reached: NDArray, moving: NDArray, rates: NDArray) -> None:
    """Rows descend together, level by level, so that none waits for its own last step."""
    count = len(rates)
    for row in range(count):
        reached[row], moving[row] = 0, row
    while count:
        kept = 0
        for place in range(count):
            row = moving[place]
            index = before = reached[row]
            for _ in range(2):
                node, before = tree[index], index
                code = codes[node["feature"], np.uint64(first + row)]
                index = np.uint32(node["left"] + _goes_right(code, node["missing_left"], node["cut"]))
            reached[row], moving[np.uint64(kept)] = index, row
            kept += index != before
        count = kept
    for row in range(len(rates)):
        rates[row] += tree[reached[row]]["rate"]


@kernel(array(NODE), array(np.int64), array(np.uint8, 2))
def mean_leaf_rate(nodes: NDArray, sizes: NDArray, codes: NDArray) -> NDArray:
    rates = np.zeros(codes.shape[1])
    narrow, wide, moving = np.empty(_BLOCK, np.uint8), np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    of_node = np.empty(_MOST_NODES_SWEPT)
    for first in range(0, len(rates), _BLOCK):
        block, root = rates[first : first + _BLOCK], 0
        for size in sizes:
            if size <= _MOST_NODES_SWEPT and len(block) >= _FEWEST_ROWS_SWEPT:
                _sweep(nodes[root : root + size], codes, first, narrow, of_node, block)
            else:
                _descend(nodes[root : root + size], codes, first, wide, moving, block)
            root += size
        for row in range(len(block)):
            block[row] /= len(sizes)
    return rates
