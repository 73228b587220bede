"""An audit's table of groups: each one's rates, and its positive rate against its reference group's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.data.groups import SMALL_GROUP, is_unknown
from forseti_dist.data.table import Floats
from forseti_dist.metrics.chance import p_like_reference
from forseti_dist.metrics.counts import GroupCounts, rate
from forseti_dist.metrics.groups import RATES, GroupList, effective_rate_terms, rate_terms
from forseti_dist.metrics.losses import LOSSES
from forseti_dist.metrics.proportions import TAIL, Rates, exact_interval, loss_interval

_AMONG_ONE_DECISION = ("precision",)


def group_table(
    everyone: GroupCounts,
    labelled: GroupCounts,
    sizes: NDArray,
    names: NDArray,
    references: Mapping[str, str],
    draws: int,
    is_censored: bool,
) -> pd.DataFrame:
    """From each intersection's counts and [intersection, 2] `sizes`: of all rows, and of those with a label.

    Where the decision settled who has a label, only the rates within one decision are known.
    """
    listed = GroupList(list(references), names)
    everyone, labelled, (rows, with_label) = listed.counts(everyone), listed.counts(labelled), listed.added_up(sizes).T
    table = {"attribute": listed.attributes, "group": listed.groups, "rows": rows}
    intervals = {}
    for name in (*RATES, *LOSSES):
        of = everyone if name == "positive_rate" else labelled
        known = np.nan if is_censored and name not in ("positive_rate", *_AMONG_ONE_DECISION) else 1
        table[name] = known * (of.loss(name) if name in LOSSES else rate(*rate_terms(of.counts.T, name)))
        if draws:
            intervals[f"{name}_low"], intervals[f"{name}_high"] = known * _interval(of, name)
    effective = everyone.sizes()
    table |= intervals | {"labelled": with_label, "effective_rows": effective, "too_small": effective < SMALL_GROUP}
    (accepted, worth), contrasts = everyone.effective("positive_rate"), []
    for attribute, stretch in listed.stretches.items():
        groups = listed.groups[stretch]
        reference = groups.index(
            references[attribute] if attribute else _joint_reference(listed, names, references, everyone)
        )
        found = _against(accepted[stretch], worth[stretch], reference, draws)
        contrasts.append({"reference": np.full(len(groups), groups[reference], object)} | found)
    return pd.DataFrame(table | {name: np.concatenate([each[name] for each in contrasts]) for name in contrasts[0]})


def _interval(groups: GroupCounts, name: str) -> Floats:
    if name in LOSSES:
        return loss_interval(groups, name)
    squares = None if groups.squares is None else groups.squares.T
    return exact_interval(*effective_rate_terms(groups.counts.T, squares, name))


def _joint_reference(listed: GroupList, names: NDArray, references: Mapping[str, str], everyone: GroupCounts) -> str:
    """The intersection of the attributes' reference groups or, if that is small, the commonest without unknowns."""
    sizes, effective = (
        dict(zip(listed.groups[listed.stretches[None]], each[listed.stretches[None]].tolist(), strict=True))
        for each in (everyone.rows, everyone.sizes())
    )
    if effective.get(own := listed.title(references.values()), 0) >= SMALL_GROUP:
        return own
    commonest_first = sorted(names.tolist(), key=lambda parts: -sizes[listed.title(parts)])
    return listed.title(
        next((parts for parts in commonest_first if not any(map(is_unknown, parts))), commonest_first[0])
    )


def _against(accepted: NDArray, rows: NDArray, reference: int, draws: int) -> dict[str, Floats]:
    """The intervals hold for all of an attribute's groups at once."""
    rates = accepted / rows
    found = {"gap": rates - rates[reference], "ratio": rate(rates, rates[reference])}
    if not draws:
        return found
    ours = Rates.of(accepted, rows, TAIL / max(len(rows) - 1, 1))
    theirs, is_other = ours.at(reference), np.arange(len(rows)) != reference
    ends = {
        "gap_low": ours.least_over(theirs),
        "gap_high": -theirs.least_over(ours),
        "ratio_low": ours.least_ratio(theirs),
        "ratio_high": ours.most_ratio(theirs),
        "p_value": p_like_reference(accepted, rows, reference, draws),
    }
    return found | {name: np.where(is_other, values, np.nan) for name, values in ends.items()}
