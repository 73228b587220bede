"""The tasks on which fair decisions are compared, and the base that all methods share."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from forseti_dist import datasets
from forseti_dist.data import frames
from forseti_dist.data.table import Table
from forseti_dist.models.learner import FitCache, Unconstrained, inputs
from forseti_dist.models.thresholds.evidence import Evidence

# FairGBM is LightGBM with bounds, so LightGBM is everyone's base.
TREES = {"num_leaves": 10, "reg_lambda": 10, "n_jobs": 1, "verbose": -1, "force_col_wise": True}
LARGE = "ACS, race, large"  # with few rows, noise alone keeps four groups' gap above 0.05
TASKS = {
    "ACS, race": ("acs_income", lambda S: S["RAC1P"]),
    LARGE: ("acs_income", lambda S: S["RAC1P"]),
    "Adult, sex × race": ("adult", lambda S: _crossed(S["sex"], S["race"] == "White")),
    "law, sex × race": ("law", lambda S: _crossed(S["male"], S["race"])),
    "ACS, sex": ("acs_income", lambda S: S["SEX"]),
    "Adult, sex": ("adult", lambda S: S["sex"]),
    "law, race": ("law", lambda S: S["race"]),
    "COMPAS, race": ("compas", lambda S: S["race"] == "African-American"),
    "bank, marital status": ("bank", lambda S: S["marital"]),
}


def _crossed(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.astype(str) + second.astype(str)


@cache
def whole(task: str) -> Table:
    name, grouping = TASKS[task]
    X, y, S, positive = datasets.load(name)
    features = tuple(frames.feature_column(str(column), values) for column, values in X.items())
    return Table(features, (frames.group_column(grouping(S).rename("group")),), (y == positive).to_numpy(np.uint8))


def matrix(table: Table, use_sensitive: bool = False) -> tuple[np.ndarray, list[int]]:
    """And which of its columns are categories."""
    columns = inputs(table, use_sensitive)
    return np.column_stack([each.values for each in columns]).astype(float), [
        position for position, each in enumerate(columns) if each.levels is not None
    ]


class Trees(Unconstrained):
    store: Path | None = None  # keeps predictions, so that a second run fits nothing

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> "_FittedTrees":
        return _FittedTrees(self, train.table)


@dataclass
class _FittedTrees:
    learner: Trees
    train: Table

    @cached_property
    def booster(self) -> Any:
        X, categories = matrix(self.train, self.learner.use_sensitive)
        rows = lightgbm.Dataset(X, self.train.label, categorical_feature=categories)
        return lightgbm.train(TREES | {"objective": "binary"}, rows)

    def score(self, table: Table, threads: int = 1) -> np.ndarray:
        def predicted() -> np.ndarray:
            return self.booster.predict(matrix(table, self.learner.use_sensitive)[0], num_threads=1)

        if self.learner.store is None:
            return predicted()
        read = (Table(inputs(each, self.learner.use_sensitive), (), each.label) for each in (self.train, table))
        file = self.learner.store / ("-".join(each.content_hash()[:16] for each in read) + ".npy")
        if not file.exists():
            np.save(file, predicted())
        return np.load(file)


class Split:
    """Peers that move thresholds get the cross-fitted scores that ours gets, and so lose no rows to a holdout."""

    def __init__(self, task: str, seed: int, most_train: int, most_test: int, store: Path | None = None) -> None:
        table = whole(task)
        order, size = np.random.default_rng(seed).permutation(len(table.label)), len(table.label)
        size = min(most_train, int(0.6 * size))
        self.train, self.test = table.take(order[:size]), table.take(order[size : size + most_test])
        self.cache, self.store = FitCache(self.train), store
        self.y, self.group, self.test_group = (
            each.astype(int)
            for each in (self.train.label, self.train.sensitive[0].values, self.test.sensitive[0].values)
        )

    def base(self, reads: bool) -> Trees:
        return Trees(use_sensitive=reads, store=self.store)

    def _evidence(self, reads: bool) -> Evidence:
        return Evidence(self.cache, self.base(reads), None, 5, False, 0, 1)

    def scores(self, reads: bool) -> tuple[np.ndarray, np.ndarray]:
        """Of the training rows, held out, and of the test rows."""
        evidence = self._evidence(reads)
        return evidence.sample().score, evidence.scores(self.test, 1)

    def group_chances(self) -> list[np.ndarray]:
        """Likewise, given the features alone."""
        model, held_out = self._evidence(False).membership(self.base(False))
        both = zip((held_out, model(self.test, 1)), self.scores(False), strict=True)
        return [np.einsum("rgy,yr->rg", chances, [1 - score, score]) for chances, score in both]

    def measure(self, accepted: np.ndarray, criterion: str) -> tuple[float, float]:
        """The test rows' gap, from the highest group to the lowest, and their accuracy."""
        y, group = self.test.label, self.test_group
        subsets = [y >= 0] if criterion == "parity" else [y == 0, y == 1]
        gaps = [np.ptp(np.bincount(group[rows], accepted[rows]) / np.bincount(group[rows])) for rows in subsets]
        return float(max(gaps)), float(np.mean(accepted == y))
