"""The one place that results stream to: it stores them, and at the end analyses and saves the study."""

import io

import pandas as pd
import scipy.special  # noqa: F401  The verdicts need it, and now it loads while Ray starts.

from forseti_dist.analysis import counts
from forseti_dist.analysis.analyse import analyse
from forseti_dist.analysis.explanations.stored import Stored
from forseti_dist.analysis.explanations.tables import explanation_tables
from forseti_dist.analysis.migration import completed
from forseti_dist.analysis.own_metrics import whole_trials, with_returned_metrics
from forseti_dist.analysis.results import assemble, named_failures
from forseti_dist.analysis.study import Study, save
from forseti_dist.execution.provenance import recorded_manifests
from forseti_dist.execution.trials.packing import Packed
from forseti_dist.job.manifest import Manifest
from forseti_dist.scheduler.tasks import BatchResult, Failure
from forseti_dist.store import MOST_REPETITIONS_COUNTED, Store

_FAILED = "failed-trials.parquet"


class Aggregator:
    def __init__(self, manifest: Manifest, store: Store, is_new_run: bool = False) -> None:
        """A new run tries the failed trials again, and so starts without the last one's failures."""
        self._manifest, self._store, self._is_new_run = manifest, store, is_new_run
        self._failures: list[Failure] = []

    def add(self, batch: BatchResult) -> None:
        rows, predictions = batch.results if isinstance(batch.results, Packed) else (batch.results, {})
        if predictions:
            self._store.predictions.add(predictions)
        if isinstance(rows, list):
            self._store.add(rows)
        else:
            self._store.add_part(rows.data)
        # An explanation's item is its entries, and it is of the first repetition.
        self._failures += [each if isinstance(each.item, int) else each._replace(item=0) for each in batch.failures]

    def finish(self) -> Study:
        store = self._store
        store.flush()
        manifest = with_returned_metrics(completed(self._manifest, store), store)
        trials = whole_trials(manifest, store, manifest.repetitions, manifest.trial_keys)
        failed, explained = self._still_failed(), Stored(manifest.explanations, store)
        failures = named_failures(manifest, failed)
        if len(unexplained := explained.failures(failed)):
            failures = pd.concat([failures, unexplained], ignore_index=True)
        results, keys = assemble(manifest, trials)
        first = min(manifest.repetitions, MOST_REPETITIONS_COUNTED)
        stored = counts.Stored(keys, lambda columns, wanted: store.trials(columns, first, wanted))
        study = Study(
            results=results,
            failures=failures,
            blueprint=manifest,
            path=store.folder,
            explanations=explanation_tables(explained),
            **analyse(manifest, results, stored if manifest.has_rows else None, recorded_manifests(store)),
        )
        save(study, store)
        return study

    def _still_failed(self) -> pd.DataFrame:
        failed = pd.DataFrame(self._failures, columns=["key", "repetition", "error"])
        if self._is_new_run:
            self._store.write_parquet(_FAILED, failed)
        elif content := self._store.read_bytes(_FAILED):
            # An interrupted run may since have finished some of them, or changed the job.
            failed = pd.read_parquet(io.BytesIO(content))
            named, by_key = pd.MultiIndex.from_frame(failed[["key", "repetition"]]), self._store.stored_repetitions({})
            stored = [(key, repetition) for key in set(failed["key"]) for repetition in by_key.get(key, ())]
            failed = failed[~named.isin(stored) & (failed["repetition"] < self._manifest.repetitions)]
        return failed
