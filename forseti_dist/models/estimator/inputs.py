"""Which of an estimator's input columns play which role, the same at every call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.data import frames
from forseti_dist.data.foreign import to_pandas
from forseti_dist.data.table import Bytes, Column, Floats
from forseti_dist.data.weights import checked_weights


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X := to_pandas(X), pd.DataFrame) and X.size:
        frames.require_distinct_headers(X, "X")
        return X
    # NumPy would turn the numbers in a list of mixed rows into text.
    dtype = object if isinstance(X, list | tuple) else None
    array = check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")
    return pd.DataFrame(array, columns=getattr(X, "columns", None), copy=False)


def as_labels(y: Any) -> pd.Series:
    return y if isinstance(y := to_pandas(y), pd.Series) else pd.Series(column_or_1d(y, warn=True), copy=False)


def as_weights(sample_weight: Any) -> Floats:
    """Some may be 0."""
    values = frames.one_column(sample_weight, "sample_weight")
    return checked_weights(frames.number_column("sample_weight", values))


def binary_target(y: pd.Series) -> tuple[np.ndarray, Bytes]:
    """The two classes in sorted order, and each row's position in them."""
    codes, distinct = frames.labels_of(y)
    classes = np.asarray(distinct)
    if classes.dtype == object:
        if len({isinstance(label, str) for label in classes}) > 1:
            raise InputError("y mixes text with other labels")
        classes = classes if isinstance(classes[0], str) else np.array(classes.tolist())
    is_plain = classes.dtype.kind in "biu" or isinstance(classes[0], str)
    if not is_plain and type_of_target(classes, input_name="y", raise_unknown=True) == "continuous":
        raise InputError("Unknown label type: y holds continuous values, not two classes")
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported, and y has {len(classes)} classes")
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}")
    return np.sort(classes), (codes == np.argmax(classes)).astype(np.uint8)


@dataclass(frozen=True)
class Layout:
    headers: tuple[Any, ...]
    features: dict[int, bool]  # by position in X: whether it holds numbers
    sensitive: tuple[str, ...]
    sensitive_in_x: tuple[int, ...] | None  # their positions, if X has them all

    @classmethod
    def of(cls, frame: pd.DataFrame, named: Any, given: Any) -> Layout:
        headers = frame.columns.tolist()
        frames.require_one_source_of_groups(named, given)
        if given is not None:
            groups = frames.sensitive_frame(given)[0]
            names = groups.columns.tolist()
        else:
            names = [] if named is None else [named] if np.ndim(named) == 0 else list(dict.fromkeys(named))
            for name in names:
                if name not in headers:
                    raise InputError(f"sensitive: {unknown_name('column', name, map(str, headers))}")
        in_x = tuple(headers.index(name) for name in names if name in headers)
        features = {
            position: frames.holds_numbers(values)
            for position, (_, values) in enumerate(frame.items())
            if position not in in_x
        }
        if not features:
            raise InputError("X has no column besides the sensitive attributes")
        # `X["age"] > 25` keeps its column's name, but that column cannot stand in for it later.
        x_has_them = len(in_x) == len(names) and (
            given is None or frame[names].reset_index(drop=True).equals(groups.reset_index(drop=True))
        )
        return cls(tuple(headers), features, tuple(map(str, names)), in_x if x_has_them else None)

    @property
    def feature_names(self) -> list[str]:
        return [str(self.headers[position]) for position in self.features]

    def in_fitted_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        headers = tuple(frame.columns.tolist())
        return frame[list(self.headers)] if headers != self.headers and set(headers) == set(self.headers) else frame

    def features_of(self, frame: pd.DataFrame) -> tuple[Column, ...]:
        return tuple(
            frames.feature_column(str(self.headers[position]), values, self.features[position])
            for position, (_, values) in enumerate(frame.items())
            if position in self.features
        )

    def _find_groups(self, frame: pd.DataFrame, given: Any) -> tuple[pd.DataFrame, Sequence[int]]:
        """The frame that holds the sensitive attributes, and their positions in it."""
        if given is None:
            if self.sensitive_in_x is None:
                raise InputError(
                    f"this model predicts from {', '.join(self.sensitive)} too: pass sensitive_features. In a "
                    "Pipeline or a search, keep them as columns of X and name them with sensitive=, or turn on "
                    "metadata routing and score with forseti_dist.metrics.make_scorer."
                )
            return frame, self.sensitive_in_x
        groups, is_named = frames.sensitive_frame(given)
        if set(names := groups.columns.tolist()) == set(self.sensitive):
            return groups, [names.index(name) for name in self.sensitive]
        if is_named or len(names) != len(self.sensitive):
            raise InputError(f"sensitive_features should have the columns {list(self.sensitive)}, not {names}")
        return groups, range(len(names))

    def groups_of(self, frame: pd.DataFrame, given: Any) -> tuple[Column, ...]:
        holder, positions = self._find_groups(frame, given) if self.sensitive else (frame, ())
        return tuple(
            frames.group_column(holder.iloc[:, at].rename(name))
            for at, name in zip(positions, self.sensitive, strict=True)
        )
