"""One set of predictions that was made anywhere, and all that can be measured on it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError, counted
from forseti_dist.base.threads import cores
from forseti_dist.data.groups import undefined_rates
from forseti_dist.data.table import Bytes, Column, Floats
from forseti_dist.metrics.catalogue import catalogue_for
from forseti_dist.metrics.definitions import (
    CONSISTENCY,
    FLOOR_PREFIX,
    PERFORMANCE,
    metric_names,
    metrics_between,
    metrics_of_scores,
)
from forseti_dist.metrics.group_table import group_table
from forseti_dist.metrics.measure import SMALLEST_SHARE
from forseti_dist.metrics.proportions import exact_interval
from forseti_dist.metrics.sample import Sample

MOST_DRAWS = 100_000
_STANDARD_ERRORS = 3
_LEAST_RATIO_LABELLED = 0.8
_DECISIONS, _ROWS_GLANCED = (-1, 0, 1), 100  # a risk is negated


@dataclass(frozen=True)
class Predictions:
    label: Bytes  # 0 where there is none
    is_labelled: NDArray[np.bool_]
    sensitive: Sequence[Column]
    references: Mapping[str, str]
    score: Floats
    threshold: float
    features: Sequence[Column] = ()
    all_groups: bool = False

    @cached_property
    def _everyone(self) -> Sample:
        share = 0 if self.all_groups else SMALLEST_SHARE
        return Sample(self.label, self.sensitive, self.references, self.score, self.threshold, share)

    @cached_property
    def _labelled(self) -> Sample:
        if self.is_labelled.all():
            return self._everyone
        rows = np.flatnonzero(self.is_labelled)
        sensitive = [column.take(rows) for column in self.sensitive]
        return replace(self._everyone, label=self.label[rows], sensitive=sensitive, score=self.score[rows])

    @cached_property
    def _labelled_by_decision(self) -> tuple[Floats, Floats]:
        """Of the refused and of the accepted: how many have a label, and how many there are."""
        return tuple(each.counts.reshape(-1, 2).sum(axis=0) for each in (self._labelled, self._everyone))

    @cached_property
    def _is_censored(self) -> bool:
        """Whether the decision settled who has a label, as when only loans that were granted can be repaid."""
        labelled, rows = self._labelled_by_decision
        if not rows.all():
            return False
        (low, high), overall = np.sort(labelled / rows), labelled.sum() / rows.sum()
        error = math.sqrt(overall * (1 - overall) * (1 / rows).sum())
        return bool(low < _LEAST_RATIO_LABELLED * high and high - low > _STANDARD_ERRORS * error)

    @cached_property
    def _needing_labels(self) -> list[str]:
        between = metrics_between(tuple(self.references))
        by_group = [name for name, each in between.items() if each.metric.uses_labels]
        return [*(name for name in PERFORMANCE if name != "positive_rate"), *by_group]

    @cached_property
    def _auc(self) -> float:
        """Of decisions too."""
        return self._labelled.auc()

    @property
    def runs_against_labels(self) -> bool:
        rows, positives = len(self._labelled.label), np.count_nonzero(self._labelled.label)
        if self._is_censored or not self._auc < 0.5:
            return False
        return 0.5 - self._auc > _STANDARD_ERRORS * math.sqrt((rows + 1) / (12 * positives * (rows - positives)))

    def cautions(self) -> Iterator[str]:
        """What makes a figure undefined or misleading."""
        if (accepted := self._everyone.accepted.mean()) in (0, 1):
            who = "every" if accepted else "no"
            yield f"{who} row gets the favourable decision, which scores as perfectly fair. Check the threshold."
        yield from self._everyone.left_out(uses_labels=False)
        if self._is_censored:
            refused, accepted = np.divide(*self._labelled_by_decision)
            yield (
                f"{accepted:.0%} of the accepted rows have a label and {refused:.0%} of the others, so the labels "
                "cannot tell accuracy or error rates. Positive rates use every row, and precision is still known."
            )
            return
        label = self._labelled.label
        if unlabelled := len(self.label) - len(label):
            yield f"{counted(unlabelled, 'row')} without a label: in positive rates, not in accuracy or error rates."
        yield from undefined_rates(self._labelled.sensitive, label)
        yield from self._labelled.left_out(uses_labels=True)
        if self.runs_against_labels:
            yield (
                f"the predictions run against the favourable label (AUC {self._auc:.2f}). Check `positive`, "
                "and whether a lower score is the favourable one."
            )

    def metrics(self, noise_floors: bool) -> dict[str, float]:
        metric_names(column.name for column in self.sensitive)
        found = self._everyone.metrics(noise_floors)
        if self._labelled is not self._everyone:
            known = self._labelled.metrics(noise_floors)
            for name in known.keys() & {
                prefix + name for name in self._needing_labels for prefix in ("", FLOOR_PREFIX)
            }:
                found[name] = np.nan if self._is_censored else known[name]
        if np.isin(self.score[:_ROWS_GLANCED], _DECISIONS).all() and np.isin(self.score, _DECISIONS).all():
            ranked = metrics_of_scores(tuple(self.references))
            found |= dict.fromkeys(found.keys() & {p + name for name in ranked for p in ("", FLOOR_PREFIX)}, np.nan)
        if self.features:
            from forseti_dist.metrics.consistency import consistency, permuted_consistency

            found[CONSISTENCY] = float(consistency(self.features, self._everyone.accepted[None], threads=cores())[0])
            if noise_floors:
                floor = permuted_consistency(np.array(found["positive_rate"]), len(self.label))
                found[FLOOR_PREFIX + CONSISTENCY] = float(floor)
        return found

    def uncertainty(self, found: Mapping[str, float], draws: int) -> dict[str, tuple[float, float, float]]:
        """For each metric that is defined, its 95% interval and, if it is between groups, its p-value."""
        if not _checked(draws):
            return {}
        ends = {} if self._is_censored else self._labelled.performance_intervals(found, draws)
        ends["positive_rate"] = exact_interval(*np.array([self._everyone.accepted.sum(), len(self.label)]))
        figures = {
            name: (float(low), float(high), np.nan) for name, (low, high) in ends.items() if not np.isnan(found[name])
        }
        for name, between in metrics_between(tuple(self.references)).items():
            if not np.isnan(found[name]):
                figures[name] = (self._labelled if between.metric.uses_labels else self._everyone).doubt(between, draws)
        return figures

    def metrics_table(self, draws: int) -> pd.DataFrame:
        found = self.metrics(noise_floors=True)
        doubts, rows = self.uncertainty(found, draws), []
        for name in filter(catalogue_for(self.references).__contains__, found):
            low, high, p_value = doubts.get(name, (np.nan,) * 3)
            rows.append((name, found[name], low, high, found.get(FLOOR_PREFIX + name, np.nan), p_value))
        return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "floor", "p_value"])

    def groups_table(self, draws: int) -> pd.DataFrame:
        everyone = self._everyone
        labelled = everyone.counts if self._labelled is everyone else everyone.counts_among(self.is_labelled)
        return group_table(
            everyone.counts, labelled, everyone.names, self.references, _checked(draws), self._is_censored
        )


def _checked(draws: int) -> int:
    if not isinstance(draws, int | np.integer) or not (draws == 0 or 20 <= draws <= MOST_DRAWS):
        raise InputError(f"draws should be 0, or a whole number from 20 to {MOST_DRAWS:,}, not {draws!r}")
    return draws
