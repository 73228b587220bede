"""Comparing models across datasets, with one value for each (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.hypotheses import decided, ordered_pair, paired_arms, test_pair
from forseti_dist.analysis.paired import Design
from forseti_dist.blueprint import Blueprint
from forseti_dist.data.table import Floats
from forseti_dist.job.questions import Hypothesis
from forseti_dist.metrics.definitions import direction_of, is_fairness

ALL_DATASETS = "(all)"
COLUMNS = ["metric", "model", "setting", "mean", "mean_rank", "datasets", "friedman", "p_value"]
_FEWEST_DATASETS = 3
_ALPHA = 0.05


def compare_datasets(cubes: Sequence[Cube], blueprint: Blueprint) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Mean ranks with Friedman's test, and pairwise tests. The settings of a sweep are not independent datasets."""
    # Entries with the same trials are one dataset under several names.
    cubes = list(
        {tuple(c.dataset.keys.values()) or c.dataset.name: c for c in cubes if not c.dataset.parameters}.values()
    )
    if len(cubes) < _FEWEST_DATASETS:
        return pd.DataFrame(columns=COLUMNS), decided([])
    questions, arms = blueprint.questions, paired_arms(blueprint.arms)
    shared = [name for name in cubes[0].metrics if all(name in cube.metrics for cube in cubes)]
    declared = [asked for asked in questions.written_out(blueprint.labels) if asked.metric in shared]
    wanted = dict.fromkeys([questions.fairness_among(shared), "accuracy", *(asked.metric for asked in declared)])
    values = {name: _values(cubes, name) for name in wanted if name in shared and name}
    ranks = [_ranks(cubes, arms, name, found) for name, found in values.items() if direction_of(name) and arms]
    labels = cubes[0].labels

    def family(hypotheses: list[Hypothesis], sides: int, note: str = "") -> pd.DataFrame:
        rows = []
        for asked in hypotheses:
            better, than = (labels.index(label) for label in (asked.better, asked.than))
            row = test_pair(
                asked, values[asked.metric][better], values[asked.metric][than], Design("independent"), sides
            )
            blind = all(cube.blindness[better] for cube in cubes) and f"{asked.better} is constant or chance"
            rows.append(row | {"dataset": ALL_DATASETS, "note": blind or note})
        return decided(rows)

    tests = [family(declared, sides=1)]
    for ranked in () if questions.hypotheses else ranks:
        metric, p_value = ranked.iloc[0][["metric", "p_value"]]
        pairs = [
            ordered_pair(metric, labels[a], labels[b], _lead(values[metric][a] - values[metric][b]), questions.margin)
            for a, b in combinations(arms, 2)
        ]
        tests.append(family(pairs, 2, "Friedman's test shows no difference" if p_value > _ALPHA else ""))
    return pd.concat(ranks or [pd.DataFrame(columns=COLUMNS)], ignore_index=True), pd.concat(
        [t for t in tests if len(t)] or tests[:1]
    )


def _values(cubes: Sequence[Cube], metric: str) -> Floats:
    """[arm, dataset]. Where a model is constant or chance, its fairness does not count."""
    means = np.array([cube.means(metric) for cube in cubes]).T
    is_blind = np.array([cube.blindness for cube in cubes]).T != ""
    return np.where(is_blind & is_fairness(metric), np.nan, means)


def _lead(differences: Floats) -> float:
    """The sum of signed ranks, whose sign says which way Wilcoxon's test leans."""
    differences = differences[~np.isnan(differences) & (differences != 0)]
    return float(stats.rankdata(np.abs(differences)) @ np.sign(differences))


def _ranks(cubes: Sequence[Cube], arms: list[int], metric: str, values: Floats) -> pd.DataFrame:
    """Rank 1 is best, and a value that does not count ranks last."""
    losses = np.nan_to_num(values[arms] * (-1 if direction_of(metric) == "higher" else 1), nan=np.inf)
    ranks = stats.rankdata(losses, axis=0)
    statistic, p_value = stats.friedmanchisquare(*ranks) if len(arms) > 2 and np.ptp(ranks) else (np.nan, np.nan)
    mean = pd.DataFrame([cube.means(metric)[arms] for cube in cubes]).mean().to_numpy()
    found = cubes[0].names().iloc[arms].assign(metric=metric, mean=mean, mean_rank=ranks.mean(axis=1))
    return found.assign(datasets=len(cubes), friedman=statistic, p_value=p_value).sort_values("mean_rank")[COLUMNS]
