"""The arguments that the explainers share, checked."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from numbers import Integral
from typing import Any, cast

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.data import frames
from forseti_dist.data.foreign import to_pandas
from forseti_dist.data.table import Bytes, Column
from forseti_dist.models.estimator.base import draw_seed

_TABLES = ("X", "y", "rows", "reference", "sensitive_features")


def taking_any_table[Explainer: Callable[..., Any]](explainer: Explainer) -> Explainer:
    """Tables and columns of other libraries, such as polars, come in as those of pandas."""
    signature = inspect.signature(explainer)

    @wraps(explainer)
    def converting(*arguments: Any, **named: Any) -> Any:
        call = signature.bind(*arguments, **named)
        call.arguments.update({name: to_pandas(call.arguments[name]) for name in _TABLES if name in call.arguments})
        return explainer(*call.args, **call.kwargs)

    return cast(Explainer, converting)


def as_frame(given: Any, what: str) -> pd.DataFrame:
    """A Series is one row, as `X.iloc[0]` gives it."""
    if isinstance(given, pd.Series):
        given = given.to_frame().T.infer_objects()
    elif not isinstance(given, pd.DataFrame):
        if np.ndim(given) != 2 or (not hasattr(given, "__array__") and not isinstance(given, list)):
            raise InputError(f"{what} should be a DataFrame, not a {type(given).__name__}")
        given = pd.DataFrame(given, columns=getattr(given, "columns", None)).infer_objects()
    if not given.size:
        raise InputError(f"{what} has no {'columns' if len(given) else 'rows'}")
    frames.require_distinct_headers(given, what)
    return given


def as_list(given: Any) -> list:
    """One name, or several."""
    if given is None:
        return []
    return list(dict.fromkeys(given)) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def require_columns(frame: pd.DataFrame, headers: Iterable[Any], what: str) -> None:
    present = dict.fromkeys(frame.columns.tolist())
    for header in headers:
        if not isinstance(header, Hashable) or header not in present:
            raise InputError(f"{what}: {unknown_name('column', header, map(str, present))}")


def require_count(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} should be a whole number from {least} up, not {value!r}")


def seed_from(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return draw_seed(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    require_count("random_state", random_state, least=0)
    return int(random_state)


def label_of(X: Any, y: Any, positive: Any) -> Bytes:
    labels = frames.one_column(y, "y")
    frames.require_same_rows(X=X, y=y)
    return frames.favourable(labels, positive)[0]


def groups_of(frame: pd.DataFrame, named: Any, given: Any, model: Any) -> tuple[Column, ...]:
    """The sensitive attributes: columns of `frame`, or given apart, or else those that our estimator knows."""
    frames.require_one_source_of_groups(named, given)
    if given is not None:
        return frames.group_columns(sensitive_frame(given, model))
    if named is None:
        known = known_sensitive(model)
        named = [header for header in frame.columns if str(header) in known]
    require_columns(frame, as_list(named), "sensitive")
    return frames.group_columns(frame[as_list(named)]) if as_list(named) else ()


def sensitive_frame(given: Any, model: Any) -> pd.DataFrame:
    """Columns without names take those that our estimator was fitted with."""
    frame, is_named = frames.sensitive_frame(given)
    known = known_sensitive(model)
    return frame.set_axis(list(known), axis=1) if not is_named and frame.shape[1] == len(known) else frame


def known_sensitive(model: Any) -> tuple[str, ...]:
    return getattr(getattr(model, "layout_", None), "sensitive", ())
