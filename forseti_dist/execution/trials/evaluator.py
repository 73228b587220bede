"""One set of test rows, on which models predict one by one, and their predictions are measured together."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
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
from forseti_dist.metrics.clustered import ClusteredGaps
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import (
    CONSISTENCY,
    FLOOR_PREFIX,
    HIGH_PREFIX,
    LOW_PREFIX,
    PERFORMANCE,
    SENSITIVE_SHIFT,
    SIZEABLE_PREFIX,
    SLOPES,
    WEIGHTED_SIZES,
    metrics_of_scores,
)
from forseti_dist.metrics.floors import (
    STUDY_DRAWS,
    as_if_shuffled,
    fair_counts,
    metrics_and_floors,
    normals,
    rank_variance,
)
from forseti_dist.metrics.gaps import counted_gaps, squared_gap_column
from forseti_dist.metrics.losses import MOST_ROWS_AT_ONCE, are_probabilities, loss_sums, slopes
from forseti_dist.metrics.measure import EvaluationSet, counts_of, interval, midranks, sizeable_metrics
from forseti_dist.models.learner import Learner, edges_of, gives_probabilities, gives_scores, saved_seconds

_MOST_ROWS_REGROUPED, _MOST_ROWS_KEPT = 2000, 1000
_BESIDE_ONE_HALF = 1e-5


class Predictions(NamedTuple):
    """All that measuring needs of a model."""

    score: Floats  # of each test row
    gives_scores: bool  # and not only decisions
    of_model: dict[str, Any]  # the columns that take more of the model than these scores
    probability: Floats | None = None  # the score itself, unless an outside model's decisions moved that


class Counted(NamedTuple):
    """Predictions reduced to what metrics take, so that a sweep's scores are never all held at once."""

    row: dict[str, Any]
    shuffled: Floats  # [6, the real order and then each shuffle, group]
    squares: Floats | None  # of the weights
    losses: Floats | None  # by group and label
    probability: Floats | None  # in their place, of so few rows that all models' are added up at once
    pooled: bool
    squared_ranks: NDArray  # [label, group]
    if_fair: NDArray
    accepted: NDArray[np.bool_]


class Evaluator:
    def __init__(
        self,
        rows: Splittable,
        positions: Integers,
        references: Mapping[str, str],
        random: np.random.RandomState,
        threads: int,
        with_all_floors: bool = True,
        with_slopes: bool = True,
    ) -> None:
        self._test, self._threads = (test := rows.as_scored(positions)), threads
        self._asked = replace(test, label=rows.table.label.take(positions))  # no model sees the true labels
        self._evaluation = evaluation = EvaluationSet(
            test.label, test.sensitive, STUDY_DRAWS, random, references, weight=test.weight
        )
        self._sampled, self._regrouped = self._in_other_groups(random)
        # Each model's floors start from the same state, so that they do not depend on the other models.
        self._random, self._state = random, random.get_state(legacy=False)
        self._luck = normals(evaluation.grouping, STUDY_DRAWS, random) if with_all_floors else None
        self._with_slopes = with_slopes
        self._clustered, self._all_weights = None, rows.table.weight
        if rows.unit is not None or test.weight is not None:
            unit = None if rows.unit is None else rows.unit[positions]
            self._clustered = ClusteredGaps(test.label, evaluation.group, evaluation.grouping, unit, test.weight)

    def predict(
        self, learner: Learner, model: Any, seed: int, posterior_draws: int = 0, diagnosed: bool = False
    ) -> Predictions:
        started = perf_counter() + saved_seconds(model)
        score = require_finite(model.score(self._asked, self._threads))
        row: dict[str, Any] = {"predict_seconds": perf_counter() + saved_seconds(model) - started, SENSITIVE_SHIFT: 0.0}
        if learner.predicts_from_sensitive:
            before = score if self._sampled is self._test else model.score(self._sampled)
            shift = np.abs(model.score(self._regrouped) - before)
            row[SENSITIVE_SHIFT] = float(np.average(shift, weights=self._sampled.weight))
        if posterior_draws:
            row |= self._credible_intervals(model, posterior_draws, seed)
        if diagnosed and gives_scores(model):
            row["edges"] = json.dumps(edges_of(model, self._test))
        return Predictions(score, gives_scores(model), row, self._probability(model, score))

    def count(
        self, predictions: Predictions, diagnosed: bool = False, banded: bool = False, pooled: bool = True
    ) -> Counted:
        """`pooled` is for the repetitions whose groups are added up."""
        evaluation, score, row = self._evaluation, predictions.score, predictions.of_model.copy()
        label, weight, probability = self._test.label, self._test.weight, predictions.probability
        if diagnosed and predictions.gives_scores:
            row["roc"] = roc(label, score, weight)
        accepted, ranks, cells = score >= THRESHOLD, midranks(score, weight), len(evaluation.cell_rows)
        if banded:
            row["bands"] = count_bands(evaluation.cell, cells, accepted, ranks, weight)
        if self._clustered:
            row |= {name: float(gap) for name, gap in self._clustered.of(accepted, ranks, probability).items()}
        if not predictions.gives_scores:
            row |= dict.fromkeys(self._of_scores(), np.nan)
        losses = None
        if probability is not None and len(label) > _MOST_ROWS_KEPT:
            losses, probability = loss_sums(evaluation.cell, cells, label, probability, weight), None
        shuffled = evaluation.counts_from(evaluation.sums_by_cell([accepted.astype(float), ranks]))
        joint = GroupCounts(shuffled[:, 0], squares=evaluation.squares(accepted))
        counts, squares = counts_of(joint), None if joint.squares is None else joint.squares.T
        self._random.set_state(self._state)
        if_fair = fair_counts(counts, STUDY_DRAWS, self._random, squares)
        if squares is not None:
            shuffled = as_if_shuffled(joint, rank_variance(ranks, weight), STUDY_DRAWS, self._random)
            row |= self._weighted_sizes(joint, accepted, pooled)
        row["counts"] = counts.ravel().tolist()
        squared_ranks = np.bincount(evaluation.cell, ranks**2, cells).reshape(-1, 2).T
        return Counted(row, shuffled, joint.squares, losses, probability, pooled, squared_ranks, if_fair, accepted)

    def measure(self, scored: Sequence[Counted], validates: bool) -> list[dict[str, Any]]:
        from forseti_dist.metrics.consistency import SAMPLED, consistency, permuted_consistency, weight_of_a_copy

        test, grouping, accepted = self._test, self._evaluation.grouping, np.array([each.accepted for each in scored])
        shuffled = np.stack([each.shuffled for each in scored], axis=1)
        squares = None if test.weight is None else np.array([each.squares for each in scored]).swapaxes(0, 1)
        by_label = self._losses(scored)
        losses = None if by_label is None else by_label[..., 0] + by_label[..., 1]
        joint = GroupCounts(np.ascontiguousarray(shuffled[:, :, 0]), squares=squares, losses=losses)
        found = metrics_and_floors(joint, shuffled, [each.if_fair for each in scored], self._luck, grouping)
        if by_label is not None and self._with_slopes:
            found |= zip(SLOPES.values(), slopes(by_label.sum(axis=-2)), strict=True)
        if losses is not None:
            for each, totals in zip(scored, losses[1].transpose(1, 2, 0).astype("<f4"), strict=True):
                if each.pooled and (each.losses is not None or each.probability is not None):
                    each.row["losses"] = totals.tobytes()
        if not self._clustered:
            squared = np.concatenate([joint.counts, np.stack([each.squared_ranks for each in scored], axis=1)])
            found |= counted_gaps(joint, grouping, GroupCounts(squared))
        if validates:
            found |= sizeable_metrics(joint, grouping)
        weights = test.weight, weight_of_a_copy(self._all_weights)
        # The mean over repetitions evens out the sample.
        found[CONSISTENCY] = consistency(test.features, accepted, SAMPLED, self._threads, *weights)
        found[FLOOR_PREFIX + CONSISTENCY] = permuted_consistency(found["positive_rate"], len(test.label), *weights)
        shared = {
            "test_rows": len(test.label),
            "test_positives": int(np.count_nonzero(test.label)),
            "groups": json.dumps(self._evaluation.group_names()),
        }
        return [
            dict(zip(found, values, strict=True)) | each.row | shared
            for each, values in zip(scored, np.array(list(found.values())).T.tolist(), strict=True)
        ]

    def _losses(self, scored: Sequence[Counted]) -> Floats | None:
        """[field, series, model, group, label], with NaN for a model that gives no probabilities."""
        test, cell, cells = self._test, self._evaluation.cell, len(self._evaluation.cell_rows)
        found = [([model], each.losses) for model, each in enumerate(scored) if each.losses is not None]
        kept = {model: each.probability for model, each in enumerate(scored) if each.probability is not None}
        # No model's rows are added up in two parts, so its last digit does not depend on the others.
        for models in batched(kept, MOST_ROWS_AT_ONCE // _MOST_ROWS_KEPT, strict=False):
            place, times = (cell + cells * np.arange(len(models))[:, None]).ravel(), len(models)
            label, probability = np.concatenate([test.label] * times), np.concatenate([kept[each] for each in models])
            weight = None if test.weight is None else np.concatenate([test.weight] * times)
            found.append((list(models), loss_sums(place, cells * times, label, probability, weight)))
        if not found:
            return None
        losses = np.full((*(fields := found[0][1].shape[:2]), len(scored), cells // 2, 2), np.nan)
        for positions, sums in found:
            losses[:, :, positions] = sums.reshape(*fields, len(positions), -1, 2)
        return losses

    def _probability(self, model: Any, score: Floats) -> Floats | None:
        if not gives_probabilities(model):
            return None
        # An outside model's score lies beside one half wherever its `predict` overruled its probability.
        if hasattr(model, "answer") and (np.abs(score - THRESHOLD) < _BESIDE_ONE_HALF).any():
            score = require_finite(model.answer("probability", self._asked))
        return score if are_probabilities(score) else None

    def _weighted_sizes(self, joint: GroupCounts, accepted: NDArray[np.bool_], pooled: bool) -> dict[str, Any]:
        everyone = joint.total
        sizes = everyone.positives / everyone.rows, *(everyone.effective(name)[1] for name in ("fpr", "tpr"))
        found: dict[str, Any] = {name: size.item() for name, size in zip(WEIGHTED_SIZES, sizes, strict=True)}
        if pooled and joint.squares is not None:
            rows = self._evaluation.confusion(accepted).sum(axis=1)
            found["weights"] = np.vstack([joint.squares, rows]).T.astype("<f8").tobytes()
        return found

    def _of_scores(self) -> Iterator[str]:
        """The columns that decisions alone leave undefined."""
        attributes = tuple(column.name for column in self._test.sensitive)
        for name in metrics_of_scores(attributes):
            yield from (
                prefix + name for prefix in (("",) if name in PERFORMANCE else ("", FLOOR_PREFIX, SIZEABLE_PREFIX))
            )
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
        test, references = self._test, self._evaluation.references
        evaluation = EvaluationSet(test.label, test.sensitive, references=references, weight=test.weight)
        drawn = evaluation.metrics(
            [evaluation.group_counts(score) for score in model.posterior_scores(self._test, draws, seed)]
        )
        return {
            prefix + name: float(end)
            for name, values in drawn.items()
            for prefix, end in zip((LOW_PREFIX, HIGH_PREFIX), interval(values), strict=True)
        }
