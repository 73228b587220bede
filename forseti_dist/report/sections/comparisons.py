"""The tests between models, and the view across datasets."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.report.document import Figure, Item, Table, figures, first_of, tabulate
from forseti_dist.report.drawing.heatmap import heatmap
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.sections.view import MOST_ARMS_SHOWN, View
from forseti_dist.report.wording import (
    TESTS,
    arrow,
    chance,
    hint,
    labels_of,
    listed,
    number,
    or_blank,
    span,
    what_would_settle,
)

_MOST_EFFECTS, _MOST_UNFOLDED = 30, 20
_MOST_OVERVIEW_MODELS, _MOST_OVERVIEW_DATASETS = 16, 40


def tests(view: View, dataset: str) -> Iterator[Item]:
    """Those on one dataset, or across all."""
    rows = view.study.tests[view.study.tests["dataset"] == dataset]
    if rows.empty:
        return
    name, where = ("across-datasets", "across datasets") if dataset == ALL_DATASETS else (dataset, f"on {dataset}")
    first = rows.iloc[0]
    what, sides = ("Hypotheses", "one-sided") if first["sides"] == 1 else ("All pairs of models", "two-sided")
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "better": lambda row: row.better,
        "than": lambda row: row.than,
        "effect": lambda row: number(row.effect, sign="+"),
        "95% interval": lambda row: span(row.effect_low, row.effect_high, "+"),
        "pairs": lambda row: f"{row.pairs:,}" + (f" ({row.pairs_left_out:,} left out)" if row.pairs_left_out else ""),
        TESTS[first["test"]][1]: lambda row: or_blank(row.statistic, 1).removesuffix(".0"),
        "p": lambda row: chance(row.p_value),
        "adjusted": lambda row: chance(row.p_adjusted),
        "α": lambda row: f"{row.alpha:g}",
        "outcome": _outcome,
    }
    caption = f"{what} {where}. {TESTS[first['test']][0].capitalize()}, {sides}, with Holm's adjustment; the effect is the first model's value less the second's."
    yield tabulate(f"{name}-tests", caption, rows, columns, folded=len(rows) > _MOST_UNFOLDED)
    yield from _effects(view, rows, name, where)


def overview(views: Sequence[View]) -> Iterator[Item]:
    """Datasets by models, as in the 3D-BN paper's tables."""
    shown = views[:_MOST_OVERVIEW_DATASETS]
    labels = list(dict.fromkeys(label for view in views for label in view.shown))
    kept = labels[:_MOST_OVERVIEW_MODELS]
    remark = first_of(len(shown), len(views), "datasets") + first_of(len(kept), len(labels), "models and settings")
    if any(view.reference for view in views):
        yield _verdicts(views, shown, kept, remark)
    blind = pd.DataFrame([[bool(view.blindness[label]) for label in kept] for view in shown])
    asked = [each.metric for each in views[0].study.blueprint.questions.hypotheses]
    leading = [*filter(None, (view.fairness for view in views)), "accuracy"]
    for metric in dict.fromkeys([*leading, *asked]):
        means = pd.DataFrame({view.name: view.means(metric).reindex(kept) for view in shown}).T
        if means.notna().any(axis=None):
            caption = f"Mean {metric} by dataset. Brackets mark a model that is constant or chance there.{remark}"
            meaning = ", ".join(filter(None, (metric, hint(metric))))
            yield Figure(f"overview-{metric}", caption, heatmap(means, meaning, flagged=blind), metric not in leading)
            rows = [
                [
                    name,
                    *(
                        f"{or_blank(mean)} ({view.blindness[label]})"
                        if view.blindness[label] and not math.isnan(mean)
                        else or_blank(mean)
                        for label, mean in zip(kept, row, strict=True)
                    ),
                ]
                for view, (name, *row) in zip(shown, means.itertuples(), strict=True)
            ]
            summary = views[0].study.summary
            data = summary[summary["metric"] == metric]
            yield Table(
                f"overview-{metric}",
                f"Mean {metric}{arrow(metric)} by dataset.{remark}",
                data,
                ["dataset", *kept],
                rows,
                folded=True,
            )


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
    caption = f"Mean ranks over {table['datasets'].iloc[0]} datasets. Where a model is constant or chance, it ranks last in fairness."
    yield from figures("ranks", caption, row_charts(labels, panels))
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "model": lambda row: row.label,
        "mean": lambda row: number(row.mean),
        "mean rank ↓": lambda row: number(row.mean_rank, 2),
        "Friedman's statistic": lambda row: or_blank(row.friedman, 1),
        "p": lambda row: chance(row.p_value),
    }
    yield tabulate("ranks", caption, table, columns, folded=True)


def failures(table: pd.DataFrame) -> Iterator[Item]:
    if len(table):
        causes = table.assign(error=table["error"].str.partition("\n")[0].str[:200])
        counts = causes.groupby(["dataset", "model", "error"], sort=False).size().reset_index(name="trials")
        columns = {name: lambda row, name=name: str(getattr(row, name)) for name in counts}
        yield tabulate("failures", "Trials that gave no result. Running the job again retries them.", counts, columns)


def _outcome(row: Any) -> str:
    if row.outcome == "equivalent":
        return f"equivalent within ±{row.margin:g}"
    return ": ".join(filter(None, (row.outcome, what_would_settle(row))))


def _effects(view: View, tested: pd.DataFrame, name: str, where: str) -> Iterator[Figure]:
    tested = tested.dropna(subset="effect")
    pairs = list(dict.fromkeys(zip(tested["better"], tested["than"], strict=True)))
    # Pairs are ordered by who leads on each metric, so one row serves both orders.
    distinct = [pair for index, pair in enumerate(pairs[: 2 * _MOST_EFFECTS]) if pair[::-1] not in pairs[:index]]
    shown = distinct[:_MOST_EFFECTS]
    panels = [
        Panel(
            Axis(str(metric), hint(str(metric))),
            [mark for row in rows.itertuples() for mark in _effect(view, row, shown)],
            0,
        )
        for metric, rows in tested.groupby("metric", sort=False)
    ]
    caption = (
        f"Differences between models {where}, with unadjusted 95% intervals. A marker is filled where the test shows "
        f"the difference.{first_of(len(shown), len(set(map(frozenset, pairs))), 'pairs')}"
    )
    scenes = row_charts([f"{first} − {second}" for first, second in shown], panels)
    yield from figures(f"{name}-effects", caption, scenes)


def _effect(view: View, row: Any, pairs: list[tuple[str, str]]) -> Iterator[Mark]:
    for sign, pair in ((1, (row.better, row.than)), (-1, (row.than, row.better))):
        if pair in pairs:
            style = view.style(pair[0])._replace(hollow=row.outcome != "better")
            interval = (sign * row.effect_low, sign * row.effect_high)
            yield Mark(pairs.index(pair), sign * row.effect, style, interval, tip=number(sign * row.effect, sign="+"))


def _verdicts(views: Sequence[View], shown: Sequence[View], labels: list[str], remark: str) -> Table:
    by_view = [
        dict(zip(view.verdicts["label"], view.verdicts["verdict"], strict=True)) | {view.reference: "reference"}
        for view in shown
    ]
    rows = [
        [view.name, *(verdicts.get(label, "") for label in labels)]
        for view, verdicts in zip(shown, by_view, strict=True)
    ]
    marked = {
        (row, 1 + labels.index(label)) for row, view in enumerate(shown) for label in view.fairest if label in labels
    }
    metrics = listed(dict.fromkeys(filter(None, (view.fairness for view in views))))
    caption = f"Fair, or only blind? Verdicts on {metrics}, with the fairest informed model in bold.{remark}"
    return Table("overview-verdicts", caption, views[0].study.verdicts, ["dataset", *labels], rows, marked)
