"""The estimators for reweighing and repair."""

from typing import Any

from forseti_dist.models.estimator.base import Names
from forseti_dist.models.estimator.wrapping import WrappingClassifier
from forseti_dist.models.preprocessing.repair import Repair
from forseti_dist.models.preprocessing.reweighing import Reweighing


class ReweighingClassifier(WrappingClassifier):
    """Any classifier, fitted with weights under which the label is independent of the group.

    After Kamiran and Calders (2012). It reads the sensitive attributes in training only.

    Args:
        estimator: A classifier that takes `sample_weight`, or None for logistic regression.
        attribute: The sensitive attribute, or None for the intersections.
        encode: Give another library's classifier a matrix of numbers. False gives it a DataFrame.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Seeds the classifier, where that has no seed.
    """

    _learner = Reweighing

    def __init__(
        self,
        estimator: Any = None,
        *,
        attribute: str | None = None,
        encode: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.attribute = attribute
        self.encode = encode
        self.sensitive = sensitive
        self.random_state = random_state


class RepairClassifier(WrappingClassifier):
    """Any classifier, on numbers that are moved until every group has the same distribution of each.

    After Feldman, Friedler, Moeller, Scheidegger and Venkatasubramanian (2015). It needs the groups to predict.

    Args:
        estimator: The classifier, or None for logistic regression.
        amount: The share of the way that each number is moved, from 0 to 1.
        attribute: The sensitive attribute, or None for the intersections.
        encode: Give another library's classifier a matrix of numbers. False gives it a DataFrame.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Seeds the classifier, where that has no seed.
    """

    _learner = Repair

    def __init__(
        self,
        estimator: Any = None,
        *,
        amount: float = 1.0,
        attribute: str | None = None,
        encode: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.amount = amount
        self.attribute = attribute
        self.encode = encode
        self.sensitive = sensitive
        self.random_state = random_state
