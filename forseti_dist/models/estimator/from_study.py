"""A study's fitted model as a scikit-learn classifier."""

import warnings
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from forseti_dist.base.errors import InputError
from forseti_dist.data.foreign import TableSource
from forseti_dist.data.outcomes import typed_outcomes
from forseti_dist.data.table import Table
from forseti_dist.models.estimator.predictor import Predictor


class StudyClassifier(ClassifierMixin, BaseEstimator):
    """What `Study.estimator` returns. X is a table with the training table's raw columns, in any order, or its file.

    Attributes:
        classes_: The label's two values, sorted. For a label with more, False and True, which is the favourable side.
        positive_: The favourable one of them.
        feature_names_in_: The columns that X needs. Others are passed over.
        model_name_: The model with its setting; for a selection, the one that it chose.
        notes_: What it was fitted on, and how it was chosen.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._outcomes = typed_outcomes(predictor.outcomes)
        self.classes_, self.positive_ = np.sort(self._outcomes), self._outcomes.tolist()[1]
        self.feature_names_in_, self.n_features_in_ = np.array(predictor.columns, object), len(predictor.columns)
        self.model_name_, self.notes_ = predictor.name, list(predictor.notes)

    def fit(self, X: Any, y: Any = None, **_: Any) -> NoReturn:
        raise InputError(
            f"{self.model_name_} is fitted to its study's rows. To fit to others, use a class of forseti_dist.models. "
            "To keep it as it is inside another estimator, wrap it in scikit-learn's FrozenEstimator."
        )

    def predict_proba(self, X: TableSource) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        score = self.predictor.scores(self._table(X))
        return np.column_stack([1 - score, score])[:, np.argsort(self._outcomes)]

    def predict(self, X: TableSource) -> np.ndarray:
        return self._outcomes.take(self.predictor.decisions(self._table(X)))

    def _table(self, X: TableSource) -> Table:
        found = self.predictor.reading.read(X, self.predictor.columns)
        for message in found.warnings:
            warnings.warn(message, stacklevel=3)
        return found.table

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"<StudyClassifier: {self.model_name_}>"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
