"""A model whose `kind` is an import path, a class or an estimator."""

import inspect
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import mistake
from forseti_dist.interop.code.libraries import OURS
from forseti_dist.interop.code.prototype import Prototype
from forseti_dist.interop.parts import DECIDING, GROUPS, finds_groups_in_x, is_ours, needs_groups, parts_of
from forseti_dist.models.external.building import Builder, describe
from forseti_dist.models.external.learner import External, Options
from forseti_dist.models.learner import Learner

_ANSWERS = ("predict", "predict_proba")
# None of these has a method that aims at fairness.
_PLAIN_LIBRARIES = {"sklearn", "imblearn", "lightgbm", "xgboost", "catboost", "numpy", "scipy", "pandas", "cloudpickle"}


def parse_external(given: Mapping[str, Any], folder: Path) -> Learner:
    builder = Builder(folder)
    origin = builder.find(given["kind"])
    cls = origin if isinstance(origin, type) else type(origin)
    _require_unfitted(origin)
    _require_methods(cls, getattr(origin, "__name__", cls.__name__))
    option_names = Options.model_fields.keys() - inspect.signature(cls).parameters.keys()
    chosen = {name: value for name, value in given.items() if name in option_names}
    parameters = {name: value for name, value in given.items() if name != "kind" and name not in chosen}
    estimator = builder.make(origin, parameters)
    _require_unfitted(estimator)
    _require_classifier(estimator)
    if is_ours(estimator):
        try:
            learner = estimator.as_learner()
        except InputError as error:
            raise mistake(str(error)) from None
        if not chosen and _is_just_its_learner(estimator):
            return learner

    ours = [part for part in parts_of(estimator).values() if is_ours(part)]
    if any(map(_picks_columns_by_name, _given_raw_rows(estimator))):
        chosen.setdefault("encode", False)
    usual = Options(encode=not ours, use_sensitive=any(map(finds_groups_in_x, ours)))
    options = Options.model_validate(dict(usual) | chosen)
    if options.attribute and not needs_groups(estimator):
        raise mistake(f"has no effect: no part of {cls.__name__} takes {GROUPS}", "attribute")
    try:
        prototype = Prototype(estimator, builder.sources)
        description = describe({"kind": given["kind"], **parameters})
    except Exception as error:
        raise mistake(f"cannot be pickled for the workers: {type(error).__name__}: {error}") from None
    changed = {name: value for name, value in options if value != getattr(usual, name)}
    return External(
        prototype=prototype,
        options=options,
        description=json.dumps(description | changed),
        fits_with_groups=needs_groups(estimator),
        predicts_with_groups=needs_groups(estimator, DECIDING),
        is_plain=_is_plain(estimator, prototype),
    )


def _is_plain(estimator: Any, prototype: Prototype) -> bool:
    """Whether it is known to make no attempt at fairness, and to cut its scores where they say."""
    parts = parts_of(estimator).values()
    ours = [part for part in parts if type(part).__module__.startswith(f"{OURS}.")]
    return (
        not prototype.has_own_code
        and prototype.libraries.keys() <= _PLAIN_LIBRARIES | sys.stdlib_module_names | {OURS}
        and all(is_ours(part) and part.as_learner().is_unconstrained for part in ours)
        and not any(isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV) for part in parts)
    )


def _given_raw_rows(estimator: Any) -> list[Any]:
    """Its parts, less those that come after another in a pipeline."""
    parts = parts_of(estimator).values()
    later = (step for part in parts if isinstance(part, Pipeline) for _, step in part.steps[1:])
    fed = {id(each) for step in later for each in parts_of(step).values()}
    return [part for part in parts if id(part) not in fed]


def _picks_columns_by_name(part: Any) -> bool:
    """Such a step cannot work on a matrix."""
    steps = part.transformers if isinstance(part, ColumnTransformer) else ()
    return any(isinstance(name, str) for *_, columns in steps for name in np.ravel(np.array(columns, object)))


def _is_just_its_learner(estimator: Any) -> bool:
    """One of our estimators, with nothing that a study would otherwise decide."""
    is_subclass = not type(estimator).__module__.startswith(f"{OURS}.")
    return not is_subclass and estimator.sensitive is None and getattr(estimator, "random_state", None) is None


def _require_unfitted(estimator: Any) -> None:
    """It would have seen the test rows, and answer for other columns and labels than those that it is given."""
    parts = () if isinstance(estimator, type) else parts_of(estimator).values()
    if any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts):
        raise mistake(
            "is frozen, and a study fits each model anew. Audit its predictions, or give it unfitted.", "kind"
        )


def _require_methods(classifier: Any, name: str) -> None:
    if not (hasattr(classifier, "fit") and any(hasattr(classifier, method) for method in _ANSWERS)):
        raise mistake(f"{name} is no classifier: it needs `fit`, and `predict` or `predict_proba`", "kind")


def _require_classifier(estimator: Any) -> None:
    name = type(estimator).__name__
    try:
        role = get_tags(estimator).estimator_type
    except AttributeError:  # it has the methods without scikit-learn's base class
        role = None
    if role not in (None, "classifier"):
        raise mistake(f"{name} is no classifier: its type is {role}", "kind")
    if role is None:  # a classifier may show its methods only once it is fitted
        _require_methods(estimator, name)
