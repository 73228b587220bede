"""An audit's table of groups: each one's rates, and its positive rate against its reference group's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.data.groups import SMALL_GROUP, is_unknown
from forseti_dist.data.table import Floats
from forseti_dist.metrics.chance import p_like_reference
from forseti_dist.metrics.counts import rate
from forseti_dist.metrics.groups import RATES, GroupList, rate_terms
from forseti_dist.metrics.proportions import TAIL, Rates, exact_interval

_AMONG_ONE_DECISION = ("precision",)


def group_table(
    everyone: NDArray, labelled: NDArray, names: NDArray, references: Mapping[str, str], draws: int, is_censored: bool
) -> pd.DataFrame:
    """From counts as [intersection, (tn, fp, fn, tp)]: of all rows, and of those with a label.

    Where the decision settled who has a label, only the rates within one decision are known.
    """
    listed = GroupList(list(references), names)
    everyone, labelled = listed.added_up(everyone), listed.added_up(labelled)
    terms = {name: rate_terms(everyone if name == "positive_rate" else labelled, name) for name in RATES}
    for name in RATES.keys() - {"positive_rate", *_AMONG_ONE_DECISION} if is_censored else ():
        terms[name][1][:] = 0
    accepted, rows = terms["positive_rate"]
    table = {"attribute": listed.attributes, "group": listed.groups, "rows": rows}
    table |= {name: rate(*each) for name, each in terms.items()}
    for name, each in terms.items() if draws else ():
        table[f"{name}_low"], table[f"{name}_high"] = exact_interval(*each)
    table |= {"labelled": labelled.sum(axis=1), "too_small": rows < SMALL_GROUP}
    contrasts = []
    for attribute, stretch in listed.stretches.items():
        groups = listed.groups[stretch]
        reference = groups.index(
            references[attribute] if attribute else _joint_reference(listed, names, references, rows)
        )
        found = _against(accepted[stretch], rows[stretch], reference, draws)
        contrasts.append({"reference": np.full(len(groups), groups[reference], object)} | found)
    return pd.DataFrame(table | {name: np.concatenate([each[name] for each in contrasts]) for name in contrasts[0]})


def _joint_reference(listed: GroupList, names: NDArray, references: Mapping[str, str], rows: NDArray) -> str:
    """The intersection of the attributes' reference groups or, if that is small, the commonest without unknowns."""
    sizes = dict(zip(listed.groups[listed.stretches[None]], rows[listed.stretches[None]].tolist(), strict=True))
    if sizes.get(own := listed.title(references.values()), 0) >= SMALL_GROUP:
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
