"""Numbers and findings in words, the same wherever they are shown."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from forseti_dist.errors import counted
from forseti_dist.job.sweeps import label_of
from forseti_dist.metrics.definitions import direction_of
from forseti_dist.study import Study

TESTS = {
    "wilcoxon": ("Wilcoxon signed-rank", "T"),
    "corrected_t": ("corrected t-test for resplits", "t"),
    "bootstrap": ("bootstrap of the fixed test set", "t"),
}
FAMILIES = {1: ("Hypotheses", "one-sided"), 2: ("All pairs", "two-sided")}  # by their tests' sides
NOTHING_TESTED = "Nothing was tested: that takes a job, with two models or with hypotheses."
VERDICTS = {
    "informed": "fairer than the reference, by more than guessing would give",
    "diluted": "fairer, but so is the reference with some decisions left to chance",
    "no fairer": "not shown to be fairer than the reference",
    "untested": "too few results to compare with the reference",
    "chance": "not shown to beat a coin",
    "constant": "nearly always gives one answer, which scores as fair",
}
FEW_REPETITIONS = 10
_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
_MOST_NOTES, _MOST_MOVES = 6, 8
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


def what_would_settle(test: Any) -> str:
    """For a row of the tests."""
    if test.note or math.isnan(test.repetitions_needed):
        return test.note
    if math.isinf(test.repetitions_needed):
        return "if it is this small, showing it takes more rows, not more repetitions"
    return f"if it is this large, showing it takes about {test.repetitions_needed:,.0f} repetitions"


def balance(verdict: Any) -> str:
    """Where one outcome is rare, accuracy hides most of what a model gives up."""
    before = verdict.balanced_accuracy - verdict.balanced_accuracy_change
    return f"Its balanced accuracy is {number(verdict.balanced_accuracy)} against {number(before)}; a coin's is 0.5."


def moves(verdict: Any) -> Iterator[str]:
    """What a model does to the groups, the largest changes first."""
    for verb, text in (("lifts", verdict.lifted), ("lowers", verdict.lowered)):
        if changes := sorted(_MOVE.findall(text), key=lambda found: -abs(float(found[1]))):
            yield f"{verb} the positive rate of {listed(map(' '.join, changes), _MOST_MOVES)}"


def cautions(results: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    """What a reader of one dataset's summary should know before trusting it."""
    if "positive_rate" in results:
        constant = results["positive_rate"].isin([0, 1]).groupby([results["model"], results["setting"]], sort=False)
        times = constant.agg(["sum", "size"]).query("sum > 0")
        for (model, setting), found, of in times.head(_MOST_NOTES).itertuples():
            yield (
                f"{label_of(model, setting)} gave everyone the same answer in {found:,} of "
                f"{counted(of, 'repetition')}, which scores as perfectly fair."
            )
    if "feasible" in results:
        for model, choices in results.dropna(subset="chosen").groupby("model", sort=False):
            chosen, missed = choices["chosen"].value_counts(), len(choices) - choices["feasible"].sum()
            often = f"in {chosen.iloc[0]:,} of {counted(len(choices), 'repetition')}"
            yield f"{model} chose {chosen.index[0]} most often: {often}."
            if choices["positive_rate"].isin([0, 1]).any():
                yield f"To keep {model} from one answer for all, add a bound such as `mcc: {{at_least: 0.1}}`."
            if missed:
                yield f"{model} found no setting within its bounds in {missed:,} of them, and took the nearest."
    partial = summary[summary["defined"] < summary["repetitions"]]
    for metric, rows in partial.groupby("metric", sort=False):
        who = ", ".join(labels_of(rows)) if len(rows) <= 2 else f"{len(rows)} models"
        times, of = (rows["repetitions"] - rows["defined"]).max(), counted(rows["repetitions"].max(), "repetition")
        yield f"{metric} of {who} is undefined in {times:,} of {of}, which are left out."


def repetitions_of(study: Study) -> str:
    finished, planned = study.results["repetition"].nunique(), study.blueprint.repetitions
    return f"{finished:,} of " * (finished < planned) + counted(planned, "repetition")


def unfinished(study: Study) -> str:
    """A sentence, if trials of a job are neither stored nor failed."""
    blueprint = study.blueprint
    planned = sum(bool(dataset.keys) for dataset in blueprint.datasets) * len(blueprint.arms) * blueprint.repetitions
    if len(study.results) + len(study.failures) >= planned:
        return ""
    return f"The study is unfinished, with {len(study.results):,} of {planned:,} results. Run its job again to go on."


def first_choices(study: Study) -> Iterable[Any]:
    """What each selection chose in the repetition that is explained."""
    if "chosen" not in study.results:
        return ()
    return study.results.query("repetition == 0").dropna(subset="chosen")[["dataset", "model", "chosen"]].itertuples()


def added_models(study: Study) -> Iterator[str]:
    """For one that is called the reference, and is not."""
    for arm in study.blueprint.arms:
        if arm.is_added and (others := sorted(set(study.verdicts["reference"].dropna()) - {arm.label})):
            yield f"“{arm.model}” is an added naive Bayes. Verdicts are against {listed(others)}, which did better."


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
