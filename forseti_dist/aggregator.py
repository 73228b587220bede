"""The one place that results stream to: it stores them, and at the end analyses and saves the study."""

import pandas as pd

from forseti_dist.analysis import analyse
from forseti_dist.analysis.results import MOST_REPETITIONS_COUNTED, assemble, named_failures, stored_columns
from forseti_dist.blueprint import Blueprint
from forseti_dist.kinds.evaluate import Failure, Outcome
from forseti_dist.store import Store
from forseti_dist.study import Study, save


class Aggregator:
    def __init__(self, blueprint: Blueprint, store: Store) -> None:
        self._blueprint, self._store = blueprint, store
        self._failures: list[Failure] = []

    def add(self, outcome: Outcome) -> None:
        self._store.add(outcome.rows)
        self._failures += outcome.failures

    def finish(self) -> Study:
        blueprint, store = self._blueprint, self._store
        store.flush()
        results, keys = assemble(blueprint, store.trials(stored_columns(blueprint), blueprint.repetitions))
        counted = store.trials(
            ["groups", "counts", "roc", "edges"], min(blueprint.repetitions, MOST_REPETITIONS_COUNTED)
        )
        study = Study(
            results=results,
            failures=named_failures(blueprint, pd.DataFrame(self._failures, columns=Failure._fields)),
            blueprint=blueprint,
            path=store.folder,
            **analyse(blueprint, results, keys, counted),
        )
        save(study, store)
        return study
