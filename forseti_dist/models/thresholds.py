"""The group-threshold estimator."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from forseti_dist import learners
from forseti_dist.errors import InputError
from forseti_dist.models.base import Classifier, Names
from forseti_dist.spec import validated


class GroupThresholdClassifier(Classifier):
    """Any classifier, with each group's threshold moved until their rates agree.

    After Zeng, Dobriban and Cheng (2022). Its probabilities keep the classifier's order within each
    group, with the decision at one half. They are not calibrated.

    Args:
        estimator: The classifier, or None for logistic regression.
        criterion: "parity" for equal positive rates, or "equal_opportunity" for equal true positive rates.
            The second of `classes_` is the positive one.
        tolerance: The gap that may remain between the groups' rates.
        attribute: The sensitive attribute, or None for the intersections.
        folds: Folds that give the held-out scores on which thresholds are set. 1 holds none out.
        encode: Give another library's classifier a matrix of numbers. False gives it a DataFrame.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Seeds the classifier, where that has no seed.
    """

    _learner = learners.GroupThreshold

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str = "parity",
        tolerance: float = 0.0,
        attribute: str | None = None,
        folds: int = 5,
        encode: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.tolerance = tolerance
        self.attribute = attribute
        self.folds = folds
        self.encode = encode
        self.sensitive = sensitive
        self.random_state = random_state

    @property
    def thresholds_(self) -> dict[tuple[str, ...], float]:
        """The threshold on the classifier's score, by a group's value of each attribute."""
        return {group: cut.threshold for group, cut in self.model_.cuts.items()}

    def as_learner(self) -> learners.Learner:
        parameters = {name: getattr(self, name) for name in self._learner.model_fields if name != "base"}
        if self.estimator is not None:
            given = {"kind": self.estimator} | ({} if self.encode else {"encode": False})
            try:
                parameters["base"] = learners.parse_learner(given, Path())
            except (PydanticCustomError, ValidationError) as error:
                raise InputError(f"{type(self).__name__}: estimator: {error}") from None
        return validated(self._learner, parameters, type(self).__name__)
