"""Calls that get the groups and a seed to every part that takes them.

scikit-learn's metadata routing cannot: `fit_transform` keeps them from `transform`, and a search from `predict`. So a
pipeline's steps are called here one by one, and through other meta-estimators the groups travel as the rows' index.
"""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, Self

import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import seed_of
from forseti_dist.interop.parts import (
    DECIDING,
    GROUPS,
    LEARNING,
    arguments_of,
    is_estimator,
    library_of,
    needs_groups,
    parameters_of,
    parts_of,
    takes_groups,
)

CHANCES = "_pmf_predict"  # Fairlearn's chance of each decision, where it draws them
_STOCK = ("sklearn", "imblearn", "fairlearn")
_METHODS = (*LEARNING, *DECIDING, CHANCES, "score")


def small_seed(seed: int, purpose: str) -> int:
    return seed_of(seed, purpose) % 2**31


@dataclass(frozen=True)
class Delivery:
    groups: pd.DataFrame | None  # a line per row
    seed: int

    def call(self, estimator: Any, method: str, X: Any, *more: Any, **arguments: Any) -> Any:
        if method == "fit" and self.groups is not None and _is_pipeline(estimator) and needs_groups(estimator):
            return self._fit_steps(estimator, X, *more, **arguments)
        if method not in LEARNING and method != "score":
            estimator, X = self.reach(estimator, X)
        accepted = arguments_of(estimator, method)
        if "random_state" in accepted:
            arguments.setdefault("random_state", small_seed(self.seed, method))
        if self.groups is not None:
            if takes_groups(estimator, method) or _forwards_groups(estimator, method):
                arguments[GROUPS] = self.groups.squeeze(axis="columns")
            if method in LEARNING and _leaves_parts_without(estimator):
                self._wrap_parts(estimator, X)
            if any(isinstance(each, _Receiver) for each in parts_of(estimator).values()):
                X = self._indexed(X)
        return getattr(estimator, method)(X, *more, **arguments)

    def reach(self, estimator: Any, X: Any) -> tuple[Any, Any]:
        """The part of a fitted estimator that answers, and the rows as they get to it."""
        while (inner := _inside(estimator)) is not None:
            for step in _steps(estimator)[:-1] if _is_pipeline(estimator) else ():
                X = X if _is_sampler(step) else self.call(step, "transform", X)
            estimator = inner
        return estimator, X

    def _fit_steps(self, pipeline: Pipeline, X: Any, y: Any = None, **arguments: Any) -> Pipeline:
        delivery = self
        for name, step in pipeline.steps:
            own = {key.removeprefix(f"{name}__"): v for key, v in arguments.items() if key.startswith(f"{name}__")}
            if not is_estimator(step):
                continue
            if delivery.groups is None and needs_groups(step):
                raise InputError(f"{name} takes {GROUPS}, and an earlier step makes up rows, which have no group")
            if step is pipeline.steps[-1][1]:
                delivery.call(step, "fit", X, y, **own)
            elif _is_sampler(step):
                X, y = delivery.call(step, "fit_resample", X, y, **own)
                delivery = delivery._resampled(step)
            else:
                X = delivery._fit_transform(step, X, y, **own)
        return pipeline

    def _fit_transform(self, step: Any, X: Any, y: Any = None, **arguments: Any) -> Any:
        goes_through = takes_groups(step, "fit_transform") or not needs_groups(step) or _leaves_parts_without(step)
        if goes_through and hasattr(step, "fit_transform"):
            return self.call(step, "fit_transform", X, y, **arguments)
        self.call(step, "fit", X, y, **arguments)
        return self.call(step, "transform", X)

    def _resampled(self, sampler: Any) -> Self:
        rows = getattr(sampler, "sample_indices_", None)
        if rows is None or self.groups is None:
            return replace(self, groups=None)
        return replace(self, groups=self.groups.iloc[rows].reset_index(drop=True))

    def _wrap_parts(self, estimator: Any, X: Any) -> None:
        is_search = hasattr(estimator, "scoring")  # its grid may bring the part that takes them

        def wrapped(value: Any, name: str) -> Any:
            if type(value) in (list, tuple) and not name.startswith("param_"):
                return type(value)(wrapped(item, name) for item in value)
            if is_estimator(value) and not isinstance(value, _Receiver) and (is_search or needs_groups(value)):
                return _Receiver(value, self.seed, isinstance(X, pd.DataFrame), type(estimator).__name__)
            return value

        for name, value in parameters_of(estimator).items():
            setattr(estimator, name, wrapped(value, name))

    def _indexed(self, X: Any) -> pd.DataFrame:
        assert self.groups is not None
        index = pd.MultiIndex.from_frame(self.groups.assign(**{GROUPS: range(len(self.groups))}))
        return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).set_axis(index)


class _Receiver:
    """Stands in for a part of a meta-estimator, and takes the groups from the rows' index."""

    def __init__(self, part: Any, seed: int, takes_frame: bool, owner: str) -> None:
        self._part, self._seed, self._takes_frame, self._owner = part, seed, takes_frame, owner

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self._part, name)
        return wraps(found)(partial(self._call, name)) if name in _METHODS else found

    def __sklearn_clone__(self) -> "_Receiver":
        twin = copy(self)
        twin._part = clone(self._part, safe=False)
        return twin

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._part)

    def __sklearn_is_fitted__(self) -> bool:
        return True  # the part says so itself if it is not

    def set_params(self, **parameters: Any) -> Self:
        self._part.set_params(**parameters)
        return self

    def _call(self, method: str, X: Any, *more: Any, **arguments: Any) -> Any:
        if not isinstance(X, pd.DataFrame) or X.index.names[-1] != GROUPS:
            raise InputError(
                f"{type(self._part).__name__} takes {GROUPS}, which {self._owner} has no way to hand on with the rows"
            )
        delivery = Delivery(X.index.to_frame(index=False).drop(columns=GROUPS), self._seed)
        rows = X.reset_index(drop=True) if self._takes_frame else X.to_numpy()
        if method == "score" and not takes_groups(self._part, method) and needs_groups(self._part, DECIDING):
            return (delivery.call(self._part, "predict", rows) == more[0]).mean()  # as a classifier's own would
        if method == "fit_transform":
            return delivery._fit_transform(self._part, rows, *more, **arguments)
        answer = delivery.call(self._part, method, rows, *more, **arguments)
        return self if method == "fit" else answer


def answering_part(estimator: Any) -> Any:
    """The last step of a pipeline, or a search's choice."""
    return estimator if (inner := _inside(estimator)) is None else answering_part(inner)


def _inside(estimator: Any) -> Any:
    if isinstance(estimator, _Receiver):
        return estimator._part
    if _is_pipeline(estimator):
        return next(reversed(_steps(estimator)), None)
    return getattr(estimator, "best_estimator_", None) if _answers_as_stock(estimator) else None


def _answers_as_stock(estimator: Any) -> bool:
    """A subclass with a `predict` of its own must be asked itself."""
    methods = (getattr(type(estimator), name, None) for name in ("fit", *DECIDING))
    return all(str(getattr(each, "__module__", "")).startswith(_STOCK) for each in methods if each)


def _is_pipeline(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and _answers_as_stock(estimator)


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def _has_needy_parts(estimator: Any, methods: tuple[str, ...] = (*LEARNING, *DECIDING)) -> bool:
    parts = (part for name, part in parts_of(estimator).items() if name and is_estimator(part))
    return any(takes_groups(part, method) for part in parts for method in methods)


def _forwards_groups(estimator: Any, method: str) -> bool:
    """A wrapper of the user's own that hands its keywords on."""
    is_open = library_of(estimator) not in _STOCK and "**" in arguments_of(estimator, method)
    return is_open and _has_needy_parts(estimator, (method,))


def _leaves_parts_without(estimator: Any) -> bool:
    """Whether parts of it take the groups, and it does not see to that itself."""
    sees_to_it = takes_groups(estimator, "fit") or _forwards_groups(estimator, "fit")
    is_own_affair = _is_pipeline(estimator) or (sees_to_it and library_of(estimator) not in _STOCK)
    return not is_own_affair and _has_needy_parts(estimator)
