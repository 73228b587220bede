"""Testing a job's hypotheses: the design picks the test, and Holm's method guards them together."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.calibration import ECE, p_better_calibrated
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.looks import FEW_REPETITIONS, Looks, share_of_alpha
from forseti_dist.analysis.paired import Design
from forseti_dist.analysis.rounding import differences
from forseti_dist.base.holm import holm
from forseti_dist.data.table import Floats
from forseti_dist.job.manifest import ArmRecord, Manifest
from forseti_dist.job.questions import Hypothesis, Questions
from forseti_dist.metrics.definitions import PERFORMANCE, Direction

GAP_COLUMNS = ["gap_better", "gap_than", "gap_low", "gap_high", "p_gap"]
COLUMNS = [
    "dataset", "metric", "better", "than", "test", "sides", "pairs", "pairs_left_out", "effect", "effect_low",
    "effect_high", "statistic", "p_value", "p_adjusted", "alpha", "margin", "p_equivalent", "outcome",
    "repetitions_needed", "note", *GAP_COLUMNS, "look",
]  # fmt: skip
MOST_ARMS_PAIRED = 12
RUN_AGAIN = "the stored trials cannot tell: run the job again"


class Tested(NamedTuple):
    row: dict[str, Any]
    p_value: float  # the one that decides
    needs: Callable[[float], float]  # repetitions, at some α
    p_at_first_look: float = np.nan


def families(datasets: Sequence[GapsByMetric], manifest: Manifest, looks: Looks) -> list[list[Tested]]:
    """Declared hypotheses are one family over all datasets. Without any, each dataset's pairs are one."""
    if manifest.questions.hypotheses:
        declared = manifest.questions.written_out(manifest.labels, manifest.catalogue)
        return [[test for gaps in datasets for test in _tests(gaps, declared, 1, looks)]]
    return [list(_tests(gaps, _all_pairs(gaps, manifest.questions), 2, looks)) for gaps in datasets]


def paired_arms(arms: Sequence[ArmRecord]) -> list[int]:
    """Those to compare when no hypothesis is declared. A long sweep's settings are judged by their verdicts."""
    real = [index for index, arm in enumerate(arms) if not arm.is_dummy]
    return real if len(real) <= MOST_ARMS_PAIRED else [index for index in real if not arms[index].setting]


def pairs_of(
    metric: str, way: Direction | None, labels: dict[int, str], lead: Callable[[int, int], float], margin: float | None
) -> Iterator[Hypothesis]:
    """Each two of these arms, with the one that the test leans to as `better`."""
    for first, second in combinations(labels, 2):
        better, than = (second, first) if lead(first, second) < 0 else (first, second)
        yield Hypothesis(metric=metric, better=labels[better], than=labels[than], direction=way, margin=margin)


def lead_in(way: Direction | None, values: Floats, design: Design, first: int = 0, second: int = 1) -> float:
    """Above 0 if the test of the metric as it was measured leans to the first."""
    return (1 if way == "higher" else -1) * design.lead(differences(values[first], values[second]))


def test_pair(asked: Hypothesis, values: Floats, design: Design, sides: int) -> Tested:
    """From the values of `better` and of `than`."""
    losses = differences(values[1], values[0])
    pairs = int((~np.isnan(losses)).sum())
    finding = design.test(losses, "less" if asked.higher_is_better else "greater")
    row = {
        **asked.model_dump(exclude={"direction"}),
        "test": design.test_name,
        "sides": sides,
        "pairs": pairs,
        "pairs_left_out": len(losses) - pairs,
        "effect": 0.0 - finding.effect,
        "effect_low": 0.0 - finding.high,
        "effect_high": 0.0 - finding.low,
        "statistic": finding.statistic,
        "p_value": np.minimum(sides * finding.p_value, 1),
        "look": 1,
    }
    if asked.margin:
        # Two one-sided tests (Schuirmann 1987).
        ends = design.p_value(losses + asked.margin, "greater"), design.p_value(losses - asked.margin, "less")
        row["p_equivalent"] = np.maximum(*ends)
    gains = -losses if asked.higher_is_better else losses
    return Tested(row, row["p_value"], lambda alpha: design.repetitions_needed(gains, alpha / sides))


def held_to(measured: Tested, p_value: float) -> Tested:
    """A win must also show in a one-sided test without sampling noise."""
    p_gap = np.maximum(measured.p_value, np.minimum(measured.row["sides"] * p_value, 1))
    return measured._replace(row=measured.row | {"p_gap": p_gap}, p_value=p_gap)


def decided(family: list[Tested]) -> pd.DataFrame:
    """Adjust a family's p-values, and give each its outcome. A row with a `note` names no winner."""
    tests: dict[str, Any] = {name: [test.row.get(name) for test in family] for name in COLUMNS}
    numbers = ("alpha", "margin", "p_equivalent", "repetitions_needed", *GAP_COLUMNS)
    tests |= {name: np.array(tests[name], float) for name in numbers}
    # What the first look showed has had no second chance.
    was_shown = holm([test.p_at_first_look for test in family]) <= tests["alpha"]
    tests["look"] = np.where(was_shown, 1, tests["look"]).astype(int)
    shares = np.array([share_of_alpha(look) for look in tests["look"]])
    tests["p_adjusted"] = np.minimum(holm([test.p_value for test in family]) / shares, 1)
    has_margin = ~np.isnan(tests["margin"])
    tests["p_equivalent"][has_margin] = holm(tests["p_equivalent"][has_margin])
    may_win = np.array([not note for note in tests["note"]], bool)
    outcomes = [tests["p_equivalent"] <= tests["alpha"], (tests["p_adjusted"] <= tests["alpha"]) & may_win]
    tests["outcome"] = np.select(outcomes, ["equivalent", "better"], "not shown")
    still_open = np.flatnonzero((tests["outcome"] == "not shown") & may_win)
    for index in still_open:
        tests["repetitions_needed"][index] = family[index].needs(tests["alpha"][index] / len(still_open))
    return pd.DataFrame(tests)


def _tests(gaps: GapsByMetric, hypotheses: Sequence[Hypothesis], sides: int, looks: Looks) -> Iterator[Tested]:
    array = gaps.array
    position = {label: index for index, label in enumerate(array.labels)}
    values = {metric: array.samples(metric) for metric in {asked.metric for asked in hypotheses} & set(array.metrics)}

    def among(repetitions: slice, asked: Hypothesis, better: int, than: int) -> Tested:
        design = array.design_for(asked.metric, better, than)
        test = test_pair(asked, values[asked.metric][[better, than], repetitions], design, sides)
        test = _on_gaps(test, gaps, asked, better, than, repetitions)
        if asked.metric == ECE:
            smaller, larger = (than, better) if asked.higher_is_better else (better, than)
            test = held_to(test, p_better_calibrated(array, smaller, larger, repetitions))
        if trivial := array.triviality[better]:
            test.row["note"] = f"{asked.better} is {trivial}"
        elif array.lacks_refits:
            test.row.update(note=RUN_AGAIN, p_equivalent=np.nan)
        return test

    for asked in (asked for asked in hypotheses if asked.metric in values):
        better, than = position[asked.better], position[asked.than]
        test = among(slice(None), asked, better, than)
        test.row.update(dataset=array.dataset.name, note=test.row.get("note", ""))
        if earlier := looks.before(array.dataset, array.arms[better], array.arms[than]):
            first = among(slice(array.repetitions.searchsorted(earlier[0])), asked, better, than)
            test = test._replace(row=test.row | {"look": len(earlier) + 1}, p_at_first_look=first.p_value)
        yield _for_growing(test, len(earlier) + 2) if array.dataset.keys else test


def _for_growing(test: Tested, next_look: int) -> Tested:
    """The advice to a study is for its next look."""
    is_a_look = test.row["pairs"] + test.row["pairs_left_out"] >= FEW_REPETITIONS
    return test._replace(needs=lambda alpha: test.needs(alpha * share_of_alpha(next_look)) if is_a_look else np.nan)


def worst_group_note(metric: str) -> str:
    return f"the gap is smaller, but not shown to be for the group that decides {metric}"


def _on_gaps(
    measured: Tested, by_metric: GapsByMetric, asked: Hypothesis, better: int, than: int, repetitions: slice
) -> Tested:
    """Where the metric is a gap between groups, that gap without its noise decides."""
    if (gaps := by_metric[asked.metric]) is None:
        return measured
    way = 1 if asked.direction == gaps.between.metric.better else -1
    smaller, larger = (better, than)[::way]
    test = gaps.test(smaller, larger, repetitions)
    sides, (p_shown, p_all) = measured.row["sides"], gaps.p_worst(smaller, larger, 0, repetitions)
    p_gap = np.minimum(sides * np.minimum(np.maximum(test.p_value, p_shown), p_all), 1)
    ends = (way * np.array(test.interval()))[::way]
    row = measured.row | dict(zip(GAP_COLUMNS, (*test.gaps[::way], *ends, p_gap), strict=True))
    if test.pairs < 2 <= row["pairs"] and gaps.are_missing:
        row["note"] = RUN_AGAIN
    elif sides * test.p_value <= asked.alpha < p_gap:
        row["note"] = worst_group_note(asked.metric)
    if asked.margin:
        p_within = [gaps.p_worst(*pair, asked.margin)[0] for pair in ((better, than), (than, better))]
        if gaps.definition.scale == "spread":  # a divergence's margin is not in the gap's units
            p_within.append(row["p_equivalent"])
        row["p_equivalent"] = np.max([test.p_within(asked.margin), *p_within])
    return Tested(row, p_gap, lambda alpha: test.repetitions_needed(alpha / sides))


def _all_pairs(by_metric: GapsByMetric, questions: Questions) -> list[Hypothesis]:
    array, pairs = by_metric.array, list[Hypothesis]()
    labels = {arm: array.labels[arm] for arm in paired_arms(array.arms)}
    performance = next((name for name in PERFORMANCE if array.metrics[name].better), None)
    own = [name for name, each in array.dataset.own_metrics.items() if each.better and name in array.metrics]
    for metric in dict.fromkeys(filter(None, (questions.fairness_among(array.metrics), performance, *own))):
        way, gaps = array.metrics[metric].better, by_metric[metric]
        lead = gaps.lead if gaps else partial(lead_in, way, array.samples(metric), array.design)
        pairs += pairs_of(metric, way, labels, lead, questions.margin)
    return pairs
