"""The estimators with one naive Bayes per group."""

from typing import ClassVar

from forseti_dist.models.estimator.base import Names
from forseti_dist.models.learner import Learner
from forseti_dist.models.networks.base_estimator import NetworkClassifier
from forseti_dist.models.per_group import learner


class NNaiveBayes(NetworkClassifier):
    """One naive Bayes per group, with class counts shifted to parity (Boulitsakis Logothetis 2022).

    Args:
        attribute: The sensitive attribute, or None for the intersections.
        tolerance: Stop at this gap between the highest and the lowest positive rate.
        max_steps: The most shifts.
        bins, binning, alpha, sensitive: As in `NaiveBayes`.
    """

    _learner: ClassVar[type[Learner]] = learner.NNaiveBayes

    def __init__(
        self,
        *,
        attribute: str | None = None,
        tolerance: float = 0.01,
        max_steps: int = 1000,
        bins: int = 5,
        binning: str = "quantile",
        alpha: float = 1.0,
        sensitive: Names = None,
    ) -> None:
        self.attribute = attribute
        self.tolerance = tolerance
        self.max_steps = max_steps
        self.bins = bins
        self.binning = binning
        self.alpha = alpha
        self.sensitive = sensitive


class TwoNaiveBayes(NNaiveBayes):
    """`NNaiveBayes` for two groups (Calders and Verwer 2010): an attribute's commonest value, and the rest.

    With `attribute=None` it takes the first sensitive attribute.
    """

    _learner = learner.TwoNaiveBayes
