"""Scored rows as an audit measures them: without the tiny groups that would swing a gap, and with the doubt in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import some_of
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.groups import MOST_NAMED
from forseti_dist.data.table import Bytes, Column, Floats, Integers
from forseti_dist.metrics import bootstrap, chance
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import PER_ATTRIBUTE, Between, Metric
from forseti_dist.metrics.floors import SHUFFLES, audit_shuffles, fair_counts, metrics_and_floors
from forseti_dist.metrics.gap_intervals import gap_interval
from forseti_dist.metrics.measure import EvaluationSet, midranks
from forseti_dist.metrics.proportions import TAIL


@dataclass(frozen=True)
class Sample:
    label: Bytes
    sensitive: Sequence[Column]
    references: Mapping[str, str]
    score: Floats
    threshold: float
    smallest_share: float
    _p_values: dict[tuple, float] = field(default_factory=dict, init=False)

    @cached_property
    def _evaluation(self) -> EvaluationSet:
        return EvaluationSet(self.label, self.sensitive, references=self.references, smallest_share=self.smallest_share)

    @cached_property
    def accepted(self) -> NDArray[np.bool_]:
        return self.score >= self.threshold

    @cached_property
    def _ranks(self) -> Floats:
        return midranks(self.score)

    @cached_property
    def _sums(self) -> Floats:
        return self._evaluation.sums_by_cell([self.accepted.astype(float), self._ranks])

    @cached_property
    def counts(self) -> Integers:
        """[intersection, (tn, fp, fn, tp)]."""
        return self.counts_among(slice(None))

    def counts_among(self, rows: NDArray[np.bool_] | slice) -> Integers:
        cells = 2 * self._evaluation.cell[rows] + self.accepted[rows]
        return np.bincount(cells, minlength=4 * len(self._evaluation.levels)).reshape(-1, 4)

    @cached_property
    def names(self) -> np.ndarray:
        """[intersection, attribute]."""
        levels = (np.array(column.levels, object) for column in self.sensitive)
        return np.column_stack([each[codes] for each, codes in zip(levels, self._evaluation.levels.T, strict=True)])

    def metrics(self, noise_floors: bool) -> dict[str, float]:
        evaluation = self._evaluation
        if noise_floors:
            shuffled = EvaluationSet(self.label, self.sensitive, audit_shuffles(len(self.label)), random_stream(0))
            sums = shuffled.sums_by_cell([self.accepted.astype(float), self._ranks])
            if_fair = fair_counts(self.counts, SHUFFLES, random_stream(0))
            found = metrics_and_floors(evaluation.counts_from(sums)[:, None], [if_fair], evaluation.grouping)
        else:
            found = evaluation.metrics([evaluation.counts_from(self._sums)])
        return {name: float(each[0]) for name, each in found.items()}

    def auc(self) -> float:
        return float(self._evaluation.metrics([self._evaluation.counts_from(self._sums)], ["auc"])["auc"][0])

    def performance_intervals(self, exact: Mapping[str, float], draws: int) -> dict[str, Floats]:
        return bootstrap.intervals(self._evaluation, self.accepted, self._ranks, exact, draws)

    def doubt(self, between: Between, draws: int) -> tuple[float, float, float]:
        """A metric's interval, and the p-value for equal groups, adjusted over its attributes."""
        _, metric, attributes = between
        joint, found = GroupCounts(self._evaluation.counts_from(self._sums)[:, 0]), []
        for attribute in attributes:
            groups = self._evaluation.grouping.judged(self._evaluation.grouping.view(joint, attribute), metric)
            if len(groups.rows) > 1 and not np.isnan(metric.of(groups)):
                ends = gap_interval(metric, groups, TAIL / len(attributes))
                found.append((*ends, self._p_value(groups, attribute, metric, draws)))
        lows, highs, p_values = np.transpose(found).tolist()
        return max(lows), max(highs), min(min(p_values) * len(p_values), 1)

    def _p_value(self, groups: GroupCounts, attribute: str | None, metric: Metric, draws: int) -> float:
        if (key := (attribute, metric.rates, draws)) not in self._p_values:
            self._p_values[key] = (
                chance.p_equal_ranks(groups, self._ranks.var())
                if metric.needs_scores
                else chance.p_equal_rates(groups, metric.rates, draws)
            )
        return self._p_values[key]

    def left_out(self, uses_labels: bool) -> Iterator[str]:
        """The groups that are too small to count in all gaps, or else in those of error rates."""
        joint, grouping = GroupCounts.of_counts(self.counts), self._evaluation.grouping
        for position, attribute in enumerate(grouping.attributes):
            groups, named = grouping.view(joint, attribute), {}
            names = np.array(self.sensitive[position].levels, object)[np.unique(grouping.levels[:, position])]
            is_left = ~grouping.counted(groups, PER_ATTRIBUTE["sp"])
            if uses_labels:
                for family, which in (("eo", "favourable"), ("eodd", "unfavourable")):
                    metric = PER_ATTRIBUTE[family]
                    is_new = ~grouping.counted(groups, metric) & ~is_left
                    named[f"too few {which} labels, so left out of {'eo and ' * (family == 'eo')}eodd"] = is_new & (
                        groups.behind(metric.rates) > 0
                    )
                    is_left |= is_new
            else:
                named["too small beside the others, so left out of the gaps"] = is_left
            for why, found in named.items():
                if found.any():
                    yield f"{attribute} {some_of(names[found], MOST_NAMED)}: {why}."
