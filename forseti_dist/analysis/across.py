"""Comparing models across tables, with one value for each (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.calibration import ECE, p_smaller_square
from forseti_dist.analysis.gap_test import GapTest
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.hypotheses import (
    GAP_COLUMNS,
    Tested,
    decided,
    held_to,
    lead_in,
    paired_arms,
    pairs_of,
    test_pair,
    worst_group_note,
)
from forseti_dist.analysis.paired import Design
from forseti_dist.analysis.rounding import differences
from forseti_dist.data.table import Floats
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.questions import Hypothesis
from forseti_dist.metrics.counts import mean_of_defined
from forseti_dist.metrics.gaps import SQUARED_MISCALIBRATION
from forseti_dist.metrics.measure import midranks

ALL_DATASETS = "(all)"
COLUMNS = ["metric", "model", "setting", "mean", "mean_rank", "datasets", "friedman", "p_value"]
FEWEST_TABLES = 3
_ALPHA = 0.05
_DESIGN = Design("independent")


class _OnGaps(NamedTuple):
    gaps: Floats
    interval: tuple[float, float]
    p_value: float
    p_within: float
    needs: Callable[[float], float]


class Datasets:
    """Mean ranks with Friedman's test, and pairwise tests. Datasets that share rows count once, by their mean."""

    def __init__(self, datasets: Sequence[GapsByMetric], manifest: Manifest) -> None:
        datasets = [each for each in datasets if not each.array.dataset.parameters]
        tables = [each.array.dataset.table or each.array.dataset.name for each in datasets]
        self._datasets = datasets if len(set(tables)) >= FEWEST_TABLES else []
        self._members = [np.flatnonzero([table == name for table in tables]) for name in dict.fromkeys(tables)]
        self._arrays = arrays = [each.array for each in self._datasets]
        self._questions, self._arms = manifest.questions, paired_arms(manifest.arms)
        shared = [name for first in arrays[:1] for name in first.metrics if all(name in c.metrics for c in arrays)]
        self._metrics = manifest.catalogue.among(shared)
        declared = self._questions.written_out(manifest.labels, self._metrics) if shared else []
        self._declared = [asked for asked in declared if asked.metric in shared]
        wanted = [
            self._questions.fairness_among(self._metrics),
            "accuracy",
            *(asked.metric for asked in self._declared),
        ]
        self._is_trivial = np.array([array.triviality for array in arrays]).T != ""
        self._means = {name: np.array([c.means(name) for c in arrays]).T for name in wanted if name and name in shared}
        self._gaps = {name: found for name in self._means if (found := self._gaps_of(name))}
        self.ranks = [self._ranks(name) for name in self._means if self._metrics[name].better and self._arms]

    def tests(self) -> Iterator[pd.DataFrame]:
        if self._declared:
            yield self._family(self._declared, sides=1)
        for ranked in () if self._questions.hypotheses else self.ranks:
            metric, p_value = ranked.iloc[0][["metric", "p_value"]]
            labels = {arm: self._arrays[0].labels[arm] for arm in self._arms}
            pairs = pairs_of(
                metric, self._metrics[metric].better, labels, partial(self._lead, metric), self._questions.margin
            )
            yield self._family(pairs, 2, "Friedman's test shows no difference" if p_value > _ALPHA else "")

    def _gaps_of(self, metric: str) -> tuple[Floats, Floats] | None:
        """[arm, dataset]: the gaps, and whether each is shown to be above 0."""
        found = [gaps.by_dataset for each in self._datasets if (gaps := each[metric])]
        if len(found) < len(self._datasets):
            return None
        return np.transpose([sizes for sizes, _ in found]), np.transpose([is_shown for _, is_shown in found])

    def _by_table(self, values: Floats) -> Floats:
        return np.stack([mean_of_defined(values[..., members]) for members in self._members], axis=-1)

    def _pair(self, metric: str, values: Floats, arms: list[int]) -> Floats:
        """[2, table], from the datasets that both have. A constant or chance model's fairness does not count."""
        counts = ~(np.isnan(values[arms]) | (self._is_trivial[arms] & self._metrics[metric].is_fairness)).any(axis=0)
        return self._by_table(np.where(counts, values[arms], np.nan))

    def _gap_pair(self, metric: str, arms: list[int]) -> Floats:
        """Where neither model has a gap that shows, the difference is noise, and they draw."""
        sizes, is_shown = self._gaps[metric]
        return self._pair(metric, sizes * is_shown[arms].any(axis=0), arms)

    def _lead(self, metric: str, *arms: int) -> float:
        if metric in self._gaps:
            pairs = self._gap_pair(metric, list(arms)), self._pair(metric, self._gaps[metric][0], list(arms))
            return -_DESIGN.lead(differences(*pairs[_are_mostly_draws(pairs[0])]))
        return lead_in(self._metrics[metric].better, self._pair(metric, self._means[metric], list(arms)), _DESIGN)

    def _family(self, hypotheses: Iterable[Hypothesis], sides: int, note: str = "") -> pd.DataFrame:
        tests = []
        for asked in hypotheses:
            arms = [self._arrays[0].labels.index(label) for label in (asked.better, asked.than)]
            test = test_pair(asked, self._pair(asked.metric, self._means[asked.metric], arms), _DESIGN, sides)
            if asked.metric in self._gaps:
                test = self._on_gaps(test, asked, arms)
            elif asked.metric == ECE and self._arrays[0].has(SQUARED_MISCALIBRATION):
                squares = np.transpose([array.means(SQUARED_MISCALIBRATION) for array in self._arrays])
                pair = self._pair(ECE, squares, arms[:: -1 if asked.higher_is_better else 1])
                test = held_to(test, p_smaller_square(pair, _DESIGN))
            trivial = self._is_trivial[arms[0]].all() and f"{asked.better} is constant or chance"
            test.row.update(dataset=ALL_DATASETS, note=trivial or test.row.get("note") or note)
            tests.append(test)
        return decided(tests)

    def _on_gaps(self, measured: Tested, asked: Hypothesis, arms: list[int]) -> Tested:
        way = 1 if asked.direction == self._metrics[asked.metric].better else -1
        metric, sides, arms = asked.metric, measured.row["sides"], arms[::way]
        test = self._by_squares if _are_mostly_draws(self._gap_pair(metric, arms)) else self._by_ranks
        found = test(asked, arms, sides)
        p_gap = np.maximum(found.p_value, np.minimum(sides * self._p_worst(metric, arms, 0), 1))
        figures = *found.gaps[::way], *(way * np.array(found.interval))[::way], p_gap
        row = measured.row | dict(zip(GAP_COLUMNS, figures, strict=True))
        row["note"] = worst_group_note(metric) if found.p_value <= asked.alpha < p_gap else ""
        if asked.margin:
            of_worst = (self._p_worst(metric, each, asked.margin) for each in (arms, arms[::-1]))
            row["p_equivalent"] = np.max([found.p_within, *of_worst])
        return Tested(row, p_gap, found.needs)

    def _by_ranks(self, asked: Hypothesis, arms: list[int], sides: int) -> _OnGaps:
        """Only the p-value counts draws: one for want of rows is no evidence that the gaps are alike."""
        lower, gaps = (
            asked.model_copy(update={"direction": "lower"}),
            self._pair(asked.metric, self._gaps[asked.metric][0], arms),
        )
        row = test_pair(lower, gaps, _DESIGN, sides).row
        drawn = test_pair(lower, self._gap_pair(asked.metric, arms), _DESIGN, sides)
        interval = row["effect_low"], row["effect_high"]
        return _OnGaps(mean_of_defined(gaps), interval, drawn.p_value, row.get("p_equivalent", np.nan), drawn.needs)

    def _by_squares(self, asked: Hypothesis, arms: list[int], sides: int) -> _OnGaps:
        """Where most tables are too small to show a gap, the unbiased squares can still add up."""
        squares = [each.array.design.centre(gaps.squares) for each in self._datasets if (gaps := each[asked.metric])]
        first, second = self._pair(asked.metric, np.transpose(squares), arms)
        test = GapTest(first, second, _DESIGN)
        p_value, p_within = np.minimum(sides * test.p_value, 1), test.p_within(asked.margin or 0)
        return _OnGaps(
            test.gaps, test.interval(), p_value, p_within, lambda alpha: test.repetitions_needed(alpha / sides)
        )

    def _p_worst(self, metric: str, arms: list[int], margin: float) -> float:
        """That the first arm's worst group fares better than the second's, or within the margin."""
        leads = [gaps.worst.lead(*arms) for each in self._datasets if (gaps := each[metric]) and gaps.worst]
        if not leads:
            return 0.0
        by_table = self._pair(metric, np.tile(leads, (len(self._is_trivial), 1)), arms)[0]
        return _DESIGN.p_value(by_table + margin, "greater")

    def _ranks(self, metric: str) -> pd.DataFrame:
        """Rank 1 is best. A constant or chance model ranks last in fairness, and one without a result has no rank."""
        arms, means = self._arms, self._means[metric][self._arms]
        losses = means * (-1 if self._metrics[metric].better == "higher" else 1)
        if metric in self._gaps:
            sizes, is_shown = (each[arms] for each in self._gaps[metric])
            losses = sizes * is_shown.any(axis=0)
        losses = np.where(self._is_trivial[arms] & self._metrics[metric].is_fairness & ~np.isnan(means), np.inf, losses)
        ranks = self._by_table(np.transpose([_spread_ranks(on_dataset) for on_dataset in losses.T]))
        statistic, p_value = _friedman(ranks.T)
        found = pd.DataFrame(self._arrays[0].names(arms)).assign(
            metric=metric,
            mean=mean_of_defined(self._by_table(means)),
            mean_rank=mean_of_defined(ranks),
            datasets=(~np.isnan(ranks)).sum(axis=1),
        )
        return found.assign(friedman=statistic, p_value=p_value).sort_values("mean_rank")[COLUMNS]


def _are_mostly_draws(pair: Floats) -> bool:
    return bool((pair == 0).all(axis=0).mean() > 0.5)


def _spread_ranks(losses: Floats) -> Floats:
    """Among the arms that have a value, stretched so that the last of them has the rank of the last of all."""
    ranks, present = np.full(len(losses), np.nan), np.flatnonzero(~np.isnan(losses))
    if len(present) > 1 or len(losses) == 1:
        ranks[present] = 1 + (midranks(losses[present]) - 1) * (len(losses) - 1) / max(len(present) - 1, 1)
    return ranks


def _friedman(ranks: Floats) -> tuple[float, float]:
    """From [table, arm], allowing for ties and for missing ranks (Wittkowski 1988). It takes three arms."""
    from scipy import special

    is_present = (~np.isnan(ranks)).astype(float)
    centred, sizes = np.nan_to_num(ranks - mean_of_defined(ranks)[:, None]), np.maximum(is_present.sum(axis=1), 2)
    # The covariance of the arms' sums, if each table's ranks were shuffled.
    spread = np.square(centred).sum(axis=1) / (sizes - 1)
    covariance = np.diag(spread @ is_present) - (is_present.T * spread / sizes) @ is_present
    if (freedom := np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True)) < 2:
        return np.nan, np.nan
    statistic = centred.sum(axis=0) @ np.linalg.pinv(covariance, 1e-10, hermitian=True) @ centred.sum(axis=0)
    return statistic, special.chdtrc(freedom, statistic)
