"""Reading a table of metrics, one row per repetition and model, that was made anywhere."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.data.cells import Cells
from forseti_dist.data.files import read_sheet
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.foreign import TableSource
from forseti_dist.data.frames import as_series
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import spelled_as

_NEEDED = ("repetition", "model")


def read_results(source: TableSource, reading: Reading) -> pd.DataFrame:
    """The key columns, and every column of numbers as floats with NaN for undefined values."""
    sheet = read_sheet(source, reading, _NEEDED)
    for key in _NEEDED:
        if spelled_as(key, sheet.columns) is None:
            raise InputError(f"{sheet.origin} should be a table with the columns {' and '.join(_NEEDED)}")
    names = {key: name for key in ("dataset", *_NEEDED, "setting") if (name := spelled_as(key, sheet.columns))}
    cells = Cells(sheet, reading.model_copy(update={"keep_case": tuple(names.values())}))
    keys = pd.DataFrame({key: _key(key, name, cells) for key, name in names.items()})
    keys["setting"] = keys["setting"].fillna("").astype(str) if "setting" in keys else ""
    for key, values in keys.items():
        _refuse(sheet, values.isna(), f"the {key} is empty")
    if (numbers := pd.to_numeric(keys["repetition"], errors="coerce")).notna().all():
        keys["repetition"] = numbers
    row = keys.iloc[(repeated := keys.duplicated()).argmax()]
    _refuse(sheet, repeated, f"model {row['model']!r} has repetition {row['repetition']} twice")

    described = ", ".join([*keys["setting"].unique(), *keys.get("dataset", pd.Series()).unique()])
    swept = set(re.findall(r"([\w.]+)=", described))
    metrics: dict[str, np.ndarray] = {}
    for name in (name for name in sheet.columns if name not in (*names.values(), *swept)):
        if (values := _metric(name, sheet, cells)) is not None and metrics.setdefault(
            name.lower(), values
        ) is not values:
            raise InputError(f"the table has more than one column called {name.lower()!r}")
    if not metrics:
        raise InputError("the table has no column of numbers")
    return pd.concat([keys, pd.DataFrame(metrics)], axis=1)


def _key(key: str, name: str, cells: Cells) -> pd.Series:
    """Repetitions are many, and as a rule whole numbers, which need none of the care that names do."""
    if key == "repetition":
        with suppress(InputError):
            if (numbers := as_series(cells.column(name))).dtype.kind == "i":
                return numbers
    return as_series(cells.column(name, "categories"))


def _metric(name: str, sheet: Sheet, cells: Cells) -> np.ndarray | None:
    """None for a column of words, such as remarks."""
    column = cells.column(name)
    if column.levels is not None:
        if pd.to_numeric(pd.Series(column.levels), errors="coerce").isna().all():
            return None
        column = cells.column(name, "numbers")
    _refuse(sheet, np.isinf(column.values), f"{name} is infinite. Leave an undefined value empty.")
    return None if name in cells.dates else column.values


def _refuse(sheet: Sheet, flagged: pd.Series | np.ndarray, problem: str) -> None:
    if flagged.any():
        raise InputError(f"{sheet.locate(int(flagged.argmax()))}: {problem}")
