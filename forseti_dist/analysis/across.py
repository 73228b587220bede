"""Comparing models across datasets, with one value for each (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.hypotheses import decided, paired_arms, pairs_of, test_pair
from forseti_dist.analysis.paired import Design
from forseti_dist.blueprint import Blueprint
from forseti_dist.data.table import Floats
from forseti_dist.job.questions import Hypothesis
from forseti_dist.metrics.definitions import direction_of, is_fairness
from forseti_dist.metrics.measure import midranks

ALL_DATASETS = "(all)"
COLUMNS = ["metric", "model", "setting", "mean", "mean_rank", "datasets", "friedman", "p_value"]
_FEWEST_DATASETS = 3
_ALPHA = 0.05
_DESIGN = Design("independent")


class Datasets:
    """Mean ranks with Friedman's test, and pairwise tests. The settings of a sweep are not independent datasets."""

    def __init__(self, cubes: Sequence[Cube], blueprint: Blueprint) -> None:
        # Entries with the same trials are one dataset under several names.
        distinct = {tuple(c.dataset.keys.values()) or c.dataset.name: c for c in cubes if not c.dataset.parameters}
        self._cubes = cubes = list(distinct.values()) if len(distinct) >= _FEWEST_DATASETS else []
        self._questions, self._arms = blueprint.questions, paired_arms(blueprint.arms)
        shared = [name for first in cubes[:1] for name in first.metrics if all(name in c.metrics for c in cubes)]
        declared = self._questions.written_out(blueprint.labels) if shared else []
        self._declared = [asked for asked in declared if asked.metric in shared]
        wanted = [self._questions.fairness_among(shared), "accuracy", *(asked.metric for asked in self._declared)]
        self._values = {name: self._counted(name) for name in dict.fromkeys(wanted) if name and name in shared}
        self.ranks = [self._ranks(name) for name in self._values if direction_of(name) and self._arms]

    def tests(self) -> Iterator[pd.DataFrame]:
        if self._declared:
            yield self._family(self._declared, sides=1)
        for ranked in () if self._questions.hypotheses else self.ranks:
            metric, p_value = ranked.iloc[0][["metric", "p_value"]]
            by_label = {self._cubes[0].labels[arm]: self._values[metric][arm] for arm in self._arms}
            pairs = pairs_of(metric, by_label, _DESIGN, self._questions.margin)
            yield self._family(pairs, 2, "Friedman's test shows no difference" if p_value > _ALPHA else "")

    def _family(self, hypotheses: Iterable[Hypothesis], sides: int, note: str = "") -> pd.DataFrame:
        rows = []
        for asked in hypotheses:
            better, than = map(self._cubes[0].labels.index, (asked.better, asked.than))
            values = self._values[asked.metric]
            row = test_pair(asked, values[better], values[than], _DESIGN, sides)
            blind = all(cube.blindness[better] for cube in self._cubes) and f"{asked.better} is constant or chance"
            rows.append(row | {"dataset": ALL_DATASETS, "note": blind or note})
        return decided(rows)

    def _counted(self, metric: str) -> Floats:
        """[arm, dataset]. Where a model is constant or chance, its fairness does not count."""
        means = np.array([cube.means(metric) for cube in self._cubes]).T
        is_blind = np.array([cube.blindness for cube in self._cubes]).T != ""
        return np.where(is_blind & is_fairness(metric), np.nan, means)

    def _ranks(self, metric: str) -> pd.DataFrame:
        """Rank 1 is best, and a value that does not count ranks last."""
        cubes, arms = self._cubes, self._arms
        losses = np.nan_to_num(self._values[metric][arms] * (-1 if direction_of(metric) == "higher" else 1), nan=np.inf)
        ranks = np.array([midranks(on_dataset) for on_dataset in losses.T])
        statistic, p_value = _friedman(ranks)
        mean = pd.DataFrame([cube.means(metric)[arms] for cube in cubes]).mean().to_numpy()
        found = pd.DataFrame(cubes[0].names(arms)).assign(metric=metric, mean=mean, mean_rank=ranks.mean(axis=0))
        return found.assign(datasets=len(cubes), friedman=statistic, p_value=p_value).sort_values("mean_rank")[COLUMNS]


def _friedman(ranks: Floats) -> tuple[float, float]:
    """From [dataset, arm], allowing for ties. It takes three arms."""
    from scipy import special

    freedom, centred = ranks.shape[1] - 1, ranks - ranks.mean()
    if freedom < 2 or not centred.any():
        return np.nan, np.nan
    statistic = freedom * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()
    return statistic, special.chdtrc(freedom, statistic)
