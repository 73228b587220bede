"""One column of a user's frames to a `Column`, and back to the user's own values and dtype."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from forseti_dist.data import frames
from forseti_dist.data.table import MISSING, Column
from forseti_dist.errors import InputError
from forseti_dist.explain.core.space import Storage

_EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Numbers:
    dtype: Any

    @property
    def storage(self) -> Storage:
        plain = getattr(self.dtype, "numpy_dtype", self.dtype)
        if plain.kind in "iu":
            limits = np.iinfo(plain)
            return Storage(True, least=max(limits.min, -_EXACT_IN_A_FLOAT), most=min(limits.max, _EXACT_IN_A_FLOAT))
        return Storage(single=plain == np.float32)

    def decode(self, values: NDArray) -> Any:
        """In the column's dtype, unless that cannot hold them."""
        storage, is_plain = self.storage, isinstance(self.dtype, np.dtype)
        if storage.whole:
            fits = (values == np.rint(values)) & (storage.least <= values) & (values <= storage.most)
            if not (fits if is_plain else fits | np.isnan(values)).all():
                return values
        return values.astype(self.dtype, copy=False) if is_plain else pd.Series(values).astype(self.dtype).array


@dataclass(frozen=True)
class Categories:
    originals: pd.Series  # a value for each level, then the user's own kind of missing value if there is one
    storage: Storage

    def decode(self, values: NDArray) -> Any:
        # A Series, or pandas would take a column of objects for text and turn its Nones into NaNs.
        return pd.Series(self.originals.array.take(values), dtype=self.originals.dtype, copy=False)


Codec = Numbers | Categories


def holds_numbers(parts: list[pd.Series]) -> bool:
    """By the first part that has a value. Dates, and integers that a float would round, pass as categories."""
    first = next((part for part in parts if part.iloc[:1].notna().any() or part.notna().any()), parts[0])
    if first.dtype.kind in "mMc" or not frames.holds_numbers(first):
        return False
    return not any(part.dtype.kind in "iu" and (part.abs() > _EXACT_IN_A_FLOAT).any() for part in parts)


def encode_numbers(name: str, parts: list[pd.Series], like: pd.Series) -> tuple[Numbers, list[Column]]:
    dtype = like.infer_objects().dtype if types.is_object_dtype(like) else like.dtype
    is_usable = dtype.kind in "iuf" and dtype != np.float16 and not isinstance(dtype, pd.SparseDtype)
    return Numbers(dtype if is_usable else np.dtype(float)), [frames.number_column(name, part) for part in parts]


def encode_categories(name: str, parts: list[pd.Series], as_estimators_do: bool) -> tuple[Categories, list[Column]]:
    """The first part's categories come first, so that their codes do not depend on the later parts.

    Spellings are kept apart, since a model that is not ours may tell them apart.
    """
    try:
        factorized = [pd.factorize(part) for part in parts]
    except TypeError:
        raise InputError(f"column {name!r} holds values, such as lists, that cannot serve as categories") from None
    distinct = [pd.Series(values, dtype=part.dtype) for (_, values), part in zip(factorized, parts, strict=True)]
    first = parts[0].dtype
    is_ordered = isinstance(first, pd.CategoricalDtype) and bool(first.ordered)
    leading = pd.Series(first.categories, dtype=first) if is_ordered else _in_order(distinct[0])
    gaps = [
        part.iloc[[codes.argmin()]] for part, (codes, _) in zip(parts, factorized, strict=True) if (codes < 0).any()
    ]

    position: dict[Any, int] = {}
    pieces = []
    for values in (leading, *distinct[1:]):
        new = [index for index, value in enumerate(values.tolist()) if value not in position]
        pieces += [values.iloc[new]] if new else []
        position |= {value: code for code, value in enumerate(pieces[-1].tolist(), len(position))} if new else {}
    originals = pd.concat([*pieces, *gaps[-1:]] or [leading], ignore_index=True)

    levels, is_blank = _level_names(name, originals.iloc[: len(position)], as_estimators_do)
    columns = []
    for (codes, _), values in zip(factorized, distinct, strict=True):
        lookup = [-1 if is_blank[position[value]] else position[value] for value in values.tolist()]
        columns.append(Column(name, np.array([*lookup, -1], np.int32).take(codes), levels))
    return Categories(originals, Storage(ordered=is_ordered)), columns


def _in_order(distinct: pd.Series) -> pd.Series:
    keys = distinct.tolist() if distinct.dtype.kind in "iufmM" else [str(value) for value in distinct.tolist()]
    return distinct.iloc[sorted(range(len(keys)), key=keys.__getitem__)]


def _level_names(name: str, values: pd.Series, as_estimators_do: bool) -> tuple[tuple[str, ...], list[bool]]:
    """And whether each counts as missing."""
    if not as_estimators_do:
        return tuple(map(frames.level_name, values.tolist())), [False] * len(values)
    column = frames.category_column(name, values)
    names, codes = (*(column.levels or ()), MISSING), column.values
    return tuple(names[code] for code in codes.tolist()), (codes < 0).tolist()


def with_changes(own: pd.Series, changed: NDArray[np.bool_], new: Any) -> pd.Series:
    """`own` with `new` in the changed cells. The others are never converted, so they stay bit for bit."""
    values, result = pd.Series(new), own.copy()
    if isinstance(own.dtype, pd.CategoricalDtype):
        result = result.cat.add_categories([v for v in values.unique().tolist() if v not in own.dtype.categories])
    try:
        result.iloc[np.flatnonzero(changed)] = values.to_numpy()
    except (TypeError, ValueError):  # such as text in a column of nothing but NaN
        result = own.astype(object)
        result.iloc[np.flatnonzero(changed)] = values.to_numpy(object)
        return result.infer_objects()
    return result
