"""Permutation importance (Breiman 2001), by any metric."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.tables import MOST_SCORES_AT_ONCE, columns_of, positions_of
from forseti_dist.explain.core.variations import Variations
from forseti_dist.metrics.catalogue import catalogue_for, recognised
from forseti_dist.metrics.definitions import CONSISTENCY, PERFORMANCE, metric_names
from forseti_dist.metrics.measure import EvaluationSet

_MOST_SETS_KEPT = 256


class Importances(NamedTuple):
    columns: list[str]
    baseline: Floats  # [metric]
    shuffled: Floats  # [metric, column, repeat]
    importance: Floats  # [metric, column, repeat]: how much worse the metric gets


def permutation_importance(
    answers: Answers,
    table: Table,
    metrics: Sequence[str],
    repeats: int,
    seed: int,
    *,
    columns: Sequence[str] | None = None,
    groups: Sequence[Column] | None = None,
    threshold: float = THRESHOLD,
    unread: Collection[str] = (),
) -> Importances:
    """Fairness is always judged on the true `groups`, by default the table's, whichever column is shuffled."""
    every, rows = columns_of(table), len(table.label)
    positions = range(len(every)) if columns is None else positions_of(table, columns, "columns")
    judge = _Judge(table, table.sensitive if groups is None else groups, metrics, threshold)
    variations = Variations(answers.for_metrics(judge.needs_ranks, threshold), table, unread)
    judge.add(variations.own_scores)
    places = []
    random, step = random_stream(seed_of("importance", seed)), max(1, MOST_SCORES_AT_ONCE // rows)
    for first in range(0, repeats, step):
        # All columns get the same shuffles, so a column's result does not depend on the others'.
        shuffles = np.array([random.permutation(rows) for _ in range(min(step, repeats - first))])
        for index, position in enumerate(positions):
            for repeat, scores in enumerate(variations.scores(position, every[position], shuffles), first):
                judge.add(scores)
                places.append(index * repeats + repeat)
    measured = judge.metrics()
    baseline, shuffled = measured[:, 0], measured[:, 1 + np.argsort(places)].reshape(len(metrics), -1, repeats)
    sign = np.array([-1 if metric.better == "lower" else 1 for metric in judge.declared])[:, None, None]
    worsening = sign * baseline[:, None, None] - sign * shuffled
    return Importances([every[position].name for position in positions], baseline, shuffled, worsening)


def needs_groups(metrics: Sequence[str]) -> bool:
    return not set(metrics) <= set(PERFORMANCE)


class _Judge:
    """Counts each set of scores as it comes, and derives the metrics of many at once."""

    def __init__(self, table: Table, groups: Sequence[Column], metrics: Sequence[str], threshold: float) -> None:
        attributes = [column.name for column in groups]
        for metric in metrics:
            if not groups and recognised([metric])[metric].rates:
                raise InputError(f"{metric} needs the sensitive attributes: pass sensitive= or sensitive_features")
            if metric not in (known := [*metric_names(attributes), CONSISTENCY]):
                raise InputError(unknown_name("metric", metric, known))
        self._evaluation = EvaluationSet(table.label, groups if needs_groups(metrics) else ())
        self._metrics, self._threshold = metrics, threshold
        self.declared = [catalogue_for(attributes)[metric] for metric in metrics]
        self._features = [column for column in table.features if column.name not in attributes]
        self.needs_ranks = any(metric.needs_scores for metric in self.declared)
        self._counted: list[Floats] = []
        self._decisions: list[np.ndarray] = []
        self._derived: list[Floats] = []

    def add(self, scores: Floats) -> None:
        if len(self._counted) == _MOST_SETS_KEPT:
            self._derive()
        self._counted.append(self._evaluation.group_counts(scores, self._threshold, self.needs_ranks))
        if CONSISTENCY in self._metrics:
            self._decisions.append(scores >= self._threshold)

    def metrics(self) -> Floats:
        """[metric, set of scores]."""
        self._derive()
        return np.hstack(self._derived)

    def _derive(self) -> None:
        found = self._evaluation.metrics(self._counted, self._metrics)
        if self._decisions:
            from forseti_dist.metrics.consistency import consistency

            found[CONSISTENCY] = consistency(self._features, np.array(self._decisions))
        self._derived.append(np.array([found[metric] for metric in self._metrics]))
        self._counted, self._decisions = [], []
