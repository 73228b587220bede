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
from forseti_dist.metrics.counts import PRECISION
from forseti_dist.metrics.definitions import (
    CONSISTENCY,
    FLOOR_PREFIX,
    PERFORMANCE,
    metric_names,
    metrics_between,
    metrics_of_scores,
)
from forseti_dist.metrics.group_table import group_table
from forseti_dist.metrics.losses import are_probabilities
from forseti_dist.metrics.measure import SMALLEST_SHARE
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
    weight: Floats | None = None
    is_risk: bool = False  # the score is the negative of one that is high for the unfavourable outcome

    @cached_property
    def _are_decisions(self) -> bool:
        return bool(np.isin(self.score[:_ROWS_GLANCED], _DECISIONS).all() and np.isin(self.score, _DECISIONS).all())

    @cached_property
    def favourable_score(self) -> Floats:
        """A risk that could be a probability becomes that of the favourable outcome."""
        return 1 + self.score if self.is_risk and are_probabilities(-self.score) else self.score

    @property
    def accepted(self) -> NDArray[np.bool_]:
        return self._everyone.accepted

    @cached_property
    def _everyone(self) -> Sample:
        share = 0 if self.all_groups else SMALLEST_SHARE
        are_known = are_probabilities(-self.score if self.is_risk else self.score) and not self._are_decisions
        known = self.favourable_score if are_known else None
        return Sample(
            self.label, self.sensitive, self.references, self.score, self.threshold, share, self.weight, known
        )

    @cached_property
    def _labelled(self) -> Sample:
        if self.is_labelled.all():
            return self._everyone
        rows = np.flatnonzero(self.is_labelled)
        sensitive = [column.take(rows) for column in self.sensitive]
        by_row = {name: getattr(self._everyone, name) for name in ("label", "score", "weight", "probability")}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        return replace(self._everyone, sensitive=sensitive, **taken)

    @cached_property
    def _labelled_by_decision(self) -> tuple[NDArray, ...]:
        """Of the refused and of the accepted: how many have a label, and how many there are."""
        return tuple(np.bincount(each.accepted, minlength=2) for each in (self._labelled, self._everyone))

    @cached_property
    def is_censored(self) -> bool:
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
    def _among_accepted(self) -> list[str]:
        """These need no label of a row that was refused."""
        between = metrics_between(tuple(self.references))
        return [PRECISION, *(name for name, each in between.items() if each.metric.rates == (PRECISION,))]

    @cached_property
    def _auc(self) -> float:
        """Of decisions too."""
        return self._labelled.auc()

    @property
    def runs_against_labels(self) -> bool:
        if self.is_censored or not self._auc < 0.5:
            return False
        negatives, positives = (self._labelled.joint.total.sizes(name).item() for name in ("fpr", "tpr"))
        return 0.5 - self._auc > _STANDARD_ERRORS * math.sqrt(
            (negatives + positives + 1) / (12 * positives * negatives)
        )

    def cautions(self) -> Iterator[str]:
        """What makes a figure undefined or misleading."""
        if (accepted := self._everyone.accepted.mean()) in (0, 1):
            who = "every" if accepted else "no"
            yield f"{who} row gets the favourable decision, which scores as perfectly fair. Check the threshold."
        yield from self._everyone.left_out(uses_labels=False)
        if self.is_censored:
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
            for name in self._needing_labels:
                is_unknown = self.is_censored and name not in self._among_accepted
                for column in known.keys() & {name, FLOOR_PREFIX + name}:
                    found[column] = np.nan if is_unknown else known[column]
        if self._are_decisions:
            ranked = metrics_of_scores(tuple(self.references))
            found |= dict.fromkeys(found.keys() & {p + name for name in ranked for p in ("", FLOOR_PREFIX)}, np.nan)
        if self.features:
            from forseti_dist.metrics.consistency import consistency, permuted_consistency, weight_of_a_copy

            accepted, weight, copy = self._everyone.accepted[None], self.weight, weight_of_a_copy(self.weight)
            found[CONSISTENCY] = consistency(self.features, accepted, threads=cores(), weight=weight, copy=copy).item()
            if noise_floors:
                floor = permuted_consistency(np.array(found["positive_rate"]), len(self.label), weight, copy)
                found[FLOOR_PREFIX + CONSISTENCY] = float(floor)
        return found

    def uncertainty(self, found: Mapping[str, float], draws: int) -> dict[str, tuple[float, float, float]]:
        """For each metric that is defined, its 95% interval and, if it is between groups, its p-value."""
        if not _checked(draws):
            return {}
        ends = {} if self.is_censored else self._labelled.performance_intervals(found, draws)
        ends["positive_rate"] = self._everyone.rate_interval("positive_rate")
        ends[PRECISION] = self._labelled.rate_interval(PRECISION)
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
        labelled = everyone.joint if self._labelled is everyone else everyone.among(self.is_labelled)
        sizes = np.column_stack([everyone.rows(), everyone.rows(self.is_labelled)])
        return group_table(
            everyone.joint, labelled, sizes, everyone.names, self.references, _checked(draws), self.is_censored
        )


def _checked(draws: int) -> int:
    if not isinstance(draws, int | np.integer) or not (draws == 0 or 20 <= draws <= MOST_DRAWS):
        raise InputError(f"draws should be 0, or a whole number from 20 to {MOST_DRAWS:,}, not {draws!r}")
    return draws
