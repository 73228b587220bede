"""Recourse by group: who can overturn a rejection, at what cost, and whether the groups differ."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.holm import holm
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.curves import ice
from forseti_dist.explain.core.settings import Interval, within
from forseti_dist.explain.core.tables import MOST_SCORES_AT_ONCE, columns_of, laid_out_as, position_of
from forseti_dist.explain.search.fronts import Candidates
from forseti_dist.explain.search.ranking import CHANGES, DISTANCE

Record = dict[str, Any]
_LEAST_EXPECTED_COUNT = 5


class Costs(NamedTuple):
    """By row; NaN for those that have the outcome already, or no counterfactual."""

    rejected: NDArray[np.bool_]
    changes: Floats  # the fewest
    distance: Floats  # the least, which may be another counterfactual's

    @classmethod
    def of(cls, rejected: NDArray[np.bool_], fronts: Sequence[Candidates]) -> Costs:
        """`fronts` has one entry per rejected row."""
        least = np.full((len(rejected), 4), np.nan)
        for row, front in zip(np.flatnonzero(rejected), fronts, strict=True):
            least[row] = np.fmin.reduce(front.objectives, initial=np.nan)
        return cls(rejected, least[:, CHANGES], least[:, DISTANCE])


class Flips(NamedTuple):
    """By row, when only one attribute is changed, to each of the other values that occur."""

    flipped: NDArray[np.bool_]  # some value changes the decision
    shift: Floats  # the largest move of the score


def flips(answers: Answers, table: Table, attribute: str, wanted: Interval, unread: Collection[str] = ()) -> Flips:
    column = columns_of(table)[position_of(table, attribute, "sensitive")]
    values, own = np.unique(column.values, return_inverse=True)
    found, step = Flips(np.empty(len(own), bool), np.empty(len(own))), max(1, MOST_SCORES_AT_ONCE // len(values))
    for first in range(0, len(own), step):
        rows = np.arange(first, min(first + step, len(own)))
        some = laid_out_as(table, [each.take(rows) for each in columns_of(table)])
        grid, score = Column(attribute, values, column.levels), answers.for_outcome(wanted)
        scores = ice(score, some, grid, unread)
        has_outcome = within(scores, wanted)
        found.flipped[rows] = has_outcome.any(axis=1) & ~has_outcome.all(axis=1)
        if score is not answers.probability:
            scores = ice(answers.probability, some, grid, unread)
        found.shift[rows] = np.abs(scores - np.take_along_axis(scores, own[rows, None], axis=1)).max(axis=1)
    return found


def by_group(attribute: Column, costs: Costs, flip: Flips, weight: Floats | None = None) -> list[Record]:
    """Shares and means are weighted, and counts are of rows."""

    def mean(values: NDArray, rows: NDArray) -> float:
        return _mean(values[rows], None if weight is None else weight[rows])

    records, has_one = [], ~np.isnan(costs.changes)
    for group, rows in _members(attribute).items():
        rejected = rows[costs.rejected[rows]]
        found = rejected[has_one[rejected]]
        records.append(
            {
                "attribute": attribute.name,
                "group": group,
                "rows": len(rows),
                "rejected": len(rejected),
                "found": len(found),
                "share_found": mean(has_one, rejected),
                "mean_changes": mean(costs.changes, found),
                "mean_distance": mean(costs.distance, found),
                "flip_rate": mean(flip.flipped, rows),
                "rejected_flip_rate": mean(flip.flipped, rejected),
                "mean_score_shift": mean(flip.shift, rows),
            }
        )
    return records


def differences(attributes: Sequence[Column], costs: Costs, seed: int) -> list[Record]:
    """For each attribute and measure, a test that its groups' rejected rows are alike, with Holm's adjustment."""
    found = np.where(costs.rejected, ~np.isnan(costs.changes), np.nan)
    measures = {"share_found": found, "changes": costs.changes, "distance": costs.distance}
    records = [
        {"attribute": attribute.name, "measure": measure, **_compare(attribute, values, values is found, seed)}
        for attribute in attributes
        for measure, values in measures.items()
    ]
    if tested := [record for record in records if not np.isnan(record["p_value"])]:
        adjusted = holm([record["p_value"] for record in tested])
        for record, p_value in zip(tested, adjusted.tolist(), strict=True):
            record["p_adjusted"] = p_value
    return records


def _compare(attribute: Column, values: Floats, is_share: bool, seed: int) -> Record:
    from scipy import stats

    by_name = {group: values[rows][~np.isnan(values[rows])] for group, rows in _members(attribute).items()}
    means = {group: _mean(sample) for group, sample in by_name.items() if len(sample)}
    samples = [by_name[group] for group in means]
    record = {"test": "chi-squared" if is_share else "Kruskal-Wallis", "rows": sum(map(len, samples))}
    lowest = highest = None
    gap = statistic = p_value = np.nan
    if len(samples) > 1 and np.ptp(np.concatenate(samples)) == 0:
        gap, statistic, p_value = 0.0, 0.0, 1.0
    elif len(samples) > 1:
        lowest, highest = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        gap = means[highest] - means[lowest]
        statistic, p_value = _chi_squared(samples, seed) if is_share else stats.kruskal(*samples)
    result = {"statistic": float(statistic), "p_value": float(p_value), "p_adjusted": np.nan}
    return record | {"lowest": lowest, "highest": highest, "gap": gap} | result


def _chi_squared(samples: list[Floats], seed: int) -> tuple[float, float]:
    """Simulated where a group is too small for the usual approximation."""
    from scipy import stats

    counts = np.array([np.bincount(sample.astype(np.intp), minlength=2) for sample in samples])
    is_sparse = stats.contingency.expected_freq(counts).min() < _LEAST_EXPECTED_COUNT
    method = stats.MonteCarloMethod(rng=np.random.default_rng(seed)) if is_sparse else None
    result = stats.chi2_contingency(counts, correction=False, method=method)
    return result.statistic, result.pvalue


def _members(attribute: Column) -> dict[str, NDArray[np.intp]]:
    values = attribute.values
    runs = np.split(np.argsort(values, kind="stable"), np.cumsum(np.bincount(values))[:-1])
    return {level: rows for level, rows in zip(attribute.levels or (), runs, strict=False) if len(rows)}


def _mean(values: NDArray, weight: Floats | None = None) -> float:
    return weighted_mean(values, weight) if len(values) else np.nan
