"""The SCAFF estimators (Pereira Barata, Takes, van den Herik and Veenman 2023)."""

from typing import Any

from forseti_dist.models.estimator.base import Classifier, Names
from forseti_dist.models.forest import learner


class FairTreeClassifier(Classifier):
    """A tree whose splits maximise (1 - theta) × the label's AUC - theta × the largest sensitive AUC.

    It reads the sensitive attributes in training only.

    Args:
        theta: The weight of fairness, from 0 to 1.
        max_depth: The most splits on a path, or None for no limit.
        min_samples_leaf: The fewest training rows in a leaf.
        max_features: Features tried per split: "sqrt", "log2", a count, a share, or None for all.
        max_bins: Bins per number column.
        intersectional: Guard the attributes' intersections, not each attribute alone.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Draws the features that are tried.
    """

    _learner = learner.FairTree

    def __init__(
        self,
        *,
        theta: float = 0.5,
        max_depth: int | None = 5,
        min_samples_leaf: int = 1,
        max_features: str | float | None = None,
        max_bins: int = 32,
        intersectional: bool = False,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.theta = theta
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.intersectional = intersectional
        self.sensitive = sensitive
        self.random_state = random_state


class FairForestClassifier(Classifier):
    """A random forest of `FairTreeClassifier`s, whose parameters it shares.

    Args:
        n_estimators: The number of trees.
        bootstrap: Draw each tree's rows with replacement.
        n_jobs: Threads; -1 for one per core. The result does not depend on it.
    """

    _learner = learner.FairForest

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        theta: float = 0.5,
        max_depth: int | None = 5,
        min_samples_leaf: int = 1,
        max_features: str | float | None = "sqrt",
        max_bins: int = 32,
        intersectional: bool = False,
        bootstrap: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.theta = theta
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.intersectional = intersectional
        self.bootstrap = bootstrap
        self.sensitive = sensitive
        self.random_state = random_state
        self.n_jobs = n_jobs
