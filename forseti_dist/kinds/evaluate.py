"""Fit models on a repetition's training rows and measure them on its test or validation rows."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import starmap
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.kinds.portraits import PORTRAYED_REPETITIONS, portrait
from forseti_dist.learners.base import Rows
from forseti_dist.metrics.definitions import CONSISTENCY, FLOOR_PREFIX, HIGH_PREFIX, LOW_PREFIX, SENSITIVE_SHIFT
from forseti_dist.metrics.measure import Audience, counts_of, interval
from forseti_dist.plan import PlainUnit, PlannedData, Trial, Unit

Limit = Callable[[], AbstractContextManager]

_SHUFFLES = 10
_MOST_ROWS_REGROUPED = 2000


class Failure(NamedTuple):
    key: str
    repetition: int
    error: str


@dataclass
class Outcome:
    rows: list[dict[str, Any]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.rows += other.rows
        self.failures += other.failures

    def fail(self, units: Sequence[Unit], error: str) -> "Outcome":
        self.failures += [Failure(key, unit.repetition, error) for unit in units for key in unit.keys]
        return self


class _Scored(NamedTuple):
    row: dict[str, Any]
    tally: Floats
    accepted: NDArray[np.bool_]


def evaluate(
    planned: Sequence[PlannedData], units: Sequence[PlainUnit], limit: Limit = nullcontext, threads: int = 1
) -> Outcome:
    """Each trial runs inside `limit()`. One that raises becomes a failure, and spares the rest."""
    import_module("forseti_dist.metrics.consistency")  # compiles, which is no trial's time
    outcome = Outcome()
    for unit in starmap(Unit, units):
        data = planned[unit.dataset]
        for validates in (False, True):
            if keys := tuple(key for key in unit.keys if data.trials[key].validates == validates):
                outcome.add(_contained(data, unit._replace(keys=keys), validates, limit, threads))
    return outcome


def _contained(data: PlannedData, unit: Unit, validates: bool, limit: Limit, threads: int) -> Outcome:
    """If what the trials share raises, each runs by itself."""
    outcome = Outcome()
    try:
        return _evaluate_unit(data, unit, validates, limit, threads)
    except Exception as error:
        if len(unit.keys) == 1:
            return outcome.fail([unit], described(error))
    for key in unit.keys:
        outcome.add(_contained(data, unit._replace(keys=(key,)), validates, limit, threads))
    return outcome


def described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def require_finite(score: Floats) -> Floats:
    if not np.isfinite(score).all():
        raise FloatingPointError("the model gave a score that is not a number")
    return score


def _evaluate_unit(data: PlannedData, unit: Unit, validates: bool, limit: Limit, threads: int) -> Outcome:
    started, outcome = perf_counter(), Outcome()
    bench = _Bench(*data.split(unit.repetition, validates), threads)
    shared_seconds, scored = perf_counter() - started, []
    portrayed = unit.repetition < PORTRAYED_REPETITIONS and not validates
    for key in unit.keys:
        try:
            data.trials[key].learner.load()  # imports and compiles, which is no trial's time
            with limit():
                found = bench.score(data.trials[key], data.model_seed(key, unit.repetition), portrayed)
            found.row.update(key=key, repetition=unit.repetition)
            scored.append(found)
        except Exception as error:
            outcome.fail([unit._replace(keys=(key,))], described(error))
    if scored:
        started = perf_counter()
        rows = bench.measure(scored)
        for row in rows:
            row["trial_seconds"] += (shared_seconds + perf_counter() - started) / len(rows)
        outcome.rows += rows
    return outcome


class _Bench:
    """One split, with all that its models share."""

    def __init__(self, train: Table, test: Table, random: np.random.RandomState, threads: int) -> None:
        self._train, self._test, self._threads = Rows(train), test, threads
        self._audience = Audience(test.label, test.sensitive, _SHUFFLES, random)
        self._sampled, self._regrouped = self._in_other_groups(random)

    def score(self, trial: Trial, seed: int, portrayed: bool) -> _Scored:
        started, fit_started = perf_counter(), self._train.clock()
        model: Any = trial.learner.fit(self._train, seed, self._threads)
        fitted, fit_seconds = perf_counter(), self._train.clock() - fit_started
        score = require_finite(model.score(self._test, self._threads))
        row = {"fit_seconds": fit_seconds, "predict_seconds": perf_counter() - fitted, SENSITIVE_SHIFT: 0.0}
        if trial.learner.predicts_from_sensitive:
            before = score if self._sampled is self._test else model.score(self._sampled)
            row[SENSITIVE_SHIFT] = float(np.abs(model.score(self._regrouped) - before).mean())
        if trial.posterior_draws:
            row |= self._credible_intervals(model, trial.posterior_draws, seed)
        if portrayed:
            row |= portrait(model, self._test, score)
        tally = self._audience.tally(score)
        return _Scored(row | {"trial_seconds": perf_counter() - started}, tally, score >= THRESHOLD)

    def measure(self, scored: list[_Scored]) -> list[dict[str, Any]]:
        from forseti_dist.metrics.consistency import SAMPLED, blind_consistency, consistency

        test, accepted = self._test, np.array([each.accepted for each in scored])
        found = self._audience.metrics([each.tally for each in scored])
        # The mean over repetitions evens out the sample.
        found[CONSISTENCY] = consistency(test.features, accepted, SAMPLED, self._threads)
        found[FLOOR_PREFIX + CONSISTENCY] = blind_consistency(found["positive_rate"], len(test.label))
        shared = {
            "test_rows": len(test.label),
            "test_positives": int(np.count_nonzero(test.label)),
            "groups": json.dumps(self._audience.group_names()),
        }
        return [
            dict(zip(found, values, strict=True))
            | each.row
            | shared
            | {"counts": counts_of(each.tally).ravel().tolist()}
            for each, values in zip(scored, np.array(list(found.values())).T.tolist(), strict=True)
        ]

    def _in_other_groups(self, random: np.random.RandomState) -> tuple[Table, Table]:
        """Some test rows, and the same with each moved to another intersectional group, drawn evenly."""
        sampled, group, levels = self._test, self._audience.group, self._audience.levels
        if len(group) > _MOST_ROWS_REGROUPED:
            rows = random.randint(len(group), size=_MOST_ROWS_REGROUPED)
            sampled, group = sampled.take(rows), group[rows]
        other = (group + random.randint(1, max(len(levels), 2), len(group))) % len(levels)
        moved = zip(sampled.sensitive, levels[other].T.astype(np.int32, order="C"), strict=True)
        return sampled, replace(
            sampled, sensitive=tuple(Column(column.name, values, column.levels) for column, values in moved)
        )

    def _credible_intervals(self, model: Any, draws: int, seed: int) -> dict[str, float]:
        audience = Audience(self._test.label, self._test.sensitive)
        drawn = audience.metrics([audience.tally(score) for score in model.posterior_scores(self._test, draws, seed)])
        return {
            prefix + name: float(end)
            for name, values in drawn.items()
            for prefix, end in zip((LOW_PREFIX, HIGH_PREFIX), interval(values), strict=True)
        }
