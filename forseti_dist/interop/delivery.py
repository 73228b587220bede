"""Calls that get the groups, the weights and a seed to every part that takes them.

scikit-learn's metadata routing cannot: `fit_transform` keeps them from `transform`, and a search from `predict`. So a
pipeline's steps are called here one by one, and through other meta-estimators the groups travel as the rows' index.
Weights go by each meta-estimator's own way, to stand-ins that name `sample_weight` where a pipeline does not.
"""

import inspect
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import seed_of
from forseti_dist.interop.parts import (
    DECIDING,
    GROUPS,
    LEARNING,
    STOCK,
    answers_as_stock,
    arguments_of,
    is_estimator,
    is_pipeline,
    is_sampler,
    library_of,
    needs_groups,
    parameters_of,
    parts_of,
    steps_of,
    takes_groups,
)
from forseti_dist.interop.weighing import (
    WEIGHTS,
    ask_scorer_for_weights,
    hands_weights_on,
    has_use_for_weights,
    needs_routing,
)

CHANCES = "_pmf_predict"  # Fairlearn's chance of each decision, where it draws them
_METHODS = (*LEARNING, *DECIDING, CHANCES, "score")


def small_seed(seed: int, purpose: str) -> int:
    return seed_of(seed, purpose) % 2**31


@dataclass(frozen=True)
class Delivery:
    groups: pd.DataFrame | None  # a line per row
    seed: int
    weighs: bool = False  # whether a `sample_weight` is for all parts, and not just for the one called

    def call(self, estimator: Any, method: str, X: Any, *more: Any, **arguments: Any) -> Any:
        weighs = self.weighs and method in LEARNING and WEIGHTS in arguments
        has_groups = self.groups is not None
        if method == "fit" and is_pipeline(estimator) and (weighs or (has_groups and needs_groups(estimator))):
            self._fit_steps(estimator, X, *more, **arguments)
            return estimator
        if method not in LEARNING and method != "score":
            estimator, X = self.reach(estimator, X)
        accepted = arguments_of(estimator, method)
        if "random_state" in accepted:
            arguments.setdefault("random_state", small_seed(self.seed, method))
        if self.groups is not None and (takes_groups(estimator, method) or _forwards_groups(estimator, method)):
            arguments[GROUPS] = self.groups.squeeze(axis="columns")
        for_groups = has_groups and method in LEARNING and _leaves_parts_without(estimator)
        for_weights = weighs and hands_weights_on(estimator)
        if for_groups or for_weights:
            self._wrap_parts(estimator, X, for_groups, for_weights)
        if has_groups and any(
            isinstance(each, _Receiver) and each.reads_index for each in parts_of(estimator).values()
        ):
            X = self._indexed(X)
        if weighs and needs_routing(estimator):
            with config_context(enable_metadata_routing=True):
                ask_scorer_for_weights(estimator)
                return getattr(estimator, method)(X, *more, **arguments)
        return getattr(estimator, method)(X, *more, **arguments)

    def reach(self, estimator: Any, X: Any) -> tuple[Any, Any]:
        """The part of a fitted estimator that answers, and the rows as they get to it."""
        while (inner := _inside(estimator)) is not None:
            for step in steps_of(estimator)[:-1] if is_pipeline(estimator) else ():
                X = X if is_sampler(step) else self.call(step, "transform", X)
            estimator = inner
        return estimator, X

    def _fit_steps(self, pipeline: Pipeline, X: Any, y: Any = None, transforms: bool = False, **arguments: Any) -> Any:
        """The rows as the last step gets them, or as it `transforms` them."""
        delivery = self
        for name, step in pipeline.steps:
            own = {key.removeprefix(f"{name}__"): v for key, v in arguments.items() if key.startswith(f"{name}__")}
            if not is_estimator(step):
                continue
            decides = step is pipeline.steps[-1][1] and not transforms
            if self.weighs and WEIGHTS in arguments and (decides or has_use_for_weights(step)):
                own[WEIGHTS] = arguments[WEIGHTS]
            if self.groups is not None and delivery.groups is None and needs_groups(step):
                raise InputError(f"{name} takes {GROUPS}, and an earlier step makes up rows, which have no group")
            if decides:
                delivery.call(step, "fit", X, y, **own)
            elif is_sampler(step):
                X, y = delivery.call(step, "fit_resample", X, y, **own)
                delivery = delivery._resampled(step)
            else:
                X = delivery._fit_transform(step, X, y, **own)
        return X

    def _fit_transform(self, step: Any, X: Any, y: Any = None, **arguments: Any) -> Any:
        goes_through = takes_groups(step, "fit_transform") or not needs_groups(step) or _leaves_parts_without(step)
        if self.weighs and WEIGHTS in arguments:
            if is_pipeline(step):
                return self._fit_steps(step, X, y, transforms=True, **arguments)
            goes_through &= not arguments_of(step, "fit_transform").isdisjoint({WEIGHTS, "**"})
        if goes_through and hasattr(step, "fit_transform"):
            return self.call(step, "fit_transform", X, y, **arguments)
        self.call(step, "fit", X, y, **arguments)
        return self.call(step, "transform", X)

    def _resampled(self, sampler: Any) -> Self:
        rows = getattr(sampler, "sample_indices_", None)
        if rows is None or self.groups is None:
            return replace(self, groups=None)
        return replace(self, groups=self.groups.iloc[rows].reset_index(drop=True))

    def _wrap_parts(self, estimator: Any, X: Any, for_groups: bool, for_weights: bool) -> None:
        is_search = hasattr(estimator, "scoring")  # its grid may bring the part that takes them

        def wrapped(value: Any, name: str) -> Any:
            if type(value) in (list, tuple) and not name.startswith("param_"):
                return type(value)(wrapped(item, name) for item in value)
            if not is_estimator(value) or isinstance(value, _Receiver):
                return value
            reads_index = for_groups and (is_search or needs_groups(value))
            is_served = WEIGHTS in arguments_of(value, "fit") and not (
                hands_weights_on(value) or needs_routing(estimator)
            )
            if not reads_index and (is_served or not for_weights):
                return value
            delivery = Delivery(None, self.seed, for_weights and (is_search or has_use_for_weights(value)))
            return _Receiver(value, delivery, reads_index, isinstance(X, pd.DataFrame), type(estimator).__name__)

        for name, value in parameters_of(estimator).items():
            setattr(estimator, name, wrapped(value, name))

    def _indexed(self, X: Any) -> pd.DataFrame:
        assert self.groups is not None
        index = pd.MultiIndex.from_frame(self.groups.assign(**{GROUPS: range(len(self.groups))}))
        return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).set_axis(index)


class _Receiver:
    """Stands in for a part of a meta-estimator. It takes the groups from the rows' index, and asks for the weights."""

    def __init__(self, part: Any, delivery: Delivery, reads_index: bool, takes_frame: bool, owner: str) -> None:
        self._part, self._delivery, self._takes_frame, self._owner = part, delivery, takes_frame, owner
        self.reads_index = reads_index

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self._part, name)
        if name not in _METHODS:
            return found
        method: Any = wraps(found)(partial(self._call, name))
        if name == "fit" and self._delivery.weighs:  # meta-estimators look before they pass any
            method.__signature__ = inspect.signature(lambda X, y, sample_weight=None, **more: None)
        return method

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self._part).__name__)
        if self._delivery.weighs:
            request.fit.add_request(param=WEIGHTS, alias=True)
        return request

    def __sklearn_clone__(self) -> _Receiver:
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
        delivery, rows = self._unpacked(X) if self.reads_index else (self._delivery, X)
        with config_context(enable_metadata_routing=False):
            if method == "score" and not takes_groups(self._part, method) and needs_groups(self._part, DECIDING):
                is_right = delivery.call(self._part, "predict", rows) == more[0]
                return np.average(is_right, weights=arguments.get(WEIGHTS))  # as a classifier's own would
            if method == "fit_transform":
                return delivery._fit_transform(self._part, rows, *more, **arguments)
            answer = delivery.call(self._part, method, rows, *more, **arguments)
        return self if method == "fit" else answer

    def _unpacked(self, X: Any) -> tuple[Delivery, Any]:
        if not isinstance(X, pd.DataFrame) or X.index.names[-1] != GROUPS:
            raise InputError(
                f"{type(self._part).__name__} takes {GROUPS}, which {self._owner} has no way to hand on with the rows"
            )
        delivery = replace(self._delivery, groups=X.index.to_frame(index=False).drop(columns=GROUPS))
        return delivery, X.reset_index(drop=True) if self._takes_frame else X.to_numpy()


def answering_part(estimator: Any) -> Any:
    """The last step of a pipeline, or a search's choice."""
    return estimator if (inner := _inside(estimator)) is None else answering_part(inner)


def _inside(estimator: Any) -> Any:
    if isinstance(estimator, _Receiver):
        return estimator._part
    if is_pipeline(estimator):
        return next(reversed(steps_of(estimator)), None)
    return getattr(estimator, "best_estimator_", None) if answers_as_stock(estimator) else None


def _has_needy_parts(estimator: Any, methods: tuple[str, ...] = (*LEARNING, *DECIDING)) -> bool:
    parts = (part for name, part in parts_of(estimator).items() if name and is_estimator(part))
    return any(takes_groups(part, method) for part in parts for method in methods)


def _forwards_groups(estimator: Any, method: str) -> bool:
    """A wrapper of the user's own that hands its keywords on."""
    is_open = library_of(estimator) not in STOCK and "**" in arguments_of(estimator, method)
    return is_open and _has_needy_parts(estimator, (method,))


def _leaves_parts_without(estimator: Any) -> bool:
    """Whether parts of it take the groups, and it does not see to that itself."""
    sees_to_it = takes_groups(estimator, "fit") or _forwards_groups(estimator, "fit")
    is_own_affair = is_pipeline(estimator) or (sees_to_it and library_of(estimator) not in STOCK)
    return not is_own_affair and _has_needy_parts(estimator)
