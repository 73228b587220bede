"""What workers are given: a dataset's rows, and by key its trials and what is added to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.splits import Split, Splittable
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.data.table import Integers, Table
from forseti_dist.interop.code.function import OwnFunction, kind_of
from forseti_dist.job.manifest import DatasetRecord
from forseti_dist.models.learner import Learner
from forseti_dist.store.predictions import Layout

if TYPE_CHECKING:
    from forseti_dist.data.generated import Generated

_SEEDS, _STRIDE = 2**31, 1_327_217_885  # any library takes such a seed, and an odd stride repeats none


class Trial(NamedTuple):
    learner: Learner
    seed: int
    validates: bool  # judged on part of the training rows, for a selection
    posterior_draws: int = 0
    detail: int = 0  # one that is stored with less runs again


class Addition(NamedTuple):
    """What follows from a trial's scores, under a key of its own: one of the user's metrics, or else the scores."""

    trial: str
    metric: OwnFunction | None = None
    of_tricks: bool = False  # the metric on a reference's altered decisions
    repetitions: float = np.inf


@dataclass(frozen=True)
class Fresh:
    """A table that each repetition draws for itself."""

    generator: Synthetic | OwnFunction
    recipe: Recipe

    def draw(self, how: Split, seed: int, random: np.random.RandomState) -> Splittable:
        if isinstance(draw := self.generator, Synthetic):
            return Splittable(draw.draw(random).select(self.recipe.features or (), self.recipe.sensitive or ()))
        return self.read(draw, seed, lambda generated: generated.rows(how))

    def read[Found](self, draw: OwnFunction, seed: int, find: Callable[[Generated], Found]) -> Found:
        from forseti_dist.data.generated import Generated, as_frame

        drawn = draw(np.random.default_rng(seed_of(seed, "generator")), seed)
        if (frame := as_frame(drawn)) is None:
            raise draw.misfit(f"should return a DataFrame, not {kind_of(drawn)}")
        try:
            return find(Generated(frame, self.recipe))
        except InputError as error:
            raise draw.misfit(f"returned a table that does not fit the job: {str(error).rstrip('.')}") from None


@dataclass
class PlannedData:
    rows: Splittable | Fresh
    how: Split
    seed: int
    record: DatasetRecord
    trials: dict[str, Trial] = field(default_factory=dict)  # by key: models with equal settings are one trial
    additions: dict[str, Addition] = field(default_factory=dict)
    layout: Layout | None = None  # of kept predictions
    cells: int = 0
    test_rows: int = 0

    @property
    def references(self) -> dict[str, str]:
        return self.record.reference_groups

    def runs_own_code(self, key: str) -> bool:
        has_generator = isinstance(self.rows, Fresh) and isinstance(self.rows.generator, OwnFunction)
        return has_generator or bool(self.record.own_metrics) or not self.trials[key].learner.is_built_in

    def split(self, repetition: int, validates: bool = False) -> tuple[Table, Table, np.random.RandomState]:
        """Rows to fit on, rows to judge on, and a stream for whatever else all models must share."""
        rows, train, test, random = self.positions(repetition, validates)
        return rows.table.take(train), rows.table.take(test), random

    def positions(
        self, repetition: int, validates: bool = False
    ) -> tuple[Splittable, Integers, Integers, np.random.RandomState]:
        random = random_stream(seed := seed_of(self.seed, repetition))
        rows = self.rows.draw(self.how, seed, random) if isinstance(self.rows, Fresh) else self.rows
        train, test = rows.split(self.how, self.seed, repetition if rows is self.rows else 0, random)
        if validates:
            train, test = rows.validation(self.how, train, random_stream(seed_of(self.seed, repetition, "validation")))
        return rows, train, test, random

    def half_of(self, rows: Splittable, train: Integers, repetition: int) -> Table:
        return rows.table.take(rows.half(train, random_stream(seed_of(self.seed, repetition, "half"))))

    def model_seed(self, key: str, repetition: int) -> int:
        return seed_of(self.seed, repetition, self.trials[key].seed)


class Call(NamedTuple):
    function: OwnFunction
    needed: frozenset[str]  # the metrics that hypotheses ask of it


@dataclass
class PlannedCalls:
    seed: int
    trials: dict[str, Call]

    def seed_for(self, repetition: int) -> int:
        """The same for all functions, so that they are paired."""
        return (self.seed + repetition * _STRIDE) % _SEEDS


Planned = PlannedData | PlannedCalls
