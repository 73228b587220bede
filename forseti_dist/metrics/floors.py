"""What chance alone gives: decisions that are fair by construction, on the same groups."""

from collections.abc import Collection, Sequence

import numpy as np

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.definitions import FLOOR_PREFIX, metrics_between
from forseti_dist.metrics.measure import Grouping, metrics_of
from forseti_dist.metrics.tally import Tally

SHUFFLES, STUDY_DRAWS = 100, 10  # in an audit, and in each repetition
_STRETCHES = 500


def fair_counts(counts: Integers, draws: int, random: np.random.RandomState) -> Integers:
    """[draw, group, (tn, fp, fn, tp)] of a model that has this one's overall error rates in every group."""
    accepted = counts[:, 1::2]
    rows, drawn = counts[:, 0::2] + accepted, np.empty((draws, *counts.shape), np.int64)
    drawn[..., 1::2] = random.binomial(rows, accepted.sum(0) / np.maximum(rows.sum(0), 1), (draws, *rows.shape))
    drawn[..., 0::2] = rows - drawn[..., 1::2]
    return drawn


def metrics_and_floors(
    sums: Floats, if_fair: Sequence[Integers], grouping: Grouping, only: Collection[str] | None = None
) -> dict[str, Floats]:
    """From [6, model, the real order and then each shuffle, group], and each model's `fair_counts` for error rates."""
    shuffled, between = sums.shape[2], metrics_between(grouping.attributes)
    dealt = metrics_of(Tally(np.concatenate([sums, Tally.of_counts(np.array(if_fair)).sums], axis=2)), grouping, only)
    found = {name: values[:, 0] for name, values in dealt.items()}
    for name in (name for name in dealt if name in between):
        by_chance = dealt[name][:, shuffled:] if between[name].metric.uses_labels else dealt[name][:, 1:shuffled]
        if by_chance.size:  # summed in order, so that the last digit does not depend on how many models there are
            found[FLOOR_PREFIX + name] = by_chance.cumsum(axis=1)[:, -1] / by_chance.shape[1]
    return found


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
