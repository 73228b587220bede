"""Two decision rules with known rates in every group, drawn as counts, and what each method makes of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from forseti_dist.analysis.gap_test import GapTest
from forseti_dist.analysis.paired import Design
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import PER_ATTRIBUTE, metrics_between
from forseti_dist.metrics.gap_intervals import gap_interval
from forseti_dist.metrics.gaps import Gap, counted_gaps, root, squared_gap
from forseti_dist.metrics.measure import SMALLEST_SHARE, Grouping, metrics_of
from forseti_dist.metrics.proportions import TAIL

ALPHA, REPETITIONS, TEST_SHARE, BASE_RATE, RESAMPLES = 0.05, 30, 0.3, 0.4, 200
STUDIES_PER_BOOTSTRAP = 5  # Fairlearn's figures are of every fifth study, or they would take most of the time
COMPARED = ("sp", "eo", "eodd")
FAIRLEARNS = ["sp_range", "eo_range", "eodd_range", "sp_ratio"]  # the first three are its nearest to those
AUDITED = (*COMPARED, *FAIRLEARNS, "parity", "kl")


class Population(NamedTuple):
    groups: int
    is_uneven: bool
    rows: int
    rates: tuple[float, float]  # each rule's positive rate, before its gap
    gaps: tuple[float, float]  # which every second group gets on top, whatever its label

    @property
    def shares(self) -> np.ndarray:
        """Uneven ones fall with the square of their rank, and two are 95 to 5."""
        weights = np.array([19, 1]) if self.groups == 2 else np.arange(1, self.groups + 1) ** -2.0
        return weights / weights.sum() if self.is_uneven else np.full(self.groups, 1 / self.groups)

    @property
    def cells(self) -> np.ndarray:
        """The chance of each [label, group, first decision, second decision]."""
        by_label = np.array([1 - 1.25 * BASE_RATE, 1.25 * (1 - BASE_RATE)]) / (1 - BASE_RATE)
        accepted = np.multiply.outer(self.rates, by_label)[..., None]
        accepted = accepted + np.multiply.outer(self.gaps, np.arange(self.groups) % 2)[:, None]
        first, second = np.stack([1 - accepted, accepted], axis=-1)
        sizes = np.outer([1 - BASE_RATE, BASE_RATE], self.shares)
        return sizes[..., None, None] * first[..., None] * second[..., None, :]

    @property
    def grouping(self) -> Grouping:
        return Grouping(("a",), np.arange(self.groups)[:, None], {"a": 0})

    def group_counts(self, cells: np.ndarray) -> GroupCounts:
        """From flat cells, to [..., rule, group]."""
        cells = cells.reshape(*cells.shape[:-1], 2, self.groups, 2, 2)
        by_rule = np.stack([cells.sum(axis=-1), cells.sum(axis=-2)], axis=-4).swapaxes(-2, -3)
        return GroupCounts.of_counts(by_rule.reshape(*by_rule.shape[:-2], 4))

    def true_gaps(self, rates: tuple[str, ...]) -> np.ndarray:
        """Each rule's, under the weights that groups of the expected sizes get in a test set."""
        expected, squares = self.group_counts(self.cells.ravel() * TEST_SHARE * self.rows), []
        for part, whole in map(expected.terms, rates):
            squares.append(squared_gap(part, whole, part**2 / whole)[0])  # as if no row differed from its group's mean
        return root(np.mean(squares, axis=0))

    def test_sets(self, design: str, random: np.random.Generator) -> np.ndarray:
        chances, size = self.cells.ravel(), round(TEST_SHARE * self.rows)
        if design == "independent":
            return random.multinomial(size, chances, REPETITIONS)
        if design == "fixed":
            file = random.multinomial(size, chances)
            return np.vstack([file, random.multinomial(size, file / size, REPETITIONS - 1)])
        by_label = random.multinomial(self.rows, chances).reshape(2, -1)
        drawn = (random.multivariate_hypergeometric(c, round(TEST_SHARE * c.sum()), REPETITIONS) for c in by_label)
        return np.hstack(list(drawn))

    def bootstrap(self, cells: np.ndarray, families: list[str], random: np.random.Generator) -> dict[str, np.ndarray]:
        """[end, rule]: percentiles over resampled rows, as Fairlearn's `difference_ci` gives them."""
        resampled = self.group_counts(random.multinomial(cells.sum(), cells / cells.sum(), RESAMPLES))
        drawn = metrics_of(resampled, self.grouping, [f"{family}_a" for family in families])
        ordered = {family: np.sort(np.nan_to_num(drawn[f"{family}_a"]), axis=0) for family in families}
        return {
            family: each[[round(TAIL * RESAMPLES), -1 - round(TAIL * RESAMPLES)]] for family, each in ordered.items()
        }


def studies(population: Population, kind: str, count: int, random: np.random.Generator) -> np.ndarray:
    """Shares of studies, as [metric, (the first wins, the second wins) by us, Wilcoxon and Fairlearn, and coverage]."""
    design, found = Design(kind, TEST_SHARE), np.full((count, len(COMPARED), 7), np.nan)
    gaps = [Gap.of(metrics_between(("a",))[f"{family}_a"]) for family in COMPARED]
    truths = [-np.diff(population.true_gaps(PER_ATTRIBUTE[family].rates))[0] for family in COMPARED]
    for study in range(count):
        group_counts = population.group_counts(cells := population.test_sets(kind, random))
        squares, measured = (
            counted_gaps(group_counts, population.grouping),
            metrics_of(group_counts, population.grouping, COMPARED),
        )
        for figures, family, gap, truth in zip(found[study], COMPARED, gaps, truths, strict=True):
            first, second = gap.terms(squares)[0].T
            shape = np.fmax(np.nanmean(squares[gap.freedoms[0]]), 1), np.nanmean([squares[name] for name in gap.grains])
            test, losses = GapTest(first, second, design, *shape), np.diff(measured[family])[:, 0]
            plain = [Design("independent").p_value(losses, way) for way in ("greater", "less")]
            figures[:4] = np.array([test.p_value, GapTest(second, first, design, *shape).p_value, *plain]) <= ALPHA
            figures[-1] = _covers(test.interval(), truth)
        if study % STUDIES_PER_BOOTSTRAP == 0:  # a win is two intervals that do not overlap, on one test set
            resampled = population.bootstrap(cells[0], FAIRLEARNS[:3], random)
            found[study, :, 4:6] = [highs < lows[::-1] for lows, highs in resampled.values()]
    return np.nanmean(found, axis=0)


def audits(population: Population, count: int, random: np.random.Generator) -> np.ndarray:
    """Of the first rule: [metric, (how often our interval covers, how often Fairlearn's does)]."""
    found, judging = (
        np.full((count, len(AUDITED), 2), np.nan),
        replace(population.grouping, smallest_share=SMALLEST_SHARE, heeds_evidence=True),
    )
    truth = GroupCounts(population.group_counts(population.cells.ravel() * 1e12).sums[:, 0], 0)
    for study in range(count):
        cells = random.multinomial(population.rows, population.cells.ravel())
        sample = GroupCounts(population.group_counts(cells).sums[:, 0], 0)
        resampled = population.bootstrap(cells, FAIRLEARNS, random) if study % STUDIES_PER_BOOTSTRAP == 0 else {}
        for figures, family in zip(found[study], AUDITED, strict=True):
            metric = PER_ATTRIBUTE[family]
            counted = judging.counted(sample, metric) & (sample.behind(metric.rates) > 0)
            if counted.sum() > 1 and not np.isnan(metric.formula(sample.only(counted))):
                ends = gap_interval(metric, sample.only(counted), TAIL)
                figures[0] = _covers(ends, metric.formula(truth.only(counted)))
            if family in resampled:
                figures[1] = _covers(resampled[family][:, 0], metric.formula(truth))
    return np.nanmean(found, axis=0)


def _covers(ends: tuple[float, float], truth: float) -> float:
    return np.nan if np.isnan(ends[0]) else float(ends[0] - 1e-9 <= truth <= ends[1] + 1e-9)
