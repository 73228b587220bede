"""Which rows have the favourable outcome, and which get it from someone's predictions."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from forseti_dist.base.errors import InputError, some_of
from forseti_dist.data.conditions import Condition, as_stored, level_of
from forseti_dist.data.privacy import listed
from forseti_dist.data.spelling import folded, level_name
from forseti_dist.data.table import Bytes, Column, Floats
from forseti_dist.data.vocabulary import suggests_harm

_IMPLYING = ({"0", "1"}, {"-1", "1"}, {"false", "true"})
THRESHOLD = 0.5
UNCHOSEN = "CHOOSE"  # where `forseti init` found no evidence


def favourable(label: Column, positive: Condition | None) -> tuple[Bytes, Condition]:
    """Each row's outcome, and the condition for it.

    Only 0/1, -1/1 and true/false imply one, and not under a name that suggests harm.
    """
    if positive is None or positive.equals is not None:
        levels = _occurring(label)
        if len(levels) > 2:
            raise InputError(
                f"{label.name} should have two labels, but has {len(levels):,}: {listed(label)}. Make two of them, "
                "as a job's `positive` does with a list of favourable values or a threshold such as {above: 10}. "
                "Its `missing` and `where` leave rows out."
            )
        question = f"say which of the labels {some_of(levels)} is the favourable one, with `positive`"
        if positive is not None and positive.equals == UNCHOSEN and UNCHOSEN not in levels:
            raise InputError(question)
        if positive is None:
            if not any(pair.issuperset(map(folded, levels)) for pair in _IMPLYING):
                raise InputError(question)
            if suggests_harm(label.name):
                raise unsaid_harm(label.name, levels)
            positive = Condition(equals="true" if folded(levels[0]) in _IMPLYING[2] else "1")
            if level_of(positive.equals, levels) is None:
                return np.zeros(len(label.values), np.uint8), positive
    return positive.holds(label).astype(np.uint8), positive


def true_labels(column: Column, positive: Condition) -> Bytes:
    """They are written as the labels are."""
    truth, _ = favourable(column, positive)
    if truth.all() or not truth.any():
        raise InputError(f"{column.name!r} is {positive} in {'every' if truth.any() else 'no'} row")
    return truth


def unsaid_harm(name: str, labels: Iterable[object]) -> InputError:
    return InputError(
        f"{name!r} may name a harm, so say which of the labels {some_of(labels)} is the favourable one, with "
        "`positive`. It is the one that people want."
    )


def favourable_decisions(predicted: Column, label: Column, positive: Condition) -> Floats:
    """From predictions that are written as the labels are."""
    if label.levels is None or predicted.levels is None:
        low, high = label.values.min(), label.values.max()
        if not ((predicted.values >= low) & (predicted.values <= high)).any():
            raise InputError(
                f"{predicted.name} is not on the scale of {label.name}, from {low:g} to {high:g}. Is it a score?"
            )
        return positive.holds(predicted).astype(float)
    known = label.levels if len(label.levels) > 1 or positive.equals is None else (*label.levels, positive.equals)
    as_label = [level_of(level, known) for level in predicted.levels]
    foreign = [level for level, found in zip(predicted.levels, as_label, strict=True) if found is None]
    if len(foreign) > (len(set(map(folded, known))) < 2):
        codes = np.where(np.array([found is None for found in as_label]).take(predicted.values), predicted.values, -1)
        raise InputError(
            f"{predicted.name} should be probabilities as floats, booleans, or the labels {labels_listed(label)}, "
            f"but holds {listed(replace(predicted, values=codes))}. If higher numbers are more favourable, as with 0 "
            "and 1, give it as the score, with a threshold."
        )
    is_favourable = positive.holds(Column(label.name, np.arange(len(known)), known))
    return np.array([found is not None and is_favourable[known.index(found)] for found in as_label], float).take(
        predicted.values
    )


def as_scores(score: Column, label: Column, positive: Condition, threshold: float | None) -> tuple[Floats, float]:
    """Scores and their threshold, from numbers, predicted labels, or booleans for the favourable decision."""
    values = score.values
    if missing := np.count_nonzero(np.isnan(values) if score.levels is None else values < 0):
        raise InputError(f"{score.name} is missing in {missing:,} of its rows")
    if score.levels is None:
        if threshold is not None or (as_labels := _as_labels(score, label)) is None:
            return values, threshold_for(score, threshold)
        score = as_labels
    spellings = set(map(folded, score.levels or ()))
    are_labels = threshold is None and set(map(folded, label.levels or ("",))) <= _IMPLYING[2]
    if spellings <= _IMPLYING[2] and not are_labels:
        return _is_one(score), THRESHOLD
    decisions = favourable_decisions(score, label, positive)
    if spellings <= _IMPLYING[0] | _IMPLYING[2] and (decisions != _is_one(score)).any():
        raise InputError(
            f"with positive {positive}, a {score.name} of 1 could be the unfavourable label or a favourable decision. "
            "If it is a favourable decision, give the threshold 0.5. If it is the label, give it to an audit as the "
            "decision, or compare it with the favourable label first, as in score == 0."
        )
    return decisions, THRESHOLD


def _is_one(column: Column) -> Floats:
    return np.array([folded(level) in ("1", "true") for level in column.levels or ()], float).take(column.values)


def _as_labels(score: Column, label: Column) -> Column | None:
    """Numbers that are all among the labels, as categories."""
    if not label.levels or (score.values[:100] % 1).any():
        return None
    distinct = np.unique(score.values)
    levels = tuple(map(level_name, distinct[: len(label.levels) + 1].tolist()))
    if all(level_of(level, label.levels) for level in levels):
        return Column(score.name, distinct.searchsorted(score.values), levels)
    return None


def threshold_for(score: Column, threshold: float | None) -> float:
    """The threshold to use. Only with one given may scores lie outside 0..1."""
    low, high = score.values.min(), score.values.max()
    if np.isinf([low, high]).any():
        raise InputError(f"{score.name} is infinite in some rows")
    is_probability = low >= 0 and high <= 1
    if threshold is None and not is_probability:
        raise InputError(
            f"{score.name} should be a probability, but runs from {low:g} to {high:g}. For another scale, give the "
            "threshold from which a score is a favourable decision."
        )
    if threshold is not None and not (0 <= threshold <= 1 if is_probability else np.isfinite(threshold)):
        raise InputError(
            f"the threshold should be on the scale of {score.name}, from {low:g} to {high:g}, not {threshold}"
        )
    return THRESHOLD if threshold is None else as_stored(threshold, score.values)


def labels_listed(label: Column) -> str:
    """Two labels are nobody's secret, even in a small table."""
    return some_of(levels) if len(levels := _occurring(label)) <= 2 else listed(label)


def _occurring(column: Column) -> tuple[str, ...]:
    levels = column.levels or ()
    return tuple(levels[code] for code in np.flatnonzero(np.bincount(column.values + 1)[1:]))
