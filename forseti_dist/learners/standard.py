"""scikit-learn's logistic regression, Gaussian naive Bayes and decision tree."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.learners.base import Learner, Rows, inputs, installed_version
from forseti_dist.spec import Number, Whole

_MOST_NEWTON_COLUMNS = 300


@dataclass(frozen=True)
class FittedMatrixModel:
    design: Design
    use_sensitive: bool
    estimator: Any

    def score(self, table: Table, threads: int = 1) -> Floats:
        blocks = self.design.blocks(inputs(table, self.use_sensitive))
        return np.concatenate([self.estimator.predict_proba(block)[:, 1] for block in blocks], dtype=float)


@dataclass(frozen=True)
class FittedLinear:
    design: Design
    use_sensitive: bool
    weights: Floats  # the intercept comes last

    def score(self, table: Table, threads: int = 1) -> Floats:
        from scipy.special import expit

        blocks = self.design.blocks(inputs(table, self.use_sensitive))
        return expit(np.concatenate([block @ self.weights[:-1] for block in blocks]) + self.weights[-1])


def design_matrix(train: Rows, use_sensitive: bool) -> tuple[Design, NDArray]:
    def encode() -> tuple[Design, NDArray]:
        columns = inputs(train.table, use_sensitive)
        design = Design(columns)
        return design, design.matrix(columns)

    return train.derive(("matrix", use_sensitive), encode)


class _Standard(Learner):
    use_sensitive: bool = Field(False, description="read the sensitive attributes as features")

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.use_sensitive

    @property
    def is_unconstrained(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return False

    def code_identity(self) -> list[Any]:
        return [installed_version("scikit-learn")]


class Logistic(_Standard):
    """Logistic regression on standardised numbers and indicators of categories."""

    compiled_core: ClassVar[str] = "sklearn.linear_model"

    C: Number = Field(1.0, ge=1e-10, le=1e10, description="inverse strength of the ridge penalty")

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedLinear:
        return train.derive(self, lambda: self._fit(train))

    def _fit(self, train: Rows) -> FittedLinear:
        from sklearn.linear_model import LogisticRegression

        design, X = design_matrix(train, self.use_sensitive)
        solver = "newton-cholesky" if X.shape[1] <= _MOST_NEWTON_COLUMNS else "lbfgs"
        model = LogisticRegression(C=self.C, solver=solver, max_iter=1000).fit(X, train.table.label)
        return FittedLinear(design, self.use_sensitive, np.append(model.coef_, model.intercept_).astype(float))


class GaussianNaiveBayes(_Standard):
    """Gaussian naive Bayes on standardised numbers and indicators of categories."""

    compiled_core: ClassVar[str] = "sklearn.naive_bayes"

    var_smoothing: Number = Field(1e-9, ge=1e-20, le=1e10, description="share of the largest variance added to all")

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedMatrixModel:
        from sklearn.dummy import DummyClassifier
        from sklearn.naive_bayes import GaussianNB

        design, X = design_matrix(train, self.use_sensitive)
        # Where no column varies, GaussianNB divides by zero.
        model = GaussianNB(var_smoothing=self.var_smoothing) if (X[0] != X).any() else DummyClassifier()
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
        tree.fit(design.matrix(columns, np.float32), train.table.label)
        return FittedMatrixModel(design, self.use_sensitive, tree)
