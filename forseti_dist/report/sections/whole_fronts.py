"""Models' fronts as wholes: which is the best, what each reaches at stated bounds, and the tests between them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.whole_fronts import HYPERVOLUME, WholeFronts
from forseti_dist.report.charts import Plane, PlaneChart, Series
from forseti_dist.report.document import Columns, Figure, Table, first_of, tabulate
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import GAP, TESTS, chance, gap_unit, listed, number, span

_MOST_CURVES, _STEPS, _MOST_IN_BRIEF, _MOST_UNFOLDED = 9, 30, 12, 20
_HELD_OUT = "Settings are chosen without the test rows that measure them."
_MIXED = "* With some decisions left to a trivial model, since no setting does better there."
_TESTS = {name: words for name, (words, _) in TESTS.items()} | {"paired_t": "paired t-test"}


def by_hypervolume(view: DatasetView) -> pd.DataFrame:
    """The hypervolumes of the dataset's first pair of metrics, the best first."""
    for metric, _, rows in _summaries(view):
        is_lower = _is_gap(view, metric) or view.catalogue[metric].better == "lower"
        return rows[rows["measure"] == HYPERVOLUME].sort_values("mean", ascending=is_lower, kind="stable")
    return view.study.front_summary[:0]


def best_front(view: DatasetView, models: pd.DataFrame, among: str = "") -> str:
    """Sentences on the first of these rows of `by_hypervolume`."""
    best, tests = next(models.itertuples()), view.rows_of(view.study.front_tests)
    tests = tests[(tests["metric"] == best.metric) & (tests["front"] == best.front) & (tests["measure"] == HYPERVOLUME)]
    pairs, beaten = set(map(frozenset, tests[["better", "than"]].to_numpy())), tests[tests["outcome"] == "better"]
    beaten = set(beaten["than"][beaten["better"] == best.model])
    outcomes: dict[str, list[str]] = {"shown to beat": [], "not shown to beat": [], "not tested against": []}
    for row in models[1:].itertuples():
        tested = "not shown to beat" if {best.model, row.model} in pairs else "not tested against"
        outcomes["shown to beat" if row.model in beaten else tested].append(
            f"{row.model} ({view.number(row.metric, row.mean)})"
        )
    said = ", and is ".join(f"{words} {listed(names, 4)}" for words, names in outcomes.items() if names)
    mean = view.number(best.metric, best.mean)
    if among:
        return f"{among}, that of {best.model} is the best, with {mean}." + f" It is {said}." * bool(said)
    return (
        f"As a whole, the front of {best.model} is the best: its {_named(view, best.metric)} averages {mean} "
        f"as the {_range(view, best)}. It is {said}."
    )


def curves(view: DatasetView) -> Iterator[Figure]:
    for index, (metric, front, rows) in enumerate(_summaries(view)):
        whole = WholeFronts(view.gaps, metric, front, view.study.blueprint.questions)
        by_settings = rows.drop_duplicates("model").sort_values("settings", ascending=False, kind="stable")
        models = [model for model in whole.models if model in set(by_settings["model"][:_MOST_CURVES])]
        stated = [bound for bound in whole.bounds if bound is not None]
        bounds, series = np.union1d(np.linspace(*whole.range, _STEPS), stated), []
        for model in models:
            found = np.array([(bound, *whole.interval(model, bound)) for bound in bounds.tolist()])
            found, style = found[~np.isnan(found[:, 1])], view.styles[model]
            marked = found[np.isin(found[:, 0], stated)]
            line, band = style._replace(marker="", dash="-"), found[:, 2:].tolist()
            series.append(Series(found[:, 0].tolist(), found[:, 1].tolist(), line, band))
            series.append(Series(marked[:, 0].tolist(), marked[:, 1].tolist(), style))
        axes = view.axis(front, whole.are_gaps[1]), view.axis(metric, whole.are_gaps[0])
        legend = {model: view.styles[model]._replace(dash="-") for model in models}
        mixing = ", and towards a gap of 0 with a trivial model" * whole.mixes
        yield Figure(
            f"whole-fronts-{metric}-{front}",
            f"The {_named(view, metric)} that each model reaches within a {_named(view, front)} on {view.name}, "
            "with 95% intervals",
            PlaneChart([Plane(*axes, [each for each in series if each.x])], legend),
            plot_name="whole-fronts" * (index == 0),
            details=f"{_HELD_OUT} A line mixes neighbouring settings by lottery{mixing}.",
            remark=first_of(len(models), len(whole.models), "models"),
        )


def values(view: DatasetView) -> Iterator[Table]:
    for metric, front, rows in _summaries(view):
        cells: dict[str, dict[str, str]] = {}
        for row in rows.itertuples():
            cells.setdefault(row.model, {"model": row.model})[_measure(view, row)] = _cell(view, row)
        whole = next(rows[rows["measure"] == HYPERVOLUME].itertuples())
        key = [_HELD_OUT, f"Hypervolume: the mean {_named(view, metric)} as the {_range(view, whole)}."]
        key += [f"Gap: {GAP}, in {gap_unit(view.catalogue[front])}."] * _is_gap(view, front)
        yield Table(
            f"whole-fronts-{metric}-{front}",
            f"Whole fronts: {_named(view, metric)} within a {_named(view, front)} on {view.name}"
            + ", with 95% intervals" * (not view.brief),
            rows,
            list(cells[whole.model]),
            [list(each.values()) for each in cells.values()],
            key=key + [_MIXED] * bool((rows["trivial_share"] > 0.01).any()),
        )


def tests(view: DatasetView, dataset: str) -> Iterator[Table]:
    """Those on one dataset, or across all. Of all pairs, the terminal has the hypervolumes'."""
    rows = view.study.front_tests[view.study.front_tests["dataset"] == dataset]
    if rows.empty:
        return
    is_declared, is_across = rows["sides"].iloc[0] == 1, dataset == ALL_DATASETS
    shown = rows
    if view.brief and not is_declared:
        shown = rows[rows["measure"] == HYPERVOLUME].sort_values("p_value", kind="stable")[:_MOST_IN_BRIEF]
    shown = shown.iloc[
        shown.groupby(["metric", "front", "measure", "bound"], sort=False, dropna=False).ngroup().argsort(kind="stable")
    ]
    texts: Columns = {
        "fronts": lambda row: f"{_named(view, row.metric)} within a {_named(view, row.front)}: {_measure(view, row)}",
        "better": lambda row: row.better,
        "than": lambda row: row.than,
        "outcome": lambda row: row.outcome + "†" * bool(row.note),
    }
    numbers: Columns = {
        "by": lambda row: view.number(row.metric, row.effect, "+"),
        "95% interval": lambda row: span(row.effect_low, row.effect_high, "+", view.decimals[row.metric]),
        "adjusted p": lambda row: "" if row.note else chance(row.p_adjusted),
        "p within margin": lambda row: (
            "" if math.isnan(row.margin) else f"{chance(row.p_equivalent)} (±{row.margin:g})"
        ),
    }
    what, sides = ("Hypotheses on fronts", "one-sided") if is_declared else ("Pairs of fronts", "two-sided")
    where = "across datasets" if is_across else f"on {dataset}"
    table = tabulate(
        "across-datasets-" * is_across + "front-tests",
        f"{what} {where}: {_TESTS[rows['test'].iloc[0]]}, {sides}, Holm-adjusted", shown, texts, numbers,
        key=["A front is better only if it beats the other's luckiest settings."],
        folded=len(rows) > _MOST_UNFOLDED, is_grouped=True,
    )  # fmt: skip
    notes = "".join(f"† {note}. " for note in shown["note"].unique() if note)
    table.data, table.remark = rows, notes.strip() + first_of(len(table.rows), len(rows), "tests")
    yield table


def overview(views: Sequence[DatasetView]) -> Iterator[Table]:
    found = [rows for view in views if len(rows := by_hypervolume(view))]
    if found:
        rows = pd.concat(found)
        means = rows.pivot(index="model", columns="dataset", values="mean")
        means = means.loc[[name for name in views[0].study.blueprint.labels if name in means.index]]
        means = means[rows["dataset"].unique()[:_MOST_IN_BRIEF]]
        yield Table(
            "overview-hypervolumes",
            f"Fronts' hypervolumes, of {listed(rows['metric'].unique())} and {listed(rows['front'].unique())}",
            rows,
            ["model", *means.columns],
            [[model, *(number(each) * (not math.isnan(each)) for each in row)] for model, *row in means.itertuples()],
            marked={
                (means.index.get_loc(each["model"].iloc[0]), at) for at, each in enumerate(found[:_MOST_IN_BRIEF], 1)
            },
            key=[_HELD_OUT],
            remark=first_of(len(means.columns), len(found), "datasets"),
        )


def _summaries(view: DatasetView) -> Iterator[tuple[str, str, pd.DataFrame]]:
    rows = view.study.front_summary[view.study.front_summary["dataset"] == view.name]
    return ((str(metric), str(front), each) for (metric, front), each in rows.groupby(["metric", "front"], sort=False))


def _is_gap(view: DatasetView, metric: str) -> bool:
    """Results from elsewhere may have only the metric as measured."""
    return view.gaps[metric] is not None


def _named(view: DatasetView, metric: str) -> str:
    return f"gap on {metric}" if _is_gap(view, metric) else metric


def _bound(view: DatasetView, metric: str, bound: float) -> str:
    return f"{100 * bound:.3g}" if _is_gap(view, metric) else f"{bound:.4g}"


def _range(view: DatasetView, row: Any) -> str:
    ends = " to ".join(_bound(view, row.front, each) for each in (row.tightest_bound, row.bound))
    unit = f" {gap_unit(view.catalogue[row.front])}".replace(" %", "%") * _is_gap(view, row.front)
    return f"bound on the {_named(view, row.front)} runs from {ends}{unit}"


def _measure(view: DatasetView, row: Any) -> str:
    return HYPERVOLUME if row.measure == HYPERVOLUME else f"at {_bound(view, row.front, row.bound)}"


def _cell(view: DatasetView, row: Any) -> str:
    if math.isnan(row.mean):
        return "not reached"
    interval = f" ({span(row.low, row.high, decimals=view.decimals[row.metric])})" * (not view.brief)
    return "*" * (row.trivial_share > 0.01) + view.number(row.metric, row.mean) + interval
