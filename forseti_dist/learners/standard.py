"""scikit-learn's Gaussian naive Bayes and decision tree."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.learners.base import Rows, Unconstrained, inputs, installed_version
from forseti_dist.spec import Number, Whole


@dataclass(frozen=True)
class FittedMatrixModel:
    design: Design
    use_sensitive: bool
    estimator: Any

    def score(self, table: Table, threads: int = 1) -> Floats:
        blocks = self.design.blocks(inputs(table, self.use_sensitive))
        return np.concatenate([self.estimator.predict_proba(block)[:, 1] for block in blocks], dtype=float)


class _Standard(Unconstrained):
    def code_identity(self) -> list[Any]:
        return [installed_version("scikit-learn")]


class GaussianNaiveBayes(_Standard):
    """Gaussian naive Bayes on standardised numbers and indicators of categories."""

    compiled_core: ClassVar[str] = "sklearn.naive_bayes"

    var_smoothing: Number = Field(1e-9, ge=1e-20, le=1e10, description="share of the largest variance added to all")

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedMatrixModel:
        from sklearn.dummy import DummyClassifier
        from sklearn.naive_bayes import GaussianNB

        columns = inputs(train.table, self.use_sensitive)
        design = Design(columns)
        X = design.matrix(columns)
        # Where no column varies, GaussianNB divides by zero.
        varies = any((row != X[0]).any() for row in X)
        model = GaussianNB(var_smoothing=self.var_smoothing) if varies else DummyClassifier()
        return FittedMatrixModel(design, self.use_sensitive, model.fit(X, train.table.label))


class DecisionTree(_Standard):
    """A CART tree: the interpretable baseline."""

    compiled_core: ClassVar[str] = "sklearn.tree"

    criterion: Literal["entropy", "gini"] = Field("entropy", description="what a split reduces")
    max_depth: Whole | None = Field(5, ge=1, description="most splits on a path, or null for no limit")
    min_samples_leaf: Whole = Field(1, ge=1, description="fewest training rows in a leaf")

    @property
    def uses_seed(self) -> bool:
        return True

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedMatrixModel:
        from sklearn.tree import DecisionTreeClassifier

        # Numbers keep their units, so that the rules can be read.
        columns = inputs(train.table, self.use_sensitive)
        design = Design(columns, standardise=False)
        tree = DecisionTreeClassifier(**self.model_dump(exclude={"use_sensitive"}), random_state=seed % 2**32)
        tree.fit(design.matrix(columns, single=True), train.table.label)
        return FittedMatrixModel(design, self.use_sensitive, tree)
