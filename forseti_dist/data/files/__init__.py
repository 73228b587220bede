"""Users' files and tables as a `Sheet` of named columns, whose cells are not yet interpreted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from forseti_dist.base.errors import DataValidationError, InputError, unknown_name
from forseti_dist.data.files import columnar, delimited, labelled, records, typed
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.foreign import TableSource, to_pandas
from forseti_dist.data.formats import files_of, format_of
from forseti_dist.data.recipe import Reading
from forseti_dist.data.text import MOST_BYTES

_READERS: dict[str, Callable[[Path, Reading, Sequence[str]], Sheet]] = {
    "text": delimited.read_delimited,
    "Parquet": columnar.read_parquet,
    "Parquet folder": columnar.read_parquet_folder,
    "Arrow": columnar.read_arrow,
    "Arrow stream": columnar.read_arrow_stream,
    "JSON": records.read_json,
    "workbook": typed.read_workbook,
    "ARFF": typed.read_arff,
    **{name: partial(labelled.read_labelled, call) for name, call in labelled.CALLS.items()},
}
_FORMATS_BY_KEY = {
    "sheet": {"workbook"},
    "delimiter": {"text"},
    "encoding": {"text", "JSON", "ARFF", *labelled.CALLS},
    "keep_codes": set(labelled.CALLS),
}


def require_keys_used(sheet: Sheet, reading: Reading) -> None:
    """Once all of a table's files are read, since each key need suit only one of them."""
    for key, formats in _FORMATS_BY_KEY.items():
        if getattr(reading, key) and formats.isdisjoint(sheet.formats):
            raise DataValidationError(
                f"has no effect on {sheet.origin}, which is read as {' and '.join(sheet.formats)}", key
            )


def read_sheet(source: TableSource, reading: Reading, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` are columns known to be there, which helps to find the header and the workbook's sheet."""
    if isinstance(source := to_pandas(source), pd.DataFrame):
        return replace(typed.from_frame(source, "the DataFrame", reading, wanted), formats={"a DataFrame"})
    if not isinstance(source, str | PathLike):
        raise InputError(f"a table is a file's path, or a pandas, polars or Arrow table, not a {type(source).__name__}")
    path = Path(source).expanduser()
    if not (path.is_file() or path.is_dir()):
        nearby = sorted(other.name for other in path.parent.glob("[!.]*")) if path.parent.is_dir() else []
        raise InputError(f"cannot read {path}: {unknown_name('file', path.name, nearby, listed=False)}")
    name = None
    try:
        if sum(file.stat().st_size for file in files_of(path)) > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes")
        return replace(_READERS[name := format_of(path)](path, reading, wanted), formats={name})
    except InputError, MemoryError:
        raise
    except Exception as error:  # each format's and each compression's library has errors of its own
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}{f' as {name}' * bool(name)}: {cause}") from error
