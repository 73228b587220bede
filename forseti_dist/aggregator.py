"""The one place that results stream to: it stores them, and at the end tests and saves the study."""

import pandas as pd

from forseti_dist.analysis.hypotheses import run_tests
from forseti_dist.analysis.summary import summarise
from forseti_dist.job.schema import Job
from forseti_dist.kinds.evaluate import Failure, Outcome
from forseti_dist.metrics.definitions import FLOOR_PREFIX, TIMINGS, fairness_metric, metric_names
from forseti_dist.plan import PlannedData
from forseti_dist.provenance import record_job
from forseti_dist.store import Store
from forseti_dist.study import FAILURE_COLUMNS, Study, save


class Aggregator:
    def __init__(self, job: Job, planned: list[PlannedData], store: Store) -> None:
        self._job, self._store = job, store
        self._failures: list[Failure] = []
        self._metrics = {source.title: metric_names(source.sensitive_columns) for source in job.data}
        self._names = pd.DataFrame(
            [(data.source.title, model, key) for data in planned for model, key in data.key_of_model.items()],
            columns=["dataset", "model", "key"],
        )

    def add(self, outcome: Outcome) -> None:
        self._store.add(outcome.rows)
        self._failures += outcome.failures

    def finish(self) -> Study:
        self._store.flush()
        job, results = self._job, self._results()
        questions = {
            dataset: [asked for asked in job.hypotheses if asked.metric in (*metrics, *TIMINGS)]
            for dataset, metrics in self._metrics.items()
        }
        tests = run_tests(results, questions, job.designs(), job.split.test_size)
        failures = self._named(pd.DataFrame(self._failures, columns=Failure._fields))[FAILURE_COLUMNS]
        study = Study(results, summarise(results), tests, failures, self._store.folder)
        save(study, self._store)
        record_job(job, self._store)
        return study

    def _results(self) -> pd.DataFrame:
        metrics = list(dict.fromkeys(name for names in self._metrics.values() for name in names))
        columns = [*metrics, *(FLOOR_PREFIX + name for name in metrics if fairness_metric(name)), *TIMINGS]
        trials = self._store.trials(columns)
        if trials is None:
            trials = pd.DataFrame(columns=["key", "repetition"])
        results = self._named(trials[trials["repetition"] < self._job.repetitions])
        return results.reindex(columns=["dataset", "repetition", "model", *columns])

    def _named(self, trials: pd.DataFrame) -> pd.DataFrame:
        """This job's trials under its names for them, in its order of datasets and models."""
        names = self._names.assign(dataset_order=pd.factorize(self._names["dataset"])[0], order=self._names.index)
        named = names.merge(trials.astype({"key": names["key"].dtype, "repetition": "int64"}), on="key")
        return named.sort_values(["dataset_order", "repetition", "order"], ignore_index=True)
