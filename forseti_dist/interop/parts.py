"""What an estimator is made of, and which of its methods take the groups."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from sklearn.pipeline import Pipeline

GROUPS = "sensitive_features"
DECIDING = ("transform", "predict", "predict_proba", "decision_function")
LEARNING = ("fit", "fit_transform", "fit_resample")
STOCK = ("sklearn", "imblearn", "fairlearn")


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def parameters_of(estimator: Any, deep: bool = False) -> dict[str, Any]:
    return estimator.get_params(deep=deep) if hasattr(estimator, "get_params") else {}


def parts_of(estimator: Any) -> dict[str, Any]:
    """It and its parameters at every depth, by name, with those of estimators in lists, such as a search's grid."""
    parts = {"": estimator, **parameters_of(estimator, deep=True)}
    seen = set(map(id, parts.values()))
    for name, value in list(parts.items()):
        for index, hidden in enumerate(each for each in _estimators_in(value) if id(each) not in seen):
            parts |= {f"{name}[{index}]{inner}": part for inner, part in parts_of(hidden).items()}
    return parts


def own_parts(estimator: Any) -> list[Any]:
    """The estimators among its own parameters."""
    return list(_estimators_in(parameters_of(estimator)))


def holds_estimators(values: Any) -> bool:
    return any(True for _ in _estimators_in(values))


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from [item] if is_estimator(item) else _estimators_in(item)


def answers_as_stock(estimator: Any) -> bool:
    """A subclass with a `predict` of its own must be asked itself."""
    methods = (getattr(type(estimator), name, None) for name in ("fit", *DECIDING))
    return all(str(getattr(each, "__module__", "")).startswith(STOCK) for each in methods if each)


def is_pipeline(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and answers_as_stock(estimator)


def steps_of(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def is_ours(estimator: Any) -> bool:
    return is_estimator(estimator) and hasattr(type(estimator), "as_learner")


def finds_groups_in_x(estimator: Any) -> bool:
    return is_ours(estimator) and estimator.sensitive is not None


def arguments_of(part: Any, method: str) -> frozenset[str]:
    """Their names, and `**` if it takes any other."""
    return _arguments(part.__class__, method)


@cache
def _arguments(cls: type, method: str) -> frozenset[str]:
    try:
        accepted = inspect.signature(getattr(cls, method)).parameters
    except AttributeError, TypeError, ValueError:
        return frozenset()
    return frozenset("**" if each.kind is each.VAR_KEYWORD else name for name, each in accepted.items())


def takes_groups(part: Any, method: str) -> bool:
    """Itself, whatever its parts do."""
    if is_ours(part) and getattr(type(part), method, takes_groups).__module__.startswith("forseti_dist."):
        learner = part.as_learner()
        reads = learner.trains_on_sensitive if method == "fit" else learner.predicts_from_sensitive
        return reads and not finds_groups_in_x(part) and hasattr(part, method)
    if method == "fit" and any(cls.__module__.startswith("fairlearn.reductions") for cls in type(part).__mro__):
        return is_estimator(part)  # they hide it in **kwargs
    return GROUPS in arguments_of(part, method)


def needs_groups(estimator: Any, methods: tuple[str, ...] = (*LEARNING, *DECIDING)) -> bool:
    """Whether any of its parts takes them in one of these methods."""
    parts = filter(is_estimator, parts_of(estimator).values())
    return any(takes_groups(part, method) for part in parts for method in methods)
