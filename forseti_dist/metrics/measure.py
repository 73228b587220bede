"""Scores to metrics: group the rows once, count each model's scores, and derive the rest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.groups import reference_groups, sizeable
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Bytes, Column, Floats, Integers, intersect
from forseti_dist.metrics.counts import PRECISION, GroupCounts
from forseti_dist.metrics.definitions import PERFORMANCE, SIZEABLE_PREFIX, Metric, metrics_between, metrics_of_scores
from forseti_dist.metrics.losses import LOSSES, are_probabilities, loss_sums
from forseti_dist.metrics.proportions import TAIL, stands_out

# A small group with less than this share of the largest one's rows is left out: of an audit's gaps, and of a choice's.
SMALLEST_SHARE, _SMALLEST_SHARE_SELECTING = 1 / 25, 1 / 2
_MOST_ROWS_AT_ONCE, _MOST_ROWS_KEPT_WIDE = 1000, 100_000


class Measurement(NamedTuple):
    metrics: dict[str, float]
    counts: NDArray  # [group, (tn, fp, fn, tp)]


@dataclass(frozen=True, eq=False)
class _Merge:
    """For one attribute: the intersections by level, where each level starts, and which is the reference."""

    order: Integers
    starts: Integers
    reference: int | None


@lru_cache(maxsize=64)
def _merge(levels: bytes, named: int | None) -> _Merge:
    """Most repetitions have the same groups."""
    level = np.frombuffer(levels, np.int64)
    order = np.argsort(level, kind="stable")
    starts = np.flatnonzero(np.diff(level[order], prepend=-1))
    present = level[order[starts]].tolist()
    return _Merge(order, starts, present.index(named) if named in present else None)


@dataclass(frozen=True)
class Grouping:
    """How intersectional groups add up to each attribute's, and which of those gaps are measured from."""

    attributes: tuple[str, ...]
    levels: Integers  # [group, attribute]
    references: Mapping[str, int] = field(default_factory=dict)  # levels
    smallest_share: float = 0.0  # of the largest group; a small one under it is left out of gaps
    heeds_evidence: bool = False  # a small group still counts if the first counts show beyond doubt that it differs

    @classmethod
    def of_names(cls, attributes: Sequence[str], names: np.ndarray, references: Mapping[str, str]) -> Grouping:
        """From each group's name under every attribute."""
        found = dict(zip(attributes, (np.unique(each, return_inverse=True) for each in names.T), strict=True))
        positions = {
            name: levels.tolist().index(references[name])
            for name, (levels, _) in found.items()
            if references.get(name) in levels.tolist()
        }
        return cls(tuple(attributes), np.array([codes for _, codes in found.values()]).T, positions)

    def view(self, joint: GroupCounts, attribute: str | None) -> GroupCounts:
        """By one attribute, or with None by intersection."""
        if attribute is None:
            return joint
        if (merge := self._merges[attribute]) not in joint.views:
            joint.views[merge] = joint.merged(merge.order, merge.starts, merge.reference)
        return joint.views[merge]

    @cached_property
    def _merges(self) -> dict[str, _Merge]:
        return {
            attribute: _merge(level.astype(np.int64).tobytes(), self.references.get(attribute))
            for attribute, level in zip(self.attributes, self.levels.T, strict=True)
        }

    def counted(self, groups: GroupCounts, metric: Metric) -> NDArray[np.bool_]:
        """Which groups count in the metric. The reference always does, and the formula sees to undefined rates."""
        sizes = [groups.behind([name]) for name in metric.rates]
        is_large = found = np.all([sizeable(each, self.smallest_share) | (each == 0) for each in sizes], axis=0)
        shares = {"positive_rate", *metric.rates} - {"rank", *LOSSES}
        for name in shares if self.heeds_evidence and not found.all() else ():
            part, whole = (each.reshape(-1, len(found))[0] for each in groups.effective(name))
            found = found | stands_out(part, whole, is_large)
        return found | (np.arange(len(found)) == groups.named_reference)

    def judged(self, groups: GroupCounts, metric: Metric) -> GroupCounts:
        return groups.only(self.counted(groups, metric)) if self.smallest_share else groups


def metrics_of(joint: GroupCounts, grouping: Grouping, only: Collection[str] | None = None) -> dict[str, Floats]:
    """The metrics of intersectional groups: all, or those in `only`."""
    computed: dict[tuple[str, str | None], Floats] = {}

    def between(family: str, metric: Metric, attribute: str | None) -> Floats:
        if (family, attribute) not in computed:
            groups = grouping.judged(grouping.view(joint, attribute), metric)
            is_defined = groups.sums.shape[-1] > 1
            computed[family, attribute] = metric.of(groups) if is_defined else groups.rows[..., 0] * np.nan
        return computed[family, attribute]

    found = {name: metric.of(joint) for name, metric in PERFORMANCE.items() if only is None or name in only}
    for name, (family, metric, attributes) in metrics_between(grouping.attributes).items():
        if only is None or name in only:
            found[name] = reduce(np.fmax, (between(family, metric, attribute) for attribute in attributes))
    return found


class EvaluationSet:
    """The labelled, grouped rows on which scores are judged.

    With `shuffles`, each set of counts also holds the same scores randomly permuted, for the noise floors. Without
    `references`, these rows' own reference groups are used. With a `weight`, a row counts as that many.
    """

    def __init__(
        self,
        label: Bytes,
        sensitive: Sequence[Column],
        shuffles: int = 0,
        random: np.random.RandomState | None = None,
        references: Mapping[str, str] | None = None,
        smallest_share: float = 0.0,
        weight: Floats | None = None,
    ) -> None:
        self.sensitive, self.label, self.weight = sensitive, label, weight
        self.group, self.levels = intersect(sensitive, len(label))
        self.references = references or reference_groups(sensitive, weight=weight)
        positions = {column.name: (column.levels or ()).index(self.references[column.name]) for column in sensitive}
        self.grouping = Grouping(tuple(positions), self.levels, positions, smallest_share, heeds_evidence=True)
        self.cell = 2 * self.group + label
        self.cell_rows = np.bincount(self.cell, weight, 2 * len(self.levels))
        shuffles = shuffles if weight is None else 0  # they would change the groups' weights
        # Half the memory, at the cost of a conversion in each count.
        narrow = self.cell.astype(np.int32) if len(label) > _MOST_ROWS_KEPT_WIDE else self.cell
        self._permuted = [self.cell, *(random.permutation(narrow) for _ in range(shuffles) if random)]
        # For few rows, one count of all shuffles takes less time than the calls of many.
        self._at_once = None
        if len(label) <= _MOST_ROWS_AT_ONCE:
            self._at_once = (
                np.array(self._permuted) + len(self.cell_rows) * np.arange(len(self._permuted))[:, None]
            ).ravel()

    def group_names(self) -> list[dict[str, str]]:
        """Each intersectional group's value of every attribute, in the order of the counts."""
        return [
            {column.name: (column.levels or ())[level] for column, level in zip(self.sensitive, row, strict=True)}
            for row in self.levels.tolist()
        ]

    def group_counts(
        self, score: Floats, threshold: float = THRESHOLD, ranked: bool = True, with_losses: bool = True
    ) -> GroupCounts:
        """The losses are known only if the scores could be probabilities."""
        accepted = score >= threshold
        values = [accepted.astype(float), *([midranks(score, self.weight)] if ranked else [])]
        losses = self.losses(score) if with_losses and are_probabilities(score) else None
        sums = self.counts_from(self.sums_by_cell(values))
        return GroupCounts(sums[:, 0], squares=self.squares(accepted), losses=losses)

    def losses(self, probability: Floats, rows: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        weight = None if self.weight is None else self.weight[rows]
        return loss_sums(self.group[rows], len(self.levels), self.label[rows], probability[rows], weight)

    def squares(self, accepted: NDArray[np.bool_]) -> Floats | None:
        return None if self.weight is None else self.confusion(accepted, self.weight**2).T

    def confusion(self, accepted: NDArray[np.bool_], weight: NDArray | None = None) -> NDArray:
        """[group, (tn, fp, fn, tp)]: the rows, or the sums of a weight."""
        return np.bincount(2 * self.cell + accepted, weight, 4 * len(self.levels)).reshape(-1, 4)

    def sums_by_cell(self, values: Sequence[Floats]) -> Floats:
        """[kind of value, the real order and then each shuffle, cell]."""
        permutations, cells = len(self._permuted), len(self.cell_rows)
        values = values if self.weight is None else [each * self.weight for each in values]
        if self._at_once is None:
            return np.array([[np.bincount(cell, each, cells) for cell in self._permuted] for each in values])
        found = [
            np.bincount(self._at_once, np.concatenate([each] * permutations), permutations * cells) for each in values
        ]
        return np.array(found, float).reshape(-1, permutations, cells)

    def counts_from(self, by_cell: Floats) -> Floats:
        """From the cells' sums of favourable decisions and, if known, of ranks."""
        accepted, *ranks = by_cell.reshape(*by_cell.shape[:2], -1, 2).transpose(0, 3, 1, 2)
        sums = np.empty((6, *accepted.shape[1:]))
        sums[0:4:2], sums[1:4:2] = self.cell_rows.reshape(-1, 2).T[:, None] - accepted, accepted
        sums[4:] = ranks[0] if ranks else np.nan
        return sums

    def metrics(self, counted: Sequence[GroupCounts], only: Collection[str] | None = None) -> dict[str, Floats]:
        """Each metric, with one value for each of the counts."""
        return metrics_of(GroupCounts.stacked(counted), self.grouping, only)

    def measure(self, score: Floats, threshold: float = THRESHOLD, only: Collection[str] | None = None) -> Measurement:
        """Every metric, or at least those in `only`."""
        is_ranked, has_losses = (
            only is None or not set(only).isdisjoint(metrics_of_scores(self.grouping.attributes, only_probabilities))
            for only_probabilities in (False, True)
        )
        joint = self.group_counts(score, threshold, is_ranked, has_losses)
        found = self.metrics([joint], only)
        return Measurement({name: float(values[0]) for name, values in found.items()}, counts_of(joint))


def sizeable_metrics(joint: GroupCounts, grouping: Grouping) -> dict[str, Floats]:
    """What a selection goes by: each gap, without the small groups that would swing it. From [model, group]."""
    grouping = replace(grouping, smallest_share=_SMALLEST_SHARE_SELECTING, heeds_evidence=False)
    between = metrics_between(grouping.attributes)
    # The rows behind a precision are each model's own.
    alone = [name for name, each in between.items() if PRECISION in each.metric.rates]
    found = metrics_of(joint, grouping, between.keys() - alone)
    models = (joint.mapped(partial(np.take, indices=model, axis=-2)) for model in range(len(joint.rows)))
    by_model = [metrics_of(model, grouping, alone) for model in models]
    found |= {name: np.array([each[name] for each in by_model]) for name in alone}
    return {SIZEABLE_PREFIX + name: found[name] for name in between}


def counts_of(joint: GroupCounts) -> NDArray:
    """[group, (tn, fp, fn, tp)]: whole numbers, unless rows have weights."""
    return joint.counts.T.astype(np.int64 if joint.squares is None else float)


def interval(draws: Floats) -> Floats:
    """The middle 95% along the first axis, of the draws that are defined."""
    ordered, defined = np.sort(draws, axis=0), np.asarray((~np.isnan(draws)).sum(axis=0))
    outside = np.floor(np.maximum(defined - 1, 0) * TAIL).astype(int)
    return np.take_along_axis(ordered, np.stack([outside, defined - 1 - outside]), axis=0)


def midranks(values: Floats, weight: Floats | None = None) -> Floats:
    """As `scipy.stats.rankdata`, whose import would cost every worker most of a second."""
    order = values.argsort()
    ordered, is_edge = values[order], np.ones(len(values) + 1, bool)
    is_edge[1:-1] = ordered[1:] != ordered[:-1]
    edges, ranks = is_edge.nonzero()[0], np.empty(len(values))
    below = edges if weight is None else np.append(0, weight[order].cumsum())[edges]
    ranks[order] = ((below[:-1] + below[1:] + 1) / 2).repeat(edges[1:] - edges[:-1])
    return ranks
