"""The benchmark and synthetic data as DataFrames."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.data.public import DATASETS
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.errors import InputError, unknown_name
from forseti_dist.seeds import random_stream
from forseti_dist.spec import validated


class Dataset(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    sensitive_features: pd.DataFrame
    positive: str | int


def load(name: str) -> Dataset:
    """A public dataset with its usual columns. It is taken from `FORSETI_DATA`, or downloaded once."""
    if name not in DATASETS:
        raise InputError(unknown_name("dataset", name, DATASETS))
    data = DATASETS[name]
    frame = data.frame()
    return Dataset(frame[list(data.features)], frame[data.label], frame[list(data.sensitive)], data.positive)


def make_synthetic(
    rows: int = 1000, *, separability: float = 1.0, informative: bool = True, random_state: int | None = None
) -> Dataset:
    """The thesis's synthetic data, whose features depend on gender and race if it is `informative`."""
    settings = {"rows": rows, "separability": separability, "informative": informative}
    table = validated(Synthetic, settings, "make_synthetic").draw(random_stream(random_state))
    return Dataset(
        pd.DataFrame({column.name: column.values for column in table.features}),
        pd.Series(table.label, name="label", dtype="int64"),
        pd.DataFrame({column.name: np.array(column.levels)[column.values] for column in table.sensitive}),
        1,
    )
