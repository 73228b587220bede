"""Which estimators heed `sample_weight`, and how their parts come by it."""

import inspect
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any

from sklearn.metrics import get_scorer

from forseti_dist.interop.parts import (
    STOCK,
    arguments_of,
    holds_estimators,
    is_ours,
    is_pipeline,
    is_sampler,
    own_parts,
    steps_of,
)

WEIGHTS = "sample_weight"

# Stock meta-estimators, by the class whose `fit` they run. Most hide the weights in **kwargs, which alone proves
# nothing: Fairlearn's reductions have those too. Some hand them on only with metadata routing.
_SEARCHES = ("BaseSearchCV", "BaseSuccessiveHalving")
_JOINERS = ("ColumnTransformer", "FeatureUnion")
_ROUTING = ("BaseThresholdClassifier", "OneVsRestClassifier", *_JOINERS)
_HANDING_ON = (
    *_SEARCHES, *_ROUTING, "CalibratedClassifierCV", "VotingClassifier", "StackingClassifier", "RFE",
    "BaseWeightBoosting", "RUSBoostClassifier", "ThresholdOptimizer",
)  # fmt: skip


def weights_obstacle(classifier: Any) -> str | None:
    """Why weights would not reach all that decides, or None if they do."""
    name = type(classifier).__name__
    if is_pipeline(classifier):
        if sampler := next(filter(is_sampler, steps_of(classifier)), None):
            return f"{type(sampler).__name__} resamples the rows without their weights"
        return weights_obstacle(steps_of(classifier)[-1])
    if hands_weights_on(classifier):
        if not all(map(_scores_with_weights, _scorers(classifier))):
            return f"the scoring of {name} takes no {WEIGHTS}"
        parts = _candidates(classifier) if is_search(classifier) else own_parts(classifier)
        return next(filter(None, map(weights_obstacle, parts)), None)
    if is_ours(classifier) and not (learner := classifier.as_learner()).takes_weights:
        return learner.weights_obstacle or f"{name} takes no {WEIGHTS}"
    return None if WEIGHTS in arguments_of(classifier, "fit") else f"{name}.fit has no parameter {WEIGHTS}"


def has_use_for_weights(part: Any) -> bool:
    """A step that only prepares the columns may do without."""
    if is_pipeline(part) or _fitted_by(part) in _JOINERS:
        return any(map(has_use_for_weights, own_parts(part)))
    return weights_obstacle(part) is None


def hands_weights_on(estimator: Any) -> bool:
    return _fitted_by(estimator) in _HANDING_ON


def needs_routing(estimator: Any) -> bool:
    return _fitted_by(estimator) in _ROUTING


def is_search(estimator: Any) -> bool:
    return _fitted_by(estimator) in _SEARCHES


def ask_scorer_for_weights(estimator: Any) -> None:
    """With routing on."""
    if hasattr(estimator, "scoring"):
        estimator.scoring = deepcopy(get_scorer(estimator.scoring)).set_score_request(sample_weight=True)


def _fitted_by(estimator: Any) -> str | None:
    owner = next((cls for cls in type(estimator).__mro__ if "fit" in vars(cls)), object)
    return owner.__name__ if owner.__module__.partition(".")[0] in STOCK else None


def _candidates(search: Any) -> Iterator[Any]:
    """Its estimator, with each choice of parts that the grid offers."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", None) or {}
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        swapped = {name: values for name, values in grid.items() if holds_estimators(values)}
        for choice in product(*swapped.values()):
            chosen = deepcopy(dict(zip(swapped, choice, strict=True)))
            yield deepcopy(search.estimator).set_params(**chosen) if chosen else search.estimator


def _scorers(estimator: Any) -> list[Any]:
    scoring = getattr(estimator, "scoring", None)
    if isinstance(scoring, Mapping):
        return list(scoring.values())
    if scoring is None and is_search(estimator):
        return [each.score for each in _candidates(estimator) if hasattr(each, "score")]
    return [] if scoring is None else list(scoring) if isinstance(scoring, list | tuple | set) else [scoring]


def _scores_with_weights(scoring: Any) -> bool:
    """As scikit-learn's searches decide it."""
    scorer = get_scorer(scoring)
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return WEIGHTS in inspect.signature(scorer).parameters
