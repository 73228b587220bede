"""scikit-learn's decision tree."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Whole
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, Weighted, inputs, installed_version


@dataclass(frozen=True)
class FittedTree:
    design: Design
    use_sensitive: bool
    tree: Any

    def score(self, table: Table, threads: int = 1) -> Floats:
        matrix = self.design.matrix(inputs(table, self.use_sensitive), np.float32)
        return self.tree.predict_proba(matrix) @ self.tree.classes_


class DecisionTree(Unconstrained, Weighted):
    """A CART tree: the interpretable baseline."""

    version: ClassVar[int] = 3
    slow_imports: ClassVar = ("forseti_dist.data.compact", "sklearn.tree")

    criterion: Literal["entropy", "gini"] = Field("entropy", description="what a split reduces")
    max_depth: Whole | None = Field(5, ge=1, description="most splits on a path, or null for no limit")
    min_samples_leaf: Whole = Field(1, ge=1, description="fewest training rows in a leaf")

    def code_identity(self) -> list[Any]:
        """scikit-learn chooses among equally good splits."""
        return [installed_version("scikit-learn")]

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedTree:
        from sklearn.tree import DecisionTreeClassifier

        columns, label, weight = inputs(train.table, self.use_sensitive), train.table.label, train.table.weight
        design, rows = Design(columns, standardise=False, weight=weight), len(label)
        tree = DecisionTreeClassifier(
            criterion=self.criterion,
            max_depth=min(self.max_depth or rows, rows),  # a larger limit could overflow
            random_state=0,  # one fit for all seeds
            **self._leaf_limit(rows, weight),
        )
        return FittedTree(design, self.use_sensitive, tree.fit(design.matrix(columns, np.float32), label, weight))

    def _leaf_limit(self, rows: int, weight: Floats | None) -> dict[str, float]:
        """scikit-learn's `min_samples_leaf` counts each row once, whatever its weight."""
        if weight is None:
            return {"min_samples_leaf": min(self.min_samples_leaf, rows)}
        if 2 * self.min_samples_leaf > (total := float(weight.sum())):
            return {"min_samples_leaf": rows}
        return {"min_weight_fraction_leaf": self.min_samples_leaf / total * (1 - 1e-12)}  # it must not round up
