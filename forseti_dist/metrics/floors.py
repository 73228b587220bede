"""What chance alone gives: decisions that are fair by construction, on the same groups."""

from collections.abc import Sequence

import numpy as np

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import FLOOR_PREFIX, PERFORMANCE, metrics_between
from forseti_dist.metrics.measure import Grouping, metrics_of

SHUFFLES, STUDY_DRAWS = 100, 10  # in an audit, and in each repetition
_MOST_ROWS_SHUFFLED = 1_000_000  # in all of an audit's shuffles


def audit_shuffles(rows: int) -> int:
    """Fewer for many rows, whose floors are near zero anyway."""
    return min(max(_MOST_ROWS_SHUFFLED // max(rows, 1), STUDY_DRAWS), SHUFFLES)


def fair_counts(counts: Integers, draws: int, random: np.random.RandomState) -> Integers:
    """[draw, group, (tn, fp, fn, tp)] of a model that has this one's overall error rates in every group."""
    accepted = counts[:, 1::2]
    rows, drawn = counts[:, 0::2] + accepted, np.empty((draws, *counts.shape), np.int64)
    rates = accepted.sum(axis=0) / np.maximum(rows.sum(axis=0), 1)
    # A cell's draws follow each other, which spares NumPy setting up its distribution again.
    drawn[..., 1::2] = random.binomial(rows[..., None], rates[:, None], (*rows.shape, draws)).transpose(2, 0, 1)
    drawn[..., 0::2] = rows - drawn[..., 1::2]
    return drawn


def error_rate_floors(real: Floats, if_fair: Sequence[Integers], grouping: Grouping) -> dict[str, Floats]:
    """The metrics that compare error rates and their floors, from [6, model, group] and each model's `fair_counts`."""
    sums = np.concatenate([real[:, :, None], GroupCounts.of_counts(np.array(if_fair)).sums], axis=2)
    return _with_floors(metrics_of(GroupCounts(sums), grouping, _names(grouping.attributes, True)))


def metrics_and_floors(sums: Floats, if_fair: Sequence[Integers], grouping: Grouping) -> dict[str, Floats]:
    """All of them, from [6, model, the real order and then each shuffle, group]."""
    found = metrics_of(GroupCounts(real := sums[:, :, 0]), grouping, PERFORMANCE) | error_rate_floors(
        real, if_fair, grouping
    )
    found |= _with_floors(metrics_of(GroupCounts(sums), grouping, _names(grouping.attributes, False)))
    between = metrics_between(grouping.attributes)
    return {name: found[name] for name in (*PERFORMANCE, *between, *(FLOOR_PREFIX + name for name in between))}


def _names(attributes: tuple[str, ...], uses_labels: bool) -> set[str]:
    return {name for name, each in metrics_between(attributes).items() if each.metric.uses_labels == uses_labels}


def _with_floors(permuted: dict[str, Floats]) -> dict[str, Floats]:
    """Summed in order, so that the last digit does not depend on how many models there are."""
    values = np.array(list(permuted.values()))
    floors = values[..., 1:].cumsum(axis=-1)[..., -1] / (values.shape[-1] - 1)
    return dict(zip([*permuted, *(FLOOR_PREFIX + name for name in permuted)], [*values[..., 0], *floors], strict=True))
