"""Tables whose columns are the decisions of rules with known rates, and models that only read them out."""

import numpy as np
import pandas as pd
from helpers import run_here
from sklearn.base import BaseEstimator, ClassifierMixin


class Rule(ClassifierMixin, BaseEstimator):
    def __init__(self, column="a"):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.c_[1 - X[self.column], X[self.column]].astype(float)

    def predict(self, X):
        return (X[self.column] >= 0.5).to_numpy(int)


def ruled(sizes, seed=0, **rates):
    """Each rule accepts its share of every group, and half as many again of those with the favourable label."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    y = (random.random(len(group)) < 0.4).astype(int)
    decisions = {
        name: (random.random(len(y)) < np.broadcast_to(rate, len(sizes))[group] * np.where(y, 1.5, 2 / 3)).astype(int)
        for name, rate in rates.items()
    }
    return pd.DataFrame({"group": [f"g{index:02}" for index in group], "y": y, **decisions})


def job_of(table, *hypotheses, repetitions=15, **more):
    """Hypotheses are (metric, better, than). The last rule is the reference."""
    names = [name for name in table if len(name) == 1 and name != "y"]
    return {
        "data": {"frame": table, "label": "y", "sensitive": "group", "features": names},
        "models": {name: {"kind": Rule(name), "encode": False} for name in names},
        "reference": names[-1],
        "repetitions": repetitions,
        "hypotheses": [dict(zip(("metric", "better", "than"), each, strict=True)) for each in hypotheses],
        **more,
    }


def study_of(table, folder, *hypotheses, **more):
    return run_here(job_of(table, *hypotheses, **more), folder)
