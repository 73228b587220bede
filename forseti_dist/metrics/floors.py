"""What chance alone gives: decisions that are fair by construction, on the same groups."""

from collections.abc import Sequence

import numpy as np

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.definitions import FLOOR_PREFIX, metrics_between
from forseti_dist.metrics.measure import Grouping, mean_in_order, metrics_of
from forseti_dist.metrics.tally import Tally

SHUFFLES, STUDY_DRAWS = 100, 10  # in an audit, and in each repetition
_STRETCHES = 500


def fair_counts(counts: Integers, by_label: bool, draws: int, random: np.random.RandomState) -> Integers:
    """[draw, group, (tn, fp, fn, tp)] of a model that treats all groups as this one treats all rows together."""
    accepted = counts[:, 1::2]
    rows, axes = counts[:, 0::2] + accepted, 0 if by_label else None
    drawn = np.empty((draws, *counts.shape), np.int64)
    drawn[..., 1::2] = random.binomial(rows, accepted.sum(axes) / np.maximum(rows.sum(axes), 1), (draws, *rows.shape))
    drawn[..., 0::2] = rows - drawn[..., 1::2]
    return drawn


def floors_by_label(drawn: Sequence[Integers], grouping: Grouping) -> dict[str, Floats]:
    """The floors of the metrics that compare error rates, from each model's `fair_counts`."""
    names = [name for name, between in metrics_between(grouping.attributes).items() if between.metric.uses_labels]
    found = metrics_of(Tally.of_counts(np.array(drawn)), grouping, names)
    return {FLOOR_PREFIX + name: mean_in_order(values) for name, values in found.items()}


def dealt_sums(cell_rows: Integers, values: Floats) -> Floats:
    """[kind of value, shuffle, cell] from `values[kind, row]`, with so many rows dealt to each cell.

    The values are shuffled once and laid in a ring, along which they are summed. Each deal then hands every cell some
    stretches of that ring, so its sums are differences. Any one deal is an exact shuffle. Two deals overlap about as
    much as independent ones would, since the stretches are many and fall at random.
    """
    rows, random = values.shape[1], np.random.default_rng(0)
    running = np.zeros((len(values), rows + 1))
    values.take(random.permutation(rows), axis=1).cumsum(axis=1, out=running[:, 1:])
    ends = cell_rows.cumsum()
    cuts = np.union1d(np.append(ends, 0), np.linspace(0, rows, _STRETCHES + 1).astype(int))
    order = random.random((SHUFFLES, len(cuts) - 1)).argsort(axis=1)
    turns, edges = np.divmod(np.c_[random.integers(rows, size=SHUFFLES), np.diff(cuts)[order]].cumsum(axis=1), rows)
    sums = np.diff(running[:, edges] + turns * running[:, -1:, None])
    cells = ends.searchsorted(cuts[1:])[order] + len(ends) * np.arange(SHUFFLES)[:, None]
    found = [np.bincount(cells.ravel(), each.ravel(), SHUFFLES * len(ends)) for each in sums]
    return np.reshape(found, (len(values), SHUFFLES, -1))
