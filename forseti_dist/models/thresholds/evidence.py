"""The fits and held-out predictions on which a rule is set. Each is made once for all the settings of a sweep."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers, Table
from forseti_dist.models.learner import FitCache, Learner, groups_of
from forseti_dist.models.thresholds.fitted import Shared
from forseti_dist.models.thresholds.folds import Units
from forseti_dist.models.thresholds.membership import Membership
from forseti_dist.models.thresholds.sample import Sample
from forseti_dist.models.without import columns_withheld, less

_ROWS_PER_COARSE_SCORE = 10
_LEAST_ERROR_RATIO = 0.9


class Evidence:
    """Models are fitted on all rows, and the rule is set on cross-fitted scores.

    Those come from other fits than the final one, so they can promise nothing about it. With `holds_out`, half of the
    folds, rounded down, are kept from every model, and the rule is set on them alone.
    """

    def __init__(
        self,
        train: FitCache,
        base: Learner,
        attribute: str | None,
        folds: int,
        holds_out: bool,
        seed: int,
        threads: int,
    ) -> None:
        self._train, self._base, self._attribute, self._folds = train, base, attribute, folds
        self._holds_out, self._seed, self._threads = holds_out, seed, threads
        self.withheld = tuple(name for names in columns_withheld(base) for name in names)
        self._group, self.names = train.derive(("groups", attribute), lambda: groups_of(train.table, attribute))
        self._base_key = self._key(base)
        self.scores = self._once("base", self._base_key, self._fit_base)

    def _key(self, learner: Learner) -> Hashable:
        return learner, self._seed if learner.uses_seed else None

    def _once[Value](self, name: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._train.derive(("threshold", name, key, self._folds, self._holds_out), compute)

    def derive[Value](self, name: str, compute: Callable[[], Value], group_model: Learner | None = None) -> Value:
        """Something that follows from the sample, and perhaps from that model."""
        return self._once(name, (self._base_key, self._attribute, group_model and self._key(group_model)), compute)

    def _units(self) -> Units:
        return self._once("units", self.withheld, lambda: Units.of(less(self._train.table, self.withheld)))

    def _fold(self) -> Integers:
        return self._units().deal(self._train.table, self._folds)

    def _rows(self, held: bool) -> Integers:
        return np.flatnonzero((self._fold() % 2 == 1) == held)

    @property
    def has_few_lots(self) -> bool:
        """Whether the features are so coarse that whole crowds draw one lot."""
        return 2 * self._units().distinct <= self._units().size

    def draw(self, rows: Integers) -> Floats:
        """The lots of these rows of the sample."""
        return self._units().lots[self._rows(True)[rows] if self._holds_out else rows]

    def _judged(self) -> Table:
        """The rows of the sample."""
        return self._train.table.take(self._rows(True)) if self._holds_out else self._train.table

    def _fit_base(self) -> Shared:
        rows = self._train.altered(self._train.table.take(self._rows(False))) if self._holds_out else self._train
        return Shared(self._base.fit(rows, self._seed, self._threads), "score")

    def sample(self) -> Sample:
        return self.derive("sample", self._sample)

    def _sample(self) -> Sample:
        table, rows = self._judged(), self._rows(True) if self._holds_out else slice(None)
        weight = np.ones(len(table.label)) if table.weight is None else table.weight
        score = self._once("scores", self._base_key, lambda: self._typical_scores(table, weight))
        cell = 2 * self._group[rows] + table.label
        return Sample(score, cell, weight / weight.sum(), self._units().of_row[rows], len(self.names))

    def _typical_scores(self, table: Table, weight: Floats) -> Floats:
        """Scores for these rows that are distributed as the base's will be on new rows."""
        own = self.scores.model.score(table, self._threads)
        if self._folds == 1 or self._holds_out:
            return own
        held_out = self._base.held_out_scores(self._train, self._fold(), self._seed, self._threads)
        # A shallow tree has a few scores, which no other fold's tree shares, and little room to overfit.
        is_coarse = len(np.unique(own)) * _ROWS_PER_COARSE_SCORE <= self._units().size
        own_error, held_out_error = ((weight * np.square(score - table.label)).sum() for score in (own, held_out))
        return own if is_coarse and own_error >= _LEAST_ERROR_RATIO * held_out_error else held_out

    def membership(self, model: Learner) -> tuple[Shared, NDArray[np.float32]]:
        """The model of the groups, and its chances for the sample."""
        key = self._key(model), self._attribute, self.withheld
        return self._once("membership", key, lambda: self._membership(model))

    def _membership(self, model: Learner) -> tuple[Shared, NDArray[np.float32]]:
        table, groups, threads = less(self._train.table, self.withheld), len(self.names), self._threads

        def fitted_on(rows: Integers) -> Membership:
            return Membership.fit(model, table.take(rows), self._group[rows], groups, self._seed, threads)

        final = fitted_on(self._rows(False) if self._holds_out else np.arange(len(self._group)))
        if self._folds == 1 or self._holds_out:
            return Shared(final, "chances"), final.chances(less(self._judged(), self.withheld), threads)
        fold, chances = self._fold(), np.empty((len(self._group), groups, 2), np.float32)
        for held in np.unique(fold):
            rows = np.flatnonzero(fold == held)
            chances[rows] = fitted_on(np.flatnonzero(fold != held)).chances(table.take(rows), threads)
        return Shared(final, "chances"), chances
