"""Users' DataFrames and arrays to columns and labels, and columns back to pandas."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from forseti_dist.base.errors import InputError
from forseti_dist.data import labels
from forseti_dist.data.conditions import Condition
from forseti_dist.data.foreign import has_own_index, to_pandas
from forseti_dist.data.spelling import level_name, merge_spellings
from forseti_dist.data.table import Bytes, Column

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")


def holds_numbers(values: pd.Series) -> bool:
    if values.dtype.kind in "iuf":
        return True
    if types.is_object_dtype(values):
        return types.infer_dtype(values) in _NUMBER_KINDS
    if types.is_complex_dtype(values) or values.dtype.kind in "mM":
        raise InputError(f"column {values.name!r} holds {values.dtype} values. Turn them into numbers or text.")
    return types.is_numeric_dtype(values) and not types.is_bool_dtype(values)


def number_column(name: str, values: pd.Series) -> Column:
    try:
        return Column(name, values.to_numpy(np.float64, na_value=np.nan))
    except TypeError, ValueError:
        row = (pd.to_numeric(values.astype(str), errors="coerce").isna() & values.notna()).argmax()
        raise InputError(f"column {name!r} should hold numbers, and its row {row + 1:,} holds none") from None


def factorize(values: pd.Series) -> tuple[np.ndarray, list]:
    """Each row's position among the distinct values, or -1; and those."""
    try:
        # Of a Series, pandas would also build an index.
        codes, distinct = pd.factorize(values.values if values.dtype.kind not in "mM" else values)
    except TypeError:  # cells that cannot be hashed, such as lists
        codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
    return codes, distinct.tolist()


def category_column(name: str, values: pd.Series) -> Column:
    codes, distinct = factorize(values)
    return merge_spellings(name, codes, [level_name(value) for value in distinct])[0]


def as_series(column: Column) -> pd.Series:
    """A column as users would hold it, with whole numbers as integers."""
    if column.levels is not None:
        return pd.Series([*column.levels, None], name=column.name).take(column.values).reset_index(drop=True)
    numbers = pd.Series(column.values, name=column.name)
    return numbers.astype("int64") if (numbers.abs() < 2**53).all() and (numbers % 1 == 0).all() else numbers


def categorical_frame(columns: Sequence[Column]) -> pd.DataFrame:
    """Columns as an outside classifier gets them: each has the same dtype and categories in any subset of its rows."""

    def cells(column: Column) -> Any:
        return column.values if column.levels is None else pd.Categorical.from_codes(column.values, column.levels)

    return pd.DataFrame({column.name: cells(column) for column in columns})


def feature_column(name: str, values: pd.Series, as_numbers: bool | None = None) -> Column:
    if as_numbers is None:
        as_numbers = holds_numbers(values)
    return number_column(name, values) if as_numbers else category_column(name, values)


def group_column(values: pd.Series) -> Column:
    return category_column(str(values.name), values).as_groups()


def group_columns(frame: pd.DataFrame) -> tuple[Column, ...]:
    return tuple(group_column(values) for _, values in frame.items())


def sensitive_frame(given: Any) -> tuple[pd.DataFrame, bool]:
    """`sensitive_features` as a frame with text headers, and whether the user chose those headers."""
    if isinstance(given := to_pandas(given), Mapping):
        given = {name: to_pandas(values) for name, values in given.items()}
        require_same_rows(**{f"sensitive_features[{name!r}]": values for name, values in given.items()})
        given = {name: each if has_own_index(each) else getattr(each, "array", each) for name, each in given.items()}
    frame = given if isinstance(given, pd.DataFrame) else pd.DataFrame(given)
    if frame.shape[1] == 0:
        raise InputError("sensitive_features has no column")
    named = all(isinstance(name, str) for name in frame.columns.tolist())
    if not named:
        count = frame.shape[1]
        frame = frame.set_axis(["sensitive"] if count == 1 else [f"sensitive_{i}" for i in range(count)], axis=1)
    require_distinct_headers(frame, "sensitive_features")
    return frame, named


def require_distinct_headers(frame: pd.DataFrame, what: str) -> None:
    if repeated := [name for name, count in Counter(map(str, frame.columns.tolist())).items() if count > 1]:
        raise InputError(f"{what} has more than one column called {repeated[0]!r}")


def require_one_source_of_groups(named: Any, given: Any) -> None:
    if named is not None and given is not None:
        raise InputError("give the sensitive attributes either as sensitive= or as sensitive_features, not both")


def require_same_rows(**inputs: Any) -> None:
    """Inputs pair up by position, so pandas indexes that say otherwise are refused, not guessed at."""
    given = {name: to_pandas(value) for name, value in inputs.items() if value is not None}
    if isinstance(columns := given.get("sensitive_features"), Mapping):
        given["sensitive_features"] = next(iter(columns.values()), ())
    for name, value in given.items():
        if isinstance(value, str) or not hasattr(value, "__len__"):
            raise InputError(f"{name} takes the values themselves, one per row, not {value!r}")
    lengths = {name: len(value) for name, value in given.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the inputs have inconsistent numbers of samples: {found}")
    indexed = [(name, value.index) for name, value in given.items() if has_own_index(value)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different pandas indexes, so it is unclear which rows belong "
                f"together. Align them with .loc, or pass .to_numpy() to pair them by position."
            )


def one_column(values: Any, what: str) -> pd.Series:
    if np.ndim(values := to_pandas(values)) == 1:
        return pd.Series(values)
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        return pd.DataFrame(values).iloc[:, 0]
    raise InputError(f"{what} should have one value per row, not the shape {np.shape(values)}")


def labels_of(y: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the distinct labels, and those."""
    codes, distinct = pd.factorize(y)
    if len(codes) == 0:
        raise InputError("y has no rows")
    if missing := np.count_nonzero(codes < 0):
        raise InputError(f"y has no label (NaN) in {missing:,} of its rows. Drop those rows first.")
    return codes, distinct


def label_name(y: Any) -> str:
    """It may tell that a 1 is a harm."""
    names = y.columns if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
    return next((name for name in names if isinstance(name, str) and name), "y")


def label_column(y: pd.Series) -> Column:
    labels_of(y)
    column = category_column(label_name(y), y)
    if blank := np.count_nonzero(column.values < 0):
        raise InputError(f"y is blank in {blank:,} of its rows. Drop those rows first.")
    return column


def favourable(y: pd.Series, positive: object) -> tuple[Bytes, object]:
    """Which rows have the favourable label, and that label as `y` has it."""
    label, _ = labels.favourable(label_column(y), None if positive is None else Condition.model_validate(positive))
    return label, y.iloc[[label.argmax()]].tolist()[0] if label.any() else 1
