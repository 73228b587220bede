"""Users' files and DataFrames as a `Sheet` of named columns, whose cells are not yet interpreted."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from forseti_dist.data.files import delimited, typed
from forseti_dist.data.files.sheet import MOST_BYTES, Sheet
from forseti_dist.data.foreign import TableSource, to_pandas
from forseti_dist.data.recipe import Reading
from forseti_dist.errors import InputError, unknown_name

_READERS = {
    **dict.fromkeys((".parquet", ".pq"), typed.read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), typed.read_workbook),
    ".arff": typed.read_arff,
}


def read_sheet(source: TableSource, reading: Reading, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` are columns known to be there, which helps to find the header and the workbook's sheet."""
    if isinstance(source := to_pandas(source), pd.DataFrame):
        return typed.from_frame(source, "the DataFrame", reading, wanted)
    path = Path(source).expanduser()
    if not path.is_file():
        nearby = sorted(other.name for other in path.parent.glob("*.*")) if path.parent.is_dir() else []
        raise InputError(f"cannot read {path}: {unknown_name('file', path.name, nearby, listed=False)}")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes")
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    read = next((_READERS[suffix] for suffix in suffixes[::-1] if suffix in _READERS), delimited.read_delimited)
    try:
        return read(path, reading, wanted)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's and each compression's library has errors of its own
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
