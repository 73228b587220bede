"""The columns that name people, or other units whose rows belong together."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.data.cells import as_text
from forseti_dist.data.table import Column, Integers


def as_ids(values: pd.Series) -> pa.Array:
    """Whole numbers if they read back as they were written, so that 007 stays text. A blank is null."""
    text = as_text(values)
    text = pc.if_else(pc.equal(text, ""), None, text)
    with suppress(pa.ArrowInvalid):
        if (numbers := text.cast(pa.int64())).cast(text.type).equals(text):
            return numbers
    return text


def repeated_people(ids: pa.Array) -> Integers | None:
    """A number for each person, if any has several rows."""
    encoded = ids.dictionary_encode()
    if len(encoded.dictionary) + ids.null_count == len(ids):
        return None
    return _standing_alone(encoded.indices.fill_null(-1).to_numpy())


def units_of(column: Column) -> Integers:
    return _standing_alone(column.values)


def _standing_alone(codes: np.ndarray) -> Integers:
    """A row without a value is a unit of its own."""
    codes = codes.astype(np.int64)
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return codes
