"""A table written out again with further columns, in the format that the file's name asks for."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.base.errors import InputError
from forseti_dist.data import frames
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.spelling import folded, level_name

_TEXT, _PARQUET, _ARROW = (".csv", ".tsv"), (".parquet", ".pq"), (".arrow", ".feather")
_ROWS_AT_ONCE = 2**16
_FORMULA = r"^[-+=@\t\r]"
_SIGNED_NUMBER = r"^(-+|[-+][$€£¥]?[\d.,'’\pZ]*(\d[eE][-+]?\d+)?[%$€£¥]?|[-+](?i:inf))$"


def require_new_file(path: Path) -> None:
    if path.suffix.lower() not in (known := (*_TEXT, *_PARQUET, *_ARROW)):
        raise InputError(f"cannot tell which format {path} should have. End its name in one of {', '.join(known)}.")
    if os.path.lexists(path):
        raise InputError(f"{path} is there already, and is never overwritten. Remove it, or choose another name.")


def is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT


def free_name(name: str, sheet: Sheet) -> str:
    taken = {folded(each) for each, _ in sheet.written}
    while name in taken:
        name += "_"
    return name


def write_scored(path: Path, sheet: Sheet, added: Mapping[str, pa.Array], has_decimal_commas: bool) -> None:
    """`added` have a value for each of the sheet's `rows`. Its other rows, such as totals, get none."""
    place = np.full(len(sheet.parts[0].numbers), -1)
    place[sheet.rows] = np.arange(len(sheet.rows))
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ";" if sheet.delimiter == ";" else ","
    columns = [(name, _as_arrow(cells)) for name, cells in sheet.written]
    for name, cells in added.items():
        if has_decimal_commas and delimiter != "," and is_text(path) and pa.types.is_floating(cells.type):
            cells = pc.replace_substring(cells.cast(pa.string()), ".", ",")
        columns.append((name, cells.take(pa.array(place, mask=place < 0))))
    table = pa.table([cells for _, cells in columns], names=[name for name, _ in columns])
    if len(sheet.blank):
        table = table.take(np.delete(np.arange(len(table)), sheet.blank))
    if is_text(path):
        _write_whole(path, lambda file: file.writelines(_lines(table, delimiter)))
        return
    from pyarrow import feather, parquet

    write = parquet.write_table if path.suffix.lower() in _PARQUET else feather.write_feather
    _write_whole(path, lambda file: write(table.rename_columns(_distinct(table.column_names)), file))


def _write_whole(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    unfinished = path.with_name(f".{uuid.uuid4().hex}.unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as file:
            write(file)
        require_new_file(path)
        unfinished.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _distinct(names: list[str]) -> list[str]:
    """Readers of these formats refuse a name that is there twice."""
    found: dict[str, None] = {}
    for name in names:
        while name in found:
            name += "_"
        found[name] = None
    return list(found)


def _as_arrow(cells: Any) -> pa.Array | pa.ChunkedArray:
    if not isinstance(cells, pd.Series):
        return cells
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:  # a spreadsheet's column may mix numbers and text
        return _spelled(cells)


def _spelled(cells: pd.Series) -> pa.Array:
    codes, distinct = frames.factorize(cells)
    return pa.array([*map(level_name, distinct), None], pa.string()).take(codes % (len(distinct) + 1))


def _lines(table: pa.Table, delimiter: str) -> Iterator[pa.Buffer]:
    """Arrow's own writer quotes all text or none, and here numbers are text too."""
    header = pa.record_batch([pa.array([name]) for name in table.column_names], names=table.column_names)
    for batch in (header, *filter(len, table.to_batches(_ROWS_AT_ONCE))):
        lines = pc.binary_join_element_wise(*(_cells(each, delimiter) for each in batch.columns), delimiter)
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
        yield pa.py_buffer(b"\n")


def _cells(values: pa.Array, delimiter: str) -> pa.Array:
    try:
        text = values.cast(pa.string()).fill_null("")
    except pa.ArrowException:  # such as lists
        text = _spelled(pd.Series(values.to_pylist(), dtype=object)).fill_null("")
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        return text
    offsets = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)
    content = np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    starts = content.take(offsets[:-1][np.diff(offsets) > 0] - offsets[0]).tobytes()
    if any(mark in starts for mark in b"-+=@\t\r"):  # a spreadsheet would run such text as a formula
        is_formula = pc.and_not(*(pc.match_substring_regex(text, each) for each in (_FORMULA, _SIGNED_NUMBER)))
        text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    marks, whole = f'"\n\r{delimiter}', content.tobytes()
    if any(mark in whole for mark in marks.encode()):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, f"[{marks}]"), quoted, text)
    return text
