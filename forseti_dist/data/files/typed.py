"""The formats whose cells have types: DataFrames, workbooks and ARFF."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from forseti_dist.base.errors import DataValidationError, InputError, some_of, unknown_name
from forseti_dist.data.files.header import ROWS_SEARCHED, filled, find_header, has_all, require_header
from forseti_dist.data.files.sheet import Part, Sheet, header_names, require_within_limits
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import level_name, spelled_as
from forseti_dist.data.text import open_text

_ARFF_PROBLEMS = {
    "BadDataFormat": "the row does not have one cell for each @attribute",
    "BadNumericalValue": "a numeric @attribute has a value that is no number",
    "BadAttributeType": "the @attribute's type is not numeric, string or a list of values",
    "BadAttributeName": "an earlier @attribute has this name",
}


def from_frame(
    frame: pd.DataFrame, origin: str, reading: Reading, wanted: Sequence[str] = (), unit: str = "row"
) -> Sheet:
    """Rows go by position. Of the index, only levels that a job names are read."""
    require_within_limits(origin, *frame.shape)
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns]
    columns = [values for _, values in frame.reset_index(drop=True).items()]
    names = header_names(names, len(names), origin, reading)
    for level in frame.index.names:
        if level is not None and level not in names and spelled_as(level, wanted):
            names.append(level)
            columns.append(pd.Series(frame.index.get_level_values(level)))
    return Sheet.of(names, columns, Part(origin, unit, np.arange(1, len(frame) + 1)), reading)


def from_grid(grid: list[list], origin: str, reading: Reading, wanted: Sequence[str]) -> Sheet:
    """From rows of equal length, among which is the header. An empty cell is an empty text."""
    head = _texts(grid[:ROWS_SEARCHED])
    if (header := find_header(head, reading, wanted)) is None:
        raise InputError(f"{origin} has no rows of data")
    require_header(head, header, f"{origin}, row", reading, wanted)
    first = header + (reading.columns is None or reading.header is not None)
    cells = pd.DataFrame(grid[first:], columns=range(len(grid[header])), dtype=object)
    columns = [values.mask(values == "").infer_objects() for _, values in cells.items()]
    names = header_names(grid[header], len(columns), origin, reading)
    return Sheet.of(names, columns, Part(origin, "row", np.arange(first, len(grid)) + 1), reading)


def read_arff(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    import arff

    with open_text(path, reading.encoding) as text:
        lines = text.readlines()
    try:
        content = arff.load(lines)
    except arff.ArffException as error:  # whose message quotes the row
        problem = _ARFF_PROBLEMS.get(type(error).__name__, "this is not valid ARFF")
        if isinstance(error, arff.BadNominalValue):
            problem = f"{_undeclared(lines, error.line)} has a value that its @attribute line does not declare"
        raise InputError(f"cannot read {path}, line {error.line}: {problem}") from None
    names, kinds = zip(*content["attributes"], strict=True)
    nominal = {name: "category" for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)}
    return from_frame(pd.DataFrame(content["data"], columns=names).astype(nominal), str(path), reading)


def _undeclared(lines: list[str], line: int) -> str:
    import arff

    attributes = arff.load(lines, return_type=arff.DENSE_GEN)["attributes"]
    cells = next(csv.reader([lines[line - 1].replace("'", '"')], skipinitialspace=True))
    for (name, kind), cell in zip(attributes, cells, strict=False) if not cells[0].startswith("{") else ():
        if isinstance(kind, list) and cell.strip() not in (*kind, "?", ""):
            return repr(name)
    return "a column"


def read_workbook(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if reading.sheet is not None and spelled_as(reading.sheet, book.sheet_names) is None:
            raise DataValidationError(unknown_name("sheet", reading.sheet, book.sheet_names), "sheet")
        titles = [title for title in book.sheet_names if reading.sheet is None or spelled_as(reading.sheet, [title])]
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        for sheet in sheets.values():
            require_within_limits(path, sheet.total_height, sheet.total_width)
        heads = {title: _texts(sheet.to_python(False, ROWS_SEARCHED)) for title, sheet in sheets.items()}
        title = _the_sheet(heads, wanted, path)
        grid = sheets[title].to_python(skip_empty_area=False)
    return from_grid(grid, str(path) if len(titles) == 1 else f"{path} (sheet {title})", reading, wanted)


def _texts(rows: list[list]) -> list[list[str]]:
    return [[level_name(cell) for cell in row] for row in rows]


def _the_sheet(heads: dict[str, list[list[str]]], wanted: Sequence[str], path: Path) -> str:
    tables = [title for title, rows in heads.items() if sum(filled(row) > 1 for row in rows) > 1]
    fitting = [title for title in tables if any(has_all(row, wanted) for row in heads[title])] or tables
    if len(fitting) > 1:
        raise DataValidationError(f"{path} has tables on the sheets {some_of(fitting, 20)}. Choose one with `sheet`.")
    return next(iter(fitting or heads))
