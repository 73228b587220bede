"""The tests between models, and the view across datasets."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.report.choice import MOST_ARMS_SHOWN
from forseti_dist.report.document import Figure, Item, Note, Table, figures, first_of, tabulate
from forseti_dist.report.drawing.heatmap import heatmap
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.sections.view import View, gap_axis
from forseti_dist.report.wording import (
    FAMILIES,
    GAP,
    TESTS,
    arrow,
    chance,
    gap_span,
    gaps_compared,
    hint,
    is_run_here,
    labels_of,
    listed,
    number,
    or_blank,
    span,
    what_would_settle,
)

_MOST_EFFECTS, _MOST_UNFOLDED, _MOST_REMARKS = 30, 20, 6
_MOST_ACROSS = 16
_ACROSS = "across-datasets"


def tests(view: View, dataset: str) -> Iterator[Item]:
    """Those on one dataset, or across all."""
    rows = view.study.tests[view.study.tests["dataset"] == dataset]
    if rows.empty:
        return
    name, where = (_ACROSS, "across datasets") if dataset == ALL_DATASETS else (dataset, f"on {dataset}")
    first = rows.iloc[0]
    what, sides = FAMILIES[first["sides"]]
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "better": lambda row: row.better,
        "than": lambda row: row.than,
        "outcome": lambda row: row.outcome + f" ({row.note})" * bool(row.note and row.outcome == "not shown"),
        "gap": lambda row: (
            "" if math.isnan(row.gap_better) else gaps_compared(row.metric, row.gap_better, row.gap_than)
        ),
        "its difference, 95%": gap_span,
        "adjusted": lambda row: chance(row.p_adjusted),
        "α": lambda row: f"{row.alpha:g}",
        "effect": lambda row: number(row.effect, sign="+"),
        "95% interval": lambda row: span(row.effect_low, row.effect_high, "+"),
        "pairs": lambda row: f"{row.pairs:,}" + (f" ({row.pairs_left_out:,} left out)" if row.pairs_left_out else ""),
        TESTS[first["test"]][1]: lambda row: or_blank(row.statistic, 1).removesuffix(".0"),
        "p": lambda row: chance(row.p_value),
        "margin": lambda row: "" if math.isnan(row.margin) else f"{row.margin:g}",
    }
    caption = (
        f"{what} {where}. {TESTS[first['test']][0].capitalize()}, {sides}, with Holm's adjustment; the effect is "
        "the first model's value less the second's."
    )
    if rows["p_gap"].notna().any():
        caption += (
            f" Where there is a gap ({GAP}), its test gives the outcome and the adjusted p. The columns "
            "from the effect on are of the metric as measured, noise included."
        )
    yield tabulate(f"{name}-tests", caption, rows, columns, folded=len(rows) > _MOST_UNFOLDED)
    if 0 < len(remarks := [text for row in rows.itertuples() if (text := _remark(view, row))]) <= _MOST_REMARKS:
        yield Note(" ".join(remarks))
    yield from _effects(view, rows, name, where)


def overview(views: Sequence[View]) -> Iterator[Item]:
    """Datasets by models, as in the 3D-BN paper's tables."""
    grid, study = _Grid(views), views[0].study
    leading = [*filter(None, (view.fairness for view in views)), "accuracy"]
    if any(view.reference for view in views):
        metrics = listed(dict.fromkeys(leading[:-1]))
        caption = f"Fair, or only trivial? Verdicts on {metrics}, with the fairest informed model in bold."
        fairest = grid.cells(lambda view: dict.fromkeys(view.fairest, True)).notna().to_numpy()
        table = grid.table("overview-verdicts", caption, study.verdicts, grid.cells(_verdicts))
        yield replace(
            table, marked={(int(row), int(column) + 1) for row, column in zip(*fairest.nonzero(), strict=True)}
        )
    for metric in dict.fromkeys([*leading, *(each.metric for each in study.blueprint.questions.hypotheses)]):
        yield from _means(grid, study.summary, metric, folded=metric not in leading)


class _Grid:
    """With whichever there are more of, datasets or models, down the page."""

    def __init__(self, views: Sequence[View]) -> None:
        labels = list(dict.fromkeys(label for view in views for label in view.shown))
        self._is_turned = len(labels) > max(len(views), _MOST_ACROSS // 2)
        most_views, most_labels = (_MOST_ACROSS, MOST_ARMS_SHOWN)[:: 1 if self._is_turned else -1]
        self._views, self._labels = views[:most_views], labels[:most_labels]
        self.remark = first_of(len(self._views), len(views), "datasets")
        self.remark += first_of(len(self._labels), len(views[0].arms), "models and settings")

    def cells(self, by_label: Callable[[View], Mapping[str, Any]]) -> pd.DataFrame:
        cells = pd.DataFrame({view.name: by_label(view) for view in self._views}, index=self._labels)
        return cells if self._is_turned else cells.T

    def table(self, name: str, caption: str, data: pd.DataFrame, texts: pd.DataFrame) -> Table:
        header = ["model" if self._is_turned else "dataset", *texts.columns]
        rows = [[cell if isinstance(cell, str) else "" for cell in row] for row in texts.itertuples()]
        return Table(name, caption + self.remark, data, header, rows)


def _means(grid: _Grid, summary: pd.DataFrame, metric: str, folded: bool) -> Iterator[Item]:
    def texts(view: View) -> dict[str, str]:
        return {label: view.titled(label, number(mean)) for label, mean in view.means(metric).items()}

    means = grid.cells(lambda view: view.means(metric).to_dict())
    if means.notna().any(axis=None):
        caption = f"Mean {metric} by dataset. Brackets mark a model that is constant or chance there."
        meaning = ", ".join(filter(None, (metric, hint(metric))))
        scene = heatmap(means, meaning, flagged=grid.cells(lambda view: view.triviality) != "")
        yield Figure(f"overview-{metric}", caption + grid.remark, scene, folded)
        table = grid.table(f"overview-{metric}", caption, summary[summary["metric"] == metric], grid.cells(texts))
        yield replace(table, folded=True)


def ranks(view: View) -> Iterator[Item]:
    table = view.study.ranks
    if table.empty:
        return
    table = table.assign(label=labels_of(table))
    labels = table["label"].unique().tolist()[:MOST_ARMS_SHOWN]
    panels = [
        Panel(
            Axis(str(metric), "rank: lower is better", including=(1, len(rows))),
            [
                Mark(
                    labels.index(row.label),
                    row.mean_rank,
                    view.styles[row.model],
                    tip=f"{row.label}: {row.mean_rank:.2f}",
                )
                for row in rows[rows["label"].isin(labels)].itertuples()
            ],
        )
        for metric, rows in table.groupby("metric", sort=False)
    ]
    caption = (
        f"Mean ranks over {table['datasets'].max()} tables. Where a model is constant or chance, it ranks last "
        "in fairness, and where it has no result, it has no rank."
    )
    yield from figures("ranks", caption, row_charts(labels, panels))
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "model": lambda row: row.label,
        "mean": lambda row: number(row.mean),
        "mean rank ↓": lambda row: number(row.mean_rank, 2),
        "tables": lambda row: str(row.datasets),
        "Friedman's statistic": lambda row: or_blank(row.friedman, 1),
        "p": lambda row: chance(row.p_value),
    }
    yield tabulate("ranks", caption, table, columns, folded=True)


def failures(table: pd.DataFrame) -> Iterator[Item]:
    if len(table):
        causes = table.assign(error=table["error"].str.partition("\n")[0].str[:200])
        counts = causes.groupby(["dataset", "model", "error"], sort=False).size().reset_index(name="trials")
        columns = {
            "dataset": lambda row: row.dataset,
            "model": lambda row: row.model,
            "error": lambda row: row.error,
            "trials": lambda row: f"{row.trials:,}",
        }
        yield tabulate("failures", "Trials that gave no result. Running the job again retries them.", counts, columns)


def _remark(view: View, row: Any) -> str:
    remark = what_would_settle(row, is_run_here(view.study)) if row.outcome == "not shown" else ""
    return remark and f"{row.better} against {row.than} on {row.metric}: {remark}."


def _effects(view: View, tested: pd.DataFrame, name: str, where: str) -> Iterator[Figure]:
    on_gaps = tested["p_gap"].notna()
    decisive = {
        "effect": tested["gap_better"] - tested["gap_than"],
        "effect_low": tested["gap_low"],
        "effect_high": tested["gap_high"],
    }
    tested = tested.assign(
        **{name: gap.where(on_gaps, tested[name]) for name, gap in decisive.items()}, on_gaps=on_gaps
    )
    tested = tested.dropna(subset="effect")
    pairs = list(dict.fromkeys(zip(tested["better"], tested["than"], strict=True)))
    # Pairs are ordered by who leads on each metric, so one row serves both orders.
    distinct = [pair for index, pair in enumerate(pairs[: 2 * _MOST_EFFECTS]) if pair[::-1] not in pairs[:index]]
    shown = distinct[:_MOST_EFFECTS]
    panels = [
        Panel(
            gap_axis(str(metric)) if rows["on_gaps"].any() else Axis(str(metric), hint(str(metric))),
            [mark for row in rows.itertuples() for mark in _effect(view, row, shown)],
            0,
        )
        for metric, rows in tested.groupby("metric", sort=False)
    ]
    caption = (
        f"Differences between models {where}, with unadjusted 95% intervals. A marker is filled where the test shows "
        f"the difference.{first_of(len(shown), len(set(map(frozenset, pairs))), 'pairs')}"
    )
    titled = str if name == _ACROSS else view.titled
    scenes = row_charts([(titled(first), f"− {titled(second)}") for first, second in shown], panels)
    yield from figures(f"{name}-effects", caption, scenes)


def _effect(view: View, row: Any, pairs: list[tuple[str, str]]) -> Iterator[Mark]:
    for sign, pair in ((1, (row.better, row.than)), (-1, (row.than, row.better))):
        if pair in pairs:
            style = view.style(pair[0])._replace(hollow=row.outcome != "better")
            interval = (sign * row.effect_low, sign * row.effect_high)
            yield Mark(pairs.index(pair), sign * row.effect, style, interval, tip=number(sign * row.effect, sign="+"))


def _verdicts(view: View) -> dict[str, str]:
    verdicts = zip(view.verdicts["label"], view.verdicts["verdict"], strict=True)
    return {label: "reference" if label == view.reference else verdict for label, verdict in verdicts}
