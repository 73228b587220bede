"""The compiled search for nearest rows: blocks of near points, of which most can be ruled out unopened."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.compiled import array, helper, kernel

BLOCK = 32
_VALUES_PER_TILE = 40_000  # as many as stay in the processor's cache while every query visits them
_TIE = 1e-9
_PLACES = 6  # one more than the neighbours wanted


@helper
def _widest(coordinates: NDArray, rows: NDArray, order: NDArray, is_category: NDArray) -> int:
    """The feature in which a sample of these points differs most."""
    best, widest = 0, -1.0
    step = max(1, len(order) // 64)
    for feature in range(coordinates.shape[1]):
        spread = 0.0
        for index in range(0, len(order) - step, step):
            gap = coordinates[rows[order[index]], feature] - coordinates[rows[order[-1 - index // 2]], feature]
            spread += min(gap * gap, 1.0) if is_category[feature] else gap * gap
        if spread > widest:
            best, widest = feature, spread
    return best


@kernel(array(np.float64, 2), array(np.int64), array(np.bool_))
def spatial_order(coordinates: NDArray, rows: NDArray, is_category: NDArray) -> NDArray:
    """An order of `rows` as in the leaves of a k-d tree."""
    order = np.arange(len(rows))
    span = BLOCK
    while span < len(rows):
        span *= 2
    keys, spare = np.empty(len(rows)), np.empty(len(rows), np.int64)
    while span > BLOCK:
        for start in range(0, len(rows), span):
            part = order[start : start + span]
            feature = _widest(coordinates, rows, part, is_category)
            for index in range(len(part)):
                keys[index], spare[index] = coordinates[rows[part[index]], feature], part[index]
            for index, source in enumerate(np.argsort(keys[: len(part)], kind="mergesort")):
                part[index] = spare[source]
        span //= 2
    return order


@helper
def _offer(
    distances: NDArray, sizes: NDArray, sums: NDArray, wanted: int, found: float, size: int, yes: NDArray
) -> float:
    """Add a point to the nearest distances so far, and return how far away a point may still be."""
    place = 0
    while distances[place] * (1 + _TIE) < found:
        place += 1
    if found * (1 + _TIE) < distances[place]:
        for later in range(_PLACES - 1, place, -1):
            distances[later], sizes[later] = distances[later - 1], sizes[later - 1]
            for model in range(len(yes)):
                sums[later, model] = sums[later - 1, model]
        distances[place], sizes[place] = found, 0
        for model in range(len(yes)):
            sums[place, model] = 0
    sizes[place] += size
    for model in range(len(yes)):
        sums[place, model] += yes[model]
    held = 0
    for place in range(_PLACES):
        held += sizes[place]
        if held >= wanted:
            return distances[place] * (1 + _TIE)
    return np.inf


@helper
def _to_boxes(point: NDArray, caps: NDArray, low: NDArray, high: NDArray, bounds: NDArray) -> None:
    """The least squared distance to each box; `low` and `high` are [feature, box]."""
    for box in range(len(bounds)):
        bounds[box] = 0.0
    for feature in range(len(point)):
        value, cap, lows, highs = point[feature], caps[feature], low[feature], high[feature]
        for box in range(len(bounds)):
            gap = max(lows[box] - value, value - highs[box], 0.0)
            bounds[box] += min(gap * gap, cap)


@helper
def _to_points(point: NDArray, caps: NDArray, block: NDArray, found: NDArray) -> None:
    for place in range(len(found)):
        found[place] = 0.0
    for feature in range(len(point)):
        value, cap, others = point[feature], caps[feature], block[feature]
        for place in range(len(found)):
            gap = others[place] - value
            found[place] += min(gap * gap, cap)


@helper
def _fill_boxes(blocks: NDArray, low: NDArray, high: NDArray) -> None:
    for box in range(len(blocks)):
        for feature in range(blocks.shape[1]):
            least = most = blocks[box, feature, 0]
            for value in blocks[box, feature]:
                least, most = min(least, value), max(most, value)
            low[feature, box], high[feature, box] = least, most


@helper
def _share_places(sizes: NDArray, sums: NDArray, wanted: int, shared: NDArray) -> None:
    for place in range(_PLACES):
        taken = min(wanted, sizes[place])
        if taken:
            for model in range(len(shared)):
                shared[model] += sums[place, model] * taken / sizes[place]
        wanted -= taken


@kernel(
    array(np.float64, 3), array(np.float64), array(np.int64), array(np.float64, 2), array(np.int64), array(np.int64)
)
def neighbour_sums(
    points: NDArray, caps: NDArray, size: NDArray, yes: NDArray, asked: NDArray, wanted: NDArray
) -> NDArray:
    """For each asked point, the sum of `yes` over the `wanted` nearest rows of other points.

    A point stands for `size` rows. A feature adds at most its cap to a squared distance.
    """
    features, models = points.shape[1], yes.shape[1]
    distances, limits = np.full((len(asked), _PLACES), np.inf), np.full(len(asked), np.inf)
    sizes, sums = np.zeros((len(asked), _PLACES), np.int64), np.zeros((len(asked), _PLACES, models))
    tile = min(max(8, _VALUES_PER_TILE // (features * BLOCK)), len(points))
    low, high, bounds = np.zeros((features, tile)), np.zeros((features, tile)), np.zeros(tile)
    point, found = np.zeros(features), np.zeros(BLOCK)
    # The round before the first tile opens each query's own block, which rules out most others.
    for first in range(-tile, len(points), tile):
        if first >= 0:
            _fill_boxes(points[first : first + tile], low, high)
        for query in range(len(asked)):
            if wanted[query] == 0:
                continue
            own, limit = asked[query] // BLOCK, limits[query]
            for feature in range(features):
                point[feature] = points[own, feature, asked[query] % BLOCK]
            start, end = own, own + 1
            if first >= 0:
                start, end = first, min(first + tile, len(points))
                _to_boxes(point, caps, low, high, bounds)
            for block in range(start, end):
                if first >= 0 and (bounds[block - first] > limit or block == own):
                    continue
                _to_points(point, caps, points[block], found)
                for place in range(min(BLOCK, len(size) - block * BLOCK)):
                    other = block * BLOCK + place
                    if found[place] <= limit and other != asked[query]:
                        state = distances[query], sizes[query], sums[query]
                        limit = _offer(
                            state[0], state[1], state[2], wanted[query], found[place], size[other], yes[other]
                        )
            limits[query] = limit
    shared = np.zeros((len(asked), models))
    for query in range(len(asked)):
        _share_places(sizes[query], sums[query], wanted[query], shared[query])
    return shared
