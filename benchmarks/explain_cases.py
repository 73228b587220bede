"""Fitted models with rows to explain, for the explainers' benchmarks and for the checks of their quality."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from shapes import SHAPES, sample
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from forseti_dist import datasets, explain
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier, NaiveBayes

OURS = ("naive Bayes", "fair network", "fair forest")
_TRAINING_ROWS = {"Adult": 30_000, "COMPAS": 5_000}
_MOST_CELLS_FITTED = 1_000_000  # fitting is never timed


class Data(NamedTuple):
    train: pd.DataFrame
    train_labels: np.ndarray
    test: pd.DataFrame
    labels: np.ndarray
    sensitive: list[str]


class Case(NamedTuple):
    model: Any
    train: pd.DataFrame
    test: pd.DataFrame
    labels: np.ndarray
    sensitive: list[str]

    def rejected(self, count: int) -> pd.DataFrame:
        rows = self.test[: 20 * count]
        return rows[self.model.predict(rows) == 0][:count]

    def counterfactuals(self, rows: pd.DataFrame, workers: int | None = 0) -> pd.DataFrame:
        options = {"fixed": self.sensitive, "workers": workers, "progress": False}
        return explain.counterfactuals(self.model, rows, self.train, **options)


@cache
def public(name: str, binned: bool = False) -> Data:
    """Binned numbers have five equal widths."""
    X, y, S, positive = datasets.load(name.lower())
    X, y, size = X.join(S).fillna("?"), (y == positive).to_numpy(int), _TRAINING_ROWS[name]
    if binned:
        X = X.assign(**{name: pd.cut(values, 5).astype(str) for name, values in X.select_dtypes("number").items()})
    return Data(X[:size], y[:size], X[size:], y[size:], list(S))


@lru_cache(maxsize=1)
def made_up(shape: str, seed: int) -> Data:
    """The whole table is both the reference and the rows to explain."""
    X, y, S = sample(SHAPES[shape], seed)
    X = X.join(S)
    return Data(X, y, X, y, list(S))


def fitted(name: str, data: Data) -> Case:
    train, test = data.train, data.test
    rows = _MOST_CELLS_FITTED // train.shape[1]
    model = _unfitted(name, data).fit(train[:rows], data.train_labels[:rows])
    return Case(model, train, test, data.labels, data.sensitive)


def _unfitted(name: str, data: Data) -> Any:
    texts, sensitive = list(data.train.select_dtypes(exclude="number")), data.sensitive
    dummies = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), texts), remainder=StandardScaler())
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return {
        "naive Bayes": NaiveBayes(use_sensitive=True, sensitive=sensitive),
        "fair network": FairBayesianNetwork(sensitive=sensitive),
        "fair forest": FairForestClassifier(theta=0.3, sensitive=sensitive, random_state=0),
        "logistic pipeline": make_pipeline(dummies, LogisticRegression(max_iter=1000)),
        "boosted pipeline": make_pipeline(
            make_column_transformer((codes, texts), remainder="passthrough"),
            HistGradientBoostingClassifier(random_state=0),
        ),
    }[name]
