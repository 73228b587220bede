"""Each metric over the repetitions, how metrics go together, and what the models cost."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.base.errors import counted
from forseti_dist.metrics.definitions import TIMINGS, attribute_metric
from forseti_dist.report.choice import spaced
from forseti_dist.report.document import Figure, Item, Table, figures, first_of, tabulate
from forseti_dist.report.drawing.heatmap import heatmap
from forseti_dist.report.drawing.planes import Plane, Series, plane_chart
from forseti_dist.report.drawing.rows import Panel, box_mark, row_charts
from forseti_dist.report.sections.view import View, metric_axis
from forseti_dist.report.wording import FLOOR, arrow, number, span

_BOXES = "Markers are means; boxes hold the middle 50% of repetitions, and lines 95%."
_FLOORS = f" A black bar is the noise floor: {FLOOR}."
_MOST_COLUMNS = 6
_MOST_METRICS, _MOST_POINTS, _MOST_CLOUDS = 48, 360, 9


def distributions(view: View, with_all_metrics: bool) -> Iterator[Item]:
    performance, fairness = view.main_metrics
    others = [name for name in view.dataset.metrics if name not in (*performance, *fairness)]
    yield from _boxes(view, "fairness", "Fairness", fairness)
    yield from _tables(view, "fairness", "Fairness", fairness)
    yield from _boxes(view, "performance", "Performance", performance)
    yield from _tables(view, "performance", "Performance", performance)
    if with_all_metrics:
        yield from _boxes(view, "other-metrics", "The other metrics", others, folded=True)
    credible = view.shown_part(view.study.summary).dropna(subset="credible_low")
    if len(credible := credible[credible["metric"].isin(["accuracy", *fairness])]):
        columns = {
            "model": lambda row: row.label,
            "metric": lambda row: row.metric + arrow(row.metric),
            "mean": lambda row: number(row.mean),
            "95% credible interval": lambda row: span(row.credible_low, row.credible_high),
        }
        caption = f"Credible intervals on {view.name}. They come from the networks' posterior; ends are means."
        yield tabulate(f"{view.name}-credible", caption, credible, columns, folded=True)


def cost(view: View) -> Iterator[Item]:
    timings = [name for name in TIMINGS[:2] if name in view.array.metrics]
    panels = [panel._replace(axis=panel.axis._replace(log=True)) for panel in (_panel(view, name) for name in timings)]
    caption = f"Seconds to fit and to predict on {view.name}, on a logarithmic scale. {_BOXES}"
    yield from figures(f"{view.name}-cost", caption, row_charts(list(map(view.titled, view.shown)), panels))


def correlations(view: View, with_points: bool) -> Iterator[Item]:
    pairs, main = view.part(view.study.correlations), [name for names in view.main_metrics for name in names]
    pairs = pairs[pairs["metric"].isin(main) & pairs["other"].isin(main)]
    if pairs.empty:
        return
    names = [name for name in main if name in {*pairs["metric"], *pairs["other"]}]
    matrix = pairs.pivot(index="metric", columns="other", values="spearman").reindex(index=names, columns=names)
    caption = f"Rank correlations between metrics on {view.name}, over repetitions and models other than dummies."
    yield Figure(f"{view.name}-correlations", caption, heatmap(matrix.fillna(matrix.T), "Spearman's correlation", True))
    if with_points:
        yield from _clouds(view)


def _boxes(view: View, name: str, title: str, metrics: Sequence[str], folded: bool = False) -> Iterator[Figure]:
    panels = [_panel(view, metric) for metric in metrics[:_MOST_METRICS]]
    has_floors = any(math.isfinite(mark.floor) for panel in panels for mark in panel.marks)
    caption = f"{title} on {view.name}. {_BOXES}{_FLOORS * has_floors}"
    caption += first_of(len(view.shown), len(view.finished), "models and settings")
    caption += first_of(len(panels), len(metrics), "metrics")
    yield from figures(f"{view.name}-{name}", caption, row_charts(list(map(view.titled, view.shown)), panels), folded)


def _panel(view: View, metric: str) -> Panel:
    values, summary = view.array.values(metric), view.summary[view.summary["metric"] == metric]
    centres = dict(zip(summary["label"], zip(summary["mean"], summary["floor"], strict=True), strict=True))
    marks = []
    for row, label in enumerate(view.shown):
        own = values[view.position[label]]
        if (own := own[np.isfinite(own)]).size:
            mean, floor = centres[label]
            marks.append(box_mark(row, own, mean, view.style(label), f"{label}, {metric}")._replace(floor=floor))
    return Panel(metric_axis(metric), marks)


def _tables(view: View, name: str, title: str, metrics: Sequence[str]) -> Iterator[Table]:
    """Several, where one would be too wide for a page."""
    caption = (
        f"{title} on {view.name}: mean ± standard deviation over {counted(len(view.array.repetitions), 'repetition')}."
    )
    for first in range(0, len(metrics), _MOST_COLUMNS):
        columns = metrics[first : first + _MOST_COLUMNS]
        data = view.summary[view.summary["metric"].isin(columns)]
        cells = {(row.label, row.metric): _mean_and_spread(row) for row in data.itertuples()}
        header = ["model", *(metric + arrow(metric) for metric in columns)]
        rows = [[view.titled(label), *(cells[label, metric] for metric in columns)] for label in view.shown]
        yield Table(f"{view.name}-{name}", "Continued: " * bool(first) + caption, data, header, rows, folded=True)


def _mean_and_spread(row: Any) -> str:
    return number(row.mean) if pd.isna(row.sd) else f"{number(row.mean)} ± {number(row.sd)}"


def _clouds(view: View) -> Iterator[Figure]:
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
        caption = (
            f"Metrics against each other on {view.name}. Each point is a repetition, up to "
            f"{_MOST_POINTS // len(labels)} for each model."
        )
        legend = {view.titled(label): view.style(label) for label in labels}
        yield Figure(f"{view.name}-metric-pairs", caption, plane_chart(planes, legend), folded=True)


def _cloud(view: View, labels: list[str], x: str, y: str) -> Plane:
    kept = spaced(list(range(len(view.array.repetitions))), _MOST_POINTS // len(labels))
    across, up = (view.array.values(metric)[:, kept].tolist() for metric in (x, y))
    series = [
        Series(across[view.position[label]], up[view.position[label]], view.style(label), weight=0.55, opacity=0.6)
        for label in labels
    ]
    return Plane(metric_axis(x), metric_axis(y), series)
