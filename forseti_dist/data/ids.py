"""The column that names people."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.data.cells import as_text
from forseti_dist.data.table import Integers


def as_ids(values: pd.Series) -> pa.Array:
    """Whole numbers if they read back as they were written, so that 007 stays text. A blank is null."""
    text = as_text(values)
    text = pc.if_else(pc.equal(text, ""), None, text)
    with suppress(pa.ArrowInvalid):
        if (numbers := text.cast(pa.int64())).cast(text.type).equals(text):
            return numbers
    return text


def repeated_people(ids: pa.Array) -> Integers | None:
    """A number for each person, if any has several rows. A row without an ID stands alone."""
    encoded = ids.dictionary_encode()
    if len(encoded.dictionary) + ids.null_count == len(ids):
        return None
    person = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    person[person < 0] = len(encoded.dictionary) + np.arange(ids.null_count)
    return person
