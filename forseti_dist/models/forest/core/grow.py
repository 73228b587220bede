"""The compiled loops that grow trees.

A split's AUC against a yes/no trait is (1 + |left share of the yeses - left share of the noes|) / 2.
So a node needs only a histogram of bins × lanes, where lanes 0 and 1 count the two labels and each
further lane counts one sensitive value. Rows with the same label and sensitive values form a cell,
and `lanes[cell]` lists the lanes in which they count. Weights are whole numbers, so all counts are exact.

Positions are unsigned where it matters, which spares Numba's test for negative indexes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import BOOL, FLOAT, INT, array, helper, kernel
from forseti_dist.models.forest.core.nodes import MISSING_CODE, NODE

_SMALLEST_GAIN = 1e-12
_CELL_MASK = 2**24 - 1


class _Data(NamedTuple):
    codes: NDArray  # [feature, row]
    bins: NDArray  # [feature]
    cells: NDArray  # [row]
    lanes: NDArray  # [cell, label or attribute]
    weights: NDArray  # [row], or empty where each counts once


class _Limits(NamedTuple):
    theta: float
    max_depth: int
    max_features: int
    min_leaf: int


class _Scratch(NamedTuple):
    state: NDArray  # of the random numbers
    order: NDArray  # of the features
    entries: NDArray  # [2, row]: odd and even depths take turns
    waiting: NDArray  # a stack of nodes to split
    histogram: NDArray  # [bin, lane]
    by_cell: NDArray  # [bin, cell], all zero between uses
    scale: NDArray  # [lane]


@helper
def _random_bits(state: NDArray) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _below(bits: np.uint64, bound: int) -> np.uint64:
    """A number below `bound`, from the low half of `bits`."""
    return (np.uint64(np.uint32(bits)) * np.uint64(bound)) >> np.uint64(32)


# A sampled row is one word: its number, its cell, and how often it was drawn.
@helper
def _row(entry: np.int64) -> np.uint32:
    return np.uint32(entry)


@helper
def _cell(entry: np.int64) -> np.uint32:
    return np.uint32((entry >> 32) & _CELL_MASK)


@helper
def _weight(entry: np.int64, weights: NDArray) -> np.int64:
    return (entry >> 56) * weights[_row(entry)] if len(weights) else entry >> 56


@helper
def _sample(cells: NDArray, bootstrap: bool, state: NDArray, draws: NDArray, entries: NDArray) -> int:
    rows = len(cells)
    for row in range(rows):
        draws[row] = not bootstrap
    if bootstrap:
        for _ in range(rows // 2):
            bits = _random_bits(state)
            draws[_below(bits, rows)] += 1
            draws[_below(bits >> np.uint64(32), rows)] += 1
        draws[_below(_random_bits(state), rows)] += rows % 2
    kept = 0
    for row in range(rows):
        entries[np.uint64(kept)] = row | (np.int64(cells[row]) << 32) | (np.int64(draws[row]) << 56)
        kept += draws[row] > 0
    return kept


@helper
def _fill_histogram(
    entries: NDArray, codes: NDArray, bins: int, lanes: NDArray, weights: NDArray, by_cell: NDArray, histogram: NDArray
) -> None:
    """Count a node's rows up to and including each bin. Missing values come after the last bin."""
    last, flat = np.uint8(bins), histogram[: bins + 1].flat
    for index in range(len(flat)):
        flat[index] = 0
    if len(entries) < (bins + 1) * len(lanes):
        for entry in entries:
            counts, its_lanes = histogram[min(codes[_row(entry)], last)], lanes[_cell(entry)]
            weight = _weight(entry, weights)
            for trait in range(len(its_lanes)):
                counts[its_lanes[trait]] += weight
    else:
        # Many rows: one addition each, to their cell, and the cells are spread over the lanes afterwards.
        for entry in entries:
            by_cell[min(codes[_row(entry)], last), _cell(entry)] += _weight(entry, weights)
        for cell in range(len(lanes)):
            for lane in lanes[cell]:
                for line in range(bins + 1):
                    histogram[line, lane] += by_cell[line, cell]
            for line in range(bins + 1):
                by_cell[line, cell] = 0
    for lane in range(histogram.shape[1]):
        running = 0
        for line in range(bins + 1):
            running += histogram[line, lane]
            histogram[line, lane] = running


@helper
def _rows(histogram: NDArray, line: int) -> int:
    return histogram[line, 0] + histogram[line, 1]


@helper
def _gap(histogram: NDArray, line: int, bins: int, lane: int, scale: NDArray) -> float:
    """Twice the amount by which a cut after `line` lifts the lane's AUC above 1/2, weighted by theta."""
    left_rows, rows = float(_rows(histogram, line)), float(_rows(histogram, bins))  # products could overflow
    return abs(histogram[line, lane] * rows - left_rows * histogram[bins, lane]) * scale[lane]


@helper
def _best_line(histogram: NDArray, bins: int, min_leaf: int, best: float, scale: NDArray) -> tuple[float, int]:
    """The line after which a cut gains most, and that gain; or `best` and -1 if none beats it."""
    rows = _rows(histogram, bins)
    chosen, worst_lane = -1, 0
    for line in range(bins):
        merit = _gap(histogram, line, bins, 1, scale)
        # The lane that spoiled the last cut nearly always spoils this one, which saves looking at all.
        unfairness = _gap(histogram, line, bins, np.uint64(worst_lane), scale)
        left_rows = _rows(histogram, line)
        if merit - unfairness <= best + _SMALLEST_GAIN or min(left_rows, rows - left_rows) < min_leaf:
            continue
        for lane in range(2, len(scale)):
            gap = _gap(histogram, line, bins, lane, scale)
            if gap > unfairness:
                unfairness, worst_lane = gap, lane
        if merit - unfairness > best + _SMALLEST_GAIN:
            best, chosen = merit - unfairness, line
    return best, chosen


@helper
def _best_cut(
    histogram: NDArray, bins: int, theta: float, min_leaf: int, best: float, scale: NDArray
) -> tuple[float, int, bool, int, int]:
    """The gain, cut, side of missing values, left rows and left positives. The cut is -1 if none beats `best`."""
    rows = _rows(histogram, bins)
    for lane in range(1, len(scale)):
        pairs = float(histogram[bins, lane]) * (rows - histogram[bins, lane])
        scale[lane] = ((1 - theta) if lane == 1 else theta) / pairs if pairs else 0.0
    missing = rows - _rows(histogram, bins - 1)
    cut, missing_left, left_rows, left_positives = -1, False, 0, 0
    for side in range(2 if missing else 1):
        if side:
            for lane in range(len(scale)):
                lacking = histogram[bins, lane] - histogram[bins - 1, lane]
                for line in range(bins):
                    histogram[line, lane] += lacking
        best, line = _best_line(histogram, bins, min_leaf, best, scale)
        if line >= 0:
            left_rows, left_positives, last_alike = _rows(histogram, line), histogram[line, 1], line
            while last_alike + 1 < bins and _rows(histogram, last_alike + 1) == left_rows:
                last_alike += 1
            # Halfway across bins that are empty here; and what was never missing follows the majority.
            cut = last_alike if last_alike == bins - 1 else (line + last_alike) // 2
            missing_left = side == 1 if missing else 2 * left_rows > rows
    return best, cut, missing_left, left_rows, left_positives


@helper
def _varies(histogram: NDArray, bins: int) -> bool:
    for line in range(bins):
        if _rows(histogram, line):
            return _rows(histogram, line) < _rows(histogram, bins)
    return False


@helper
def _partition(entries: NDArray, codes: NDArray, cut: int, missing_left: int, parted: NDArray) -> int:
    """Left rows to the front of `parted` and right rows to its back, without a branch."""
    front, back = 0, len(entries) - 1
    for entry in entries:
        goes_left = int(np.uint8(codes[_row(entry)] + missing_left) <= cut)
        parted[np.uint64(front)] = parted[np.uint64(back)] = entry
        front += goes_left
        back += goes_left - 1
    return front


@helper
def _make_leaf(tree: NDArray, index: int, rows: int, positives: int) -> None:
    node = tree[index]
    node["rate"], node["left"] = positives / rows, index
    node["feature"], node["cut"], node["missing_left"] = 0, MISSING_CODE, 0


@helper
def _choose_split(data: _Data, limits: _Limits, scratch: _Scratch, members: NDArray, node: NDArray) -> tuple[int, int]:
    """Write the best split into `node`, and return its left rows and positives: 0 if none gains."""
    order, histogram = scratch.order, scratch.histogram
    best, left_rows, left_positives, tried = 0.0, 0, 0, 0
    for position in range(len(order)):
        if limits.max_features < len(order):
            other = position + np.int64(_below(_random_bits(scratch.state), len(order) - position))
            order[position], order[other] = order[other], order[position]
        feature, bins = order[position], data.bins[order[position]]
        _fill_histogram(members, data.codes[feature], bins, data.lanes, data.weights, scratch.by_cell, histogram)
        if not _varies(histogram, bins):
            continue
        best, cut, missing_left, rows, positives = _best_cut(
            histogram, bins, limits.theta, limits.min_leaf, best, scratch.scale
        )
        if cut >= 0:
            node["feature"], node["cut"], node["missing_left"] = feature, cut + missing_left, missing_left
            left_rows, left_positives = rows, positives
        tried += 1
        if tried == limits.max_features:
            break
    return left_rows, left_positives


@helper
def _push(waiting: NDArray, top: int, index: int, start: int, end: int, depth: int, rows: int, positives: int) -> int:
    task = waiting[top]
    task[0], task[1], task[2], task[3], task[4], task[5] = index, start, end, depth, rows, positives
    return top + 1


@helper
def _grow_tree(data: _Data, limits: _Limits, scratch: _Scratch, sampled: int, tree: NDArray) -> int:
    """Depth first, from the sampled entries. Returns the number of nodes."""
    entries, waiting = scratch.entries, scratch.waiting
    rows = positives = 0
    for entry in entries[0, :sampled]:
        rows += _weight(entry, data.weights)
        positives += _weight(entry, data.weights) * data.lanes[_cell(entry), 0]
    _make_leaf(tree, 0, rows, positives)
    size, top = 1, _push(waiting, 0, 0, 0, sampled, 0, rows, positives)
    while top:
        top -= 1
        index, start, end, depth, rows, positives = waiting[top]
        node, members = tree[index], entries[depth % 2, start:end]
        if positives == 0 or positives == rows or rows < 2 * limits.min_leaf:
            continue
        left_rows, left_positives = _choose_split(data, limits, scratch, members, node)
        if left_rows == 0:
            continue
        node["left"] = size
        _make_leaf(tree, size, left_rows, left_positives)
        _make_leaf(tree, size + 1, rows - left_rows, positives - left_positives)
        if depth + 1 < limits.max_depth:
            parted = entries[(depth + 1) % 2, start:end]
            middle = start + _partition(members, data.codes[node["feature"]], node["cut"], node["missing_left"], parted)
            top = _push(waiting, top, size + 1, middle, end, depth + 1, rows - left_rows, positives - left_positives)
            top = _push(waiting, top, size, start, middle, depth + 1, left_rows, left_positives)
        size += 2
    return size


@kernel(
    array(np.uint8, 2), array(np.int64), array(np.uint32), array(np.uint32, 2), array(np.int64), array(np.uint64),
    FLOAT, INT, INT, INT, BOOL,
)  # fmt: skip
def grow_trees(
    codes: NDArray,
    bins: NDArray,
    cells: NDArray,
    lanes: NDArray,
    weights: NDArray,
    seeds: NDArray,
    theta: float,
    max_depth: int,
    max_features: int,
    min_leaf: int,
    bootstrap: bool,
) -> tuple[NDArray, NDArray]:
    """One tree per seed: all their nodes, and how many each has."""
    features, rows = codes.shape
    data, limits = _Data(codes, bins, cells, lanes, weights), _Limits(theta, max_depth, max_features, min_leaf)
    lane_count = np.int64(lanes.max()) + 1
    scratch = _Scratch(
        state=np.zeros(1, np.uint64),
        order=np.zeros(features, np.int64),
        entries=np.zeros((2, rows), np.int64),
        waiting=np.zeros((max_depth + 2, 6), np.int64),
        histogram=np.zeros((MISSING_CODE + 1, lane_count), np.int64),
        by_cell=np.zeros((min(MISSING_CODE + 1, rows // len(lanes)), len(lanes)), np.int64),
        scale=np.zeros(lane_count),
    )
    draws = np.zeros(rows, np.uint8)
    most_nodes = min(2 * rows, 2 << min(max_depth, 40))
    nodes, sizes, root = np.zeros(most_nodes, NODE), np.zeros(len(seeds), np.int64), 0
    for tree in range(len(seeds)):
        if root + most_nodes > len(nodes):
            full, nodes = nodes, np.zeros(2 * len(nodes), NODE)
            for index in range(root):
                nodes[index] = full[index]
        scratch.state[0] = seeds[tree]
        for feature in range(features):
            scratch.order[feature] = feature
        sampled = _sample(cells, bootstrap, scratch.state, draws, scratch.entries[0])
        sizes[tree] = _grow_tree(data, limits, scratch, sampled, nodes[root:])
        root += sizes[tree]
    return nodes[:root], sizes
