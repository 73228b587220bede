"""The compiled loop that sends rows down trees."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.compiled import array, kernel
from forseti_dist.trees.nodes import NODE

_BLOCK = 256


@kernel(array(NODE), array(np.int64), array(np.uint8, 2))
def mean_leaf_rate(nodes: NDArray, sizes: NDArray, codes: NDArray) -> NDArray:
    """Rows descend a block at a time, level by level, so that none waits for its own last step."""
    rates = np.zeros(codes.shape[1])
    reached = np.zeros(_BLOCK, np.uint32)
    for first in range(0, len(rates), _BLOCK):
        block_codes, block_rates = codes[:, first : first + _BLOCK], rates[first : first + _BLOCK]
        root = 0
        for size in sizes:
            tree = nodes[root : root + size]
            root += size
            for row in range(len(block_rates)):
                reached[row] = 0
            moved = size - 1
            while moved:
                moved = 0
                for row in range(len(block_rates)):
                    node = tree[reached[row]]
                    goes_right = np.uint8(block_codes[node["feature"], row] + node["missing_left"]) > node["cut"]
                    moved |= node["left"] ^ reached[row]
                    reached[row] = node["left"] + goes_right
            for row in range(len(block_rates)):
                block_rates[row] += tree[reached[row]]["rate"]
        for row in range(len(block_rates)):
            block_rates[row] /= len(sizes)
    return rates
