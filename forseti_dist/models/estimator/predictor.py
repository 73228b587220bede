"""A study's fitted model, with all that it takes to score a new table. It loads no scikit-learn."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.new_rows import TableReading
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.data.weights import for_fitting
from forseti_dist.interop.code.places import with_place
from forseti_dist.interop.code.sources import Sources
from forseti_dist.models.learner import FitCache, Learner
from forseti_dist.models.without import columns_withheld


@dataclass(frozen=True)
class Predictor:
    name: str  # of the model, with its setting
    fitted: Any = field(repr=False)
    reading: TableReading = field(repr=False)
    columns: tuple[str, ...]  # those that it reads
    outcomes: tuple[str, str] | None  # the unfavourable label and the favourable, if there are just those two
    reads_groups: bool
    is_built_in: bool
    sources: Sequence[Sources] = field(repr=False)
    notes: Sequence[str] = ()

    @classmethod
    def fit(
        cls,
        name: str,
        learner: Learner,
        table: Table,
        seed: int,
        reading: TableReading,
        outcomes: tuple[str, str] | None,
    ) -> Self:
        withheld = list(chain(*columns_withheld(learner)))
        columns = [each.name for each in table.features if spelled_as(each.name, withheld) is None]
        if reads_groups := learner.predicts_from_sensitive:
            columns += [each.name for each in table.sensitive if learner.only_attribute in (None, each.name)]
        with _blamed(f"fitting {name}", learner.is_built_in):
            learner.load()
            with as_in_a_worker():
                fitted = learner.fit(FitCache(for_fitting(table)), seed, _cores())
        own_code = list(learner.own_sources())
        return cls(name, fitted, reading, tuple(columns), outcomes, reads_groups, learner.is_built_in, own_code)

    def scores(self, table: Table) -> Floats:
        return self._answer("probability", table)

    def decisions(self, table: Table, scores: Floats | None = None) -> NDArray[np.bool_]:
        """An outside model is asked, whatever its scores."""
        if scores is None or hasattr(self.fitted, "answer"):
            scores = self._answer("decision", table)
        return scores >= THRESHOLD

    def _answer(self, answer: str, table: Table) -> Floats:
        table = table if self.reads_groups else replace(table, sensitive=())
        with _blamed(self.name, self.is_built_in), nullcontext() if self.is_built_in else as_in_a_worker():
            try:
                found = self._asked(answer, table)
            except Exception:
                # Some libraries refuse a DataFrame with a category that they have not met, but take a gap.
                known = [each.levels for each in self.reading.features]
                if self.is_built_in or known == [each.levels for each in table.features]:
                    raise
                found = self._asked(
                    answer, replace(table, features=tuple(map(_among, table.features, known, strict=True)))
                )
        if not np.isfinite(found).all():
            raise InputError(f"{self.name} gave a score that is not a number")
        return found

    def _asked(self, answer: str, table: Table) -> Floats:
        fitted = self.fitted
        return np.asarray(fitted.answer(answer, table) if hasattr(fitted, "answer") else fitted.score(table, _cores()))

    def __reduce__(self) -> tuple[Any, ...]:
        """The user's classes are imported under a private name, so their files go along."""
        return _restored, (self.sources, cloudpickle.dumps(vars(self) | {"sources": ()}))


def _restored(sources: Sequence[Sources], content: bytes) -> Predictor:
    for each in sources:
        each.install()
    return Predictor(**pickle.loads(content) | {"sources": sources})


def _among(column: Column, levels: tuple[str, ...] | None) -> Column:
    if levels is None:
        return column
    return Column(column.name, np.where(column.values < len(levels), column.values, -1), levels)


def _cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def _blamed(what: str, is_built_in: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_built_in:
            raise
        raise InputError(f"{what} failed: {with_place(error)}") from error
