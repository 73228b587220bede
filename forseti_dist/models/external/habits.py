"""Where libraries depart from scikit-learn's conventions: in seeds, in files left behind, and in taking any keyword."""

import inspect
import re
import warnings
from collections.abc import Iterator
from typing import Any

from forseti_dist.base.errors import unknown_name
from forseti_dist.data.recipe import Recipe
from forseti_dist.interop.parts import is_estimator, parameters_of

_SEEDS = ("random_state", "random_seed", "seed")


def seed_if_unset(part: Any, seed: int) -> None:
    if isinstance(part, type) or any(parameters_of(part).get(name) is not None for name in _SEEDS):
        return
    if _is_from(part, "catboost"):  # it keeps its parameters apart, and its default is the seed 0
        part.set_params(random_seed=seed)
    for name in _SEEDS if is_estimator(part) else _SEEDS[:1]:
        if name in getattr(part, "__dict__", ()) and getattr(part, name) is None:
            setattr(part, name, seed)


def settle(part: Any) -> None:
    """CatBoost would write a folder beside the job, and a line for each tree."""
    if _is_from(part, "catboost") and is_estimator(part):
        given = parameters_of(part).keys()
        if given.isdisjoint({"allow_writing_files", "train_dir", "save_snapshot"}):
            part.set_params(allow_writing_files=False)
        if given.isdisjoint({"verbose", "verbose_eval", "silent", "logging_level"}):
            part.set_params(verbose=False)


def named_parameters(cls: type) -> list[str]:
    """Those that it or a base class spells out."""
    makers = (vars(base)["__init__"] for base in cls.__mro__[:-1] if inspect.isfunction(vars(base).get("__init__")))
    found = (each for maker in makers for each in list(inspect.signature(maker).parameters.values())[1:])
    return list(dict.fromkeys(each.name for each in found if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)))


def ignored_parameters(part: Any) -> Iterator[tuple[str, str]]:
    """Of an estimator that takes any keyword, each with a sentence."""
    known = named_parameters(type(part))
    others = {name: value for name, value in parameters_of(part).items() if name not in known}
    ignored: list[str] = []
    if others and _is_from(part, "lightgbm"):
        from lightgbm.basic import _ConfigAliases

        known += [alias for aliases in _ConfigAliases._get_all_param_aliases().values() for alias in aliases]
        ignored = [name for name in others if name not in known]
    elif others and _is_from(part, "xgboost"):
        ignored = [name for name in _unused_by_xgboost(part) if name in others]
    for name in ignored:
        yield name, unknown_parameter(name, known)


def unknown_parameter(name: str, known: list[str]) -> str:
    if name in Recipe.model_fields:
        return f"is no parameter of this model. As a key of `data`, {name} applies to all models."
    return unknown_name("parameter", name, known)


def _unused_by_xgboost(model: Any) -> list[str]:
    """Only its core knows, which says so as it is set up."""
    from xgboost import Booster

    plain = {name: value for name, value in model.get_xgb_params().items() if isinstance(value, str | int | float)}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        Booster(plain | {"num_feature": 1, "verbosity": 1, "validate_parameters": True}).save_config()
    return [
        name
        for each in said
        if "are not used" in str(each.message)
        for name in re.findall(r'"(.+?)"', str(each.message))
    ]


def _is_from(part: Any, library: str) -> bool:
    return any(cls.__module__.partition(".")[0] == library for cls in type(part).__mro__)
