"""Weights that arrive as `sample_weight`, beside the rows that they weigh."""

from typing import Any

from forseti_dist.data import frames
from forseti_dist.data.foreign import to_pandas
from forseti_dist.data.table import Floats
from forseti_dist.data.weights import checked_weights


def sample_weights(sample_weight: Any, y: Any) -> Floats:
    """Some may be 0: those rows are to be left out."""
    frames.require_same_rows(y=y, sample_weight=(given := to_pandas(sample_weight)))
    return checked_weights(frames.feature_column("sample_weight", frames.one_column(given, "sample_weight")))
