"""The stages data and fit, which trials and explanations share."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from forseti_dist.data.splits import Splittable
from forseti_dist.data.table import Floats
from forseti_dist.data.weights import for_fitting
from forseti_dist.job.planned import PlannedData
from forseti_dist.models.learner import FitCache, Fitted


class SplitData:
    """Data, keyed by dataset, repetition and whether it validates: rows to fit on, and positions to judge on."""

    def __init__(self, data: PlannedData, repetition: int, validates: bool = False) -> None:
        self.data, self.repetition, self.validates = data, repetition, validates
        self.rows, self._train, self.test, self.random = data.positions(repetition, validates)
        if validates:  # a selection has only the labels that models train on
            self.rows = replace(self.rows, truth=None)
        is_fixed = data.record.design == "fixed" and not validates
        self.file = np.flatnonzero(self.rows.in_test) if is_fixed and self.rows.in_test is not None else None

    @cached_property
    def _for_fitting(self) -> Splittable:
        return replace(self.rows, table=for_fitting(self.rows.table))

    @cached_property
    def train(self) -> FitCache:
        return FitCache(self._for_fitting.table.take(self._train))

    @cached_property
    def half(self) -> FitCache:
        return FitCache(self.data.half_of(self._for_fitting, self._train, self.repetition))

    def fit(self, key: str, threads: int = 1, on_half: bool = False) -> Fitted:
        """Fit, keyed by the trial's key and the repetition."""
        seed = self.data.model_seed(key, self.repetition)
        return self.data.trials[key].learner.fit(self.half if on_half else self.train, seed, threads)


def require_finite(score: Floats) -> Floats:
    if not np.isfinite(score).all():
        raise FloatingPointError("the model gave a score that is not a number")
    return score
