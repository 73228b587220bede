"""The one place that results stream to: it stores them, and at the end analyses and saves the study."""

import io
from collections.abc import Callable, Iterable

import pandas as pd
import scipy.special  # noqa: F401  The verdicts need it, and now it loads while Ray starts.

from forseti_dist.analysis import analyse, counts
from forseti_dist.analysis.results import assemble, named_failures
from forseti_dist.blueprint import MOST_REPETITIONS_COUNTED, Blueprint
from forseti_dist.execution.worker import Delivery
from forseti_dist.explaining.stored import Stored
from forseti_dist.explaining.tables import explanation_tables
from forseti_dist.kinds.evaluate import Failure
from forseti_dist.migration import completed, read_trials
from forseti_dist.provenance import recorded_blueprints
from forseti_dist.store import Store
from forseti_dist.study import Study, save

_FAILED = "failed-trials.parquet"


class Aggregator:
    def __init__(self, blueprint: Blueprint, store: Store, is_new_run: bool = False) -> None:
        """A new run tries the failed trials again, and so starts without the last one's failures."""
        self._blueprint, self._store, self._is_new_run = blueprint, store, is_new_run
        self._failures: list[Failure] = []

    def add_all(self, deliveries: Iterable[Delivery], advance: Callable[[int, float | None], None]) -> None:
        for delivery in deliveries:
            self.add(delivery)
            advance(delivery.trials, delivery.seconds_left)
        self._store.flush()  # trials and explanations have different columns, so they share no part

    def add(self, delivery: Delivery) -> None:
        if delivery.part is not None:
            self._store.add_part(delivery.part.data)
        self._store.add(delivery.rows)
        self._failures += delivery.failures

    def finish(self) -> Study:
        store = self._store
        store.flush()
        blueprint = completed(self._blueprint, store)
        ours = {key for data in blueprint.datasets for key in (*data.keys.values(), *data.validation_keys.values())}
        trials = read_trials(blueprint, store, blueprint.repetitions, ours)
        failed, explained = self._still_failed(trials), Stored(blueprint.pieces, store)
        failures = named_failures(blueprint, failed)
        if len(unexplained := explained.failures(failed)):
            failures = pd.concat([failures, unexplained], ignore_index=True)
        results, keys = assemble(blueprint, trials)
        first = min(blueprint.repetitions, MOST_REPETITIONS_COUNTED)
        stored = counts.Stored(keys, lambda columns, wanted: store.trials(columns, first, wanted))
        study = Study(
            results=results,
            failures=failures,
            blueprint=blueprint,
            path=store.folder,
            explanations=explanation_tables(explained),
            **analyse(blueprint, results, stored, recorded_blueprints(store)),
        )
        save(study, store)
        return study

    def _still_failed(self, trials: pd.DataFrame) -> pd.DataFrame:
        failed = pd.DataFrame(self._failures, columns=Failure._fields)
        if self._is_new_run:
            self._store.write_parquet(_FAILED, failed)
        elif content := self._store.read_bytes(_FAILED):
            # An interrupted run may since have finished some of them, or changed the job.
            failed = pd.read_parquet(io.BytesIO(content))
            named, stored = (pd.MultiIndex.from_frame(table[["key", "repetition"]]) for table in (failed, trials))
            failed = failed[~named.isin(stored) & (failed["repetition"] < self._blueprint.repetitions)]
        return failed
