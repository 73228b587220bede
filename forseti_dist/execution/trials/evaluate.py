"""Trials as a kind of task: data → fit → predict → measure, for the models that share a repetition's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np

from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.execution.failures import described
from forseti_dist.execution.fitting import SplitData
from forseti_dist.execution.trials.diagnostics import DIAGNOSED_REPETITIONS
from forseti_dist.execution.trials.evaluator import Counted, Evaluator, Predictions
from forseti_dist.job.manifest import WITH_BANDS, WITH_GAPS
from forseti_dist.job.plan import PlannedData
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.scheduler.limits import Limit
from forseti_dist.scheduler.tasks import Failure, Keys, TaskKind
from forseti_dist.store import MOST_REPETITIONS_COUNTED
from forseti_dist.store.parts import encode

# A shorter batch's rows go back as they are: a short study's workers then never load PyArrow.
_SECONDS_WORTH_A_PART = 1.0


@dataclass(frozen=True)
class Trials(TaskKind):
    """An item is a repetition, and a result is a row of the store."""

    threads: int = 1
    describe = staticmethod(described)

    def load(self, data: PlannedData, keys: Keys) -> None:
        import_module("forseti_dist.metrics.consistency")
        for key in keys:
            data.trials[key].learner.load()

    def run(self, data: PlannedData, keys: Keys, item: int, limit: Limit) -> Iterator[Any]:
        for validates in (False, True):
            if chosen := [key for key in keys if data.trials[key].validates == validates]:
                yield from self._on_split(data, chosen, item, validates, limit)

    def _on_split(
        self, data: PlannedData, keys: list[str], repetition: int, validates: bool, limit: Limit
    ) -> Iterator[Any]:
        started, counted, seconds = perf_counter(), [], []
        stages = _Stages(SplitData(data, repetition, validates), self.threads)
        shared_seconds = perf_counter() - started
        for key in keys:
            try:
                started = perf_counter()
                counted.append(stages.count(key, stages.fit_and_predict(key, limit)))
                seconds.append(perf_counter() - started)
            except Exception as error:
                yield Failure(key, repetition, described(error, data))
        if counted:
            started, rows = perf_counter(), stages.measure(counted)
            shared_seconds += perf_counter() - started
            for row, its_own in zip(rows, seconds, strict=True):
                row["trial_seconds"] = its_own + shared_seconds / len(rows)
            yield from rows

    def pack(self, results: list[Any], seconds: float) -> Any:
        """A finished part, which the driver only writes. As an array, Ray and pickle pass it on without copying."""
        return np.frombuffer(encode(results), np.uint8) if results and seconds >= _SECONDS_WORTH_A_PART else results


class _Stages:
    """What follows the data. Predictions and measures are keyed as the fit is, and by their columns' prefix.

    With a fixed test file the test rows are a resample. Each model is then also measured on the file as it is, for the
    mean over fits, and fitted again to half of the training rows, so that tests allow for the luck of those too.
    """

    def __init__(self, split: SplitData, threads: int) -> None:
        self._split, self._threads, data, rows = split, threads, split.data, split.rows
        self._is_diagnosed = split.repetition < DIAGNOSED_REPETITIONS and not split.validates
        if split.validates:  # a selection has only the labels that models train on
            rows = replace(rows, truth=None)
        self._evaluators = {"": Evaluator(rows, split.test, data.references, split.random, threads)}
        if rows.in_test is not None and not split.validates:
            random = random_stream(seed_of(data.seed, split.repetition, "file"))
            file = Evaluator(rows, rows.in_test.nonzero()[0], data.references, random, threads)
            self._evaluators |= {FILE_PREFIX: file, REFIT_PREFIX: self._evaluators[""]}

    def fit_and_predict(self, key: str, limit: Limit) -> dict[str, Predictions]:
        split, test = self._split, self._evaluators[""]
        trial, seed = split.data.trials[key], split.data.model_seed(key, split.repetition)
        with limit():
            started = split.train.clock()
            model = split.fit(key, self._threads)
            fit_seconds = split.train.clock() - started
            found = {"": test.predict(trial.learner, model, seed, trial.posterior_draws, self._is_diagnosed)}
        found[""].of_model["fit_seconds"] = fit_seconds
        if FILE_PREFIX in self._evaluators:
            with limit():
                found[FILE_PREFIX] = self._evaluators[FILE_PREFIX].predict(trial.learner, model, seed)
                found[REFIT_PREFIX] = test.predict(trial.learner, split.fit(key, self._threads, on_half=True), seed)
        return found

    def count(self, key: str, predictions: dict[str, Predictions]) -> dict[str, Counted]:
        """The part of measuring that is done model by model."""
        detail, repetition = self._split.data.trials[key].detail, self._split.repetition
        banded = repetition < MOST_REPETITIONS_COUNTED and detail == WITH_BANDS
        counted = {"": self._evaluators[""].count(predictions[""], self._is_diagnosed, banded)}
        counted[""].row.update(key=key, repetition=repetition, detail=max(detail, WITH_GAPS))
        return counted | {name: self._evaluators[name].count(each) for name, each in predictions.items() if name}

    def measure(self, counted: list[dict[str, Counted]]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in counted]
        for prefix, evaluator in self._evaluators.items():
            measured = evaluator.measure([each[prefix] for each in counted], self._split.validates)
            for row, found in zip(rows, measured, strict=True):
                row |= {prefix + name: value for name, value in found.items()} if prefix else found
        return rows
