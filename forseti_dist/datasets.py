"""The benchmark and synthetic data as DataFrames."""

from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.seeds import random_stream
from forseti_dist.base.spec import validated
from forseti_dist.data import loading
from forseti_dist.data.download import fetch
from forseti_dist.data.frames import as_series
from forseti_dist.data.public import DATASETS
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.splits import Split
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.data.table import Table


class Dataset(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    sensitive_features: pd.DataFrame
    positive: str | int


def load(name: str) -> Dataset:
    """A public dataset with its usual columns. It is taken from `FORSETI_DATA`, or downloaded once."""
    if name not in DATASETS:
        raise InputError(unknown_name("dataset", name, DATASETS))
    public = DATASETS[name]
    loaded = loading.load(fetch(public.files), Recipe.model_validate(public.recipe), Split(), None, public.rows)
    y = as_series(loaded.label)
    with suppress(ValueError):
        y = y.astype("int64")
    return _dataset(loaded.rows.table, y, public.recipe["positive"])


def make_synthetic(
    rows: int = 1000, *, separability: float = 1.0, informative: bool = True, random_state: int | None = None
) -> Dataset:
    """The thesis's synthetic data, whose features depend on gender and race if it is `informative`."""
    settings = {"rows": rows, "separability": separability, "informative": informative}
    table = validated(Synthetic, settings, "make_synthetic").draw(random_stream(random_state))
    return _dataset(table, pd.Series(table.label, name="label", dtype="int64"), 1)


def _dataset(table: Table, y: pd.Series, positive: str | int) -> Dataset:
    X, sensitive = (pd.concat(map(as_series, columns), axis=1) for columns in (table.features, table.sensitive))
    return Dataset(X, y, sensitive, positive)
