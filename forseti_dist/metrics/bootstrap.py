"""The performance metrics on resampled rows, drawn as counts so that the cost does not grow with the rows."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.threads import cores, in_threads
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import PERFORMANCE
from forseti_dist.metrics.effective import divisor, effective_size, whole_rows
from forseti_dist.metrics.measure import EvaluationSet, interval, metrics_of

_FEWEST_BANDS, _MOST_BANDS = 4, 64
_MOST_CELLS = 100_000
_MOST_CELLS_AT_ONCE = 2_000_000


def intervals(
    evaluation: EvaluationSet, accepted: NDArray[np.bool_], ranks: Floats, exact: Mapping[str, float], draws: int
) -> dict[str, Floats]:
    """Percentile intervals, with each intersectional group keeping its size.

    Scores count by their band of ranks. That blurs the AUC a little, so its interval is moved by
    the difference between the `exact` value and the banded one. With weights, each cell is drawn from as its
    effective rows, which share its weight.
    """
    groups, weight = len(evaluation.levels), evaluation.weight
    bands = min(max(_MOST_CELLS // (4 * groups), _FEWEST_BANDS), _MOST_BANDS)
    position = (ranks - 1) * (bands / len(ranks)) if weight is None else (ranks - 0.5) * (bands / weight.sum())
    cell = (2 * evaluation.cell + accepted) * bands + np.minimum(position, bands - 1).astype(np.int64)
    by_band = [
        np.bincount(cell, each, groups * 4 * bands).reshape(groups, -1)
        for each in ([None] if weight is None else [weight, weight**2])
    ]
    random = np.random.default_rng(0)
    names = [name for name, metric in PERFORMANCE.items() if not metric.needs_probabilities]

    def measured(drawn: np.ndarray) -> dict[str, Floats]:
        return metrics_of(_group_counts(drawn.reshape(len(drawn), groups, 4, -1)), evaluation.grouping, names)

    def ends(sums: list[np.ndarray], lent: Floats | float = 0) -> dict[str, Floats]:
        counts, rows, worth = _as_rows(sums, lent)

        def draw(task: np.ndarray, stream: np.random.Generator) -> dict[str, Floats]:
            drawn = stream.multinomial(rows, counts / counts.sum(axis=1, keepdims=True), (len(task), groups))
            return measured(drawn if worth is None else drawn * worth)

        pieces = np.array_split(np.arange(draws), min(draws, 1 + draws * counts.size // _MOST_CELLS_AT_ONCE))
        drawn = in_threads(cores() if len(pieces) > 1 else 1, draw, pieces, [random, *random.spawn(len(pieces) - 1)])
        return {name: interval(np.concatenate([each[name] for each in drawn])) for name in drawn[0]}

    found = ends(by_band)
    found["auc"] += exact["auc"] - measured(by_band[0][None])["auc"]
    # No resample holds a kind of mistake that these rows happen to lack, so each cell is also lent a row (Agresti and
    # Coull 1998): one in all, or for means over the groups half of one in each.
    cells = [each.reshape(groups, 4, bands).sum(axis=2) for each in by_band]
    sizes = cells[0].sum(axis=1, keepdims=True)
    overall, by_group = ends(cells, sizes / sizes.sum()), ends(cells, 0.5)
    for name in found.keys() - {"auc"}:
        low, high = (by_group if PERFORMANCE[name].is_mean_of_groups else overall)[name]
        found[name] = np.array([np.fmin(found[name][0], low), np.fmax(found[name][1], high)])
    return found


def _as_rows(sums: list[np.ndarray], lent: Floats | float) -> tuple[Floats, np.ndarray, Floats | None]:
    """From [group, cell] of the weights and any squares: the cells' rows, each group's, and what a drawn row weighs."""
    if len(sums) == 1:
        return sums[0] + lent, sums[0].sum(axis=1), None
    total, squares = sums
    usual = squares.sum(axis=1, keepdims=True) / total.sum(axis=1, keepdims=True)
    rows = whole_rows(effective_size(total, squares).sum(axis=1))
    counts = effective_size(lengthened := total + lent * usual, squares + lent * usual**2)
    # In all, each group keeps its weight.
    worth = (
        lengthened / divisor(counts) * (counts.sum(axis=1) / rows * total.sum(axis=1) / lengthened.sum(axis=1))[:, None]
    )
    return counts, rows, worth


def _group_counts(counts: np.ndarray) -> GroupCounts:
    """From [draw, group, cell, band]."""
    in_band = counts.sum(axis=(1, 2))
    rank_sums = np.einsum("dgcb,db->cdg", counts, in_band.cumsum(axis=1) - (in_band - 1) / 2)
    return GroupCounts(np.concatenate([counts.sum(axis=3).transpose(2, 0, 1), rank_sums[0::2] + rank_sums[1::2]]))
