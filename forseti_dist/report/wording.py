"""Numbers and findings in words, the same wherever they are shown."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.job.sweeps import label_of
from forseti_dist.metrics.definitions import Metric

TESTS = {
    "wilcoxon": ("Wilcoxon signed-rank", "T"),
    "corrected_t": ("corrected t-test for resplits", "t"),
    "bootstrap": ("bootstrap of the fixed test set", "t"),
}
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
GAP = "the typical difference between two groups' rates, without sampling noise"
_GAP_UNITS = {"points": "points", "mean": "% of the mean rate", "spread": "% of a standard deviation"}
_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


def labels_of(table: pd.DataFrame) -> list[str]:
    return list(map(label_of, table["model"], table["setting"], strict=True))


def arrowed(name: str, metric: Metric) -> str:
    return name + _ARROWS[metric.better]


def number(value: float, decimals: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:{sign}z.{decimals}{'f' if abs(value) < 1e6 else 'e'}}"


def decimal(column: str) -> Callable[[Any], str]:
    return lambda row: number(getattr(row, column))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def chance(p: float) -> str:
    return "too few" if math.isnan(p) else f"{p:.3g}" if p else "<1e-300"


def gap_unit(metric: Metric) -> str:
    return _GAP_UNITS[metric.scale]


def in_points(gap: float, sign: str = "") -> str:
    return or_blank(100 * gap, 1, sign)


def is_run_here(study: Study) -> bool:
    return any(dataset.keys for dataset in study.blueprint.datasets)


def verdict_key(verdicts: pd.DataFrame) -> list[str]:
    return [f"{name.capitalize()}: {text}." for name, text in VERDICTS.items() if name in set(verdicts["verdict"])]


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


def hint(metric: Metric) -> str:
    return f"{metric.better} is better" if metric.better else ""


def or_blank(value: float, decimals: int = 3, sign: str = "") -> str:
    """For a number that need not apply, as opposed to one that is undefined."""
    return "" if math.isnan(value) else number(value, decimals, sign)


def span(low: float, high: float, sign: str = "", decimals: int = 3) -> str:
    return "" if math.isnan(low) else f"{number(low, decimals, sign)} to {number(high, decimals, sign)}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    names = list(names)
    *first, last = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return f"{', '.join(first)} and {last}" if first else last
