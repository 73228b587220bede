"""Numbers and findings in words, the same wherever they are shown."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.job.sweeps import label_of
from forseti_dist.metrics.definitions import direction_of, fairness_metric

TESTS = {
    "wilcoxon": ("Wilcoxon signed-rank", "T"),
    "corrected_t": ("corrected t-test for resplits", "t"),
    "bootstrap": ("bootstrap of the fixed test set", "t"),
}
FAMILIES = {1: ("Hypotheses", "one-sided"), 2: ("All pairs", "two-sided")}  # by their tests' sides
NOTHING_TESTED = "Nothing was tested: that takes a job, with two models or with hypotheses."
VERDICTS = {
    "informed": "fairer than the reference, by more than guessing or another threshold would give",
    "threshold only": "fairer, but not shown to beat the reference with its threshold moved to the same positive rate",
    "diluted": "fairer, but so is the reference with some decisions left to chance",
    "no fairer": "not shown to be fairer than the reference",
    "untested": "the results are not enough to compare with the reference",
    "chance": "not shown to beat a coin",
    "constant": "nearly always gives one answer, which scores as fair",
}
FLOOR = "what a fair model would score on as few rows"
FLOOR_METHOD = (
    "A fairness metric's noise floor is its mean when the same decisions are randomly permuted over the groups: "
    "for error rates, within each label."
)
UNLAWFUL = "which in many places is unlawful"
GAP = "the typical difference between two groups' rates, without sampling noise"
_GAP_UNITS = {"points": "points", "mean": "% of the mean rate", "spread": "% of a standard deviation"}
_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
_MOST_MOVES = 8
_MOVE = re.compile(r"(.+?) ([-+]\d\.\d\d)(?:, |$)", re.DOTALL)  # a group's name may hold commas


def labels_of(table: pd.DataFrame) -> list[str]:
    return list(map(label_of, table["model"], table["setting"]))


def arrow(metric: str) -> str:
    return _ARROWS[direction_of(metric)]


def number(value: float, decimals: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:{sign}z.{decimals}{'f' if abs(value) < 1e6 else 'e'}}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def chance(p: float) -> str:
    return "too few" if math.isnan(p) else f"{p:.3g}" if p else "<1e-300"


def chance_of(row: Any) -> str:
    """For an audit's metric or group, which need not have a test."""
    p_value = getattr(row, "p_value", math.nan)
    return "" if math.isnan(p_value) else chance(float(f"{p_value:.2g}"))


def gap_unit(metric: str) -> str:
    found = fairness_metric(metric)
    return _GAP_UNITS[found.scale if found else "points"]


def in_points(gap: float, sign: str = "") -> str:
    return or_blank(100 * gap, 1, sign)


def gaps_compared(metric: str, gap: float, other: float) -> str:
    """As in "1.2 against 21.0 points"."""
    return f"{number(100 * gap, 1)} against {number(100 * other, 1)} {gap_unit(metric)}".replace(" %", "%")


def gap_span(test: Any) -> str:
    return "" if math.isnan(test.gap_low) else f"{in_points(test.gap_low, '+')} to {in_points(test.gap_high, '+')}"


def what_would_settle(test: Any, is_run_here: bool) -> str:
    """For a row of the tests. Only a study's own folder can allow for the looks that were taken before."""
    if test.note or math.isnan(test.repetitions_needed):
        return test.note
    if math.isinf(test.repetitions_needed):
        return "if it is this small, showing it takes more rows, not more repetitions"
    about = f"about {test.repetitions_needed:,.0f}"
    if test.dataset == ALL_DATASETS:
        return f"if it is this large, a new study would need {about} other datasets"
    if is_run_here:
        return f"if it is this large, showing it takes {about} repetitions in this folder, which allows for this look"
    return (
        f"if it is this large, a new experiment would need {about} repetitions; adding to this one invites false wins"
    )


def is_run_here(study: Study) -> bool:
    return any(dataset.keys for dataset in study.blueprint.datasets)


def balance(verdict: Any) -> str:
    """Where one outcome is rare, accuracy hides most of what a model gives up."""
    before = verdict.balanced_accuracy - verdict.balanced_accuracy_change
    return f"Its balanced accuracy is {number(verdict.balanced_accuracy)} against {number(before)}; a coin's is 0.5."


def moves(verdict: Any) -> Iterator[str]:
    """What a model does to the groups, the largest changes first."""
    for verb, text in (("lifts", verdict.lifted), ("lowers", verdict.lowered)):
        if changes := sorted(_MOVE.findall(text), key=lambda found: -abs(float(found[1]))):
            yield f"{verb} the positive rate of {listed(map(' '.join, changes), _MOST_MOVES)}"


def repetitions_of(study: Study) -> str:
    finished, planned = study.results["repetition"].nunique(), study.blueprint.repetitions
    return f"{finished:,} of " * (finished < planned) + counted(planned, "repetition")


def first_choices(study: Study) -> Iterable[Any]:
    """What each selection chose in the repetition that is explained."""
    if "chosen" not in study.results:
        return ()
    return study.results.query("repetition == 0").dropna(subset="chosen")[["dataset", "model", "chosen"]].itertuples()


def rate_with_interval(row: Any, rate: str) -> str:
    """For a row of a table of groups."""
    interval = span(getattr(row, f"{rate}_low", math.nan), getattr(row, f"{rate}_high", math.nan))
    return number(getattr(row, rate)) + f" ({interval})" * bool(interval)


def hint(metric: str) -> str:
    """For an axis."""
    return f"{direction} is better" if (direction := direction_of(metric)) else ""


def or_blank(value: float, decimals: int = 3, sign: str = "") -> str:
    """For a number that need not apply, as opposed to one that is undefined."""
    return "" if math.isnan(value) else number(value, decimals, sign)


def span(low: float, high: float, sign: str = "") -> str:
    return "" if math.isnan(low) else f"{number(low, sign=sign)} to {number(high, sign=sign)}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    names = list(names)
    *first, last = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return f"{', '.join(first)} and {last}" if first else last
