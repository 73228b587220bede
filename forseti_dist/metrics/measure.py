"""Scores to metrics: group the rows once, tally each model's scores, and derive the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.data.table import Bytes, Column, Floats, Integers, intersect
from forseti_dist.metrics.definitions import (
    FLOOR_PREFIX,
    INTERSECTIONAL,
    PER_ATTRIBUTE,
    PERFORMANCE,
    Groups,
    Metric,
    Outcomes,
    attribute_metric,
)

THRESHOLD = 0.5


class Measurement(NamedTuple):
    metrics: dict[str, float]
    counts: Integers  # [group, (tn, fp, fn, tp)]


class Audience:
    """The labelled, grouped rows on which scores are judged.

    With `shuffles`, each fairness metric also gets a noise floor: its mean when the same scores are
    dealt out at random, blind to the groups.
    """

    def __init__(
        self,
        label: Bytes,
        sensitive: Sequence[Column],
        shuffles: int = 0,
        random: np.random.RandomState | None = None,
    ) -> None:
        self._label = label
        self._sensitive = sensitive
        group, self._levels = intersect(sensitive, len(label))
        self._rows = np.bincount(group).astype(float)
        self._dealt = [group, *(random.permutation(group) for _ in range(shuffles) if random)]
        self._levels_present = [np.unique(levels, return_inverse=True)[1] for levels in self._levels.T]

    def group_names(self) -> list[dict[str, str]]:
        """Each intersectional group's value of every attribute, in the order of the counts."""
        return [
            {column.name: (column.levels or ())[level] for column, level in zip(self._sensitive, row, strict=True)}
            for row in self._levels.tolist()
        ]

    def measure(self, score: Floats, threshold: float = THRESHOLD) -> Measurement:
        accepted, ranks = score >= threshold, _midranks(score)
        cells = self._dealt[0] * 4 + self._label * 2 + accepted
        counts = np.bincount(cells, minlength=4 * len(self._rows)).reshape(-1, 4)
        tn, fp, fn, tp = counts.sum(axis=0).tolist()
        outcomes = Outcomes(tn, fp, fn, tp, float((ranks * self._label).sum()))
        values = {name: float(metric.formula(outcomes)) for name, metric in PERFORMANCE.items()}

        floors = {}
        for name, metric, groups in self._fairness_tallies(accepted.astype(float), ranks):
            found = metric.formula(groups) if len(groups.rows) > 1 else np.full(len(self._dealt), np.nan)
            values[name] = float(found[0])
            if len(found) > 1:
                floors[FLOOR_PREFIX + name] = float(found[1:].sum() / (len(found) - 1))
        return Measurement(values | floors, counts)

    def _fairness_tallies(self, accepted: Floats, ranks: Floats) -> list[tuple[str, Metric, Groups]]:
        def tally(weights: Floats) -> Floats:
            return np.array([np.bincount(group, weights) for group in self._dealt], float)

        joint = Groups(self._rows, tally(accepted), tally(ranks))
        merged = [Groups(*(_merge(sums, levels) for sums in joint)) for levels in self._levels_present]
        return [
            *((name, metric, joint) for name, metric in INTERSECTIONAL.items()),
            *(
                (attribute_metric(family, column.name), metric, groups)
                for family, metric in PER_ATTRIBUTE.items()
                for column, groups in zip(self._sensitive, merged, strict=True)
            ),
        ]


def _merge(tally: Floats, level_of_group: Integers) -> Floats:
    merged = np.zeros((level_of_group.max() + 1, *tally.shape[:-1]))
    np.add.at(merged, level_of_group, tally.T)
    return merged.T


def _midranks(score: Floats) -> Floats:
    """As `scipy.stats.rankdata`, whose import would cost every worker most of a second."""
    _, position, ties = np.unique(score, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - (ties - 1) / 2)[position]
