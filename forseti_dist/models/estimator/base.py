"""What the estimators share: scikit-learn's conventions on the outside, a `Learner` on the inside."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from forseti_dist.base.errors import InputError, some_of
from forseti_dist.base.spec import validated
from forseti_dist.data import frames
from forseti_dist.data.foreign import has_own_index, to_pandas
from forseti_dist.data.privacy import listed
from forseti_dist.data.spelling import respelled
from forseti_dist.data.table import Column, Table
from forseti_dist.data.weights import as_frequencies
from forseti_dist.metrics.measure import THRESHOLD
from forseti_dist.models.estimator.inputs import Layout, as_frame, as_labels, as_weights, binary_target
from forseti_dist.models.learner import FitCache, Fitted, Learner

_MOST_NAMED = 10  # more categories may be people
Names = str | int | Sequence[str | int] | None


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


def _spelled_as(column: Column, trained: tuple[str, ...]) -> Column:
    return Column(column.name, column.values, column.levels and respelled(column.levels, trained))


class Classifier(ClassifierMixin, BaseEstimator):
    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    _learner: ClassVar[type[Learner]]
    sensitive: Names

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> Self:
        """Fit to two classes. Sensitive attributes come here, or are columns of X named by `sensitive`.

        A column of X that has a sensitive attribute's name is never used as an ordinary feature.
        A row counts as `sample_weight` rows. Weights whose mean is under 1 are scaled to a mean of 1.
        """
        learner = self.as_learner()
        if sample_weight is not None and not learner.takes_weights:
            reason = f": {learner.weights_obstacle}" if learner.weights_obstacle else ""
            raise InputError(f"{type(self).__name__} cannot take sample_weight{reason}")
        X, y, sample_weight, sensitive_features = map(to_pandas, (X, y, sample_weight, sensitive_features))
        if hasattr(sample_weight, "__array__") and not isinstance(sample_weight, pd.Series | pd.DataFrame):
            sample_weight = np.asarray(sample_weight)
        frame = as_frame(X)
        validate_data(self, X if isinstance(X, pd.DataFrame) else frame, y, skip_check_array=True)
        labels = as_labels(y)
        frames.require_same_rows(
            X=X if isinstance(X, pd.DataFrame) else frame.values,
            y=y if isinstance(y, pd.Series | pd.DataFrame) else labels.values,
            sample_weight=sample_weight,
            sensitive_features=sensitive_features,
        )
        weight = None if sample_weight is None else as_weights(sample_weight)
        if weight is not None and not (kept := weight > 0).all():
            frame, labels, weight = frame[kept], labels[kept], weight[kept]
            if sensitive_features is not None:
                sensitive_features = frames.sensitive_frame(sensitive_features)[0][kept]
        classes, label = binary_target(labels)
        layout = Layout.of(frame, self.sensitive, sensitive_features)
        if learner.trains_on_sensitive and not layout.sensitive:
            warnings.warn(
                f"{type(self).__name__} got no sensitive attributes, so it does nothing about them. "
                "Pass sensitive_features to fit, or name their columns with sensitive=.",
                stacklevel=2,
            )
        weight = None if weight is None else as_frequencies(weight)
        table = Table(layout.features_of(frame), layout.groups_of(frame, sensitive_features), label, weight)
        seed = draw_seed(self.random_state) if hasattr(self, "random_state") else 0
        self.model_: Any = self._fitted(learner, table, classes, seed)
        self.classes_, self.layout_, self.settings_ = classes, layout, learner
        self.label_name_ = frames.label_name(y)
        self.levels_ = [column.levels or () for column in (*table.features, *table.sensitive)]
        return self

    def _fitted(self, learner: Learner, table: Table, classes: np.ndarray, seed: int) -> Fitted:
        return learner.fit(FitCache(table), seed, self._threads())

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        table = self._table(X, sensitive_features)
        score = self.model_.score(table, self._threads())
        return np.column_stack([1 - score, score])

    def _table(self, X: Any, sensitive_features: Any) -> Table:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        frame, layout = as_frame(X), self.layout_
        if tuple(frame.columns.tolist()) != layout.headers:
            frame = layout.in_fitted_order(frame)
            validate_data(self, frame, reset=False, skip_check_array=True)
        groups: tuple[Column, ...] = ()
        if self.settings_.predicts_from_sensitive and layout.sensitive:
            frames.require_same_rows(
                X=X if isinstance(X, pd.DataFrame) else frame.values, sensitive_features=sensitive_features
            )
            groups = layout.groups_of(frame, sensitive_features)
        features = layout.features_of(frame)
        columns = tuple(map(_spelled_as, (*features, *groups), self.levels_, strict=False))
        table = Table(columns[: len(features)], columns[len(features) :], np.empty(0, np.uint8))
        self._warn_of_foreign_columns(table)
        return table

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """The second of `classes_` where its probability is at least one half, else the first."""
        score = self.predict_proba(X, sensitive_features=sensitive_features)[:, 1]
        return self.classes_.take(score >= THRESHOLD)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """Accuracy."""
        X, y = to_pandas(X), to_pandas(y)
        given = {"X": X, "y": y, "sample_weight": to_pandas(sample_weight)}
        frames.require_same_rows(**{name: each for name, each in given.items() if has_own_index(each)})
        predicted = self.predict(X, sensitive_features=sensitive_features)
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def as_learner(self) -> Learner:
        """These parameters, checked, as the model of a job."""
        parameters = {name: getattr(self, name) for name in self._learner.model_fields}
        return validated(self._learner, parameters, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _warn_of_foreign_columns(self, table: Table) -> None:
        """An unseen category is routine. A column of nothing else is more likely spelled another way."""
        for seen, column in zip(self.levels_, (*table.features, *table.sensitive), strict=False):
            if column.levels and column.levels[0] not in seen and set(column.levels).isdisjoint(seen):
                warnings.warn(
                    f"no value of {column.name!r} was seen in training, so it is treated as unknown: "
                    f"got {listed(column, 3)}" + f", but trained on {some_of(seen, 3)}" * (len(seen) <= _MOST_NAMED),
                    stacklevel=4,
                )

    def _threads(self) -> int:
        return effective_n_jobs(self.n_jobs) if hasattr(self, "n_jobs") else 1
