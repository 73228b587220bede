"""scikit-learn's logistic regression and categorical naive Bayes as sums of one term per column.

The types of a pipeline's steps show whether such a sum exists. One call of the model, with each category and a step in
each number, then gives its terms, and some real rows check them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from forseti_dist.data.table import Column, Floats
from forseti_dist.explain.api.codecs import Categories, Codec
from forseti_dist.explain.api.pipelines import are_names, taken_apart
from forseti_dist.explain.api.scoring import Build
from forseti_dist.explain.core.additive import Additive, Term
from forseti_dist.explain.core.tables import rows_per_call

_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_STEP = 2.0**52  # so long that the slope keeps its digits beside any intercept
_ROWS_CHECKED, _TOLERANCE = 16, 1e-10


@dataclass(frozen=True)
class _ByCategory:
    terms: Floats

    def __call__(self, column: Column) -> Floats:
        return self.terms.take(column.values)


@dataclass(frozen=True)
class _ByCode:
    """Numbers that the model takes as categories."""

    terms: Floats

    def __call__(self, column: Column) -> Floats:
        codes = np.fmin(np.fmax(column.values, 0), len(self.terms) - 1).astype(np.intp)
        return np.where(codes == column.values, self.terms.take(codes), np.nan)


@dataclass(frozen=True)
class _Line:
    slope: float
    missing: float = np.nan

    def __call__(self, column: Column) -> Floats:
        values = column.values
        terms = values * self.slope
        if not (is_finite := np.isfinite(values)).all():
            terms[~is_finite] = np.where(np.isnan(values[~is_finite]), self.missing, np.nan)
        return terms


def as_additive(
    model: Any, favourable: int, build: Build, codecs: dict[Any, Codec], rows: dict[Any, Column], most_rows: float
) -> Additive | None:
    """None for other models, and if finding the terms would take more than `most_rows` predictions."""
    *steps, last = [step for _, step in model.steps] if type(model) is Pipeline else [model]
    numbers = {header for header, codec in codecs.items() if not isinstance(codec, Categories)}
    is_bayes = type(last) is CategoricalNB and not (steps and numbers)
    if not (is_bayes or type(last) is LogisticRegression) or len(last.classes_) != 2 or not _keep_sums(steps, numbers):
        return None
    if any(codecs[header].storage.single for header in numbers):  # the model then rounds far more than we do
        return None
    tried = {header: _tried(codec, rows[header]) for header, codec in codecs.items()}
    if is_bayes and numbers:
        tried |= {h: np.arange(float(size)) for h, size in zip(codecs, last.n_categories_, strict=True) if h in numbers}
    ends = np.cumsum([1, *map(len, tried.values())])
    if ends[-1] > most_rows:
        return None
    real = {header: Column(c.name, c.values[:_ROWS_CHECKED], c.levels) for header, c in rows.items()}
    build, model = taken_apart(model, codecs) or (build, model)
    try:
        found = _probed(partial(_log_odds, model, build), tried, ends, real) * (2 * favourable - 1)
    except (ValueError, TypeError, IndexError):
        return None  # such as a category that the encoder refuses, and may never be asked about
    terms: dict[str, Term] = {}
    for header, moves in zip(tried, np.split(found - found[0], ends)[1:], strict=False):
        kind = _ByCategory if header not in numbers else _ByCode if is_bayes else _line
        terms[rows[header].name] = kind(moves)
    additive, checked = Additive(found[0], terms), found[ends[-1] :]
    return additive if np.abs(additive.log_odds(real.values(), len(checked)) - checked).max() < _TOLERANCE else None


def _line(moves: Floats) -> _Line:
    return _Line(moves[0] / _STEP, *moves[1:])


def _log_odds(model: Any, build: Build, columns: dict[Any, Column]) -> Floats:
    if hasattr(model, "decision_function"):
        return model.decision_function(build(columns))
    return np.diff(model.predict_log_proba(build(columns)))[:, 0]


def _tried(codec: Codec, column: Column) -> np.ndarray:
    if isinstance(codec, Categories):
        return np.arange(len(codec.originals))
    return np.array([_STEP, np.nan] if np.isnan(column.values).any() else [_STEP])


def _probed(log_odds: Callable, tried: dict[Any, np.ndarray], ends: np.ndarray, real: dict[Any, Column]) -> Any:
    """The log-odds of a row of zeros, of that row with each value that is tried, and of the real rows."""
    found, step = [], rows_per_call(len(tried))
    for first in range(0, ends[-1], step):
        columns, end = {}, min(first + step, ends[-1])
        for start, (header, values) in zip(ends.tolist(), tried.items(), strict=False):
            own, cells = real[header], np.zeros(end - first, values.dtype)
            part = values[max(first - start, 0) : max(end - start, 0)]
            cells[max(start - first, 0) :][: len(part)] = part
            columns[header] = Column(own.name, np.append(cells, own.values) if end == ends[-1] else cells, own.levels)
        found.append(log_odds(columns))
    return np.concatenate(found)


def _keep_sums(steps: list[Any], numbers: set[Any], has_names: bool = True) -> bool:
    """Whether each output depends on one column, and on a straight line if that is among `numbers`."""
    # After the first step names may be new ones, and then no longer say which columns hold numbers.
    return all(_keeps_sums(step, numbers, index == 0 and has_names) for index, step in enumerate(steps))


def _keeps_sums(step: Any, numbers: set[Any], has_names: bool) -> bool:
    kind = type(step)
    if kind is Pipeline:
        return _keep_sums([each for _, each in step.steps], numbers, has_names)
    if kind is ColumnTransformer:
        return all(
            _keeps_sums(branch, numbers & set(headers) if has_names and are_names(headers) else numbers, has_names)
            for _, branch, headers in step.transformers_
            if np.size(headers)
        )
    if kind in (OneHotEncoder, OrdinalEncoder):
        return not numbers
    if kind is SimpleImputer:
        return not numbers or bool(pd.isna(step.missing_values))
    if kind is FunctionTransformer:
        return step.func is None
    return step is None or kind is str or (kind in _SCALERS and not getattr(step, "clip", False))
