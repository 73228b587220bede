"""Reading a table of metrics, one row per repetition and model, that was made anywhere."""

from pathlib import Path

import numpy as np
import pandas as pd

from forseti_dist.data.delimited import read_delimited
from forseti_dist.data.frames import holds_numbers, level_name, require_distinct_headers
from forseti_dist.errors import InputError, unknown_name

KEYS = ("dataset", "repetition", "model")
_UNDEFINED = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-")


def read_results(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """The key columns, and every column of numbers as floats with NaN for undefined values."""
    frame = (
        source.reset_index(drop=source.index.names == [None])
        if isinstance(source, pd.DataFrame)
        else _read(Path(source))
    )
    frame = frame.rename(columns=lambda name: str(name).strip().lower())
    frame = frame.loc[:, frame.columns != ""]
    require_distinct_headers(frame, "the table")
    for key in KEYS[1:]:
        if key not in frame:
            raise InputError(f"the table needs a {key} column: {unknown_name('column', key, frame.columns)}")
    if frame.empty:
        raise InputError("the table has no rows")

    keys = pd.DataFrame({key: _key(frame[key]) for key in KEYS if key in frame})
    if (repeated := keys.duplicated()).any():
        row = keys[repeated].iloc[0]
        raise InputError(f"{_where(repeated)}: model {row['model']!r} has repetition {row['repetition']} twice")
    metrics = {name: _metric(frame[name]) for name in frame.columns if name not in KEYS}
    numbers = pd.DataFrame({name: values for name, values in metrics.items() if values is not None})
    if numbers.empty:
        raise InputError("the table has no column of numbers")
    return keys.join(numbers).reset_index(drop=True)


def _read(path: Path) -> pd.DataFrame:
    if path.suffix.lower() == ".parquet":
        try:
            return pd.read_parquet(path).reset_index(drop=True)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path}: {error}") from None
    return read_delimited(path, KEYS[1:])


def _key(values: pd.Series) -> pd.Series:
    names = values.map({value: level_name(value).strip() for value in values.dropna().unique()})
    if (empty := names.isna() | (names == "")).any():
        raise InputError(f"{_where(empty)}: the {values.name} is empty")
    if values.name == "repetition" and (numbers := pd.to_numeric(names, errors="coerce")).notna().all():
        return numbers
    return names.astype(str)


def _metric(values: pd.Series) -> pd.Series | None:
    """The column as floats, or None if it holds only words, such as remarks."""
    if values.dtype.kind in "mM":
        return None
    if holds_numbers(values):
        numbers = pd.Series(values.to_numpy(float, na_value=np.nan), values.index)
    else:
        text = values.astype("string").fillna("").str.strip()
        filled = text[~text.str.lower().isin(_UNDEFINED)]
        if not filled.str.contains(r"\d").any():
            return None
        if not filled.str.contains(".", regex=False).any():
            _refuse_thousands(filled)
            filled = filled.str.replace(",", ".")
        unreadable = pd.to_numeric(filled, errors="coerce").isna()
        if unreadable.all() and filled.str.contains("[A-Za-z]").all():
            return None
        if unreadable.any():
            found = text[unreadable.idxmax()]
            raise InputError(f"{_where(unreadable)}: {values.name} should be a plain number, not {found!r}")
        numbers = filled.astype(float).reindex(values.index)
    if (infinite := np.isinf(numbers)).any():
        raise InputError(f"{_where(infinite)}: {values.name} is infinite. Leave an undefined value empty.")
    return numbers


def _refuse_thousands(cells: pd.Series) -> None:
    with_comma = cells.str.contains(",")
    if with_comma.any() and cells[with_comma].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"{_where(with_comma)}: the comma in {cells[with_comma].iloc[0]!r} could mark thousands or decimals. "
            f"Write {cells.name} with a decimal point and no other mark."
        )


def _where(flagged: pd.Series) -> str:
    return f"{flagged.index.name or 'row'} {flagged.idxmax()}"
