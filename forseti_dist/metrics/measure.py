"""Scores to metrics: group the rows once, tally each model's scores, and derive the rest."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Bytes, Column, Floats, Integers, intersect
from forseti_dist.metrics.definitions import (
    FLOOR_PREFIX,
    INTERSECTIONAL,
    PER_ATTRIBUTE,
    PERFORMANCE,
    WORST_ATTRIBUTE,
    Metric,
    attribute_metric,
)
from forseti_dist.metrics.tally import Tally

CONFIDENCE = 0.95
_MOST_ROWS_KEPT_WIDE = 100_000


class Measurement(NamedTuple):
    metrics: dict[str, float]
    counts: Integers  # [group, (tn, fp, fn, tp)]


def metrics_of(
    joint: Tally, attributes: Sequence[str], levels: Integers, only: Collection[str] | None = None
) -> dict[str, Floats]:
    """The metrics of intersectional groups. `levels[group]` is a group's value of each attribute."""

    def is_wanted(*names: str) -> bool:
        return only is None or any(name in only for name in names)

    def between(metric: Metric, groups: Tally) -> Floats:
        return metric.formula(groups) if groups.sums.shape[-1] > 1 else np.full(groups.sums.shape[1:-1], np.nan)

    found = {name: metric.formula(joint) for name, metric in PERFORMANCE.items() if is_wanted(name)}
    found |= {name: between(metric, joint) for name, metric in INTERSECTIONAL.items() if is_wanted(name)}
    merged: dict[str, Tally] = {}
    for family, metric in PER_ATTRIBUTE.items():
        for attribute, level_of_group in zip(attributes, levels.T, strict=True):
            name = attribute_metric(family, attribute)
            if is_wanted(name) or (family in WORST_ATTRIBUTE and is_wanted(family)):
                if attribute not in merged:
                    merged[attribute] = joint.merged(level_of_group)
                found[name] = between(metric, merged[attribute])
    for family in filter(is_wanted, WORST_ATTRIBUTE if attributes else ()):
        found[family] = np.fmax.reduce([found[attribute_metric(family, attribute)] for attribute in attributes])
    return found


class Audience:
    """The labelled, grouped rows on which scores are judged.

    With `shuffles`, each fairness metric also gets a noise floor: its mean when the same scores are
    dealt out at random, blind to groups and labels.
    """

    def __init__(
        self,
        label: Bytes,
        sensitive: Sequence[Column],
        shuffles: int = 0,
        random: np.random.RandomState | None = None,
    ) -> None:
        self.sensitive = sensitive
        self.attributes = [column.name for column in sensitive]
        self.group, self.levels = intersect(sensitive, len(label))
        self.cell = 2 * self.group + label
        self.cell_rows = np.bincount(self.cell, minlength=2 * len(self.levels))
        # Half the memory, at the cost of a conversion in each count.
        narrow = self.cell.astype(np.int32) if len(label) > _MOST_ROWS_KEPT_WIDE else self.cell
        self._dealt = [self.cell, *(random.permutation(narrow) for _ in range(shuffles) if random)]

    def group_names(self) -> list[dict[str, str]]:
        """Each intersectional group's value of every attribute, in the order of the counts."""
        return [
            {column.name: (column.levels or ())[level] for column, level in zip(self.sensitive, row, strict=True)}
            for row in self.levels.tolist()
        ]

    def tally(self, score: Floats, threshold: float = THRESHOLD, ranked: bool = True) -> Floats:
        """A `Tally`'s sums, as [6, the real order and then each shuffle, group]."""
        values = [(score >= threshold).astype(float), *([midranks(score)] if ranked else [])]
        return self.tally_of(self.sums_by_cell(values))

    def sums_by_cell(self, values: Iterable[Floats]) -> Floats:
        """[kind of value, the real order and then each shuffle, cell]."""
        return np.array([[np.bincount(cell, each, len(self.cell_rows)) for cell in self._dealt] for each in values])

    def tally_of(self, by_cell: Floats) -> Floats:
        """From the cells' sums of favourable decisions and, if known, of ranks."""
        accepted, *ranks = by_cell.reshape(*by_cell.shape[:2], -1, 2).transpose(0, 3, 1, 2)
        sums = np.empty((6, *accepted.shape[1:]))
        sums[0:4:2], sums[1:4:2] = self.cell_rows.reshape(-1, 2).T[:, None] - accepted, accepted
        sums[4:] = ranks[0] if ranks else np.nan
        return sums

    def metrics(self, tallies: Sequence[Floats], only: Collection[str] | None = None) -> dict[str, Floats]:
        """Each metric and floor, with one value for each of the tallies."""
        found = metrics_of(Tally(np.stack(tallies, axis=1)), self.attributes, self.levels, only)
        values = {name: dealt[:, 0] for name, dealt in found.items()}
        if (shuffles := tallies[0].shape[1] - 1) == 0:
            return values
        return values | {
            # Summed in order, so that the last digit does not depend on how many tallies there are.
            FLOOR_PREFIX + name: dealt[:, 1:].cumsum(axis=1)[:, -1] / shuffles
            for name, dealt in found.items()
            if name not in PERFORMANCE
        }

    def measure(self, score: Floats, threshold: float = THRESHOLD, only: Collection[str] | None = None) -> Measurement:
        """Every metric, or at least those in `only`."""
        sums = self.tally(score, threshold, ranked=only is None or any(name.startswith("auc") for name in only))
        found = self.metrics([sums], only)
        return Measurement({name: float(values[0]) for name, values in found.items()}, counts_of(sums))


def counts_of(sums: Floats) -> Integers:
    """[group, (tn, fp, fn, tp)] from `Audience.tally`."""
    return sums[:4, 0].T.astype(np.int64)


def interval(draws: Floats) -> Floats:
    """The middle 95% along the first axis, of the draws that are defined."""
    ordered, defined = np.sort(draws, axis=0), np.asarray((~np.isnan(draws)).sum(axis=0))
    outside = np.floor(np.maximum(defined - 1, 0) * (1 - CONFIDENCE) / 2).astype(int)
    return np.take_along_axis(ordered, np.stack([outside, defined - 1 - outside]), axis=0)


def midranks(values: Floats) -> Floats:
    """As `scipy.stats.rankdata`, whose import would cost every worker most of a second."""
    order = np.argsort(values)
    ordered = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, edges[1:] - edges[:-1])
    return ranks
