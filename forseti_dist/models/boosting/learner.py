"""scikit-learn's histogram gradient boosting, with categories split as sets."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, inputs, installed_version

MOST_CATEGORIES = 255
_FEWEST_LEAVES, _MOST_LEAVES, _ROOT_ROWS_PER_LEAF = 4, 63, 12
_LARGEST = 1e300  # the mean of two must be finite


@dataclass(frozen=True)
class _Coding:
    """Columns as numbers. A category that is rare or unseen goes the way of missing values."""

    used: list[int]
    codes: list[dict[str, int] | None]

    @classmethod
    def learn(cls, columns: Sequence[Column], weight: Floats | None) -> "_Coding":
        used, codes = [], list[dict[str, int] | None]()
        for position, column in enumerate(columns):
            values = column.values
            if column.levels is None and not np.isnan(values).all():
                used.append(position)
                codes.append(None)
            elif column.levels is not None and (values >= 0).any():
                mass = np.bincount(values.astype(np.intp) + 1, weight)[1:]
                commonest = np.argsort(-mass, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(mass))]
                used.append(position)
                codes.append({column.levels[level]: code for code, level in enumerate(commonest.tolist())})
        return cls(used, codes)

    def matrix(self, columns: Sequence[Column]) -> Floats:
        matrix = np.empty((row_count(columns), len(self.used)))
        for out, position, codes in zip(matrix.T, self.used, self.codes, strict=True):
            column = columns[position]
            if codes is None:
                out[:] = column.values.astype(float, copy=False).clip(-_LARGEST, _LARGEST)
            else:
                lookup = [*(codes.get(level, np.nan) for level in column.levels or ()), np.nan]
                out[:] = np.take(lookup, column.values)
        return matrix


@dataclass(frozen=True)
class FittedBoosting:
    coding: _Coding
    use_sensitive: bool
    trees: Any  # or the share of favourable labels, where there is nothing to learn

    def score(self, table: Table, threads: int = 1) -> Floats:
        matrix = self.coding.matrix(inputs(table, self.use_sensitive))
        if isinstance(self.trees, float):
            return np.full(len(matrix), self.trees)
        with _held_to(threads):  # each row is scored by one thread
            return self.trees.predict_proba(matrix)[:, 1]


class Boosting(Unconstrained):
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

        columns = inputs(table, self.use_sensitive)
        coding = _Coding.learn(columns, table.weight)
        if not coding.used or table.label.min() == table.label.max():
            return FittedBoosting(coding, self.use_sensitive, float(np.average(table.label, weights=table.weight)))
        leaves = min(max(round(math.sqrt(len(table.label)) / _ROOT_ROWS_PER_LEAF), _FEWEST_LEAVES), _MOST_LEAVES)
        trees = HistGradientBoostingClassifier(
            max_iter=self.n_estimators,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes or leaves,
            l2_regularization=self.l2_regularization,
            min_samples_leaf=1,  # it would count rows, whatever they weigh
            categorical_features=[codes is not None for codes in coding.codes],
            early_stopping=False,
            random_state=0,  # only picks the rows that set a large table's bins
        )
        with _held_to(1):  # its sums depend on the threads
            trees.fit(coding.matrix(columns), table.label, table.weight)
        return FittedBoosting(coding, self.use_sensitive, trees)


def _held_to(threads: int) -> AbstractContextManager:
    return _thread_pools().limit(limits=threads, user_api="openmp")


@cache
def _thread_pools() -> Any:
    """Finding them takes longer than scoring a small table."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
