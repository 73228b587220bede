"""Other libraries' fair decisions. Each takes a split, a criterion and tolerances, and yields test rows' decisions."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from frontier_tasks import TREES, Split, matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_X_y

Decisions = Iterator[np.ndarray]
_NAMES = {"parity": "demographic_parity", "equalized_odds": "equalized_odds"}


def _assignable(split: Split, balanced: bool, threshold: float | None) -> list[np.ndarray]:
    """OxonFair gives a row the threshold of its likeliest group, and raises if some group is nobody's."""
    chances = split.group_chances()
    if balanced:  # or a minority is hardly ever the likeliest
        chances = [each / np.bincount(split.group) for each in chances]
        chances = [each / each.sum(axis=1, keepdims=True) for each in chances]
    if threshold is None:  # the slow search takes the chances as they are
        return chances
    assigned = np.unique(chances[0].argmax(axis=1)[chances[0].max(axis=1) >= threshold])
    return [each[:, assigned] for each in chances]


def oxonfair(
    split: Split, criterion: str, tolerances: Sequence[float], reads: bool, balanced: bool = False, **options: Any
) -> Decisions:
    from oxonfair import DataDict, FairPredictor, group_metrics

    logging.getLogger("oxonfair").setLevel(logging.ERROR)
    groups = (split.group, split.test_group)
    threshold = options.get("threshold", 2 / 3) if options.get("use_fast", True) else None
    beside = [group[:, None] for group in groups] if reads else _assignable(split, balanced, threshold)
    train, test = (np.column_stack([1 - s, s, more]) for s, more in zip(split.scores(reads), beside, strict=True))
    inferred = {} if reads else {"inferred_groups": lambda rows: rows[:, 2:].copy()}
    model = FairPredictor(lambda rows: rows[:, :2].copy(), DataDict(split.y, train, split.group), **inferred, **options)
    gap = group_metrics.pos_pred_rate.max_diff if criterion == "parity" else group_metrics.equalized_odds_max
    # Only the slow search heeds this. Its own width of 18 takes minutes on four groups.
    width = 5 if split.group.max() > 1 else False
    for tolerance in tolerances:
        model.fit(group_metrics.accuracy, gap, tolerance, recompute=False, grid_width=width)
        yield model.predict(DataDict(split.test.label, test, split.test_group))


def error_parity(split: Split, criterion: str, tolerances: Sequence[float]) -> Decisions:
    from error_parity import RelaxedThresholdOptimizer

    train, test = split.scores(True)
    for tolerance in tolerances:
        model = RelaxedThresholdOptimizer(predictor=lambda s: s, constraint=_NAMES[criterion], tolerance=tolerance)
        yield model.fit(train, split.y, group=split.group).predict(test, group=split.test_group)


class _Given(ClassifierMixin, BaseEstimator):
    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Given":
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


def threshold_optimizer(split: Split, criterion: str, tolerances: Sequence[float]) -> Decisions:
    """It takes no tolerance for equalized odds."""
    from fairlearn.postprocessing import ThresholdOptimizer

    train, test = (score[:, None] for score in split.scores(True))
    for tolerance in tolerances if criterion == "parity" else [None]:
        model = ThresholdOptimizer(
            estimator=_Given(), constraints=_NAMES[criterion], prefit=True, predict_method="predict", tol=tolerance
        )
        model.fit(train, split.y, sensitive_features=split.group)
        yield model.predict(test, sensitive_features=split.test_group, random_state=0)


class _Trees(ClassifierMixin, BaseEstimator):
    def __init__(self, categories: list[int]) -> None:
        self.categories = categories

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> "_Trees":
        import lightgbm

        rows = lightgbm.Dataset(X, y, weight=sample_weight, categorical_feature=self.categories)
        self.booster_ = lightgbm.train(TREES | {"objective": "binary"}, rows)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.booster_.predict(X, num_threads=1) >= 0.5).astype(int)


def exponentiated_gradient(split: Split, criterion: str, tolerances: Sequence[float], **options: Any) -> Decisions:
    """Its bound is on each group's distance from the mean, so it gets half of the gap."""
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

    (X, categories), moment = matrix(split.train), DemographicParity if criterion == "parity" else EqualizedOdds
    for tolerance in tolerances:
        model = ExponentiatedGradient(_Trees(categories), moment(difference_bound=tolerance / 2), **options)
        model.fit(X, split.y, sensitive_features=split.group)
        yield model.predict(matrix(split.test)[0], random_state=0)


def fairgbm(split: Split, criterion: str, rates: Sequence[float]) -> Decisions:
    """Its front comes from the multipliers' learning rate. It has no parity."""
    from fairgbm import sklearn as library

    # scikit-learn has since renamed an argument that it passes.
    library._LGBMCheckXY = lambda X, y, **_: check_X_y(X, y)
    library._LGBMCheckArray = lambda X, **_: check_array(X)
    X, categories = matrix(split.train)
    for rate in rates if criterion == "equalized_odds" else ():
        model = library.FairGBMClassifier(multiplier_learning_rate=rate, random_state=0, **TREES)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X, split.y, constraint_group=split.group, categorical_feature=categories, verbose=False)
            yield model.predict(matrix(split.test)[0])
