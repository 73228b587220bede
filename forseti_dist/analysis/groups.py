"""Each group's rates under each model, and how they differ from the reference's."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.counts import Counts
from forseti_dist.analysis.cube import Cube
from forseti_dist.data.groups import SMALL_GROUP, sizeable
from forseti_dist.metrics.gaps import COUNTED_RATES
from forseti_dist.metrics.groups import RATES, GroupList, rate_terms
from forseti_dist.metrics.proportions import exact_interval
from forseti_dist.metrics.tally import rate

COLUMNS = [
    "dataset", "model", "setting", "attribute", "group", "rows", *RATES, "change",
    *(f"{name}_{end}" for name in COUNTED_RATES for end in ("low", "high")), "too_small", "is_reference_group",
]  # fmt: skip
_SMALLEST_CHANGE = 0.01


def pooled_rates(cube: Cube, counts: Counts, reference: int | None) -> pd.DataFrame:
    """Over all repetitions' test rows. `rows` is per repetition, and `arm` the position in the cube."""
    listed, arms = GroupList(counts.attributes, counts.names), len(cube.arms)
    pooled, repetitions = np.zeros((arms, len(listed), 4)), np.zeros((arms, 1))
    products = np.zeros((len(COUNTED_RATES), 3, arms, len(listed)))
    for repetition in counts.repetitions[: 1 if cube.lacks_refits else None]:
        cells = np.zeros((arms, len(counts.names), 4))
        cells[:, repetition.groups] = np.nan_to_num(repetition.counts)
        pooled += (cells := listed.added_up(cells))
        repetitions += ~np.isnan(repetition.counts[:, :1, 0])
        for sums, (part, whole) in zip(products, (rate_terms(cells, name) for name in COUNTED_RATES), strict=True):
            sums += part * part, part * whole, whole * whole
    repetitions = np.maximum(repetitions, 1)
    found = {name: rate(*rate_terms(pooled, name)) for name in RATES} | {"rows": pooled.sum(axis=-1) / repetitions}
    for name, sums in zip(COUNTED_RATES, products, strict=True):
        rows = _effective_rows(cube, found[name], rate_terms(pooled, name)[1], sums, repetitions)
        found[f"{name}_low"], found[f"{name}_high"] = exact_interval(found[name] * rows, rows)
    found["change"] = found["positive_rate"] - (np.nan if reference is None else found["positive_rate"][reference])
    arm = np.repeat(np.arange(arms), len(listed))
    table = pd.DataFrame(
        cube.names(arm)
        | {"arm": arm, "attribute": listed.attributes * arms, "group": listed.groups * arms}
        | {name: values.ravel() for name, values in found.items()}
        | {"is_reference_group": listed.are_references(cube.dataset.reference_groups) * arms}
    )
    # Fresh datasets bring new rows with each repetition.
    met = table["rows"] * (repetitions[arm, 0] if cube.dataset.design == "independent" else 1)
    return table.assign(too_small=met < SMALL_GROUP)[table["rows"] > 0]


def _effective_rows(
    cube: Cube, rates: np.ndarray, whole: np.ndarray, products: np.ndarray, repetitions: np.ndarray
) -> np.ndarray:
    """As many independent rows as a pooled rate is worth: fewer if it varies more than its rows alone explain."""
    factor = np.minimum(cube.design.variance_factor(repetitions), 1)
    scatter = (products[0] - 2 * rates * products[1] + rates**2 * products[2]) / np.maximum(repetitions - 1, 1)
    in_one = whole / repetitions
    return np.fmin(in_one, rate(rates * (1 - rates) * in_one**2, scatter)) / factor


def moves(groups: pd.DataFrame, cube: Cube) -> dict[str, list]:
    """For each arm the groups that it lifts and lowers, and whether it levels down: some lose, and none gains."""
    groups = groups[groups["attribute"].isin(cube.dataset.sensitive)]
    rows = groups.groupby(["attribute", "group"])["rows"].max()
    is_judged = rows.groupby("attribute").transform(lambda sizes: sizeable(sizes.to_numpy(), 1)).astype(bool)
    groups = groups[is_judged[pd.MultiIndex.from_frame(groups[["attribute", "group"]])].to_numpy()]
    texts: dict[str, list[list[str]]] = {way: [[] for _ in cube.arms] for way in ("lifted", "lowered")}
    for arm, attribute, group, change in groups[["arm", "attribute", "group", "change"]].itertuples(index=False):
        if abs(change) >= _SMALLEST_CHANGE:
            texts["lifted" if change > 0 else "lowered"][arm].append(f"{attribute} {group} {change:+.2f}")
    levels_down = [bool(lowered and not lifted) for lifted, lowered in zip(*texts.values(), strict=True)]
    return {way: [", ".join(each) for each in by_arm] for way, by_arm in texts.items()} | {"levels_down": levels_down}
