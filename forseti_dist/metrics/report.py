"""Metrics and group rates for predictions that are held as arrays or Series."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import validated
from forseti_dist.data import frames, labels
from forseti_dist.data.conditions import Condition
from forseti_dist.data.foreign import to_pandas
from forseti_dist.data.groups import reference_groups
from forseti_dist.data.table import Column
from forseti_dist.metrics.definitions import HIGH_PREFIX, LOW_PREFIX
from forseti_dist.metrics.predictions import Predictions
from forseti_dist.metrics.weighting import kept_weights

_MOST_FRACTIONS_AS_GROUPS = 20


class Report(dict[str, float]):
    """Metrics by name. `reference_groups` has, by attribute, the group that its gaps are measured from."""

    reference_groups: Mapping[str, str]


def fairness_report(
    y: Any,
    score: Any,
    *,
    sensitive_features: Any,
    positive: Any = None,
    threshold: float | None = None,
    features: Any = None,
    noise_floors: bool = False,
    draws: int = 0,
    reference: Any = None,
    all_groups: bool = False,
    sample_weight: Any = None,
) -> Report:
    """Every metric by name. One that is undefined on these rows is NaN.

    Args:
        y: The true labels. A row without one still counts in positive rates.
        score: Each row's probability of the favourable label; or predicted labels; or booleans for
            "gets the favourable outcome".
        sensitive_features: One or more columns of groups. Missing values form a group.
        positive: The favourable label, or a list of them. Only 0/1, -1/1 and boolean labels imply it.
        threshold: A score from this up is a favourable decision; by default 0.5. With one, scores may have any scale.
        features: The rows' other columns, which `consistency` needs.
        noise_floors: Add `floor_<metric>` for each fairness metric: what a fair model would score on these rows.
        draws: With these, add a 95% interval as `low_<metric>` and `high_<metric>`, and for each metric between groups
            `p_<metric>`: how often chance alone would set the groups as far apart.
        reference: By attribute, the group that gaps are measured from. By default it is the commonest known one.
        all_groups: Let every group count in the gaps, also one that is too small beside the others.
        sample_weight: Each row counts as this many. Intervals, tests and floors go by the effective sample size.
    """
    predictions = _predictions(y, score, sensitive_features, positive, threshold, features, reference, sample_weight)
    predictions = replace(predictions, all_groups=all_groups)
    found = Report(predictions.metrics(noise_floors))
    found.reference_groups = predictions.references
    for name, (low, high, p_value) in predictions.uncertainty(found, draws).items():
        found.update(
            {LOW_PREFIX + name: low, HIGH_PREFIX + name: high} | ({} if np.isnan(p_value) else {f"p_{name}": p_value})
        )
    for message in predictions.cautions():
        warnings.warn(message, stacklevel=2)
    return found


def group_rates(
    y: Any,
    score: Any,
    *,
    sensitive_features: Any,
    positive: Any = None,
    threshold: float | None = None,
    draws: int = 0,
    reference: Any = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """The size and rates of each group and each intersection. The arguments are `fairness_report`'s.

    `gap` and `ratio` set its positive rate against that of its `reference`. With `draws`, they and each rate get a 95%
    interval, in `<name>_low` and `<name>_high`, and `p_value` tells whether the gap could be chance.
    """
    predictions = _predictions(y, score, sensitive_features, positive, threshold, None, reference, sample_weight)
    return predictions.groups_table(draws)


def _predictions(
    y: Any,
    score: Any,
    sensitive: Any,
    positive: Any,
    threshold: float | None,
    features: Any,
    reference: Any,
    sample_weight: Any,
) -> Predictions:
    if sensitive is None:
        raise InputError("sensitive_features is None: fairness is measured between groups")
    y, score, sensitive, features = map(to_pandas, (y, score, sensitive, features))
    truth, scores = frames.one_column(y, "y"), frames.one_column(score, "score")
    frames.require_same_rows(y=y, score=score, sensitive_features=sensitive, features=features)
    groups, weight = frames.sensitive_frame(sensitive)[0], None
    features = None if features is None else pd.DataFrame(features)
    if sample_weight is not None:
        kept, weight = kept_weights(sample_weight, y)
        truth, scores, groups = truth.iloc[kept], scores.iloc[kept], groups.iloc[kept]
        features = None if features is None else features.iloc[kept]
    written = frames.category_column(frames.label_name(truth), truth)
    if not (is_labelled := written.values >= 0).any():
        raise InputError("y has no label" if len(truth) else "y has no rows")
    label_column = written if is_labelled.all() else replace(written, values=written.values[is_labelled])
    wanted = None if positive is None else validated(Condition, positive, "positive")
    label = np.zeros(len(truth), np.uint8)
    label[is_labelled], wanted = labels.favourable(label_column, wanted)
    values, threshold = labels.as_scores(frames.feature_column("score", scores), label_column, wanted, threshold)
    columns: list[Column] = []
    if features is not None:
        columns = [frames.feature_column(str(name), cells) for name, cells in features.items()]
    for name, cells in groups.items():
        if cells.dtype.kind == "f" and (cells.dropna() % 1).any() and cells.nunique() > _MOST_FRACTIONS_AS_GROUPS:
            raise InputError(
                f"the sensitive attribute {name!r} holds measurements, not groups. Cut it first, as with pd.cut."
            )
    attributes = frames.group_columns(groups)
    references = reference_groups(attributes, reference, weight)
    return Predictions(label, is_labelled, attributes, references, values, threshold, columns, weight=weight)
