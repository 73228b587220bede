"""One column of a user's frames to a `Column`, and back to the user's own values and dtype."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from forseti_dist.base.errors import InputError
from forseti_dist.data import frames
from forseti_dist.data.spelling import level_name, respelled
from forseti_dist.data.table import Column
from forseti_dist.explain.search.space import Storage

_EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Numbers:
    dtype: Any

    @cached_property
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
            fits = values == np.rint(values).clip(storage.least, storage.most)
            if not (fits if is_plain else fits | np.isnan(values)).all():
                return values.copy()
        return values.astype(self.dtype) if is_plain else pd.Series(values).astype(self.dtype).array


@dataclass(frozen=True)
class Categories:
    originals: list  # a value for each level, then the user's own kind of missing value if there is one
    dtype: Any
    storage: Storage

    @cached_property
    def _array(self) -> Any:
        return pd.Series(self.originals, dtype=self.dtype).array

    def decode(self, values: NDArray) -> Any:
        decoded = self._array.take(values)
        # Given bare objects, pandas would take them for text and turn their Nones into NaNs.
        return pd.Series(decoded, dtype=object) if types.is_object_dtype(self.dtype) else decoded


Codec = Numbers | Categories


def frame_of(codecs: Mapping[Any, Codec], columns: Mapping[Any, Column]) -> pd.DataFrame:
    """It shares no memory with the columns, so a model that writes to it spoils nothing."""
    decoded = {header: codec.decode(columns[header].values) for header, codec in codecs.items()}
    arrays = list(decoded.values())
    if all(isinstance(array, np.ndarray) and array.dtype == arrays[0].dtype for array in arrays):
        return pd.DataFrame(np.array(arrays).T, columns=pd.Index(list(codecs)), copy=False)  # one block is quicker
    return pd.DataFrame(decoded, copy=False)


def holds_numbers(parts: list[pd.Series]) -> bool:
    """By the first part that has a value. Dates, and integers that a float would round, pass as categories."""
    first = next((part for part in parts if len(parts) == 1 or not part.array.isna().all()), parts[0])
    if first.dtype.kind in "mMc" or not frames.holds_numbers(first):
        return False
    return not any(part.dtype.kind in "iu" and (np.abs(part.array) > _EXACT_IN_A_FLOAT).any() for part in parts)


def encode_numbers(name: str, parts: list[pd.Series], like: pd.Series) -> tuple[Numbers, list[Column]]:
    dtype = like.infer_objects().dtype if types.is_object_dtype(like) else like.dtype
    is_usable = dtype.kind in "iuf" and dtype != np.float16 and not isinstance(dtype, pd.SparseDtype)
    return Numbers(dtype if is_usable else np.dtype(float)), [frames.number_column(name, part) for part in parts]


def encode_categories(
    name: str, parts: list[pd.Series], trained: Sequence[str] | None
) -> tuple[Categories, list[Column]]:
    """The first part's categories come first, so that their codes do not depend on the later parts.

    Spellings are kept apart, since a model that is not ours may tell them apart.
    """
    try:
        factorized = [part.array.factorize() for part in parts]
    except TypeError:
        raise InputError(f"column {name!r} holds values, such as lists, that cannot serve as categories") from None
    distinct, first = [_plain(values) for _, values in factorized], parts[0].dtype
    is_ordered = isinstance(first, pd.CategoricalDtype) and bool(first.ordered)
    leading = first.categories.tolist() if is_ordered else _in_order(distinct[0])
    values = list(dict.fromkeys(chain(leading, *distinct)))
    gaps = [part.array[codes.argmin()] for part, (codes, _) in zip(parts, factorized, strict=True) if codes.min() < 0]

    levels = _level_names(values, trained)
    code_of = {value: code if levels[code] or trained is None else -1 for code, value in enumerate(values)}
    columns = [
        Column(name, np.array([*map(code_of.get, seen), -1], np.int32).take(codes), levels)
        for (codes, _), seen in zip(factorized, distinct, strict=True)
    ]
    return Categories([*values, *gaps[-1:]], _dtype_for(values, parts), Storage(ordered=is_ordered)), columns


def _dtype_for(values: list, parts: list[pd.Series]) -> Any:
    if all(part.dtype == parts[0].dtype for part in parts):
        return parts[0].dtype
    for part in parts:
        if isinstance(part.dtype, pd.CategoricalDtype) and set(values) <= set(part.dtype.categories):
            return part.dtype
    return pd.concat([part.iloc[:1] for part in parts]).dtype


def _plain(values: Any) -> list:
    return (values.to_numpy() if isinstance(values, pd.arrays.NumpyExtensionArray) else values).tolist()


def _in_order(values: list) -> list:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


def _level_names(values: list, trained: Sequence[str] | None) -> tuple[str, ...]:
    """Our estimators get the spellings that they were `trained` on, in which a blank is empty."""
    texts = tuple(map(level_name, values))
    if trained is None or set(texts) <= set(trained):
        return texts
    return respelled(texts, trained)


def with_changes(own: pd.Series, changed: NDArray[np.bool_], new: Any) -> pd.Series:
    """`own` with `new` in the changed cells. The others are never converted, so they stay bit for bit."""
    values, result = np.asarray(new), own.array.copy()
    if isinstance(own.dtype, pd.CategoricalDtype):
        result = result.add_categories([v for v in dict.fromkeys(values.tolist()) if v not in own.dtype.categories])
    elif own.dtype != new.dtype:  # such as text in a column of nothing but NaN
        merged = own.to_numpy(object, copy=True)
        merged[changed] = np.asarray(new, object)
        return _like(pd.Series(merged, dtype=object), own)
    result[changed] = values
    return pd.Series(result, dtype=result.dtype if own.dtype != object else object, copy=False)


def _like(values: pd.Series, own: pd.Series) -> pd.Series:
    """In the dtype of `own`, if that loses nothing."""
    with suppress(TypeError, ValueError, OverflowError):
        if ((cast := values.astype(own.dtype)).astype(object) == values)[values.notna()].all():
            return cast
    return values.infer_objects()
