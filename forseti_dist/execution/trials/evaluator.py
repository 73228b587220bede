"""One set of test rows, on which models predict one by one, and their predictions are measured together."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.splits import Splittable
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.execution.fitting import require_finite
from forseti_dist.execution.trials.diagnostics import roc
from forseti_dist.metrics.bands import count_bands
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import (
    CONSISTENCY,
    FLOOR_PREFIX,
    HIGH_PREFIX,
    LOW_PREFIX,
    SENSITIVE_SHIFT,
    SIZEABLE_PREFIX,
    metrics_of_scores,
)
from forseti_dist.metrics.floors import STUDY_DRAWS, fair_counts, metrics_and_floors
from forseti_dist.metrics.gaps import ClusteredGaps, counted_gaps, squared_gap_column
from forseti_dist.metrics.measure import EvaluationSet, counts_of, interval, midranks, sizeable_metrics
from forseti_dist.models.learner import Learner, edges_of, gives_scores, saved_seconds

_MOST_ROWS_REGROUPED = 2000


class Predictions(NamedTuple):
    """All that measuring needs of a model."""

    score: Floats  # of each test row
    gives_scores: bool  # and not only decisions
    of_model: dict[str, Any]  # the columns that take more of the model than these scores


class Counted(NamedTuple):
    """Predictions reduced to what metrics take, so that a sweep's scores are never all held at once."""

    row: dict[str, Any]
    group_counts: Floats
    squared_ranks: NDArray  # [label, group]
    if_fair: Integers
    accepted: NDArray[np.bool_]


class Evaluator:
    def __init__(
        self,
        rows: Splittable,
        positions: Integers,
        references: Mapping[str, str],
        random: np.random.RandomState,
        threads: int,
    ) -> None:
        self._test, self._threads = (test := rows.as_scored(positions)), threads
        self._asked = replace(test, label=rows.table.label.take(positions))  # no model sees the true labels
        self._evaluation = evaluation = EvaluationSet(test.label, test.sensitive, STUDY_DRAWS, random, references)
        self._sampled, self._regrouped = self._in_other_groups(random)
        # Each model's floors start from the same state, so that they do not depend on the other models.
        self._random, self._state = random, random.get_state(legacy=False)
        self._clustered = None
        if rows.unit is not None:
            self._clustered = ClusteredGaps(test.label, evaluation.group, evaluation.grouping, rows.unit[positions])

    def predict(
        self, learner: Learner, model: Any, seed: int, posterior_draws: int = 0, diagnosed: bool = False
    ) -> Predictions:
        started = perf_counter() + saved_seconds(model)
        score = require_finite(model.score(self._asked, self._threads))
        row: dict[str, Any] = {"predict_seconds": perf_counter() + saved_seconds(model) - started, SENSITIVE_SHIFT: 0.0}
        if learner.predicts_from_sensitive:
            before = score if self._sampled is self._test else model.score(self._sampled)
            row[SENSITIVE_SHIFT] = float(np.abs(model.score(self._regrouped) - before).mean())
        if posterior_draws:
            row |= self._credible_intervals(model, posterior_draws, seed)
        if diagnosed and gives_scores(model):
            row["edges"] = json.dumps(edges_of(model, self._test))
        return Predictions(score, gives_scores(model), row)

    def count(self, predictions: Predictions, diagnosed: bool = False, banded: bool = False) -> Counted:
        evaluation, score, row = self._evaluation, predictions.score, predictions.of_model.copy()
        if diagnosed and predictions.gives_scores:
            row["roc"] = roc(self._test.label, score)
        accepted, ranks, cells = score >= THRESHOLD, midranks(score), len(evaluation.cell_rows)
        if banded:
            row["bands"] = count_bands(evaluation.cell, cells, accepted, ranks)
        if self._clustered:
            row |= {name: float(gap) for name, gap in self._clustered.of(accepted, ranks).items()}
        if not predictions.gives_scores:
            row |= dict.fromkeys(self._of_scores(), np.nan)
        group_counts = evaluation.counts_from(evaluation.sums_by_cell([accepted.astype(float), ranks]))
        counts = counts_of(group_counts)
        self._random.set_state(self._state)
        return Counted(
            row | {"counts": counts.ravel().tolist()},
            group_counts,
            np.bincount(evaluation.cell, ranks**2, cells).reshape(-1, 2).T,
            fair_counts(counts, STUDY_DRAWS, self._random),
            accepted,
        )

    def measure(self, scored: Sequence[Counted], validates: bool) -> list[dict[str, Any]]:
        from forseti_dist.metrics.consistency import SAMPLED, consistency, permuted_consistency

        test, grouping, accepted = self._test, self._evaluation.grouping, np.array([each.accepted for each in scored])
        sums = np.stack([each.group_counts for each in scored], axis=1)
        found, joint = metrics_and_floors(sums, [each.if_fair for each in scored], grouping), GroupCounts(sums[:, :, 0])
        if not self._clustered:
            squared = np.concatenate([joint.counts, np.stack([each.squared_ranks for each in scored], axis=1)])
            found |= counted_gaps(joint, grouping, GroupCounts(squared))
        if validates:
            found |= sizeable_metrics(joint, grouping)
        # The mean over repetitions evens out the sample.
        found[CONSISTENCY] = consistency(test.features, accepted, SAMPLED, self._threads)
        found[FLOOR_PREFIX + CONSISTENCY] = permuted_consistency(found["positive_rate"], len(test.label))
        shared = {
            "test_rows": len(test.label),
            "test_positives": int(np.count_nonzero(test.label)),
            "groups": json.dumps(self._evaluation.group_names()),
        }
        return [
            dict(zip(found, values, strict=True)) | each.row | shared
            for each, values in zip(scored, np.array(list(found.values())).T.tolist(), strict=True)
        ]

    def _of_scores(self) -> Iterator[str]:
        """The columns that decisions alone leave undefined."""
        attributes = tuple(column.name for column in self._test.sensitive)
        overall, *between = metrics_of_scores(attributes)
        yield overall
        yield from (prefix + name for name in between for prefix in ("", FLOOR_PREFIX, SIZEABLE_PREFIX))
        yield from (squared_gap_column("rank", attribute) for attribute in attributes)

    def _in_other_groups(self, random: np.random.RandomState) -> tuple[Table, Table]:
        """Some test rows, and the same with each moved to another intersectional group, drawn evenly."""
        sampled, group, levels = self._test, self._evaluation.group, self._evaluation.levels
        if len(group) > _MOST_ROWS_REGROUPED:
            rows = random.randint(len(group), size=_MOST_ROWS_REGROUPED)
            sampled, group = sampled.take(rows), group[rows]
        other = (group + random.randint(1, max(len(levels), 2), len(group))) % len(levels)
        moved = zip(sampled.sensitive, levels[other].T.astype(np.int32, order="C"), strict=True)
        return sampled, replace(
            sampled, sensitive=tuple(Column(column.name, values, column.levels) for column, values in moved)
        )

    def _credible_intervals(self, model: Any, draws: int, seed: int) -> dict[str, float]:
        evaluation = EvaluationSet(self._test.label, self._test.sensitive, references=self._evaluation.references)
        drawn = evaluation.metrics(
            [evaluation.group_counts(score) for score in model.posterior_scores(self._test, draws, seed)]
        )
        return {
            prefix + name: float(end)
            for name, values in drawn.items()
            for prefix, end in zip((LOW_PREFIX, HIGH_PREFIX), interval(values), strict=True)
        }
