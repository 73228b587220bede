"""Made-up tables of the shapes that the benchmarks run on. Another seed gives other tables of the same shapes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd


class Shape(NamedTuple):
    rows: int
    numbers: int
    texts: int
    groups: int = 2
    values: int = 12  # in a text column, at most


SHAPES = {
    "small": Shape(200, 3, 2),
    "tall": Shape(2_000_000, 3, 2),
    "wide": Shape(10_000, 200, 100),
    "200 groups": Shape(100_000, 6, 4, groups=200),
    "continuous": Shape(100_000, 20, 0),
    "many-valued": Shape(50_000, 3, 3, values=1000),
}


class Sample(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    S: pd.DataFrame

    @property
    def numbers(self) -> list[str]:
        return list(self.X.select_dtypes("number"))

    @property
    def texts(self) -> list[str]:
        return list(self.X.columns.difference(self.numbers))

    def take(self, rows: np.ndarray | slice) -> Sample:
        return Sample(self.X.iloc[rows], self.y[rows], self.S.iloc[rows])


@lru_cache(maxsize=1)
def sample(shape: Shape, seed: int) -> Sample:
    """Skewed numbers and text columns that share a hidden cause, which depends on the group."""
    random = np.random.default_rng([seed, *shape])
    group = random.integers(0, shape.groups, shape.rows)
    merit = random.normal(np.linspace(0, 0.6, shape.groups)[group], 1)

    def noisy() -> np.ndarray:
        return merit * random.uniform(0.2, 1) + random.normal(0, 1.5, shape.rows)

    def named(prefix: str, count: int, codes: np.ndarray) -> np.ndarray:
        return np.array([f"{prefix} {index}" for index in random.permutation(count)], object)[codes]

    columns = {f"n{index}": np.exp(noisy() / 2) for index in range(shape.numbers)}
    for index in range(shape.texts):
        count = max(2, shape.values // (1 + index % 4))
        columns[f"t{index}"] = named("level", count, np.clip((noisy() / 7 + 0.5) * count, 0, count - 1).astype(int))
    y = (merit + random.normal(0, 0.7, shape.rows) > 0.5).astype(int)
    return Sample(pd.DataFrame(columns), y, pd.DataFrame({"group": named("group", shape.groups, group)}))


def adult(seed: int) -> tuple[Sample, np.ndarray, np.ndarray]:
    """The public dataset, with the positions of 30,000 training rows and of the rest."""
    from forseti_dist import datasets

    X, y, S, positive = datasets.load("adult")
    order = np.random.default_rng(seed).permutation(len(y))
    return Sample(X, (y == positive).to_numpy(int), S), order[:30_000], order[30_000:]
