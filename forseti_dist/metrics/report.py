"""All metrics for one set of predictions."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.data import frames
from forseti_dist.data.table import Floats
from forseti_dist.errors import InputError
from forseti_dist.metrics.definitions import metric_names
from forseti_dist.metrics.measure import THRESHOLD, Audience
from forseti_dist.seeds import random_stream

_SHUFFLES = 100


def fairness_report(
    y: Any,
    score: Any,
    *,
    sensitive_features: Any,
    positive: Any = None,
    threshold: float = THRESHOLD,
    noise_floors: bool = False,
) -> dict[str, float]:
    """Every metric by name. One that is undefined on these rows is NaN.

    Args:
        y: The true labels.
        score: Floats, which are each row's probability of the favourable label; or predicted labels;
            or booleans for "gets the favourable outcome".
        sensitive_features: One or more columns of groups. Missing values form a group.
        positive: The favourable label. Only 0/1, -1/1 and boolean labels imply it.
        threshold: A score from this up is a favourable decision.
        noise_floors: Add `floor_<metric>` for each fairness metric: its mean over 100 shuffles of the scores.
    """
    if sensitive_features is None:
        raise InputError("sensitive_features is None: fairness is measured between groups")
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold should be from 0 to 1, not {threshold}")
    labels, scores = frames.one_column(y, "y"), frames.one_column(score, "score")
    frames.require_same_rows(y=y, score=score, sensitive_features=sensitive_features)
    groups, _ = frames.sensitive_frame(sensitive_features)
    metric_names(groups.columns)
    label, positive = frames.favourable(labels, positive)
    sensitive = frames.group_columns(groups)
    for column in sensitive:
        if len(column.levels or ()) < 2:
            warnings.warn(f"{column.name!r} has one group only, so its metrics are undefined", stacklevel=2)
    audience = Audience(label, sensitive, _SHUFFLES if noise_floors else 0, random_stream(0))
    return audience.measure(_probabilities(scores, labels, positive), threshold).metrics


def _probabilities(score: pd.Series, y: pd.Series, positive: Any) -> Floats:
    if missing := score.isna().sum():
        raise InputError(f"score is missing in {missing} of its rows")
    kind = pd.api.types.infer_dtype(score)
    if kind in ("floating", "mixed-integer-float", "decimal"):
        values = score.to_numpy(float)
        if values.min() < 0 or values.max() > 1:
            raise InputError(f"score should be a probability, but runs from {values.min():g} to {values.max():g}")
        if positive == 0 and y.dtype.kind == "f" and np.isin(values, (0, 1)).all():
            raise _ambiguous(positive)
        return values
    if positive == 0 and (kind != "boolean" or pd.api.types.infer_dtype(y) == "boolean"):
        raise _ambiguous(positive)
    if kind == "boolean":
        return score.to_numpy(float)
    labels, predicted = set(y.unique().tolist()) | {positive}, set(score.unique().tolist())
    if predicted <= labels or (len(labels) == 1 and len(predicted | labels) == 2):
        return (score == positive).to_numpy(float)
    raise InputError(
        f"score should be probabilities as floats, booleans, or the labels {sorted(labels, key=str)}, "
        f"but holds {next(iter(predicted - labels))!r}"
    )


def _ambiguous(positive: Any) -> InputError:
    return InputError(
        f"with positive={positive!r}, a score of 1 could be the unfavourable label or a favourable decision. "
        f"For predicted labels, pass y == {positive!r} and score == {positive!r}, and leave positive out."
    )
