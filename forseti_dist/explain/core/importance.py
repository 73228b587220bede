"""Permutation importance (Breiman 2001), by any metric."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.data.table import Bytes, Column, Floats, Table
from forseti_dist.errors import InputError, unknown_name
from forseti_dist.explain.core.tables import Score, columns_of, position_of
from forseti_dist.explain.core.variations import Sight, Variations
from forseti_dist.metrics.definitions import PERFORMANCE, Outcomes, direction_of, metric_names
from forseti_dist.metrics.measure import THRESHOLD, Audience
from forseti_dist.seeds import random_stream, seed_of

_MOST_SCORES_AT_ONCE = 2**22


class Importances(NamedTuple):
    columns: list[str]
    baseline: Floats  # [metric]
    shuffled: Floats  # [metric, column, repeat]
    importance: Floats  # [metric, column, repeat]: how much worse the metric gets


def permutation_importance(
    score: Score,
    table: Table,
    metrics: Sequence[str],
    repeats: int,
    seed: int,
    *,
    columns: Sequence[str] | None = None,
    groups: Sequence[Column] | None = None,
    threshold: float = THRESHOLD,
    sight: Sight | None = None,
) -> Importances:
    """Fairness is always judged on the true `groups`, by default the table's, whichever column is shuffled."""
    judge = _judge(table.label, table.sensitive if groups is None else groups, metrics, threshold)
    every = columns_of(table)
    positions = range(len(every)) if columns is None else [position_of(table, name, "columns") for name in columns]
    variations, rows = Variations(score, table, sight), len(table.label)
    baseline = np.array(judge(variations.own_scores))
    shuffled = np.empty((len(metrics), len(positions), repeats))
    random, step = random_stream(seed_of("importance", seed)), max(1, _MOST_SCORES_AT_ONCE // rows)
    for first in range(0, repeats, step):
        # All columns get the same shuffles, so a column's result does not depend on the others'.
        shuffles = np.array([random.permutation(rows) for _ in range(min(step, repeats - first))])
        for index, position in enumerate(positions):
            for repeat, scores in enumerate(variations.scores(position, every[position], shuffles), first):
                shuffled[:, index, repeat] = judge(scores)
    sign = np.array([-1 if direction_of(metric) == "lower" else 1 for metric in metrics])[:, None, None]
    worsening = sign * baseline[:, None, None] - sign * shuffled
    return Importances([every[position].name for position in positions], baseline, shuffled, worsening)


def _judge(
    label: Bytes, groups: Sequence[Column], metrics: Sequence[str], threshold: float
) -> Callable[[Floats], list[float]]:
    known = metric_names(column.name for column in groups)
    for metric in metrics:
        if metric not in known:
            raise InputError(unknown_name("metric", metric, known))
    is_positive, positives = label > 0, np.count_nonzero(label)

    def from_counts(scores: Floats) -> list[float]:
        accepted = scores >= threshold
        tp = np.count_nonzero(accepted & is_positive)
        fp = np.count_nonzero(accepted) - tp
        outcomes = Outcomes(len(label) - positives - fp, fp, positives - tp, tp, np.nan)
        return [PERFORMANCE[metric].formula(outcomes) for metric in metrics]

    if set(metrics) <= PERFORMANCE.keys() - {"auc"}:  # these need no ranks, which are most of the cost
        return from_counts
    audience = Audience(label, groups)

    def in_full(scores: Floats) -> list[float]:
        measured = audience.measure(scores, threshold).metrics
        return [measured[metric] for metric in metrics]

    return in_full
