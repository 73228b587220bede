"""Tables and columns of other libraries, such as polars and Arrow, as those of pandas."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

type TableSource = str | Path | Any  # a file, or any table that `to_pandas` takes

_BY_POSITION = "forseti_by_position"
_NEVER_FOREIGN = pd.DataFrame | pd.Series | np.ndarray | list | tuple | dict | str | None


def to_pandas(given: Any) -> Any:
    """A DataFrame for a table, also a lazy one, and a Series for a column. All else comes back as it is."""
    if isinstance(given, _NEVER_FOREIGN):
        return given
    import narwhals as nw

    found = nw.from_native(given, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        found = found.collect()
    if isinstance(found, nw.DataFrame | nw.Series):
        converted = found.to_pandas()
    elif hasattr(given, "__arrow_c_stream__") or hasattr(given, "__arrow_c_array__"):
        converted = _through_arrow(given)
    else:
        return given
    if isinstance(converted, pd.Series):
        converted.name = converted.name or None
    converted.attrs[_BY_POSITION] = True
    return converted


def is_table(given: Any) -> bool:
    """Without computing or using up its rows."""
    if isinstance(given, _NEVER_FOREIGN):
        return isinstance(given, pd.DataFrame)
    import narwhals as nw

    found = nw.from_native(given, pass_through=True, allow_series=True)
    return isinstance(found, nw.DataFrame | nw.LazyFrame) or (found is given and hasattr(given, "__arrow_c_stream__"))


def has_own_index(given: Any) -> bool:
    """The index of what `to_pandas` made says nothing of which rows belong together."""
    return isinstance(given, pd.DataFrame | pd.Series) and _BY_POSITION not in given.attrs


def _through_arrow(given: Any) -> pd.DataFrame | pd.Series:
    import pyarrow as pa

    cells = pa.chunked_array(given if hasattr(given, "__arrow_c_stream__") else [pa.array(given)])
    return (pa.Table.from_struct_array(cells) if pa.types.is_struct(cells.type) else cells).to_pandas()
