"""Weights that arrive as `sample_weight`, beside the rows that they weigh."""

from typing import Any

import numpy as np

from forseti_dist.data import frames
from forseti_dist.data.foreign import to_pandas
from forseti_dist.data.table import Floats, Integers
from forseti_dist.data.weights import as_frequencies, checked_weights


def kept_weights(sample_weight: Any, y: Any) -> tuple[Integers, Floats | None]:
    """The rows whose weight is not 0, and their weights."""
    frames.require_same_rows(y=y, sample_weight=(given := to_pandas(sample_weight)))
    weight = checked_weights(frames.feature_column("sample_weight", frames.one_column(given, "sample_weight")))
    return (kept := np.flatnonzero(weight)), as_frequencies(weight[kept])
