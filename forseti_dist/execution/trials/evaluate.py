"""Trials as a kind of task: data → fit → predict → measure, for the models that share a repetition's rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from time import perf_counter
from typing import Any

from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.execution.failures import described
from forseti_dist.execution.fitting import SplitData
from forseti_dist.execution.trials.additions import Additions, Scored, Scores
from forseti_dist.execution.trials.diagnostics import DIAGNOSED_REPETITIONS
from forseti_dist.execution.trials.evaluator import Counted, Evaluator, Predictions
from forseti_dist.execution.trials.packing import packed
from forseti_dist.job.manifest import WITH_BANDS, WITH_GAPS
from forseti_dist.job.planned import Fresh, PlannedData
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.metrics.floors import FLOORED_REPETITIONS
from forseti_dist.scheduler.limits import Limit
from forseti_dist.scheduler.tasks import Failure, Keys, TaskKind
from forseti_dist.store import MOST_REPETITIONS_COUNTED

KeptScores = Mapping[str, Mapping[int, Scores]]  # by trial and repetition


@dataclass(frozen=True)
class Trials(TaskKind):
    """An item is a repetition. A key is a trial's or an addition's, and one fit serves all of a trial's."""

    threads: int = 1
    trial_of: Mapping[str, str] = field(default_factory=dict)  # by addition
    read_scores: Callable[[Keys, Sequence[int]], KeptScores] | None = None
    scores: KeptScores = field(default_factory=dict)
    describe, pack = staticmethod(described), staticmethod(packed)

    def count_keys(self, keys: Keys) -> int:
        return len({self.trial_of.get(key, key) for key in keys})

    def with_threads(self, threads: int) -> Trials:
        return replace(self, threads=threads)

    def for_batch(self, keys: Keys, items: Sequence[int]) -> Trials:
        return replace(self, read_scores=None, scores=self.read_scores(keys, items) if self.read_scores else {})

    def load(self, data: PlannedData, keys: Keys) -> None:
        for trial in {self.trial_of.get(key, key) for key in keys} - self.scores.keys():
            import_module("forseti_dist.metrics.consistency")
            data.trials[trial].learner.load()
        for metric in filter(None, (data.additions[key].metric for key in keys if key in self.trial_of)):
            import_module("pandas")
            metric.load()

    def run(self, data: PlannedData, keys: Keys, item: int, limit: Limit) -> Iterator[Any]:
        by_trial = defaultdict(list)
        for key in keys:
            by_trial[self.trial_of.get(key, key)].append(key)
        for validates in (False, True):
            if chosen := {trial: each for trial, each in by_trial.items() if data.trials[trial].validates == validates}:
                yield from self._on_split(data, chosen, item, validates, limit)

    def _on_split(
        self, data: PlannedData, by_trial: dict[str, list[str]], repetition: int, validates: bool, limit: Limit
    ) -> Iterator[Any]:
        started, counted, seconds = perf_counter(), [], []
        with limit() if isinstance(data.rows, Fresh) else nullcontext():
            split = SplitData(data, repetition, validates)
        kept = {trial: self.scores.get(trial, {}).get(repetition) for trial in by_trial}
        stages = _Stages(split, self.threads, fits=not all(kept.values()))
        additions, shared_seconds = Additions(split), perf_counter() - started
        for trial, keys in by_trial.items():
            try:
                started = perf_counter()
                scores = kept[trial] or stages.scores_of(predictions := stages.fit_and_predict(trial, limit))
                if trial in keys:
                    counted.append(stages.count(trial, predictions))
                    seconds.append(perf_counter() - started)
            except Exception as error:
                yield from (Failure(key, repetition, described(error, data)) for key in keys)
                continue
            for key in (key for key in keys if key != trial):
                try:
                    with limit():
                        found = list(additions.results(key, scores))
                except Exception as error:
                    found = [Failure(key, repetition, described(error, data))]
                yield from found
        if counted:
            started, rows = perf_counter(), stages.measure(counted)
            shared_seconds += perf_counter() - started
            for row, its_own in zip(rows, seconds, strict=True):
                row["trial_seconds"] = its_own + shared_seconds / len(rows)
            yield from rows


class _Stages:
    """What follows the data. Predictions and measures are keyed as the fit is, and by their columns' prefix.

    With a fixed test file the test rows are a resample. Each model is then also measured on the file as it is, for the
    mean over fits, and fitted again to half of the training rows, so that tests allow for the luck of those too.
    """

    def __init__(self, split: SplitData, threads: int, fits: bool) -> None:
        self._split, self._threads, data, rows = split, threads, split.data, split.rows
        self._is_diagnosed = split.repetition < DIAGNOSED_REPETITIONS and not split.validates
        options = threads, split.repetition < FLOORED_REPETITIONS, data.record.design == "resplits"
        self._evaluators = {"": Evaluator(rows, split.test, data.references, split.random, *options)} if fits else {}
        if fits and split.file is not None:
            random = random_stream(seed_of(data.seed, split.repetition, "file"))
            file = Evaluator(rows, split.file, data.references, random, *options)
            self._evaluators |= {FILE_PREFIX: file, REFIT_PREFIX: self._evaluators[""]}

    @staticmethod
    def scores_of(found: dict[str, Predictions]) -> Scores:
        views = {"": found[FILE_PREFIX], REFIT_PREFIX: found[REFIT_PREFIX]} if FILE_PREFIX in found else found
        return {
            view: Scored(each.score if each.probability is None else each.probability, each.score >= THRESHOLD)
            for view, each in views.items()
        }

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
        pooled = repetition < MOST_REPETITIONS_COUNTED
        banded = pooled and detail == WITH_BANDS
        counted = {"": self._evaluators[""].count(predictions[""], self._is_diagnosed, banded, pooled)}
        counted[""].row.update(key=key, repetition=repetition, detail=max(detail, WITH_GAPS))
        return counted | {name: self._evaluators[name].count(each) for name, each in predictions.items() if name}

    def measure(self, counted: list[dict[str, Counted]]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in counted]
        for prefix, evaluator in self._evaluators.items():
            measured = evaluator.measure([each[prefix] for each in counted], self._split.validates)
            for row, found in zip(rows, measured, strict=True):
                row |= {prefix + name: value for name, value in found.items()} if prefix else found
        return rows
