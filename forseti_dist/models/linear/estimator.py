"""The fair logistic regression estimator."""

import pandas as pd

from forseti_dist.models.estimator.base import Classifier, Names
from forseti_dist.models.linear import learner


class FairLogisticRegression(Classifier):
    """Logistic regression whose log-odds may covary only so much with membership of each group.

    After Zafar, Valera, Gomez Rodriguez and Gummadi (2017). It reads the sensitive attributes in training only.

    Args:
        max_covariance: The bound for each group. 0 is the strictest.
        attribute: The sensitive attribute to guard, or None for each of them.
        C: The inverse strength of the ridge penalty.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
    """

    _learner = learner.FairLogistic

    def __init__(
        self, *, max_covariance: float = 0.01, attribute: str | None = None, C: float = 1.0, sensitive: Names = None
    ) -> None:
        self.max_covariance = max_covariance
        self.attribute = attribute
        self.C = C
        self.sensitive = sensitive

    @property
    def weights_(self) -> pd.Series:
        """The weight of each standardised number and each category's indicator, and the intercept."""
        return pd.Series(self.model_.weights, [*self.model_.design.names, "(intercept)"])
