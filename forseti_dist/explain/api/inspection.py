"""What any model depends on: permutation importance, and ICE with partial dependence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.explain.api import inputs
from forseti_dist.explain.api.subject import Subject
from forseti_dist.explain.core import curves, importance
from forseti_dist.explain.tabulation import importance_frame
from forseti_dist.metrics.weighting import kept_weights


@inputs.taking_any_table
def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: str | Sequence[str] = "balanced_accuracy",
    repeats: int = 10,
    columns: Any = None,
    sensitive: Any = None,
    sensitive_features: Any = None,
    positive: Any = None,
    threshold: float = THRESHOLD,
    random_state: Any = 0,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """How much worse a metric gets when one column at a time is shuffled.

    By a fairness metric, a negative importance marks a proxy: the model is fairer without that column.

    Args:
        model: A fitted classifier or pipeline, or a function from a DataFrame to scores.
        X, y: Labelled rows, best ones that the model was not fitted to.
        metric: One or more names, such as "accuracy", "auc", "intersectional_parity" or "kl_sex".
        repeats: Shuffles of each column.
        columns: Those to shuffle. The default is all that the model takes.
        sensitive: Columns of X that are the sensitive attributes. Our estimators know their own.
        sensitive_features: The attributes themselves, in place of `sensitive`.
        positive: The favourable label. Only 0/1, -1/1 and boolean labels imply it.
        threshold: A probability from this up is a favourable decision. At 0.5 a classifier's `predict` decides.
        sample_weight: Each row counts as this many, in the metric and among the values that are shuffled.

    Returns:
        A line per `metric`, `column` and `repeat`, with `baseline`, `shuffled` and `importance`.
    """
    inputs.require_count("repeats", repeats)
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold should be from 0 to 1, not {threshold}")
    subject, metrics = Subject(model, X, "X", positive, sensitive_features), list(map(str, inputs.as_list(metric)))
    headers = subject.headers if columns is None else inputs.as_list(columns)
    if not metrics or not headers:
        raise InputError("metric and columns should each have at least one name")
    label = inputs.label_of(X, y, subject.positive)
    subject.require_known_labels(y)
    has_groups = importance.needs_groups(metrics) or sensitive is not None
    groups = inputs.groups_of(subject.frame, sensitive, sensitive_features, model) if has_groups else ()
    rows = replace((encoded := subject.encode()).rows, label=label)
    if sample_weight is not None:
        kept, weight = kept_weights(sample_weight, y)
        rows, groups = replace(rows.take(kept), weight=weight), tuple(column.take(kept) for column in groups)
    found = importance.permutation_importance(
        encoded.answers,
        rows,
        metrics,
        repeats,
        inputs.seed_from(random_state),
        columns=list(map(str, headers)),
        groups=groups,
        threshold=threshold,
        unread=encoded.unread,
    )
    return importance_frame(found, metrics, headers)


class Curves(NamedTuple):
    individual: pd.DataFrame  # the rows' index × the column's values
    partial_dependence: pd.Series  # their mean, by value


@inputs.taking_any_table
def ice(
    model: Any,
    X: Any,
    column: Any,
    *,
    values: Sequence | None = None,
    points: int = curves.POINTS,
    positive: Any = None,
    sensitive_features: Any = None,
) -> Curves:
    """Each row's score as one column takes each of some values, and the mean of those curves.

    Args:
        model: A fitted classifier or pipeline, or a function from a DataFrame to scores.
        X: The rows.
        column: One of X or of `sensitive_features`. If the model does not take it, the curves are flat.
        values: Those to try. The default is up to `points` of those that occur.
        positive: The classifier's favourable class. Only 0/1, -1/1 and boolean classes imply it.
        sensitive_features: The rows' sensitive attributes, if they are not columns of X.
    """
    inputs.require_count("points", points)
    subject = Subject(model, X, "X", positive, sensitive_features)
    subject.include(column)
    position = subject.headers.index(column)
    if values is None:
        encoded = subject.encode(decides=False)
        grid = curves.grid_of(encoded.rows.features[position], points)
    else:
        if not (tried := inputs.as_list(values)):
            raise InputError("values should have at least one value")
        encoded = subject.encode(pd.DataFrame({column: tried}), others_lead=False, decides=False)
        grid = encoded.others.features[position]
    scores = curves.ice(encoded.answers.probability, encoded.rows, grid, encoded.unread)
    header = pd.Index(encoded.codecs[column].decode(grid.values), name=column)
    individual = pd.DataFrame(scores, subject.frame.index, header, copy=False)
    return Curves(individual, pd.Series(scores.mean(axis=0), header, name="partial_dependence"))
