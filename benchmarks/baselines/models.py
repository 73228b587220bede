"""Classifiers that start from a DataFrame, as ours do. Each has `fit(X, y, S)` and `score(X, S)`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB

from baselines.encoding import binner, one_hot, ordinal


class Encoded:
    def __init__(self, encoder: Callable[[pd.DataFrame], Any], model: Any) -> None:
        self._make_encoder, self.model = encoder, model

    def fit(self, X: pd.DataFrame, y: np.ndarray, S: pd.DataFrame) -> Self:
        self.encoder = self._make_encoder(X)
        self._fit(self.encoder.fit_transform(X), y, S)
        return self

    def score(self, X: pd.DataFrame, S: pd.DataFrame) -> np.ndarray:
        return self._score(self.encoder.transform(X), S)

    def _fit(self, Z: Any, y: np.ndarray, S: pd.DataFrame) -> None:
        self.model.fit(Z, y)

    def _score(self, Z: Any, S: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(Z)[:, 1]


def logistic(solver: str) -> Encoded:
    """Newton's method is fastest on tall tables, and L-BFGS on sparse indicators on wide ones."""
    return Encoded(lambda X: one_hot(X, sparse=solver == "lbfgs"), LogisticRegression(solver=solver, max_iter=1000))


class FairTrees(Encoded):
    def __init__(self, trees: int | None = None, **settings: Any) -> None:
        from fair_trees import FairDecisionTreeClassifier, FairRandomForestClassifier

        forest = FairRandomForestClassifier(trees, **settings) if trees else None
        super().__init__(ordinal, forest if trees else FairDecisionTreeClassifier(**settings))

    def _fit(self, Z: Any, y: np.ndarray, S: pd.DataFrame) -> None:
        self.model.fit(Z, y, Z=np.column_stack([pd.factorize(values)[0] for _, values in S.items()]))


class BayesPerGroup(Encoded):
    """It leaves out the shifting of counts, which no library has."""

    def __init__(self) -> None:
        super().__init__(binner, {})

    def _fit(self, Z: Any, y: np.ndarray, S: pd.DataFrame) -> None:
        sizes = Z.max(axis=0).astype(int) + 1
        for group, rows in S.groupby(list(S)).indices.items():
            self.model[group] = CategoricalNB(min_categories=sizes).fit(Z[rows], y[rows])

    def _score(self, Z: Any, S: pd.DataFrame) -> np.ndarray:
        score = np.empty(len(Z))
        for group, rows in S.groupby(list(S)).indices.items():
            score[rows] = self.model[group].predict_proba(Z[rows])[:, -1]
        return score


class CovarianceBound(Encoded):
    """Zafar's problem, given to SciPy's SLSQP with its gradient."""

    def __init__(self) -> None:
        super().__init__(one_hot, None)

    def _fit(self, Z: Any, y: np.ndarray, S: pd.DataFrame) -> None:
        Z, groups = np.c_[Z, np.ones(len(y))], pd.get_dummies(S).to_numpy(float)
        ridge = np.r_[np.ones(Z.shape[1] - 1), 0]

        def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
            z = Z @ w
            value = np.logaddexp(0, z).sum() - y @ z + ridge @ w**2 / 2
            return value / len(y), ((expit(z) - y) @ Z + ridge * w) / len(y)

        limits = LinearConstraint((groups - groups.mean(axis=0)).T @ Z / len(y), -0.01, 0.01)
        self.model = minimize(loss, np.zeros(Z.shape[1]), jac=True, method="SLSQP", constraints=limits).x

    def _score(self, Z: Any, S: pd.DataFrame) -> np.ndarray:
        return expit(Z @ self.model[:-1] + self.model[-1])


class Thresholds(Encoded):
    """It sets thresholds on the rows that it has fitted, where ours fits five more times to hold rows out."""

    def __init__(self, solver: str) -> None:
        from fairlearn.postprocessing import ThresholdOptimizer

        super().__init__(one_hot, ThresholdOptimizer(estimator=logistic(solver).model))

    def _fit(self, Z: Any, y: np.ndarray, S: pd.DataFrame) -> None:
        self.model.fit(Z, y, sensitive_features=S)

    def _score(self, Z: Any, S: pd.DataFrame) -> np.ndarray:
        return self.model.predict(Z, sensitive_features=S, random_state=0)
