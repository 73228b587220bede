"""A researcher's file, and a count of the fits that it makes."""

import textwrap

MINE = """
import os

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin


class Cut(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        with open(os.environ["FITS"], "a") as fits:
            fits.write(".")
        self.classes_, self.middle_ = np.array([0, 1]), X[:, 0].mean()
        return self

    def predict_proba(self, X):
        score = 1 / (1 + np.exp(self.middle_ - X[:, 0]))
        return np.column_stack([1 - score, score])

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] >= 0.5).astype(int)


def draw(rng, rows=300, bias=0.3):
    sex = rng.integers(0, 2, rows)
    x = rng.normal(size=rows) + sex
    fair = x + rng.normal(size=rows) > 0.5
    y = fair & (rng.random(rows) > bias * (sex == 0))
    return pd.DataFrame({"x": x, "z": rng.normal(size=rows), "sex": sex, "y": y, "fair": fair})


def right(rows):
    return np.average(rows.label == rows.decision, weights=rows.weight)
"""


def write(folder, more="", text=MINE):
    (folder / "mine.py").write_text(text + "\n\n" + textwrap.dedent(more))


def line_of(folder, words):
    lines = (folder / "mine.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if words in line)


class Fits:
    def __init__(self, folder, monkeypatch):
        self._file = folder / "fits"
        monkeypatch.setenv("FITS", str(self._file))

    def since_last(self):
        count = len(self._file.read_text()) if self._file.exists() else 0
        self._file.unlink(missing_ok=True)
        return count
