"""scikit-learn's histogram gradient boosting, with categories split as sets."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Number, Whole
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.binning import MOST_BINS, UNKNOWN, Bins, CategoryBins, encode, tree_bins
from forseti_dist.data.table import Bytes, Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, Weighted, inputs, installed_version

_FEWEST_LEAVES, _MOST_LEAVES, _ROOT_ROWS_PER_LEAF = 4, 63, 12


@dataclass(frozen=True)
class FittedBoosting:
    bins: Sequence[Bins]
    used: list[int]  # the columns that have a value
    use_sensitive: bool
    trees: Any  # or the share of favourable labels, where there is nothing to learn

    def score(self, table: Table, threads: int = 1) -> Floats:
        if isinstance(self.trees, float):
            return np.full(table.features[0].rows, self.trees)
        codes = encode(self.bins, inputs(table, self.use_sensitive), threads)
        with _held_to(threads):  # each row is scored by one thread
            return self.trees.predict_proba(_matrix(codes[self.used]))[:, 1]


class Boosting(Unconstrained, Weighted):
    """Gradient-boosted trees: the strong plain baseline."""

    slow_imports: ClassVar = ("sklearn.ensemble",)

    n_estimators: Whole = Field(100, ge=1, le=100_000, description="trees")
    learning_rate: Number = Field(0.1, gt=0, le=1, description="share of each tree's step that is taken")
    max_leaf_nodes: Whole | None = Field(None, ge=2, le=100_000, description="leaves of a tree; null follows the rows")
    l2_regularization: Number = Field(10.0, ge=0, description="shrinks the leaves that hold few rows")

    def code_identity(self) -> list[Any]:
        return [installed_version("scikit-learn")]

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedBoosting:
        return train.derive(self, lambda: self._fit(train.table))

    def _fit(self, table: Table) -> FittedBoosting:
        from sklearn.ensemble import HistGradientBoostingClassifier

        # Binned here, since with weights scikit-learn sorts a column once for each edge.
        columns = inputs(table, self.use_sensitive)
        bins = tree_bins(replace(table, features=columns), MOST_BINS)
        codes = encode(bins, columns)
        used = np.flatnonzero(codes.min(axis=1) != UNKNOWN).tolist()
        if not used or table.label.min() == table.label.max():
            return FittedBoosting(bins, used, self.use_sensitive, weighted_mean(table.label, table.weight))
        rows = len(table.label) if table.weight is None else table.weight.sum()
        leaves = min(max(round(math.sqrt(rows) / _ROOT_ROWS_PER_LEAF), _FEWEST_LEAVES), _MOST_LEAVES)
        trees = HistGradientBoostingClassifier(
            max_iter=self.n_estimators,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes or leaves,
            l2_regularization=self.l2_regularization,
            min_samples_leaf=1,  # it would count rows, whatever they weigh
            categorical_features=[isinstance(bins[each], CategoryBins) for each in used],
            early_stopping=False,
            random_state=0,  # only picks the rows that set a large table's bins
        )
        with _held_to(1):  # its sums depend on the threads
            trees.fit(_matrix(codes[used]), table.label, table.weight)
        return FittedBoosting(bins, used, self.use_sensitive, trees)


def _matrix(codes: Bytes) -> Floats:
    """An unseen category goes the way of missing values."""
    return np.append(np.arange(UNKNOWN, dtype=float), np.nan)[np.ascontiguousarray(codes.T)]


def _held_to(threads: int) -> AbstractContextManager:
    return _thread_pools().limit(limits=threads, user_api="openmp")


@cache
def _thread_pools() -> Any:
    """Finding them takes longer than scoring a small table."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
