"""Testing a job's hypotheses: the design picks the test, and Holm's method guards them together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.paired import Design
from forseti_dist.blueprint import ArmRecord, Blueprint
from forseti_dist.data.table import Floats
from forseti_dist.holm import holm
from forseti_dist.job.questions import Hypothesis, Questions
from forseti_dist.metrics.definitions import PERFORMANCE, direction_of

COLUMNS = [
    "dataset", "metric", "better", "than", "test", "sides", "pairs", "pairs_left_out", "effect", "effect_low",
    "effect_high", "statistic", "p_value", "p_adjusted", "alpha", "margin", "p_equivalent", "outcome",
    "repetitions_needed", "note",
]  # fmt: skip
MOST_ARMS_PAIRED = 12
_SIGNIFICANT_DIGITS = 12


def run_tests(cubes: Sequence[Cube], blueprint: Blueprint) -> list[pd.DataFrame]:
    """Declared hypotheses are one family over all datasets. Without any, each dataset's pairs are one."""
    if declared := blueprint.questions.written_out(blueprint.labels):
        return [decided([row for cube in cubes for row in _rows(cube, declared, sides=1)])]
    return [decided(list(_rows(cube, _all_pairs(cube, blueprint.questions), sides=2))) for cube in cubes]


def paired_arms(arms: Sequence[ArmRecord]) -> list[int]:
    """Those to compare when no hypothesis is declared. A long sweep's settings are judged by their verdicts."""
    real = [index for index, arm in enumerate(arms) if not arm.is_reference]
    return real if len(real) <= MOST_ARMS_PAIRED else [index for index in real if not arms[index].setting]


def pairs_of(metric: str, values: Mapping[str, Floats], design: Design, margin: float | None) -> Iterator[Hypothesis]:
    """Each two of the labelled values, with the one that the test leans to as `better`."""
    sign = 1 if direction_of(metric) == "higher" else -1
    for first, second in combinations(values, 2):
        is_behind = sign * design.lead(_differences(values[first], values[second])) < 0
        better, than = (second, first) if is_behind else (first, second)
        yield Hypothesis(metric=metric, better=better, than=than, margin=margin)


def test_pair(asked: Hypothesis, better: Floats, than: Floats, design: Design, sides: int) -> dict[str, Any]:
    differences = _differences(than, better)
    pairs = int((~np.isnan(differences)).sum())
    finding = design.test(differences, "less" if asked.higher_is_better else "greater")
    row = {
        **asked.model_dump(exclude={"direction"}),
        "test": design.test_name,
        "sides": sides,
        "pairs": pairs,
        "pairs_left_out": len(differences) - pairs,
        "effect": 0.0 - finding.effect,
        "effect_low": 0.0 - finding.high,
        "effect_high": 0.0 - finding.low,
        "statistic": finding.statistic,
        "p_value": np.minimum(sides * finding.p_value, 1),
        "needs": lambda alpha: design.repetitions_needed(
            differences * (-1 if asked.higher_is_better else 1), alpha / sides
        ),
    }
    if asked.margin:
        # Two one-sided tests (Schuirmann 1987).
        ends = design.p_value(differences + asked.margin, "greater"), design.p_value(differences - asked.margin, "less")
        row["p_equivalent"] = np.maximum(*ends)
    return row


def decided(family: list[dict[str, Any]]) -> pd.DataFrame:
    """Adjust a family's p-values, and give each its outcome. A row with a `note` names no winner."""
    tests: dict[str, Any] = {name: [row.get(name) for row in family] for name in COLUMNS}
    tests |= {name: np.array(tests[name], float) for name in ("margin", "p_equivalent", "repetitions_needed")}
    tests["p_adjusted"] = holm(tests["p_value"])
    has_margin = ~np.isnan(tests["margin"])
    tests["p_equivalent"][has_margin] = holm(tests["p_equivalent"][has_margin])
    may_win = np.array([not note for note in tests["note"]], bool)
    outcomes = [tests["p_equivalent"] <= tests["alpha"], (tests["p_adjusted"] <= tests["alpha"]) & may_win]
    tests["outcome"] = np.select(outcomes, ["equivalent", "better"], "not shown")
    still_open = np.flatnonzero((tests["outcome"] == "not shown") & may_win)
    for index in still_open:
        tests["repetitions_needed"][index] = family[index]["needs"](family[index]["alpha"] / len(still_open))
    return pd.DataFrame(tests)


def _differences(first: Floats, second: Floats) -> Floats:
    """Equal differences must tie, and equal values give zero, whatever the rounding on the way."""
    scale = np.fmax.reduce(np.fmax(np.abs(first), np.abs(second)), initial=0)
    return (first - second).round(_SIGNIFICANT_DIGITS - math.ceil(math.log10(scale or 1)))


def _rows(cube: Cube, hypotheses: Sequence[Hypothesis], sides: int) -> Iterator[dict[str, Any]]:
    position = {label: index for index, label in enumerate(cube.labels)}
    values = {metric: cube.values(metric) for metric in {asked.metric for asked in hypotheses} & set(cube.metrics)}
    for asked in (asked for asked in hypotheses if asked.metric in values):
        better, than = position[asked.better], position[asked.than]
        row = test_pair(asked, values[asked.metric][better], values[asked.metric][than], cube.design, sides)
        blind = cube.blindness[better]
        yield row | {"dataset": cube.dataset.name, "note": blind and f"{asked.better} is {blind}"}


def _all_pairs(cube: Cube, questions: Questions) -> list[Hypothesis]:
    pairs: list[Hypothesis] = []
    performance = next((name for name in PERFORMANCE if name in cube.metrics and direction_of(name)), None)
    for metric in filter(None, (questions.fairness_among(cube.metrics), performance)):
        values = cube.values(metric)
        by_label = {cube.labels[arm]: values[arm] for arm in paired_arms(cube.arms)}
        pairs += pairs_of(metric, by_label, cube.design, questions.margin)
    return pairs
