"""Fit models on a repetition's training rows and measure them on its test or validation rows."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from itertools import starmap
from time import perf_counter
from typing import Any, NamedTuple

from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.execution.failures import described
from forseti_dist.execution.trials.diagnostics import DIAGNOSED_REPETITIONS
from forseti_dist.execution.trials.evaluator import Evaluator, Scored
from forseti_dist.job.manifest import WITH_BANDS, WITH_GAPS
from forseti_dist.job.plan import PlainUnit, PlannedData, Unit
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.models.learner import FitCache
from forseti_dist.store import MOST_REPETITIONS_COUNTED

Limit = Callable[[], AbstractContextManager]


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
            return outcome.fail([unit], described(error, data))
    for key in unit.keys:
        outcome.add(_contained(data, unit._replace(keys=(key,)), validates, limit, threads))
    return outcome


def _evaluate_unit(data: PlannedData, unit: Unit, validates: bool, limit: Limit, threads: int) -> Outcome:
    started, outcome = perf_counter(), Outcome()
    split = _Split(data, unit.repetition, validates, threads)
    shared_seconds, scored = perf_counter() - started, []
    for key in unit.keys:
        try:
            data.trials[key].learner.load()  # imports and compiles, which is no trial's time
            scored.append(split.score(key, limit))
        except Exception as error:
            outcome.fail([unit._replace(keys=(key,))], described(error, data))
    if scored:
        started = perf_counter()
        outcome.rows = split.measure(scored)
        shared_seconds += perf_counter() - started
        for row in outcome.rows:
            row["trial_seconds"] += shared_seconds / len(scored)
    return outcome


class _Split:
    """One repetition's rows, with all that its models share.

    With a fixed test file its test rows are a resample. Each model is then also measured on the file as it is, for the
    mean over fits, and fitted again to half of the training rows, so that tests allow for the luck of those too.
    """

    def __init__(self, data: PlannedData, repetition: int, validates: bool, threads: int) -> None:
        self._data, self._repetition, self._validates, self._threads = data, repetition, validates, threads
        rows, train, test, random = data.positions(repetition, validates)
        self._train = FitCache(rows.table.take(train))
        self._evaluators = {"": Evaluator(rows, test, data.references, random, threads)}
        if rows.in_test is not None and not validates:
            self._half = FitCache(data.half_of(rows, train, repetition))
            random = random_stream(seed_of(data.seed, repetition, "file"))
            file = Evaluator(rows, rows.in_test.nonzero()[0], data.references, random, threads)
            self._evaluators |= {FILE_PREFIX: file, REFIT_PREFIX: self._evaluators[""]}

    def score(self, key: str, limit: Limit) -> list[Scored]:
        """For each evaluator."""
        trial, seed, evaluator = (
            self._data.trials[key],
            self._data.model_seed(key, self._repetition),
            self._evaluators[""],
        )
        with limit():
            started, fit_started = perf_counter(), self._train.clock()
            model = trial.learner.fit(self._train, seed, self._threads)
            fit_seconds = self._train.clock() - fit_started
            scored = [
                evaluator.score(
                    trial.learner,
                    model,
                    seed,
                    posterior_draws=trial.posterior_draws,
                    diagnosed=self._repetition < DIAGNOSED_REPETITIONS and not self._validates,
                    banded=self._repetition < MOST_REPETITIONS_COUNTED and trial.detail == WITH_BANDS,
                )
            ]
        if FILE_PREFIX in self._evaluators:
            with limit():
                scored.append(self._evaluators[FILE_PREFIX].score(trial.learner, model, seed))
                scored.append(evaluator.score(trial.learner, trial.learner.fit(self._half, seed, self._threads), seed))
        scored[0].row.update(
            key=key,
            repetition=self._repetition,
            detail=max(trial.detail, WITH_GAPS),
            fit_seconds=fit_seconds,
            trial_seconds=perf_counter() - started,
        )
        return scored

    def measure(self, scored: list[list[Scored]]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in scored]
        for (prefix, evaluator), its_own in zip(self._evaluators.items(), zip(*scored, strict=True), strict=True):
            for row, found in zip(rows, evaluator.measure(its_own, self._validates), strict=True):
                row |= {prefix + name: value for name, value in found.items()} if prefix else found
        return rows
