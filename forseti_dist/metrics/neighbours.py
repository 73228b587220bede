"""The compiled search for nearest rows: blocks of near points, of which most can be ruled out unopened.

Distances are taken in single precision first, which is twice as many to an instruction. Only the few that could
be near enough, allowing for that rounding, are taken again exactly.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import FLOAT, INT, array, helper, kernel
from forseti_dist.base.threads import in_threads, parts

BLOCK = 32
_TILE = BLOCK  # blocks that stay in the processor's cache while every query visits them
_TIE = 1e-9
_ROUNDING = float(np.finfo(np.float32).eps)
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


def spatial_order(coordinates: NDArray, rows: NDArray, is_category: NDArray, threads: int) -> NDArray:
    """An order of `rows` as in the leaves of a k-d tree. Each halving doubles the parts that threads can share."""
    order, span = np.arange(len(rows)), max(BLOCK, 1 << (len(rows) - 1).bit_length())

    def arranged(part: NDArray, last: int) -> NDArray:
        return part[_halved(coordinates, rows[part], is_category, span, last)]

    while span > BLOCK:
        stretches = np.split(order, range(span, len(rows), span))
        last = span // 2 if threads > 1 and len(stretches) < 2 * threads else BLOCK
        order, span = np.concatenate(in_threads(threads, partial(arranged, last=last), stretches)), last
    return order


@kernel(array(np.float64, 2), array(np.int64), array(np.bool_), INT, INT)
def _halved(coordinates: NDArray, rows: NDArray, is_category: NDArray, span: int, last: int) -> NDArray:
    """Stretches of `span` are each sorted by their widest feature, and then their halves, down to those of `last`."""
    order = np.arange(len(rows))
    keys, spare = np.empty(len(rows)), np.empty(len(rows), np.int64)
    while span > last:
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
def _within(point: NDArray, numbers: int, limit: np.float32, low: NDArray, high: NDArray, totals: NDArray) -> int:
    """A bit for each of 32 boxes that comes within the limit. A point is a box whose corners are the same.

    The corners are [feature, box], and the features after `numbers` are categories.
    """
    for box in range(BLOCK):
        totals[box] = 0
    for feature in range(numbers):
        value = point[feature]
        for box in range(BLOCK):
            gap = value - min(max(value, low[feature, box]), high[feature, box])
            totals[box] += gap * gap
    for feature in range(numbers, len(point)):
        value = point[feature]
        for box in range(BLOCK):
            totals[box] += np.float32((value < low[feature, box]) | (value > high[feature, box]))
    bits = 0
    for box in range(BLOCK):
        bits |= (totals[box] <= limit) << box
    return bits


@helper
def _exactly(point: NDArray, other: NDArray, is_category: NDArray) -> float:
    found = 0.0
    for feature in range(len(point)):
        gap = other[feature] - point[feature]
        found += (gap != 0) if is_category[feature] else gap * gap
    return found


@helper
def _roughly(limit: float, blur: float, features: int) -> np.float32:
    """The most that single precision can make of a squared distance within the limit."""
    return np.float32((np.sqrt(limit) + blur) ** 2 * (1 + (features + 8) * _ROUNDING))


@helper
def _share_places(sizes: NDArray, sums: NDArray, wanted: int, shared: NDArray) -> None:
    for place in range(_PLACES):
        taken = min(wanted, sizes[place])
        if taken:
            for model in range(len(shared)):
                shared[model] += sums[place, model] * taken / sizes[place]
        wanted -= taken


def neighbour_sums(
    coordinates: NDArray,
    rows: NDArray,
    is_category: NDArray,
    size: NDArray,
    yes: NDArray,
    asked: NDArray,
    wanted: NDArray,
    threads: int,
) -> NDArray:
    """For each asked point, the sum of `yes` over the `wanted` nearest rows of other points.

    The points are these `rows` of `coordinates`, and each stands for `size` rows. A category adds at most 1 to a
    squared distance.
    """
    padded = rows.take(np.arange(len(rows) + -len(rows) % BLOCK), mode="clip").reshape(-1, BLOCK)
    points = coordinates.astype(np.float32)[padded].swapaxes(1, 2).take(is_category.argsort(), axis=1)
    blocks = np.minimum(np.arange(len(points) + -len(points) % _TILE), len(points) - 1).reshape(-1, _TILE)
    boxes = np.stack([points.min(axis=2)[blocks], points.max(axis=2)[blocks]]).swapaxes(2, 3).copy()
    blur = 2 * _ROUNDING * float(np.linalg.norm(np.abs(boxes).max(axis=(0, 1, 3))[: (~is_category).sum()]))
    search = partial(_search, coordinates, rows, points, boxes, is_category, blur, size, yes)
    return np.concatenate(in_threads(threads, search, parts(asked, threads), parts(wanted, threads)))


_EXACT, _ROUGH, _WHOLE = array(np.float64, 2), partial(array, np.float32), array(np.int64)


@kernel(_EXACT, _WHOLE, _ROUGH(3), _ROUGH(4), array(np.bool_), FLOAT, _WHOLE, _EXACT, _WHOLE, _WHOLE)
def _search(
    coordinates: NDArray,
    rows: NDArray,
    points: NDArray,
    boxes: NDArray,
    is_category: NDArray,
    blur: float,
    size: NDArray,
    yes: NDArray,
    asked: NDArray,
    wanted: NDArray,
) -> NDArray:
    """`points` is [block, feature, place] with the numbers first, and `boxes` [low or high, tile, feature, block]."""
    features, models = points.shape[1], yes.shape[1]
    distances, limits = np.full((len(asked), _PLACES), np.inf), np.full(len(asked), np.inf)
    sizes, sums = np.zeros((len(asked), _PLACES), np.int64), np.zeros((len(asked), _PLACES, models))
    point, totals, numbers = np.zeros(features, np.float32), np.empty(BLOCK, np.float32), features
    for flag in is_category:
        numbers -= flag
    # Each query starts at its own block of its own tile, which rules out most others.
    for turn in range(-1, boxes.shape[1]):
        for query, me in enumerate(asked):
            own, limit = me // BLOCK, limits[query]
            tile = own // _TILE if turn < 0 else turn
            if wanted[query] == 0 or turn == own // _TILE:
                continue
            for feature in range(features):
                point[feature] = points[own, feature, me % BLOCK]
            rough = _roughly(limit, blur, features)
            opened = _within(point, numbers, rough, boxes[0, tile], boxes[1, tile], totals)
            for step in range(_TILE if opened else 0):
                box = step ^ (own % _TILE)
                block = tile * _TILE + box
                if not opened >> box & 1 or block >= len(points):
                    continue
                near, before = _within(point, numbers, rough, points[block], points[block], totals), limit
                for place in range(min(BLOCK, len(size) - block * BLOCK) if near else 0):
                    other = block * BLOCK + place
                    if not near >> place & 1 or other == me:
                        continue
                    exact = _exactly(coordinates[rows[me]], coordinates[rows[other]], is_category)
                    if exact <= limit:
                        limit = _offer(
                            distances[query], sizes[query], sums[query], wanted[query], exact, size[other], yes[other]
                        )
                if limit < before:
                    rough = _roughly(limit, blur, features)
                    opened = _within(point, numbers, rough, boxes[0, tile], boxes[1, tile], totals)
            limits[query] = limit
    shared = np.zeros((len(asked), models))
    for query in range(len(asked)):
        _share_places(sizes[query], sums[query], wanted[query], shared[query])
    return shared
