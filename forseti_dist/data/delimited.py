"""CSV and TSV files in which some columns are known to be."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from forseti_dist.data.text import read_text
from forseti_dist.errors import InputError

MOST_BYTES = 500_000_000
_MOST_TITLE_LINES = 100


def read_delimited(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The cells as trimmed text, under lower-case headers, indexed by their line in the file.

    The header is the first line that names all of `columns`, which also settles the delimiter.
    """
    lines = io.StringIO(read_text(path, MOST_BYTES), newline=None).readlines()
    first_line, delimiter = _find_header(lines, columns, path)
    reader = csv.reader(lines[first_line:], delimiter=delimiter, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[first_line + reader.line_num] = cells
    except csv.Error as error:
        raise InputError(f"line {first_line + reader.line_num}: {error}") from None
    names = [name.lower() for name in rows.pop(min(rows))]
    width = max(index for index, name in enumerate(names) if name) + 1
    for line, row in rows.items():
        if len(row) < width or any(row[len(names) :]):
            raise InputError(f"line {line}: the row has {len(row)} cells, and the header {width}")
    return pd.DataFrame([row[:width] for row in rows.values()], pd.Index(rows, name="line"), names[:width], object)


def _find_header(lines: list[str], columns: Sequence[str], path: Path) -> tuple[int, str]:
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in ",;\t|":
            if {cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)}.issuperset(columns):
                return index, delimiter
    raise InputError(f"{path} should be a table with the columns {' and '.join(columns)}")
