"""A job as trials: one per dataset, repetition and model, keyed by everything that decides its result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.public import DATASETS
from forseti_dist.data.table import Table, split
from forseti_dist.job.schema import Job
from forseti_dist.job.sources import Source
from forseti_dist.learners import Learner, model_identity, model_settings
from forseti_dist.seeds import digest, random_stream, seed_of

# Raise this whenever the generator, the split, the binning or a metric starts to give other numbers.
METHOD_VERSION = 1


class Unit(NamedTuple):
    """Trials that share a split, and so run together."""

    dataset: int
    repetition: int
    keys: tuple[str, ...]


@dataclass(frozen=True)
class PlannedData:
    source: Source
    table: Table | None  # None where each repetition draws its own
    content_hash: str | None
    seed: int
    test_size: float
    key_of_model: dict[str, str]
    learners: dict[str, Learner]  # by key: models with equal settings are one trial

    def split(self, repetition: int) -> tuple[Table, Table, np.random.RandomState]:
        """Training rows, test rows, and a stream for whatever else all models must share."""
        random = random_stream(seed_of(self.seed, repetition))
        table = self.table
        if table is None:
            assert self.source.synthetic is not None
            table = self.source.synthetic.draw(random).select(
                self.source.feature_columns, self.source.sensitive_columns
            )
        return *split(table, self.test_size, random), random

    def model_seed(self, key: str, repetition: int) -> int:
        return seed_of(self.seed, repetition, model_settings(self.learners[key]))


def plan(job: Job) -> list[PlannedData]:
    """Load the job's data, and fail now on what would fail every trial."""
    planned = [_plan_data(job, source) for source in job.data]
    for data in planned:
        data.split(0)
    return planned


def _plan_data(job: Job, source: Source) -> PlannedData:
    table = DATASETS[source.dataset].table(source.feature_columns, source.sensitive_columns) if source.dataset else None
    content_hash = table.content_hash() if table else None
    identity = (METHOD_VERSION, job.seed, source.resolved(), content_hash, job.split.model_dump())
    keys = {name: digest(identity, model_identity(model)) for name, model in job.models.items()}
    learners = {keys[name]: model for name, model in job.models.items()}
    seed = seed_of(job.seed, source.origin())
    return PlannedData(source, table, content_hash, seed, job.split.test_size, keys, learners)


class Pending:
    """The trials of a plan that are not stored yet."""

    def __init__(self, planned: list[PlannedData], repetitions: int, stored: Mapping[str, NDArray]) -> None:
        self._missing: list[dict[str, NDArray[np.bool_]]] = []
        claimed: set[str] = set()
        for data in planned:
            fresh = [key for key in data.learners if key not in claimed]
            claimed.update(fresh)
            self._missing.append({key: ~np.isin(np.arange(repetitions), stored.get(key, [])) for key in fresh})
        self.trials = sum(int(missing.sum()) for by_key in self._missing for missing in by_key.values())
        self.stored = len(claimed) * repetitions - self.trials

    def units(self, workers: int) -> tuple[Iterator[Unit], int]:
        """The units, and their number. With fewer repetitions than workers, models run apart."""
        repetitions = [np.flatnonzero(np.any(list(by_key.values()), axis=0)).tolist() for by_key in self._missing]
        together = sum(map(len, repetitions))

        def each() -> Iterator[Unit]:
            for dataset, missing in enumerate(self._missing):
                for repetition in repetitions[dataset]:
                    keys = tuple(key for key in missing if missing[key][repetition])
                    for part in [keys] if together >= workers else [(key,) for key in keys]:
                        yield Unit(dataset, repetition, part)

        return each(), together if together >= workers else self.trials
