"""A study's summary and its hypotheses' outcomes, for the terminal."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich.console import Console
from rich.text import Text

from forseti_dist.metrics.definitions import TIMING_SUFFIX, direction_of, fairness_metric
from forseti_dist.report.console import print_table, printable
from forseti_dist.study import Study

_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
_TESTS = {
    "wilcoxon": ("Wilcoxon signed-rank", "T"),
    "corrected_t": ("corrected t-test for resplits", "t"),
}
_MOST_CAUSES_SHOWN = 5


def print_study(out: Console, study: Study) -> None:
    for dataset, summary in study.summary.groupby("dataset", sort=False):
        results = study.results[study.results["dataset"] == dataset]
        repetitions = results["repetition"].nunique()
        out.print(f"\n{printable(dataset)}: {repetitions:,} repetition{'s' * (repetitions != 1)}", style="bold")
        _print_metrics(out, summary)
        if notes := list(_notes(results, summary)):
            out.print("\n".join(notes) + "\n", style="yellow")
    _print_tests(out, study.tests)
    _print_failures(out, study)


def _print_metrics(out: Console, summary: pd.DataFrame) -> None:
    summary = summary[~summary["metric"].str.endswith(TIMING_SUFFIX)]
    with_floor = summary["metric"].isin(summary.loc[summary["floor"].notna(), "metric"])
    is_fairness = summary["metric"].map(lambda name: fairness_metric(name) is not None)
    fairness = "mean (noise floor: the same decisions, dealt out blindly)" if with_floor.any() else "mean ±sd"
    for title, part in (
        ("Performance: mean ±sd", summary[~is_fairness]),
        (f"Fairness: {fairness}", summary[is_fairness]),
    ):
        if part.empty:
            continue
        out.print(title)
        metrics = part["metric"].unique()
        header = [printable(name).replace("_", "_\n", 1) + _ARROWS[direction_of(name)] for name in metrics]
        rows = [
            [printable(model), *map(_cell, cells.itertuples())] for model, cells in part.groupby("model", sort=False)
        ]
        print_table(out, ["model", *header], rows, numbers=True)


def _cell(row: Any) -> str:
    if math.isnan(row.mean):
        return "undefined"
    if not math.isnan(row.floor):
        return f"{_number(row.mean)} ({_number(row.floor, 2)})"
    return _number(row.mean) if math.isnan(row.sd) else f"{_number(row.mean)} ±{_number(row.sd, 2)}"


def _number(value: float, decimals: int = 3) -> str:
    return f"{value:.{decimals}f}" if abs(value) < 1e6 else f"{value:.{decimals}e}"


def _notes(results: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    if "positive_rate" in results:
        for model, rates in results.groupby("model", sort=False)["positive_rate"]:
            if constant := rates.isin([0, 1]).sum():
                yield (
                    f"{printable(model)} gave everyone the same answer in {constant:,} of {len(rates):,} "
                    "repetitions, which scores as perfectly fair."
                )
    partial = summary[summary["defined"] < summary["repetitions"]]
    for row in partial.itertuples():
        yield (
            f"{printable(row.model)}: {printable(row.metric)} is undefined in {row.repetitions - row.defined:,} "
            f"of {row.repetitions:,} repetitions, which are left out."
        )


def _print_tests(out: Console, tests: pd.DataFrame) -> None:
    if tests.empty:
        out.print("Nothing was tested: list `hypotheses` in a job.")
    for (dataset, test), rows in tests.groupby(["dataset", "test"], sort=False):
        name, symbol = _TESTS[test]
        out.print(f"Hypotheses on {printable(dataset)}: {name}, one-sided, Holm-adjusted", style="bold")
        for row in rows.itertuples():
            outcome = Text(f"{row.outcome:<10}", "bold green" if row.outcome == "better" else "bold yellow")
            out.print(outcome + f"{printable(row.better)} against {printable(row.than)}, on {printable(row.metric)}")
            for line in _evidence(row, symbol):
                out.print(" " * len(outcome) + line)
        out.print()


def _evidence(row: Any, symbol: str) -> list[str]:
    pairs = f"{row.pairs:,} pair{'s' * (row.pairs != 1)}"
    pairs += f" ({row.pairs_left_out:,} left out)" if row.pairs_left_out else ""
    if math.isnan(row.p_value):
        return [f"{pairs}: too few to test"]
    statistic = f"{row.statistic:.1f}".removesuffix(".0")
    return [
        f"{row.effect:+.3g} (95% interval {row.effect_low:+.3g} to {row.effect_high:+.3g}) over {pairs}",
        f"{symbol} = {statistic}, p = {_chance(row.p_value)}, adjusted {_chance(row.p_adjusted)}, α = {row.alpha:g}",
    ]


def _chance(p: float) -> str:
    return f"{p:.3g}" if p else "<1e-300"


def _print_failures(out: Console, study: Study) -> None:
    if study.failures.empty:
        return
    finished, failed = len(study.results), len(study.failures)
    out.print(
        f"{finished:,} of {finished + failed:,} trials finished. Running again retries the rest.",
        style="bold red",
    )
    causes = study.failures.groupby(["model", "error"], sort=False).size()
    for (model, error), times in causes.head(_MOST_CAUSES_SHOWN).items():
        out.print(f"  {printable(model)}, {times:,} times: {printable(error.splitlines()[0])}")
