"""scikit-learn's Gaussian naive Bayes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from forseti_dist.base.odds import sigmoid
from forseti_dist.base.spec import Number
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, Weighted, inputs


@dataclass(frozen=True)
class FittedGaussian:
    design: Design
    use_sensitive: bool
    model: Any

    def score(self, table: Table, threads: int = 1) -> Floats:
        matrix = self.design.matrix(inputs(table, self.use_sensitive), np.float64)
        unfavourable, favourable = self.model.predict_joint_log_proba(matrix).T
        return sigmoid(favourable - unfavourable)


class GaussianNaiveBayes(Unconstrained, Weighted):
    """Gaussian naive Bayes on standardised numbers and indicators of categories."""

    version: ClassVar[int] = 2
    slow_imports: ClassVar = ("forseti_dist.data.compact", "sklearn.naive_bayes")

    var_smoothing: Number = Field(1e-9, ge=1e-20, le=1e10, description="share of the largest variance added to all")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedGaussian:
        from sklearn.naive_bayes import GaussianNB

        columns, weight = inputs(train.table, self.use_sensitive), train.table.weight
        design = Design(columns, weight=weight)
        matrix = design.matrix(columns, np.float64)
        model = GaussianNB(var_smoothing=self.var_smoothing if weight is None else 0.0)
        model.fit(matrix, train.table.label, weight)
        if weight is not None:  # scikit-learn would smooth by a variance that ignores them
            matrix -= matrix[0].copy()  # so that a constant column has none at all
            matrix -= np.average(matrix, axis=0, weights=weight)
            model.epsilon_ = self.var_smoothing * np.average(matrix**2, axis=0, weights=weight).max()
            model.var_ += model.epsilon_
        if not model.epsilon_:  # every column is constant, and the scores would be NaN
            model.var_ += 1
        return FittedGaussian(design, self.use_sensitive, model)
