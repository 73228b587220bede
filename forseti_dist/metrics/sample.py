"""Scored rows as an audit measures them: without the tiny groups that would swing a gap, and with the doubt in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import some_of
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.groups import MOST_NAMED
from forseti_dist.data.table import Bytes, Column, Floats, Integers
from forseti_dist.metrics import bootstrap, chance
from forseti_dist.metrics.counts import PRECISION, GroupCounts
from forseti_dist.metrics.definitions import PER_ATTRIBUTE, Between, Metric
from forseti_dist.metrics.floors import (
    SHUFFLES,
    as_if_shuffled,
    audit_shuffles,
    fair_counts,
    metrics_and_floors,
    normals,
    rank_variance,
)
from forseti_dist.metrics.gap_intervals import gap_interval, p_by_interval
from forseti_dist.metrics.losses import LOSSES
from forseti_dist.metrics.measure import EvaluationSet, counts_of, midranks
from forseti_dist.metrics.proportions import TAIL, exact_interval, loss_interval


@dataclass(frozen=True)
class Sample:
    label: Bytes
    sensitive: Sequence[Column]
    references: Mapping[str, str]
    score: Floats
    threshold: float
    smallest_share: float
    weight: Floats | None = None
    probability: Floats | None = None
    _p_values: dict[tuple, float] = field(default_factory=dict, init=False)

    @cached_property
    def _evaluation(self) -> EvaluationSet:
        return EvaluationSet(
            self.label,
            self.sensitive,
            references=self.references,
            smallest_share=self.smallest_share,
            weight=self.weight,
        )

    @cached_property
    def accepted(self) -> NDArray[np.bool_]:
        return self.score >= self.threshold

    @cached_property
    def _ranks(self) -> Floats:
        return midranks(self.score, self.weight)

    @cached_property
    def joint(self) -> GroupCounts:
        evaluation = self._evaluation
        sums = evaluation.counts_from(evaluation.sums_by_cell([self.accepted.astype(float), self._ranks]))
        losses = None if self.probability is None else evaluation.losses(self.probability)
        return GroupCounts(sums[:, 0], squares=evaluation.squares(self.accepted), losses=losses)

    def among(self, rows: NDArray[np.bool_]) -> GroupCounts:
        """Of some of the rows, with every intersection in its place."""
        evaluation, weight = self._evaluation, rows if self.weight is None else rows * self.weight
        squares = None if self.weight is None else evaluation.confusion(self.accepted, weight**2)
        found = GroupCounts.of_counts(evaluation.confusion(self.accepted, weight), squares)
        return found if self.probability is None else replace(found, losses=evaluation.losses(self.probability, rows))

    def rows(self, among: NDArray[np.bool_] | slice = slice(None)) -> Integers:
        """Of each intersection, whatever they weigh."""
        return np.bincount(self._evaluation.group[among], minlength=len(self._evaluation.levels))

    @cached_property
    def names(self) -> np.ndarray:
        """[intersection, attribute]."""
        levels = (np.array(column.levels, object) for column in self.sensitive)
        return np.column_stack([each[codes] for each, codes in zip(levels, self._evaluation.levels.T, strict=True)])

    def metrics(self, noise_floors: bool) -> dict[str, float]:
        found = self._with_floors() if noise_floors else self._evaluation.metrics([self.joint])
        return {name: float(each[0]) for name, each in found.items()}

    def _with_floors(self) -> dict[str, Floats]:
        joint, grouping = self.joint, self._evaluation.grouping
        if joint.squares is None:
            shuffled = EvaluationSet(self.label, self.sensitive, audit_shuffles(len(self.label)), random_stream(0))
            sums = shuffled.counts_from(shuffled.sums_by_cell([self.accepted.astype(float), self._ranks]))
        else:
            sums = as_if_shuffled(joint, rank_variance(self._ranks, self.weight), SHUFFLES, random_stream(0))
        squares = None if joint.squares is None else joint.squares.T
        if_fair = fair_counts(counts_of(joint), SHUFFLES, random_stream(0), squares)
        luck = normals(grouping, SHUFFLES, random_stream(0))
        return metrics_and_floors(GroupCounts.stacked([joint]), sums[:, None], [if_fair], luck, grouping)

    def auc(self) -> float:
        return float(self._evaluation.metrics([self.joint], ["auc"])["auc"][0])

    def performance_intervals(self, exact: Mapping[str, float], draws: int) -> dict[str, Floats]:
        found = bootstrap.intervals(self._evaluation, self.accepted, self._ranks, exact, draws)
        return found | {name: loss_interval(self.joint.total, name)[:, 0] for name in LOSSES}

    def rate_interval(self, name: str) -> Floats:
        return exact_interval(*self.joint.total.effective(name))[:, 0]

    def doubt(self, between: Between, draws: int) -> tuple[float, float, float]:
        """A metric's interval, and the p-value for equal groups, adjusted over its attributes."""
        _, metric, attributes = between
        joint, found = self.joint, []
        for attribute in attributes:
            groups = self._evaluation.grouping.judged(self._evaluation.grouping.view(joint, attribute), metric)
            if len(groups.rows) > 1 and not np.isnan(metric.of(groups)):
                ends = gap_interval(metric, groups, TAIL / len(attributes))
                found.append((*ends, self._p_value(groups, attribute, metric, draws)))
        lows, highs, p_values = np.transpose(found).tolist()
        return max(lows), max(highs), min(min(p_values) * len(p_values), 1)

    def _p_value(self, groups: GroupCounts, attribute: str | None, metric: Metric, draws: int) -> float:
        if (key := (attribute, metric.rates, draws)) not in self._p_values:
            if metric.needs_probabilities:
                self._p_values[key] = p_by_interval(metric, groups)
            elif metric.needs_scores:
                self._p_values[key] = chance.p_equal_ranks(groups, rank_variance(self._ranks, self.weight))
            else:
                self._p_values[key] = chance.p_equal_rates(groups, metric.rates, draws)
        return self._p_values[key]

    def left_out(self, uses_labels: bool) -> Iterator[str]:
        """The groups that are too small to count in all gaps, or else in those of error rates."""
        joint, grouping = self.joint, self._evaluation.grouping
        for position, attribute in enumerate(grouping.attributes):
            groups, named = grouping.view(joint, attribute), {}
            names = np.array(self.sensitive[position].levels, object)[np.unique(grouping.levels[:, position])]
            is_left = ~grouping.counted(groups, PER_ATTRIBUTE["sp"])
            if uses_labels:
                is_small = is_left.copy()
                for family, which in (("eo", "favourable"), ("eodd", "unfavourable")):
                    metric = PER_ATTRIBUTE[family]
                    is_new = ~grouping.counted(groups, metric) & ~is_left
                    named[f"too few {which} labels, so left out of {'eo and ' * (family == 'eo')}eodd"] = is_new & (
                        groups.behind(metric.rates) > 0
                    )
                    is_left |= is_new
                is_out = ~grouping.counted(groups, PER_ATTRIBUTE["pp"]) | (groups.behind([PRECISION]) == 0)
                named["too few favourable decisions, so left out of pp"] = is_out & ~is_small & self.accepted.any()
            else:
                named["too small beside the others, so left out of the gaps"] = is_left
            for why, found in named.items():
                if found.any():
                    yield f"{attribute} {some_of(names[found], MOST_NAMED)}: {why}."
