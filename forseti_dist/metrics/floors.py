"""What chance alone gives: decisions and scores that are fair by construction, on the same groups."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import LABELLED_RATES, PRECISION, GroupCounts, rate
from forseti_dist.metrics.definitions import FLOOR_PREFIX, PERFORMANCE, gap_from_reference, metrics_between
from forseti_dist.metrics.effective import divisor, effective_terms, whole_rows
from forseti_dist.metrics.losses import LOSSES, SERIES, Losses, from_means
from forseti_dist.metrics.measure import Grouping, metrics_of

SHUFFLES, STUDY_DRAWS = 100, 10  # in an audit, and in each repetition
FLOORED_REPETITIONS = 10  # those that have `drawn_floors`, which more draws would hardly change
_MOST_ROWS_SHUFFLED = 1_000_000  # in all of an audit's shuffles
_DRAWN = (PRECISION, *LOSSES)
Normals = dict[str, Floats]


def audit_shuffles(rows: int) -> int:
    """Fewer for many rows, whose floors are near zero anyway."""
    return min(max(_MOST_ROWS_SHUFFLED // max(rows, 1), STUDY_DRAWS), SHUFFLES)


def fair_counts(counts: NDArray, draws: int, random: np.random.RandomState, squares: Floats | None = None) -> NDArray:
    """[draw, group, (tn, fp, fn, tp)] of a model that has this one's overall error rates in every group."""
    accepted = counts[:, 1::2]
    rows, drawn = counts[:, 0::2] + accepted, np.empty((draws, *counts.shape), counts.dtype)
    rates, tried = accepted.sum(axis=0) / divisor(rows.sum(axis=0)), rows
    if squares is not None:
        tried = whole_rows(effective_terms(accepted, rows, squares[:, 1::2], squares[:, 0::2] + squares[:, 1::2])[1])
    # A cell's draws follow each other, which spares NumPy setting up its distribution again.
    found = random.binomial(tried[..., None], rates[:, None], (*rows.shape, draws)).transpose(2, 0, 1)
    drawn[..., 1::2] = found if squares is None else found / divisor(tried) * rows
    drawn[..., 0::2] = rows - drawn[..., 1::2]
    return drawn


def as_if_shuffled(joint: GroupCounts, rank_variance: float, draws: int, random: np.random.RandomState) -> Floats:
    """For weighted rows: [6, the real sums and then each draw, group], with all groups' decisions and ranks alike."""
    everyone, tried = joint.total, whole_rows(joint.effective("positive_rate", is_cautious=False)[1])
    found = np.zeros((6, draws, len(tried)))
    found[1] = random.binomial(tried, everyone.positive_rate, found[1].shape) / tried * joint.rows
    found[0] = joint.rows - found[1]
    errors = random.standard_normal(found[1].shape) * np.sqrt(rank_variance / joint.sizes())
    errors -= (errors * joint.rows).sum(axis=1, keepdims=True) / everyone.rows
    reach = (everyone.rows - joint.rows) / 2  # of a group that outranks all others
    found[4] = ((everyone.rows + 1) / 2 + errors.clip(-reach, reach)) * joint.rows
    return np.concatenate([joint.sums[:, None], found], axis=1)


def rank_variance(ranks: Floats, weight: Floats | None) -> float:
    """Heavy rows count for more in the noise of a mean than in the mean."""
    if weight is None:
        return float(ranks.var())
    return float(np.average((ranks - (weight.sum() + 1) / 2) ** 2, weights=weight**2))


def normals(grouping: Grouping, draws: int, random: np.random.RandomState) -> Normals:
    """By attribute, [series, draw, 1, group]: the luck that all models' `drawn_floors` share."""
    sizes = (len(set(levels)) for levels in grouping.levels.T.tolist())
    return {
        attribute: random.standard_normal((1 + SERIES, draws, 1, groups))
        for attribute, groups in zip(grouping.attributes, sizes, strict=True)
    }


def error_rate_floors(joint: GroupCounts, if_fair: Sequence[NDArray], grouping: Grouping) -> dict[str, Floats]:
    """The metrics that compare error rates and their floors, from [model, group] and each model's `fair_counts`."""
    sums = np.concatenate([joint.sums[:, :, None], GroupCounts.of_counts(np.array(if_fair)).sums], axis=2)
    return _with_floors(joint, sums, grouping, _names(grouping.attributes, LABELLED_RATES))


def drawn_floors(joint: GroupCounts, luck: Normals, grouping: Grouping) -> dict[str, Floats]:
    """The gaps in precision and in losses and their floors, from [model, group].

    Each group's figure is drawn around everyone's, with the noise of its own rows.
    """
    everyone, found = joint.total, dict[str, Floats]()
    precision, (means, spreads) = everyone.precision, _loss_moments(everyone)
    for attribute, drawn in luck.items():
        groups = grouping.view(joint, attribute)
        values = np.empty((len(_DRAWN), 1 + drawn.shape[1], *groups.rows.shape))
        values[0, 0], values[1:, 0] = groups.precision, groups.mean_losses
        tried = np.rint(groups.effective(PRECISION, is_cautious=False)[1])
        right = np.rint((expected := tried * precision) + drawn[0] * np.sqrt(expected * (1 - precision)))
        values[0, 1:] = rate(np.minimum(np.maximum(right, 0), tried), tried)
        values[1:, 1:] = np.maximum(from_means(means + drawn[1:] * (spreads / np.sqrt(groups.sizes()))), 0)
        # Where rows are too few to fill the bins, each errs alone: by twice the Brier score, if calibrated.
        np.minimum(values[-1, 1:], 2 * means[0] + everyone.mean_losses[-1], out=values[-1, 1:])
        between = metrics_between((attribute,))
        names = [name for each in _DRAWN for name in _names((attribute,), (each,))]
        for name, figures in zip(names, values, strict=True) if grouping.smallest_share else ():
            figures[..., ~grouping.counted(groups, between[name].metric)] = np.nan
        gaps = gap_from_reference(groups, values) if values.shape[-1] > 1 else values[..., 0] * np.nan
        found |= _named(names, gaps.swapaxes(1, 2))
    return found


def metrics_and_floors(
    joint: GroupCounts, shuffled: Floats, if_fair: Sequence[NDArray], luck: Normals | None, grouping: Grouping
) -> dict[str, Floats]:
    """All of them, from [model, group] and from [6, model, the real order and then each shuffle, group].

    Without `luck`, the gaps in precision and in losses get no floors.
    """
    found = metrics_of(joint, grouping, PERFORMANCE) | error_rate_floors(joint, if_fair, grouping)
    found |= (
        drawn_floors(joint, luck, grouping)
        if luck
        else metrics_of(joint, grouping, _names(grouping.attributes, _DRAWN))
    )
    found |= _with_floors(joint, shuffled, grouping, _names(grouping.attributes, ("positive_rate", "rank")))
    return {name: found[name] for name in _in_order(grouping.attributes) if name in found}


@cache
def _in_order(attributes: tuple[str, ...]) -> tuple[str, ...]:
    between = metrics_between(attributes)
    return *PERFORMANCE, *between, *(FLOOR_PREFIX + name for name in between)


def _loss_moments(everyone: GroupCounts) -> tuple[Floats, Floats]:
    """Each series' mean and standard deviation over all rows, as [series, 1, model, 1]."""
    if everyone.losses is None:
        return (np.full((SERIES, 1, *everyone.rows.shape), np.nan),) * 2
    sums = Losses.of(everyone.losses[:, :, None])
    mean = sums.total / sums.rows[0]
    return mean, np.sqrt(np.maximum((sums.squares - 2 * mean * sums.crossed) / sums.squared_weights[0] + mean**2, 0))


@cache
def _names(attributes: tuple[str, ...], rates: tuple[str, ...]) -> frozenset[str]:
    """The metrics that compare no other rates."""
    return frozenset(name for name, each in metrics_between(attributes).items() if set(each.metric.rates) <= set(rates))


def _with_floors(joint: GroupCounts, sums: Floats, grouping: Grouping, names: frozenset[str]) -> dict[str, Floats]:
    squares = None if joint.squares is None else joint.squares[:, :, None]
    found = metrics_of(GroupCounts(sums, squares=squares), grouping, names)
    return _named(list(found), np.array(list(found.values())))


def _named(names: list[str], values: Floats) -> dict[str, Floats]:
    """From [metric, model, the real value and then each draw's].

    Summed in order, so that the last digit does not depend on how many models there are.
    """
    floors = values[..., 1:].cumsum(axis=-1)[..., -1] / (values.shape[-1] - 1)
    return dict(zip([*names, *(FLOOR_PREFIX + name for name in names)], [*values[..., 0], *floors], strict=True))
