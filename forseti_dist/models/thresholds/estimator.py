"""The group-threshold estimator."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import validated
from forseti_dist.data.frames import label_name
from forseti_dist.data.labels import unsaid_harm
from forseti_dist.data.table import Floats, Table
from forseti_dist.data.vocabulary import suggests_harm
from forseti_dist.models.estimator.base import Classifier, Names
from forseti_dist.models.external.learner import External
from forseti_dist.models.external.parsing import parse_external
from forseti_dist.models.learner import Fitted, Learner
from forseti_dist.models.thresholds.learner import GroupThreshold

_STEP = 2.0**-53  # the least distance from one half that survives 1 - score


@dataclass(frozen=True)
class _Reversed:
    """Scores the second class, with a model whose favourable label is the first."""

    model: Any

    @property
    def cuts(self) -> dict:
        return self.model.cuts

    def score(self, table: Table, threads: int = 1) -> Floats:
        score = self.model.score(table, threads)
        return np.where(score >= 0.5, np.minimum(1 - score, 0.5 - _STEP), np.maximum(1 - score, 0.5 + _STEP))


class GroupThresholdClassifier(Classifier):
    """Any classifier, with each group's threshold moved until their rates agree.

    After Zeng, Dobriban and Cheng (2022). Its probabilities keep the classifier's order within each
    group, with the decision at one half. They are not calibrated.

    Args:
        estimator: The classifier, or None for logistic regression.
        criterion: "parity" for equal positive rates, or "equal_opportunity" for equal true positive rates.
        positive: The favourable label, whose true positive rates are meant. By default the second of `classes_`.
        tolerance: The gap that may remain between the groups' rates.
        attribute: The sensitive attribute, or None for the intersections.
        folds: Folds that give the held-out scores on which thresholds are set. 1 holds none out.
        encode: Give another library's classifier a matrix of numbers. False gives it a DataFrame.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Seeds the classifier, where that has no seed.
    """

    _learner = GroupThreshold

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str = "parity",
        positive: Any = None,
        tolerance: float = 0.0,
        attribute: str | None = None,
        folds: int = 5,
        encode: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.positive = positive
        self.tolerance = tolerance
        self.attribute = attribute
        self.folds = folds
        self.encode = encode
        self.sensitive = sensitive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> Self:
        """Fit to two classes. Sensitive attributes come here, or are columns of X named by `sensitive`."""
        if self.criterion == "equal_opportunity" and self.positive is None and suggests_harm(name := label_name(y)):
            raise unsaid_harm(name, np.unique(y).tolist())
        return super().fit(X, y, sensitive_features=sensitive_features)

    @property
    def thresholds_(self) -> dict[tuple[str, ...], float]:
        """The threshold on the classifier's score, for the favourable label, by a group's value of each attribute."""
        return {group: cut.threshold for group, cut in self.model_.cuts.items()}

    def _fitted(self, learner: Learner, table: Table, classes: np.ndarray, seed: int) -> Fitted:
        if isinstance(base := getattr(learner, "base", None), External):
            learner = learner.model_copy(update={"base": base.model_copy(update={"keeps_its_threads": True})})
        if self._favourable(classes.tolist()) == 1:
            return super()._fitted(learner, table, classes, seed)
        return _Reversed(super()._fitted(learner, replace(table, label=1 - table.label), classes, seed))

    def _favourable(self, labels: list) -> int:
        if self.positive is not None:
            if self.positive not in labels:
                raise InputError(f"positive should be one of the labels {labels}, not {self.positive!r}")
            return labels.index(self.positive)
        if self.criterion == "equal_opportunity" and labels not in ([0, 1], [-1, 1]):
            warnings.warn(
                f"equalising the rate at which {labels[1]!r} is predicted for those who are {labels[1]!r}. "
                "Name the favourable label with positive=.",
                stacklevel=4,
            )
        return 1

    def as_learner(self) -> Learner:
        parameters = {name: getattr(self, name) for name in self._learner.model_fields if name != "base"}
        if self.estimator is not None:
            given = {"kind": self.estimator} | ({} if self.encode else {"encode": False})
            try:
                parameters["base"] = parse_external(given, Path())
            except (PydanticCustomError, ValidationError) as error:
                raise InputError(f"{type(self).__name__}: estimator: {error}") from None
        return validated(self._learner, parameters, type(self).__name__)
