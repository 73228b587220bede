"""The tests between models, for the terminal."""

import math
from typing import Any

import pandas as pd
from rich.console import Console
from rich.text import Text

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.study import Study
from forseti_dist.base.console import print_table, printable
from forseti_dist.base.errors import counted
from forseti_dist.report.cautions import later_looks
from forseti_dist.report.wording import (
    FAMILIES,
    NOTHING_TESTED,
    TESTS,
    chance,
    gap_span,
    gaps_compared,
    in_points,
    is_run_here,
    labels_of,
    number,
    what_would_settle,
)

_MOST_IN_FULL = 8
_MOST_LISTED = 30


def print_tests(out: Console, study: Study, each_dataset: bool) -> None:
    if (tests := study.tests).empty:
        out.print(NOTHING_TESTED)
    if not each_dataset and len(tests) > _MOST_LISTED:
        within = tests["dataset"] != ALL_DATASETS
        out.print(f"The {counted(within.sum(), 'test')} within datasets are in tests.csv.\n")
        tests = tests[~within]
    for (dataset, test, sides), rows in tests.groupby(["dataset", "test", "sides"], sort=False):
        where = "across datasets" if dataset == ALL_DATASETS else f"on {printable(dataset)}"
        what, how = FAMILIES[sides]
        out.print(f"{what} {where}: {TESTS[test][0]}, {how}, Holm-adjusted", style="bold")
        if rows["p_gap"].notna().any():
            out.print("On a metric between groups, the gap without sampling noise gives the outcome.", style="dim")
        if sides == 1 and len(rows) <= _MOST_IN_FULL:
            _print_in_full(out, rows, is_run_here(study))
        else:
            _print_briefly(out, rows, is_run_here(study) and dataset != ALL_DATASETS)
    if looks := later_looks(study.tests):
        out.print(looks + "\n", style="yellow")


def print_ranks(out: Console, ranks: pd.DataFrame) -> None:
    if ranks.empty:
        return
    out.print(f"Mean rank over {ranks['datasets'].max()} tables (1 is best), with Friedman's test", style="bold")
    table = ranks.assign(label=labels_of(ranks)).pivot(index="label", columns="metric", values="mean_rank")
    table = table[ranks["metric"].unique()].sort_values(ranks["metric"].iloc[0])
    rows = [[printable(label), *(number(rank, 1) for rank in row)] for label, *row in table.itertuples()]
    rows.append(["p", *map(chance, ranks.groupby("metric", sort=False)["p_value"].first())])
    print_table(out, ["model", *map(printable, table.columns)], rows, numbers=True)


def _print_in_full(out: Console, tests: pd.DataFrame, can_grow: bool) -> None:
    for row in tests.itertuples():
        outcome = Text(f"{row.outcome:<9} ", "bold yellow" if row.outcome == "not shown" else "bold green")
        out.print(outcome + f"{printable(row.better)} against {printable(row.than)}, on {printable(row.metric)}")
        for line in filter(None, [*_evidence(row), what_would_settle(row, can_grow)]):
            out.print(" " * len(outcome) + printable(line))
    out.print()


def _print_briefly(out: Console, tests: pd.DataFrame, can_grow: bool) -> None:
    for metric, rows in tests.groupby("metric", sort=False):
        shown, on_gaps = list(rows.head(_MOST_LISTED).itertuples()), rows["p_gap"].notna().any()
        cells = [
            [
                printable(row.better),
                printable(row.than),
                in_points(row.gap_better - row.gap_than, "+") if on_gaps else number(row.effect, sign="+"),
                chance(row.p_adjusted),
                row.outcome + "*" * bool(_obstacle(row)),
                _needs(row.repetitions_needed),
            ]
            for row in shown
        ]
        out.print(f"On {printable(metric)}")
        print_table(out, ["model", "against", "gap" if on_gaps else "effect", "p", "outcome", "needs"], cells)
        remarks = [f"* {printable(note)}." for note in dict.fromkeys(map(_obstacle, shown)) if note]
        if any(not math.isnan(row.repetitions_needed) for row in shown):
            where = "in this folder" if can_grow else "in a new experiment"
            remarks.append(f"needs: to show the difference {where}, if it is just as large as it seems.")
        if remarks := remarks + [f"{len(rows) - len(shown):,} more are in tests.csv."] * (len(rows) > len(shown)):
            out.print("\n".join(remarks) + "\n")


def _obstacle(row: Any) -> str:
    return row.note if row.outcome == "not shown" else ""


def _needs(repetitions: float) -> str:
    return "" if math.isnan(repetitions) else "more rows" if math.isinf(repetitions) else f"{repetitions:,.0f} pairs"


def _evidence(row: Any) -> list[str]:
    pairs = counted(row.pairs, "pair") + (f" ({row.pairs_left_out:,} left out)" if row.pairs_left_out else "")
    if math.isnan(row.p_value):
        return [f"{pairs}: too few to test"]
    statistic = f"{row.statistic:.1f}".removesuffix(".0")
    effect = f"{row.effect:+.3g} (95% interval {row.effect_low:+.3g} to {row.effect_high:+.3g}) over {pairs}"
    measured = f"{TESTS[row.test][1]} = {statistic}, p = {chance(row.p_value)}"
    adjusted = f"adjusted {chance(row.p_adjusted)}, α = {row.alpha:g}"
    within = "" if math.isnan(row.margin) else f"within ±{row.margin:g}: adjusted p = {chance(row.p_equivalent)}"
    if math.isnan(row.p_gap):
        return [effect, f"{measured}, {adjusted}", within]
    return [
        f"gap {gaps_compared(row.metric, row.gap_better, row.gap_than)} (95% interval {gap_span(row)} between them)",
        f"p = {chance(row.p_gap)}, {adjusted}",
        within,
        f"with noise: {effect}",
        f"{' ' * len('with noise: ')}{measured}",
    ]
