"""The table of each group's rates under each model, and whom a model lifts and lowers."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.groups import sizeable
from forseti_dist.metrics.counts import PRECISION, rate
from forseti_dist.metrics.gaps import COUNTED_RATES
from forseti_dist.metrics.groups import RATES, rate_terms
from forseti_dist.metrics.losses import LOSSES
from forseti_dist.metrics.proportions import exact_interval

COLUMNS = [
    "dataset", "model", "setting", "attribute", "group", "rows", *RATES, "change",
    *(f"{name}_{end}" for name in (*COUNTED_RATES, "change") for end in ("low", "high")), "too_small",
    "is_reference_group", "precision_low", "precision_high", *LOSSES, "effective_rows",
]  # fmt: skip
_SMALLEST_CHANGE = 0.01


def groups_table(pooled: PooledGroups, reference: int | None) -> pd.DataFrame:
    """`rows` is per repetition, and `arm` the position among the arms."""
    array, listed, arms = pooled.array, pooled.listed, len(pooled.array.arms)
    found = {name: rate(*rate_terms(pooled.cells, name)) for name in RATES}
    found |= dict(zip(LOSSES, pooled.losses, strict=True), effective_rows=pooled.effective_rows)
    for name in (*COUNTED_RATES, PRECISION):
        value, rows, _ = pooled.rate(name)
        found[f"{name}_low"], found[f"{name}_high"] = exact_interval(value * rows, rows)
    value, _, series = pooled.rate("positive_rate")
    change = value - (np.nan if reference is None else value[reference])
    reach = array.design.half_width(series - series[reference or 0])
    found |= {"change": change, "change_low": change - reach, "change_high": change + reach}
    arm = np.repeat(np.arange(arms), len(listed))
    table = pd.DataFrame(
        array.names(arm)
        | {"arm": arm, "attribute": listed.attributes * arms, "group": listed.groups * arms}
        | {
            name: values.ravel()
            for name, values in (found | {"rows": pooled.rows, "too_small": pooled.too_small}).items()
        }
        | {"is_reference_group": listed.are_references(array.dataset.reference_groups) * arms}
    )
    return table[table["rows"] > 0]


def moved_groups(groups: pd.DataFrame, sensitive: list[str]) -> pd.DataFrame:
    """Of one dataset's rows, those whose positive rate is shown to change, each with its `move` in words."""
    groups = groups[groups["attribute"].isin(sensitive)]
    rows = groups.groupby(["attribute", "group"])["effective_rows"].max()
    is_judged = rows.groupby("attribute").transform(lambda sizes: sizeable(sizes.to_numpy(), 1)).astype(bool)
    groups = groups[is_judged[pd.MultiIndex.from_frame(groups[["attribute", "group"]])].to_numpy()]
    could_be_none = (groups["change_low"] <= 0) & (groups["change_high"] >= 0)
    moved = groups[(groups["change"].abs() >= _SMALLEST_CHANGE) & ~could_be_none]
    return moved.assign(move=[f"{row.attribute} {row.group} {row.change:+.2f}" for row in moved.itertuples()])


def moves(groups: pd.DataFrame, array: ResultsArray) -> dict[str, list]:
    """For each arm the groups that it is shown to lift and to lower, and whether it levels down: it only lowers."""
    texts: dict[str, list[list[str]]] = {way: [[] for _ in array.arms] for way in ("lifted", "lowered")}
    for row in moved_groups(groups, array.dataset.sensitive).itertuples():
        texts["lifted" if row.change > 0 else "lowered"][row.arm].append(row.move)
    levels_down = [bool(lowered and not lifted) for lifted, lowered in zip(*texts.values(), strict=True)]
    return {way: [", ".join(each) for each in by_arm] for way, by_arm in texts.items()} | {"levels_down": levels_down}
