"""Dummy models, which real ones are read against."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forseti_dist.base.seeds import random_stream
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Weighted


class _Dummy(Weighted):
    is_dummy: ClassVar[bool] = True


class Labels(_Dummy):
    """The test labels themselves: how fair the data is."""

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> Labels:
        return self

    def score(self, table: Table, threads: int = 1) -> Floats:
        return table.label.astype(float)


@dataclass(frozen=True)
class _FittedConstant:
    rate: float

    def score(self, table: Table, threads: int = 1) -> Floats:
        return np.full(row_count(table.features), self.rate)


class Constant(_Dummy):
    """The majority class for everyone: perfectly fair, and of no use."""

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> _FittedConstant:
        return _FittedConstant(weighted_mean(train.table.label, train.table.weight))


@dataclass(frozen=True)
class _FittedCoin:
    rate: float
    seed: int

    def score(self, table: Table, threads: int = 1) -> Floats:
        return (random_stream(self.seed).random_sample(row_count(table.features)) < self.rate).astype(float)


class Coin(_Dummy):
    """A seeded coin that says yes as often as the training labels do: what trivial decisions score."""

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> _FittedCoin:
        return _FittedCoin(weighted_mean(train.table.label, train.table.weight), seed)
