"""What is explained: a model as the first repetition's trial fits it, and that repetition's rows."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.table import Floats, Integers, Table
from forseti_dist.execution.fitting import SplitData, require_finite
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.tables import Score
from forseti_dist.job.planned import PlannedData
from forseti_dist.models.learner import Fitted
from forseti_dist.scheduler.limits import Limit


class ExplainedModel:
    def __init__(self, data: PlannedData, trial: str | None, limit: Limit) -> None:
        """The fit, and each call of the model, runs inside `limit()`."""
        self._data, self._trial, self._limit = data, trial or "", limit
        self.seed = seed_of(data.seed, "explain")
        self._split = split = SplitData(data, 0)
        # Shuffled, and alike for all models: the first few are then a fair sample even of a sorted file.
        self.row_numbers = random_stream(self.seed).permutation(split.test)
        self.table, self.train, self.test = split.rows.table, split.train.table, split.rows.as_scored(self.row_numbers)

    def ids_of(self, numbers: Integers) -> list[Any] | None:
        ids = self._split.rows.ids
        return None if ids is None else ids.take(numbers).to_pylist()

    @cached_property
    def fitted(self) -> Fitted:
        with self._limit():
            return self._split.fit(self._trial)

    @cached_property
    def unread(self) -> tuple[str, ...]:
        is_aware = self._data.trials[self._trial].learner.predicts_from_sensitive
        return () if is_aware else tuple(column.name for column in self.test.sensitive)

    @cached_property
    def answers(self) -> Answers:
        fitted: Any = self.fitted
        answers = Answers.alike(partial(self._asked, fitted.score))
        if hasattr(fitted, "answer"):
            answers = Answers(*(partial(self._asked, partial(fitted.answer, each)) for each in Answers._fields))
            answers = Answers.alike(answers.probability) if fitted.draws_decisions else answers
        return answers if self._data.trials[self._trial].learner.is_built_in else answers.steadied(self.test)

    def _asked(self, score: Score, table: Table) -> Floats:
        with self._limit():
            return require_finite(np.asarray(score(table), float))
