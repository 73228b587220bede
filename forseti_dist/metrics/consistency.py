"""Consistency (Zemel and others 2013): do rows that are alike get the same decision?"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Column, Floats, Integers, by_column
from forseti_dist.metrics.neighbours import neighbour_sums, spatial_order

NEIGHBOURS = 5
# An exact search in many dimensions is quadratic, so past this a sample of rows is asked about.
MOST_EXACT = 25_000
SAMPLED = 2_000
_FEWEST_ROWS_IN_THREADS = 2_000


def consistency(
    features: Sequence[Column],
    accepted: NDArray[np.bool_],
    most_exact: int = MOST_EXACT,
    threads: int = 1,
    weight: Floats | None = None,
    copy: float | None = None,
) -> Floats:
    """For each model in `accepted[model, row]`: 1 - mean |decision - mean decision of the nearest other rows|.

    Distance is Euclidean on standardised numbers, and a category that differs adds 1 to its square.
    Rows that tie for the last place share it, so the order of the rows does not matter.
    Rows count in the mean by their `weight`. With the weight of one `copy`, they are repeated instead.
    """
    if weight is not None and copy:
        repeated = np.arange(len(weight)).repeat(np.rint(weight / copy).astype(np.int64))
        return consistency([column.take(repeated) for column in features], accepted[:, repeated], most_exact, threads)
    rows = accepted.shape[1]
    if rows < 2:
        return np.full(len(accepted), np.nan)
    neighbours = min(NEIGHBOURS, rows - 1)
    threads = threads if rows >= _FEWEST_ROWS_IN_THREADS else 1
    coordinates = np.empty((rows, len(features)))

    def write(column: Column, into: Floats) -> None:
        into[:] = _standardised(column.values) if column.levels is None else column.values

    by_column(threads, write, features, coordinates.T)
    is_category = np.array([column.levels is not None for column in features])
    points, point_of_row = _distinct_points(coordinates, is_category, threads)
    size = np.bincount(point_of_row)
    yes = np.stack([np.bincount(point_of_row, decisions) for decisions in accepted], axis=1)
    mass: NDArray = size
    mass_of_yes = yes
    if weight is not None:
        mass = np.bincount(point_of_row, weight)
        mass_of_yes = np.stack([np.bincount(point_of_row, decisions * weight) for decisions in accepted], axis=1)
    asked, share = np.arange(len(size)), mass / mass.sum()
    if len(size) > most_exact:
        asked, times = np.unique(random_stream(0).choice(len(size), SAMPLED, p=share), return_counts=True)
        share = times / SAMPLED

    twins = size[asked] - 1
    wanted = np.maximum(neighbours - twins, 0)
    further = neighbour_sums(coordinates, points, is_category, size, yes, asked, wanted, threads)
    yes, places = yes[asked], np.maximum(twins, neighbours)[:, None]
    mass, mass_of_yes = mass[asked, None], mass_of_yes[asked]
    disagreement = mass_of_yes * (1 - (yes - 1 + further) / places) + (mass - mass_of_yes) * (yes + further) / places
    return 1 - (disagreement / mass * share[:, None]).cumsum(axis=0)[-1]


def weight_of_a_copy(weight: Floats | None) -> float | None:
    """None unless the weights can be counts of copies.

    Those of a survey are not: each row's copies would be all its neighbours, and every model would score 1.
    """
    if weight is None or (weight % 1).any() or weight.max() > 2**53:
        return None
    usual = np.square(weight).sum() / weight.sum()
    if usual < NEIGHBOURS + 1:
        return 1.0
    common = float(np.gcd.reduce(weight.astype(np.int64)))
    return common if usual / common < NEIGHBOURS + 1 else None


def permuted_consistency(
    positive_rate: Floats, rows: int, weight: Floats | None = None, copy: float | None = None
) -> Floats:
    """Its mean when the same decisions are randomly permuted. A row's copies keep theirs."""
    others = 1.0
    if weight is not None and copy:
        others = np.average(np.maximum(1 - (weight / copy - 1) / NEIGHBOURS, 0), weights=weight)
    return 1 - 2 * positive_rate * (1 - positive_rate) * others * rows / max(rows - 1, 1)


def _distinct_points(coordinates: Floats, is_category: NDArray[np.bool_], threads: int) -> tuple[Integers, Integers]:
    """One row of each that is distinct, with near ones together; and each row's place among them."""
    as_bytes = coordinates.view(np.dtype((np.void, coordinates.strides[0]))).ravel()
    by_content = np.argsort(as_bytes, kind="stable")
    is_new = np.zeros(len(by_content), bool)
    is_new[0] = True
    for values in coordinates.T:
        ordered = values[by_content]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    first_rows = by_content[is_new]
    order = spatial_order(coordinates, first_rows, is_category, threads)
    point_of_row = np.empty(len(by_content), np.int64)
    point_of_row[by_content] = np.argsort(order)[np.cumsum(is_new) - 1]
    return first_rows[order], point_of_row


def _standardised(values: Floats) -> Floats:
    """A missing number counts as the mean, and an infinite one as the most extreme of the others."""
    finite = np.sort(values[np.isfinite(values)])  # so that row order cannot change a last digit
    if len(finite) == 0 or finite[0] == finite[-1]:
        return np.zeros(len(values))
    scale = max(-finite[0], finite[-1])
    mean = (scaled := finite / scale).sum() / len(finite)
    spread = math.sqrt(((scaled - mean) ** 2).sum() / len(finite))
    standard = (np.minimum(np.maximum(values, finite[0]), finite[-1]) / scale - mean) / spread
    return np.where(np.isnan(standard), 0.0, standard)
