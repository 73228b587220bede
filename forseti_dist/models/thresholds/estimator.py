"""The group-threshold estimator."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.frames import label_name
from forseti_dist.data.labels import unsaid_harm
from forseti_dist.data.table import Floats, Table
from forseti_dist.data.vocabulary import suggests_harm
from forseti_dist.models.estimator.base import Names
from forseti_dist.models.estimator.wrapping import WrappingClassifier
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


class GroupThresholdClassifier(WrappingClassifier):
    """Any classifier, with its decisions moved at the least cost in accuracy until the groups' rates agree.

    After Hardt, Price and Srebro (2016) and Xian and Zhao (2024). Its probabilities put the decision at one half.
    They are not calibrated.

    Args:
        estimator: The classifier, or None for logistic regression.
        criterion: "parity", "equal_opportunity", "false_positive_rate" or "equalized_odds".
        positive: The favourable label. By default the second of `classes_`.
        tolerance: The gap that may remain between the highest and the lowest group.
        ratio: In place of a gap, the least ratio of the lowest group's rate to the highest, such as 0.8.
        attribute: The sensitive attribute, or None for the intersections.
        use_sensitive: Read the group when deciding. If False, only `fit` needs the sensitive attributes.
        group_model: The classifier that estimates the groups if they are not read, or None for boosting.
        positive_rate: The share of rows to accept, or "base" for as many as the classifier does.
        level_up: Refuse nobody whom the classifier accepts.
        confidence: The chance that the bound holds on new rows. If the data cannot promise that, `fit` raises.
        folds: Folds that give the held-out scores on which the rule is set. 1 holds none out.
        encode: Give another library's classifier a matrix of numbers. False gives it a DataFrame.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
        random_state: Seeds the classifier, where that has no seed.
    """

    _learner = GroupThreshold
    _models: ClassVar = WrappingClassifier._models | {"group_model": "group_model"}

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str = "parity",
        positive: Any = None,
        tolerance: float = 0.0,
        ratio: float | None = None,
        attribute: str | None = None,
        use_sensitive: bool = True,
        group_model: Any = None,
        positive_rate: float | str | None = None,
        level_up: bool = False,
        confidence: float | None = None,
        folds: int = 5,
        encode: bool = True,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.positive = positive
        self.tolerance = tolerance
        self.ratio = ratio
        self.attribute = attribute
        self.use_sensitive = use_sensitive
        self.group_model = group_model
        self.positive_rate = positive_rate
        self.level_up = level_up
        self.confidence = confidence
        self.folds = folds
        self.encode = encode
        self.sensitive = sensitive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> Self:
        """Fit to two classes. Sensitive attributes come here, or are columns of X named by `sensitive`."""
        if self._takes_sides and self.positive is None and suggests_harm(name := label_name(y)):
            raise unsaid_harm(name, np.unique(y).tolist())
        return super().fit(X, y, sample_weight, sensitive_features=sensitive_features)

    @property
    def thresholds_(self) -> dict[tuple[str, ...], float]:
        """The threshold on the classifier's score, for the favourable label, by a group's value of each attribute.

        Of a group that mixes several, it is their mean. A rule that does not read the group has none.
        """
        return {group: cut.mean for group, cut in self.model_.cuts.items()}

    @property
    def _takes_sides(self) -> bool:
        """Whether it matters which label is favourable."""
        of_one_label = self.criterion in ("equal_opportunity", "false_positive_rate")
        return of_one_label or self.level_up or self.ratio is not None or self.positive_rate not in (None, "base")

    def _fitted(self, learner: Learner, table: Table, classes: np.ndarray, seed: int) -> Fitted:
        if self._favourable(classes.tolist()) == 1:
            return super()._fitted(learner, table, classes, seed)
        return _Reversed(super()._fitted(learner, replace(table, label=1 - table.label), classes, seed))

    def _favourable(self, labels: list) -> int:
        if self.positive is not None:
            if self.positive not in labels:
                raise InputError(f"positive should be one of the labels {labels}, not {self.positive!r}")
            return labels.index(self.positive)
        if self._takes_sides and labels not in ([0, 1], [-1, 1]):
            warnings.warn(
                f"taking it as favourable when {labels[1]!r} is predicted. Name the favourable label with positive=.",
                stacklevel=4,
            )
        return 1
