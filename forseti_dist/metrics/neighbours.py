"""The compiled search for nearest rows: blocks of near points, of which most can be ruled out unopened."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from forseti_dist.compiled import array, helper, kernel

BLOCK = 32
_TILE = 32  # blocks that stay in the processor's cache while every query visits them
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
            nearest = lows[box] if value < lows[box] else value  # `max` and `min` would not be vectorised
            square = (value - (highs[box] if nearest > highs[box] else nearest)) ** 2
            bounds[box] += square if square < cap else cap


@helper
def _to_points(point: NDArray, caps: NDArray, block: NDArray, found: NDArray) -> None:
    for place in range(BLOCK):
        found[place] = 0.0
    for feature in range(len(point)):
        value, cap, others = point[feature], caps[feature], block[feature]
        for place in range(len(found)):
            square = (others[place] - value) ** 2
            found[place] += square if square < cap else cap


@helper
def _share_places(sizes: NDArray, sums: NDArray, wanted: int, shared: NDArray) -> None:
    for place in range(_PLACES):
        taken = min(wanted, sizes[place])
        if taken:
            for model in range(len(shared)):
                shared[model] += sums[place, model] * taken / sizes[place]
        wanted -= taken


def neighbour_sums(
    points: NDArray, caps: NDArray, size: NDArray, yes: NDArray, asked: NDArray, wanted: NDArray
) -> NDArray:
    """For each asked point, the sum of `yes` over the `wanted` nearest rows of other points.

    A point stands for `size` rows. A feature adds at most its cap to a squared distance.
    """
    blocks = np.minimum(np.arange(len(points) + -len(points) % _TILE), len(points) - 1).reshape(-1, _TILE)
    boxes = np.stack([points.min(axis=2)[blocks], points.max(axis=2)[blocks]]).swapaxes(2, 3).copy()
    return _search(points, boxes, caps, size, yes, asked, wanted)


_FLOATS, _WHOLE = partial(array, np.float64), array(np.int64)


@kernel(_FLOATS(3), _FLOATS(4), _FLOATS(1), _WHOLE, _FLOATS(2), _WHOLE, _WHOLE)
def _search(
    points: NDArray, boxes: NDArray, caps: NDArray, size: NDArray, yes: NDArray, asked: NDArray, wanted: NDArray
) -> NDArray:
    """`boxes` is [low or high, tile, feature, block]."""
    features, models = points.shape[1], yes.shape[1]
    distances, limits = np.full((len(asked), _PLACES), np.inf), np.full(len(asked), np.inf)
    sizes, sums = np.zeros((len(asked), _PLACES), np.int64), np.zeros((len(asked), _PLACES, models))
    point, found, bounds = np.zeros(features), np.zeros(BLOCK), np.zeros(_TILE)
    # Each query starts at its own block of its own tile, which rules out most others.
    for turn in range(-1, boxes.shape[1]):
        for query, me in enumerate(asked):
            own, limit = me // BLOCK, limits[query]
            tile = own // _TILE if turn < 0 else turn
            if wanted[query] == 0 or turn == own // _TILE:
                continue
            for feature in range(features):
                point[feature] = points[own, feature, me % BLOCK]
            _to_boxes(point, caps, boxes[0, tile], boxes[1, tile], bounds)
            for step in range(_TILE):
                box = step ^ (own % _TILE)
                block = tile * _TILE + box
                if bounds[box] > limit or block >= len(points):
                    continue
                _to_points(point, caps, points[block], found)
                for place in range(min(BLOCK, len(size) - block * BLOCK)):
                    other = block * BLOCK + place
                    if found[place] <= limit and other != me:
                        limit = _offer(
                            distances[query],
                            sizes[query],
                            sums[query],
                            wanted[query],
                            found[place],
                            size[other],
                            yes[other],
                        )
            limits[query] = limit
    shared = np.zeros((len(asked), models))
    for query in range(len(asked)):
        _share_places(sizes[query], sums[query], wanted[query], shared[query])
    return shared
