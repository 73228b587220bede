"""Users' models as functions from a `Table` to each row's probability of the favourable outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from forseti_dist.base.errors import InputError
from forseti_dist.data import frames
from forseti_dist.data.labels import THRESHOLD, unsaid_harm
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.data.vocabulary import suggests_harm
from forseti_dist.explain.api.codecs import Codec, frame_of
from forseti_dist.explain.core.tables import NO_LABEL, columns_of
from forseti_dist.interop.answers import classes_of
from forseti_dist.interop.delivery import answering_part
from forseti_dist.interop.parts import library_of
from forseti_dist.models.learner import BELOW_HALF, Fitted

Build = Callable[[dict[Any, Column]], Any]  # from columns by header to what the model takes

_METHODS = ("predict_proba", "decision_function", "predict")


def is_classifier(model: Any) -> bool:
    """False for a function. Anything else is refused."""
    if not any(hasattr(model, method) for method in _METHODS):
        if not callable(model):
            raise InputError(
                f"model should be a fitted classifier or a function from a DataFrame to scores, "
                f"not a {type(model).__name__}"
            )
        return False
    if not hasattr(part := answering_part(model), "classes_"):
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise InputError(f"this {type(model).__name__} has not been fitted") from None
        except TypeError, AttributeError:
            pass
        if library_of(part) != "fairlearn":
            raise InputError(
                f"this {type(model).__name__} has no classes_. Pass a function from a DataFrame to scores."
            )
    return True


def favourable_class(model: Any, positive: Any) -> int:
    """Its position in `classes_`."""
    classes = classes_of(model)
    if positive is None and suggests_harm(name := getattr(answering_part(model), "label_name_", "")):
        raise unsaid_harm(name, classes)
    if positive is None and len(classes) == 2:
        positive = 1 if classes == [0, 1] else frames.favourable(pd.Series(classes), None)[1]
    if positive not in classes:
        raise InputError(f"positive= should name the favourable one of the classes {classes}, not {positive!r}")
    return classes.index(positive)


def _losing_ties(scores: Floats) -> Floats:
    """Where `predict` gives an even chance to the other class, that score must not count as favourable."""
    return np.where(scores == THRESHOLD, BELOW_HALF, scores)


@dataclass(frozen=True)
class OurScore:
    """Straight to the fitted core, with no DataFrame in between."""

    fitted: Fitted
    features: tuple[int, ...]
    sensitive: tuple[int, ...]
    favourable: int
    numbers: dict[int, Floats]  # by position: the values of numbers that the table holds as categories

    def _arranged(self, table: Table) -> Table:
        columns = list(columns_of(table))
        for position, values in self.numbers.items():
            columns[position] = Column(columns[position].name, values.take(columns[position].values))
        groups = tuple(columns[position].as_groups() for position in self.sensitive)
        return Table(tuple(columns[position] for position in self.features), groups, NO_LABEL)

    def __call__(self, table: Table) -> Floats:
        scores = np.asarray(self.fitted.score(self._arranged(table)), np.float64)
        return scores if self.favourable else _losing_ties(1 - scores)


@dataclass(frozen=True)
class ForeignScore:
    """Through whatever the model takes: usually a frame of the user's own values and dtypes."""

    function: Callable[..., Any]
    headers: list[Any]  # of the table's columns
    build: Build
    sensitive: dict[Any, Codec]  # columns that it takes as `sensitive_features`

    def __call__(self, table: Table) -> Floats:
        columns = dict(zip(self.headers, columns_of(table), strict=True))
        X, groups = self.build(columns), [frame_of(self.sensitive, columns)] if self.sensitive else []
        return _checked(X.shape[0], self.function(X, *groups))


def _checked(rows: int, given: Any) -> Floats:
    try:
        scores = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the model should give numbers as scores: {error}") from None
    if scores.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"the model should give one score per row, the probability of the favourable outcome, "
            f"but gave the shape {scores.shape} for {rows:,} rows"
        )
    is_probability = (scores >= 0) & (scores <= 1 + 1e-6)  # sums of probabilities can round up
    if not is_probability.all():
        raise InputError(f"the model should give scores from 0 to 1, but gave {scores[~is_probability][0]:g}")
    return np.minimum(scores.reshape(rows), 1)
