"""The exact nearest background row by Gower's (1971) distance, from a k-d tree (Bentley 1975).

With numbers divided by their range, categories as whole numbers and missing values far from both,
every column's share of the distance is min(|a - b|, 1). So one tree serves mixed columns.
"""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import INT, array, helper, kernel
from forseti_dist.data.table import Floats, Integers

_LEAF = 32  # leaves are padded to this, so that their loop has a fixed length and is vectorised
_SAMPLE = 12
_FAR = 1e17
_START, _END, _LINK, _DEPTH = range(4)  # a link is the left child, which the right follows, or ~leaf


class Neighbours:
    def __init__(self, background: Floats, weights: Floats) -> None:
        """`background` is [column, row]. A column of weight 0 does not count."""
        self._weights, self._columns = weights, max(1, np.count_nonzero(weights))
        points = _place(background, weights)
        nodes, order = _split(points)
        self._links, self._depth = nodes[:, _LINK].copy(), int(nodes[:, _DEPTH].max())
        self._boxes, self._leaves, self._members = _pack(points, nodes, order)

    def nearest(self, queries: Floats) -> tuple[Floats, Integers]:
        """For each of [query, column]: the distance to the nearest background row, and that row."""
        tree = self._links, self._boxes, self._leaves, self._members, self._depth
        totals, rows = _nearest(queries, self._weights, *tree)
        return totals / self._columns, rows


@helper
def _coordinate(value: float, weight: float) -> float:
    if weight == 0:
        return 0.0
    return max(-_FAR, min(value * weight, _FAR)) if value == value else -2 * _FAR


@kernel(array(np.float64, 2), array(np.float64))
def _place(background: NDArray, weights: NDArray) -> NDArray:
    points = np.empty(background.shape)
    for column in range(len(background)):
        for row in range(background.shape[1]):
            points[column, row] = _coordinate(background[column, row], weights[column])
    return points


@helper
def _sampled_cut(points: NDArray, rows: NDArray) -> tuple[int, float]:
    """The column in which a sample differs most, and its mean there; -1 if the sample is all alike."""
    step = len(rows) // _SAMPLE
    widest, widest_spread, cut = -1, 0.0, 0.0
    for column in range(len(points)):
        total = least = most = previous = points[column, rows[0]]
        spread = 0.0
        for index in range(1, _SAMPLE):
            value = points[column, rows[index * step]]
            spread += min(abs(value - previous), 1.0)
            total, least, most, previous = total + value, min(least, value), max(most, value), value
        if spread > widest_spread:
            widest, widest_spread = column, spread
            cut = total / _SAMPLE if least <= total / _SAMPLE < most else least
    return widest, cut


@helper
def _any_cut(points: NDArray, rows: NDArray) -> tuple[int, float]:
    for column in range(len(points)):
        first = points[column, rows[0]]
        for row in rows:
            if points[column, row] != first:
                return column, min(first, points[column, row])
    return -1, 0.0


@helper
def _partition(values: NDArray, rows: NDArray, cut: float) -> int:
    """Without a branch on the values, which no processor could predict."""
    below = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[index] = rows[below]
        rows[below] = row
        below += values[row] <= cut
    return below


@helper
def _open(node: NDArray, start: int, end: int, depth: int) -> None:
    node[_START], node[_END], node[_DEPTH] = start, end, depth


@kernel(array(np.float64, 2))
def _split(points: NDArray) -> tuple[NDArray, NDArray]:
    """The nodes, parents first, and the order of the rows that their ranges refer to."""
    order = np.empty(points.shape[1], np.uint32)
    for row in range(len(order)):
        order[row] = row
    nodes = np.empty((2 * len(order), 4), np.int64)
    _open(nodes[0], 0, len(order), 0)
    node, count, leaves = 0, 1, 0
    while node < count:
        start, end, depth = nodes[node, _START], nodes[node, _END], nodes[node, _DEPTH]
        rows, column, cut = order[start:end], -1, 0.0
        if len(rows) > _LEAF:
            column, cut = _sampled_cut(points, rows)
            if column < 0:
                column, cut = _any_cut(points, rows)
        if column < 0:
            nodes[node, _LINK] = ~leaves
            leaves += 1
        else:
            middle = start + _partition(points[column], rows, cut)
            nodes[node, _LINK] = count
            _open(nodes[count], start, middle, depth + 1)
            _open(nodes[count + 1], middle, end, depth + 1)
            count += 2
        node += 1
    return nodes[:count], order


@kernel(array(np.float64, 2), array(np.int64, 2), array(np.uint32))
def _pack(points: NDArray, nodes: NDArray, order: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each node's bounding box, and each leaf's points and rows. An overfull leaf holds only copies."""
    columns, count = len(points), (len(nodes) + 1) // 2
    boxes = np.empty((len(nodes), 2, columns))
    leaves, members = np.empty((count, columns, _LEAF)), np.empty((count, _LEAF), np.uint32)
    for node in range(len(nodes) - 1, -1, -1):
        link = nodes[node, _LINK]
        if link >= 0:
            for column in range(columns):
                boxes[node, 0, column] = min(boxes[link, 0, column], boxes[link + 1, 0, column])
                boxes[node, 1, column] = max(boxes[link, 1, column], boxes[link + 1, 1, column])
            continue
        for slot in range(_LEAF):
            members[~link, slot] = order[min(nodes[node, _START] + slot, nodes[node, _END] - 1)]
        for column in range(columns):
            least, most = np.inf, -np.inf
            for slot in range(_LEAF):
                value = leaves[~link, column, slot] = points[column, members[~link, slot]]
                least, most = min(least, value), max(most, value)
            boxes[node, 0, column], boxes[node, 1, column] = least, most
    return boxes, leaves, members


@helper
def _distance_to_box(point: NDArray, boxes: NDArray, node: int) -> float:
    total = 0.0
    for column in range(len(point)):
        gap = max(boxes[node, 0, column] - point[column], point[column] - boxes[node, 1, column])
        total += min(max(gap, 0.0), 1.0)
    return total


@helper
def _nearest_slot(point: NDArray, leaf: NDArray, totals: NDArray) -> int:
    for slot in range(_LEAF):
        totals[slot] = 0.0
    for column in range(len(point)):
        value = point[column]
        for slot in range(_LEAF):
            totals[slot] += min(abs(leaf[column, slot] - value), 1.0)
    nearest, least = 0, totals[0]
    for slot in range(_LEAF):
        if totals[slot] < least:
            nearest, least = slot, totals[slot]
    return nearest


@kernel(
    array(np.float64, 2), array(np.float64), array(np.int64), array(np.float64, 3), array(np.float64, 3),
    array(np.uint32, 2), INT,
)  # fmt: skip
def _nearest(
    queries: NDArray, weights: NDArray, links: NDArray, boxes: NDArray, leaves: NDArray, members: NDArray, depth: int
) -> tuple[NDArray, NDArray]:
    distances, rows = np.empty(len(queries)), np.empty(len(queries), np.int64)
    point, totals = np.empty(len(weights)), np.empty(_LEAF)
    stack, floors = np.empty(depth + 2, np.int64), np.empty(depth + 2)
    for query in range(len(queries)):
        for column in range(len(point)):
            point[column] = _coordinate(queries[query, column], weights[column])
        best, top = np.inf, 0
        stack[0], floors[0] = 0, 0.0
        while top >= 0:
            link = links[stack[top]]
            if floors[top] >= best:
                top -= 1
            elif link < 0:
                slot = _nearest_slot(point, leaves[~link], totals)
                if totals[slot] < best:
                    best, rows[query] = totals[slot], members[~link, slot]
                top -= 1
            else:
                left, right = _distance_to_box(point, boxes, link), _distance_to_box(point, boxes, link + 1)
                stack[top], floors[top] = link + (left <= right), max(left, right)
                top += 1
                stack[top], floors[top] = link + (left > right), min(left, right)
        distances[query] = best
    return distances, rows
