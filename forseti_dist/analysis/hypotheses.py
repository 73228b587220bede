"""Testing a job's hypotheses: the design picks the test, and Holm's method guards them together."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.paired import Design
from forseti_dist.blueprint import ArmRecord, Blueprint
from forseti_dist.data.table import Floats
from forseti_dist.job.questions import Hypothesis, Questions
from forseti_dist.metrics.definitions import PERFORMANCE, direction_of

COLUMNS = [
    "dataset", "metric", "better", "than", "test", "sides", "pairs", "pairs_left_out", "effect", "effect_low",
    "effect_high", "statistic", "p_value", "p_adjusted", "alpha", "margin", "p_equivalent", "outcome",
    "repetitions_needed", "note",
]  # fmt: skip
MOST_ARMS_PAIRED = 12
_SIGNIFICANT_DIGITS = 12


def run_tests(cubes: Sequence[Cube], blueprint: Blueprint) -> pd.DataFrame:
    """Declared hypotheses are one family over all datasets. Without any, each dataset's pairs are one."""
    declared = blueprint.questions.written_out(blueprint.labels)
    if declared:
        return decided([row for cube in cubes for row in _rows(cube, declared, sides=1)])
    families = (decided(list(_rows(cube, _all_pairs(cube, blueprint.questions), sides=2))) for cube in cubes)
    return pd.concat([family for family in families if len(family)] or [decided([])], ignore_index=True)


def paired_arms(arms: Sequence[ArmRecord]) -> list[int]:
    """Those to compare when no hypothesis is declared. A long sweep's settings are judged by their verdicts."""
    real = [index for index, arm in enumerate(arms) if not arm.is_reference]
    return real if len(real) <= MOST_ARMS_PAIRED else [index for index in real if not arms[index].setting]


def ordered_pair(metric: str, first: str, second: str, difference: float, margin: float | None) -> Hypothesis:
    """With the one that looks better as `better`; `difference` is the first's value less the second's."""
    if (difference < 0) == (direction_of(metric) == "higher") and difference:
        first, second = second, first
    return Hypothesis(metric=metric, better=first, than=second, margin=margin)


def test_pair(asked: Hypothesis, better: Floats, than: Floats, design: Design, sides: int) -> dict[str, Any]:
    differences = than - better
    pairs = int((~np.isnan(differences)).sum())
    if pairs and (scale := np.nanmax(np.abs([better, than]))):
        # Equal differences must tie, and equal values give zero, whatever the rounding on the way.
        differences = differences.round(_SIGNIFICANT_DIGITS - int(np.ceil(np.log10(scale))))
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
        ends = design.test(differences + asked.margin, "greater"), design.test(differences - asked.margin, "less")
        row["p_equivalent"] = np.maximum(ends[0].p_value, ends[1].p_value)
    return row


def decided(family: list[dict[str, Any]]) -> pd.DataFrame:
    """Adjust a family's p-values, and give each its outcome. A row with a `note` names no winner."""
    tests = pd.DataFrame(family, columns=COLUMNS).astype({"margin": float, "p_equivalent": float})
    if not family:
        return tests
    tests["note"] = tests["note"].fillna("").astype(str)
    tests["p_adjusted"] = holm(tests["p_value"])
    if (has_margin := tests["margin"].notna()).any():
        tests.loc[has_margin, "p_equivalent"] = holm(tests.loc[has_margin, "p_equivalent"])
    outcomes = [
        tests["p_equivalent"] <= tests["alpha"],
        (tests["p_adjusted"] <= tests["alpha"]) & (tests["note"] == ""),
    ]
    tests["outcome"] = np.select(outcomes, ["equivalent", "better"], "not shown")
    is_open = (tests["outcome"] == "not shown") & (tests["note"] == "")
    tests["repetitions_needed"] = [
        row["needs"](row["alpha"] / is_open.sum()) if wanted else np.nan
        for row, wanted in zip(family, is_open, strict=True)
    ]
    return tests


def holm(p_values: pd.Series) -> np.ndarray:
    """A test that could not be made still counts as one of the family."""
    return np.where(p_values.isna(), np.nan, multipletests(p_values.fillna(1.0), method="holm")[1])


def _rows(cube: Cube, hypotheses: Sequence[Hypothesis], sides: int) -> Iterator[dict[str, Any]]:
    position = {label: index for index, label in enumerate(cube.labels)}
    values = {metric: cube.values(metric) for metric in {asked.metric for asked in hypotheses} & set(cube.metrics)}
    for asked in (asked for asked in hypotheses if asked.metric in values):
        better, than = position[asked.better], position[asked.than]
        row = test_pair(asked, values[asked.metric][better], values[asked.metric][than], cube.design, sides)
        blind = cube.blindness[better]
        yield row | {"dataset": cube.dataset.name, "note": blind and f"{asked.better} is {blind}"}


def _all_pairs(cube: Cube, questions: Questions) -> list[Hypothesis]:
    pairs = []
    performance = next((name for name in PERFORMANCE if name in cube.metrics and direction_of(name)), None)
    for metric in (questions.fairness_among(cube.metrics), performance):
        if metric:
            means = cube.means(metric)
            pairs += [
                ordered_pair(metric, cube.labels[a], cube.labels[b], means[a] - means[b], questions.margin)
                for a, b in combinations(paired_arms(cube.arms), 2)
            ]
    return pairs
