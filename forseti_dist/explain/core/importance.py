"""Permutation importance (Breiman 2001), by any metric."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.tables import MOST_SCORES_AT_ONCE, columns_of, positions_of
from forseti_dist.explain.core.variations import Variations
from forseti_dist.metrics.catalogue import catalogue_for, recognised
from forseti_dist.metrics.counts import GroupCounts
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
    declared = recognised(metrics)
    of_probabilities = np.array([declared[metric].needs_probabilities for metric in metrics])
    if of_probabilities.any() and not of_probabilities.all():  # they ask the model another question
        options: dict[str, Any] = {"columns": columns, "groups": groups, "threshold": threshold, "unread": unread}
        parts = [
            permutation_importance(answers, table, list(compress(metrics, chosen)), repeats, seed, **options)
            for chosen in (~of_probabilities, of_probabilities)
        ]
        order = np.argsort(np.argsort(of_probabilities, kind="stable"))
        return Importances(
            parts[0].columns, *(np.concatenate(each)[order] for each in list(zip(*parts, strict=True))[1:])
        )
    every, rows = columns_of(table), len(table.label)
    positions = range(len(every)) if columns is None else positions_of(table, columns, "columns")
    judge = _Judge(table, table.sensitive if groups is None else groups, metrics, threshold)
    ask = answers.probability if judge.needs_losses else answers.for_metrics(judge.needs_ranks, threshold)
    variations = Variations(ask, table, unread)
    if judge.needs_losses and np.isin(variations.own_scores, (0, 1)).all():
        raise InputError(f"{metrics[0]} takes probabilities, and this model gives only decisions")
    judge.add(variations.own_scores)
    places = []
    random, step = random_stream(seed_of("importance", seed)), max(1, MOST_SCORES_AT_ONCE // rows)
    for first in range(0, repeats, step):
        # All columns get the same shuffles, so a column's result does not depend on the others'.
        shuffles = np.array([_donors(rows, table.weight, random) for _ in range(min(step, repeats - first))])
        for index, position in enumerate(positions):
            for repeat, scores in enumerate(variations.scores(position, every[position], shuffles), first):
                judge.add(scores)
                places.append(index * repeats + repeat)
    measured = judge.metrics()
    baseline, shuffled = measured[:, 0], measured[:, 1 + np.argsort(places)].reshape(len(metrics), -1, repeats)
    sign = np.array([-1 if metric.better == "lower" else 1 for metric in judge.declared])[:, None, None]
    worsening = sign * baseline[:, None, None] - sign * shuffled
    return Importances([every[position].name for position in positions], baseline, shuffled, worsening)


def _donors(rows: int, weight: Floats | None, random: np.random.RandomState) -> Integers:
    """The row that each one takes its value from. A heavy row gives its value to more of them."""
    if weight is None:
        return random.permutation(rows)
    evenly = (np.arange(rows) + random.random_sample()) / rows
    return random.permutation(np.minimum((weight.cumsum() / weight.sum()).searchsorted(evenly), rows - 1))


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
        self._evaluation = EvaluationSet(table.label, groups if needs_groups(metrics) else (), weight=table.weight)
        self._weight = table.weight
        self._metrics, self._threshold = metrics, threshold
        self.declared = [catalogue_for(attributes)[metric] for metric in metrics]
        self._features = [column for column in table.features if column.name not in attributes]
        self.needs_losses = any(metric.needs_probabilities for metric in self.declared)
        self.needs_ranks = not self.needs_losses and any(metric.needs_scores for metric in self.declared)
        self._counted: list[GroupCounts] = []
        self._decisions: list[np.ndarray] = []
        self._derived: list[Floats] = []

    def add(self, scores: Floats) -> None:
        if len(self._counted) == _MOST_SETS_KEPT:
            self._derive()
        self._counted.append(
            self._evaluation.group_counts(scores, self._threshold, self.needs_ranks, self.needs_losses)
        )
        if CONSISTENCY in self._metrics:
            self._decisions.append(scores >= self._threshold)

    def metrics(self) -> Floats:
        """[metric, set of scores]."""
        self._derive()
        return np.hstack(self._derived)

    def _derive(self) -> None:
        found = self._evaluation.metrics(self._counted, self._metrics)
        if self._decisions:
            from forseti_dist.metrics.consistency import consistency, weight_of_a_copy

            found[CONSISTENCY] = consistency(
                self._features, np.array(self._decisions), weight=self._weight, copy=weight_of_a_copy(self._weight)
            )
        self._derived.append(np.array([found[metric] for metric in self._metrics]))
        self._counted, self._decisions = [], []
