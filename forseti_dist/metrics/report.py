"""Metrics and group rates for predictions that are held as arrays or Series."""

import warnings
from typing import Any

import pandas as pd

from forseti_dist.data import frames, labels
from forseti_dist.data.conditions import Condition
from forseti_dist.data.table import Column
from forseti_dist.errors import InputError
from forseti_dist.metrics.predictions import Predictions
from forseti_dist.spec import validated

_MOST_FRACTIONS_AS_GROUPS = 20


def fairness_report(
    y: Any,
    score: Any,
    *,
    sensitive_features: Any,
    positive: Any = None,
    threshold: float | None = None,
    features: Any = None,
    noise_floors: bool = False,
) -> dict[str, float]:
    """Every metric by name. One that is undefined on these rows is NaN.

    Args:
        y: The true labels.
        score: Each row's probability of the favourable label; or predicted labels; or booleans for
            "gets the favourable outcome".
        sensitive_features: One or more columns of groups. Missing values form a group.
        positive: The favourable label, or a list of them. Only 0/1, -1/1 and boolean labels imply it.
        threshold: A score from this up is a favourable decision; by default 0.5. With one, scores may have any scale.
        features: The rows' other columns, which `consistency` needs.
        noise_floors: Add `floor_<metric>` for each fairness metric: its mean when the scores are shuffled.
    """
    predictions = _predictions(y, score, sensitive_features, positive, threshold, features)
    found = predictions.metrics(noise_floors)
    for message in predictions.cautions(found["auc"]):
        warnings.warn(message, stacklevel=2)
    return found


def group_rates(
    y: Any, score: Any, *, sensitive_features: Any, positive: Any = None, threshold: float | None = None, draws: int = 0
) -> pd.DataFrame:
    """The size and rates of each group and each intersection. The arguments are `fairness_report`'s.

    With `draws`, each rate gets a 95% bootstrap interval, in `<rate>_low` and `<rate>_high`.
    """
    return _predictions(y, score, sensitive_features, positive, threshold, None).groups_table(draws)


def _predictions(
    y: Any, score: Any, sensitive: Any, positive: Any, threshold: float | None, features: Any
) -> Predictions:
    if sensitive is None:
        raise InputError("sensitive_features is None: fairness is measured between groups")
    truth, scores = frames.one_column(y, "y"), frames.one_column(score, "score")
    frames.require_same_rows(y=y, score=score, sensitive_features=sensitive, features=features)
    label_column = frames.label_column(truth)
    wanted = None if positive is None else validated(Condition, positive, "positive")
    label, wanted = labels.favourable(label_column, wanted)
    values, threshold = labels.as_scores(frames.feature_column("score", scores), label_column, wanted, threshold)
    columns: list[Column] = []
    if features is not None:
        columns = [frames.feature_column(str(name), cells) for name, cells in pd.DataFrame(features).items()]
    groups = frames.sensitive_frame(sensitive)[0]
    for name, cells in groups.items():
        if cells.dtype.kind == "f" and (cells.dropna() % 1).any() and cells.nunique() > _MOST_FRACTIONS_AS_GROUPS:
            raise InputError(
                f"the sensitive attribute {name!r} holds measurements, not groups. Cut it first, as with pd.cut."
            )
    return Predictions(label, frames.group_columns(groups), values, threshold, columns)
