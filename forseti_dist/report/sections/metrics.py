"""Each metric over the repetitions, how metrics go together, and what the models cost."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forseti_dist.base.errors import counted
from forseti_dist.metrics.definitions import TIMINGS, attribute_metric
from forseti_dist.report.charts import Heatmap, Panel, Plane, PlaneChart, Series, box_mark, row_charts
from forseti_dist.report.document import Columns, Figure, Item, Table, figures, first_of, tabulate
from forseti_dist.report.view import DatasetView, spaced
from forseti_dist.report.wording import FLOOR, number, span

_BOXES = "Markers are means; boxes hold the middle 50% of repetitions, and lines 95%."
_FLOORS = f" A black bar is the noise floor: {FLOOR}."
_MOST_COLUMNS = 6
_MOST_METRICS, _MOST_POINTS, _MOST_CLOUDS = 48, 360, 9


def distributions(view: DatasetView) -> Iterator[Figure]:
    performance, fairness = view.main_metrics
    yield from _boxes(view, "fairness", "Fairness", fairness)
    yield from _boxes(view, "performance", "Performance" if view.dataset.has_rows else "Metrics", performance)


def other_distributions(view: DatasetView) -> Iterator[Figure]:
    others = [name for name in view.dataset.metrics if not any(name in main for main in view.main_metrics)]
    yield from _boxes(view, "other-metrics", "The other metrics", others, folded=True)


def means(view: DatasetView) -> Iterator[Table]:
    performance, fairness = view.main_metrics
    yield from _tables(view, "fairness", fairness)
    yield from _tables(view, "performance" if view.dataset.has_rows else "metrics", performance)


def credible_intervals(view: DatasetView) -> Iterator[Table]:
    credible = view.shown_rows_of(view.study.summary).dropna(subset="credible_low")
    if len(credible := credible[credible["metric"].isin(["accuracy", *view.main_metrics[1]])]):
        texts: Columns = {"model": lambda row: row.label, "metric": lambda row: view.arrowed(row.metric)}
        numbers: Columns = {
            "mean": lambda row: number(row.mean),
            "95% credible interval": lambda row: span(row.credible_low, row.credible_high),
        }
        title = f"Credible intervals on {view.name}, from the networks' posterior; ends are means"
        yield tabulate("credible", title, credible, texts, numbers, folded=True)


def cost(view: DatasetView) -> Iterator[Figure]:
    timings = [name for name in TIMINGS[:2] if name in view.array.metrics]
    panels = [_panel(view, name)._replace(axis=view.axis(name)._replace(log=True)) for name in timings]
    title = f"Seconds to fit and to predict on {view.name}, on a logarithmic scale"
    yield from figures("cost", title, row_charts(list(map(view.titled, view.shown)), panels), details=_BOXES)


def correlations(view: DatasetView) -> Iterator[Item]:
    pairs, main = view.rows_of(view.study.correlations), [name for names in view.main_metrics for name in names]
    pairs = pairs[pairs["metric"].isin(main) & pairs["other"].isin(main)]
    if pairs.empty:
        return
    names = [name for name in main if name in {*pairs["metric"], *pairs["other"]}]
    matrix = pairs.pivot(index="metric", columns="other", values="spearman").reindex(index=names, columns=names)
    title = f"Rank correlations between metrics on {view.name}, over repetitions and models other than dummies"
    yield Figure("correlations", title, Heatmap.of(matrix.fillna(matrix.T), "Spearman's correlation", diverging=True))
    yield from _clouds(view)


def _boxes(view: DatasetView, name: str, title: str, metrics: Sequence[str], folded: bool = False) -> Iterator[Figure]:
    panels = [_panel(view, metric) for metric in metrics[:_MOST_METRICS]]
    has_floors = any(math.isfinite(mark.floor) for panel in panels for mark in panel.marks)
    remark = first_of(len(view.shown), len(view.finished), "models and settings")
    remark += first_of(len(panels), len(metrics), "metrics")
    charts = row_charts(list(map(view.titled, view.shown)), panels)
    yield from figures(
        name, f"{title} on {view.name}", charts, folded, details=_BOXES + _FLOORS * has_floors, remark=remark
    )


def _panel(view: DatasetView, metric: str) -> Panel:
    values, summary = view.array.values(metric), view.summary[view.summary["metric"] == metric]
    centres = dict(zip(summary["label"], zip(summary["mean"], summary["floor"], strict=True), strict=True))
    marks = []
    for row, label in enumerate(view.shown):
        own = values[view.position[label]]
        if (own := own[np.isfinite(own)]).size:
            mean, floor = centres[label]
            marks.append(box_mark(row, own, mean, view.style(label), floor))
    return Panel(view.axis(metric), marks)


def _tables(view: DatasetView, name: str, metrics: Sequence[str]) -> Iterator[Table]:
    """Several, where one would be too wide for a page. The terminal, having no figures, gives noise floors."""
    remark = first_of(len(view.shown), len(view.finished), "models and settings")
    remark += first_of(sum(map(len, view.main_metrics)), len(view.notable_metrics), "metrics")
    width = max(1, len(metrics)) if view.brief else _MOST_COLUMNS
    for first in range(0, len(metrics), width):
        columns = metrics[first : first + width]
        data = view.summary[view.summary["metric"].isin(columns)]
        has_floors = view.brief and data["floor"].notna().any()
        what = f"mean (noise floor: {FLOOR})" if has_floors else "mean ± standard deviation"
        title = f"{'Continued: ' * bool(first)}{name.capitalize()} on {view.name}: {what}"
        cells = {
            (row.label, row.metric): _cell(row, view.brief, view.decimals[str(row.metric)]) for row in data.itertuples()
        }
        header = ["model", *map(view.arrowed, columns)]
        rows = [[view.titled(label), *(cells[label, metric] for metric in columns)] for label in view.shown]
        details = f"Over {counted(len(view.array.repetitions), 'repetition')}."
        yield Table(name, title, data, header, rows, details=details, remark=remark, folded=True)


def _cell(row: Any, brief: bool, decimals: int) -> str:
    if brief and not math.isnan(row.mean + row.floor):
        return f"{number(row.mean)} ({number(row.floor, 2)})"
    spread = f" ±{number(row.sd, decimals - 1)}" if brief else f" ± {number(row.sd, decimals)}"
    return number(row.mean, decimals) + spread * (not math.isnan(row.sd))


def _clouds(view: DatasetView) -> Iterator[Figure]:
    """The thesis's two pairs, of parity and of AUC against divergence, after the study's own."""
    pairs = [("accuracy", view.fairness or "")] + [
        (attribute_metric(family, name), attribute_metric("kl", name))
        for name in view.dataset.sensitive[:1]
        for family in ("parity", "auc")
    ]
    pairs += [("sp", "eo")]
    labels = [label for label in view.key_labels(_MOST_CLOUDS) if not view.arms[label].is_dummy]
    planes = [_cloud(view, labels, *pair) for pair in pairs if labels and set(pair) <= set(view.array.metrics)]
    if planes:
        title, chart = f"Metrics against each other on {view.name}", PlaneChart(planes, view.legend(labels))
        details = f"Each point is a repetition, up to {_MOST_POINTS // len(labels)} for each model."
        yield Figure("metric-pairs", title, chart, details=details, folded=True)


def _cloud(view: DatasetView, labels: list[str], x: str, y: str) -> Plane:
    kept = spaced(list(range(len(view.array.repetitions))), _MOST_POINTS // len(labels))
    across, up = (view.array.values(metric)[:, kept].tolist() for metric in (x, y))
    styles = {view.position[label]: view.style(label)._replace(weight=0.55, opacity=0.6) for label in labels}
    return Plane(view.axis(x), view.axis(y), [Series(across[at], up[at], style) for at, style in styles.items()])
