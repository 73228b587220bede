"""A user's metric on one set of predictions: which rows it can be told from, and its bootstrap interval."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Bytes, Floats, Integers, intersect
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.interop.code.places import with_place
from forseti_dist.metrics.measure import interval
from forseti_dist.metrics.own import ScoredRows, if_defined
from forseti_dist.metrics.predictions import Predictions
from forseti_dist.metrics.proportions import TAIL

_FEWEST_DRAWS, _MOST_ROWS_DRAWN, _MOST_SECONDS = 20, 20_000_000, 30


class Audited(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    caution: str = ""  # to follow its name
    has_failed: bool = False


def audited(metric: OwnFunction, predictions: Predictions, draws: int) -> Audited:
    try:
        if (rows := _rows_for(metric, predictions)) is None:
            return Audited(caution="is undefined: it needs labels that the decisions kept from being known.")
        value = _measured(metric, predictions, rows, predictions.label)
        if np.isnan(value) or not draws:
            return Audited(value)
        wanted = min(max(_MOST_ROWS_DRAWN // len(rows), _FEWEST_DRAWS), draws)
        drawn = np.fromiter(_resampled(metric, predictions, rows, wanted), float)
    except Exception as error:
        return Audited(caution=f"failed with {with_place(error).removeprefix('InputError: ')}.", has_failed=True)
    if len(drawn) < min(wanted, _FEWEST_DRAWS):
        return Audited(value, caution=f"has no interval: {_FEWEST_DRAWS} resamples take over {_MOST_SECONDS} s.")
    if np.isnan(drawn).mean() > 0.5:
        return Audited(value, caution="has no interval: it is undefined on most resamples.")
    caution = f"is slow, so its interval rests on {len(drawn)} resamples." * (len(drawn) < wanted)
    return Audited(value, *_interval(value, drawn[~np.isnan(drawn)]), caution)


def _rows_for(metric: OwnFunction, predictions: Predictions) -> Integers | None:
    """As with our own metrics, rows without a label count if no label of theirs would change the value."""
    is_labelled = predictions.is_labelled

    def needs_no_other_label(among: NDArray[np.bool_]) -> bool:
        guesses = 0, 1, random_stream(0).randint(2, size=len(among))
        labels = (np.where(is_labelled, predictions.label, guess).astype(np.uint8) for guess in guesses)
        first, *others = (if_defined(_measured, metric, predictions, np.flatnonzero(among), each) for each in labels)
        return all(np.isclose(first, other, rtol=1e-12, atol=0) for other in others)

    if is_labelled.all() or needs_no_other_label(np.ones_like(is_labelled)):
        return np.arange(len(is_labelled))
    if not predictions.is_censored:
        return np.flatnonzero(is_labelled)
    among = is_labelled | ~predictions.accepted  # enough for a precision
    if needs_no_other_label(among):
        return np.flatnonzero(among)
    _measured(metric, predictions, np.flatnonzero(among), np.where(is_labelled, predictions.label, 0))  # it may fail
    return None


def _scored(predictions: Predictions, rows: Integers, label: Bytes) -> tuple[ScoredRows, Floats, NDArray[np.bool_]]:
    weight = None if predictions.weight is None else predictions.weight[rows]
    scored = ScoredRows(label[rows], [column.take(rows) for column in predictions.sensitive], weight)
    return scored, predictions.favourable_score[rows], predictions.accepted[rows]


def _measured(metric: OwnFunction, predictions: Predictions, rows: Integers, label: Bytes) -> float:
    scored, score, accepted = _scored(predictions, rows, label)
    return scored.measure(metric, score, accepted)


def _resampled(metric: OwnFunction, predictions: Predictions, rows: Integers, draws: int) -> Iterator[float]:
    """Each intersectional group keeps its size, and each row its weight."""
    scored, score, accepted = _scored(predictions, rows, predictions.label)
    frame, random = scored.frame(score, accepted), np.random.default_rng(0)
    group = intersect(predictions.sensitive, len(predictions.label))[0][rows]
    order, sizes = group.argsort(kind="stable"), np.bincount(group)
    first, size, deadline = (sizes.cumsum() - sizes)[group], sizes[group], time.monotonic() + _MOST_SECONDS
    for _ in range(draws):
        if time.monotonic() > deadline:
            return
        drawn = order[first + (random.random(len(rows)) * size).astype(np.int64)]
        yield if_defined(scored.of_frame, metric, frame.take(drawn).reset_index(drop=True))


def _interval(value: float, drawn: Floats) -> tuple[float, float]:
    """Percentiles alone would never reach down to 0 for a gap, since noise adds to each resample's.

    So they are widened to the resamples' typical distance from the value on both sides, but not past 0 or 1 if no
    resample is.
    """
    from scipy.special import stdtrit

    reach = -stdtrit(len(drawn) - 1, TAIL) * np.sqrt(np.square(drawn - value).mean())
    (low, high), least, most = interval(drawn), min(value, drawn.min()), max(value, drawn.max())
    low, high = min(low, value - reach), max(high, value + reach)
    return (max(low, 0.0), min(high, 1.0) if most <= 1 else high) if least >= 0 else (low, high)
