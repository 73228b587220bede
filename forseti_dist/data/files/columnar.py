"""Parquet and Arrow files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from forseti_dist.base.errors import InputError, counted, some_of
from forseti_dist.data.files.sheet import Sheet, Verbatim, require_within_limits
from forseti_dist.data.files.typed import from_frame
from forseti_dist.data.formats import parquet_parts
from forseti_dist.data.recipe import Reading
from forseti_dist.data.text import seekable


def from_arrow(table: pa.Table, path: Path, reading: Reading, wanted: Sequence[str], unit: str = "row") -> Sheet:
    """Uses the table up."""
    if isinstance(reading, Verbatim):  # pandas would round long whole numbers beside a gap
        sheet = from_frame(table.to_pandas(split_blocks=True), str(path), reading, wanted, unit)
        sheet.written = list(zip(table.column_names, table.columns, strict=True))
        return sheet
    return from_frame(table.to_pandas(split_blocks=True, self_destruct=True), str(path), reading, wanted, unit)


def read_parquet(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    import pyarrow.parquet as pq

    with pq.ParquetFile(seekable(path)) as file:
        require_within_limits(path, file.metadata.num_rows, file.metadata.num_columns)
        return from_arrow(file.read(), path, reading, wanted)


def read_parquet_folder(folder: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    """Subfolders such as `year=2024` are a column."""
    import pyarrow.dataset as ds

    files = [str(path.absolute()) for path in parquet_parts(folder)]
    layout = {"partitioning": "hive", "partition_base_dir": str(folder.absolute())}
    first = ds.dataset(files, **layout)
    # Left to itself, Arrow would go by the first file's columns and types.
    schemas = [part.physical_schema for part in first.get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if odd := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise InputError(f"{folder} is not one table: only one of {files[0]} and {file} has {some_of(odd)}")
    whole = ds.dataset(files, pa.unify_schemas([first.schema, *schemas], promote_options="permissive"), **layout)
    require_within_limits(folder, whole.count_rows(), len(whole.schema))
    sheet = from_arrow(whole.to_table(), folder, reading, wanted)
    sheet.notes.add("reading", f"Joined {counted(len(files), 'Parquet file')} in {folder.name}.")
    return sheet


def read_arrow(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    from pyarrow import feather

    return from_arrow(feather.read_table(seekable(path)), path, reading, wanted)


def read_arrow_stream(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    with pa.input_stream(seekable(path), compression=None) as file:
        return from_arrow(pa.ipc.open_stream(file).read_all(), path, reading, wanted)
