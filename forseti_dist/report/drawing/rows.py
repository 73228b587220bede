"""Boxes, intervals and bars, in named rows."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from forseti_dist.report import charts
from forseti_dist.report.charts import INK, MUTED, Panel, RowChart, Style
from forseti_dist.report.drawing.panels import appearance, figure_with_panels, scale
from forseti_dist.report.drawing.text import SMALL_TEXT, shortened, width_of, wrapped


def draw(chart: RowChart) -> Figure:
    fit = wrapped if chart.row_height > 2 * charts.LINE_HEIGHT else shortened
    labels = [fit(label, 1.1 * charts.WIDEST_LABEL) for label in chart.labels]
    left, height = 8 + max(map(width_of, labels)), chart.row_height * len(labels)
    width = (charts.WIDTH - left) / chart.columns - charts.PANEL_GAP
    titles = [wrapped(panel.axis.title, 0.93 * (width + charts.PANEL_GAP - 4)) for panel in chart.panels]
    head = charts.PANEL_HEAD + charts.LINE_HEIGHT * any("\n" in title for title in titles)
    figure, panels = figure_with_panels(
        len(titles), chart.columns, (width, height), left, head, charts.PANEL_FOOT, charts.PANEL_GAP, chart.legend
    )
    for index, (axes, panel, title) in enumerate(zip(panels, chart.panels, titles, strict=True)):
        values = [value for mark in panel.marks for value in (mark.value, *mark.interval, mark.floor)]
        scale(axes, "x", panel.axis, [*values, panel.rule], width)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_title(title, pad=13 if panel.axis.hint else 4)
        hint = shortened(panel.axis.hint, 1.07 * (width + charts.PANEL_GAP))
        axes.text(0, 1 + 4 / height, hint, transform=axes.transAxes, color=MUTED, size=SMALL_TEXT)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_label_coords(0.5, -15 / height)  # or Matplotlib measures the ticks to place it
        if index % chart.columns:
            axes.yaxis.set_visible(False)
        else:
            axes.tick_params("y", length=0, pad=5, labelcolor=INK)
            axes.set_yticks(range(len(labels)), labels)
        _draw_marks(axes, panel, chart)
    return figure


def _draw_marks(axes: Axes, panel: Panel, chart: RowChart) -> None:
    """In a few collections, which are far quicker to draw than an artist for each mark."""
    (start, end), point, rows = axes.get_xlim(), 1 / chart.row_height, len(chart.labels)
    stripes = [(_rectangle(start, end, row, 0.5), "#f6f6f6", "none") for row in range(0, rows, 2)]
    lines = [([(panel.rule, -0.5), (panel.rule, rows - 0.5)], MUTED, 0.6)] * math.isfinite(panel.rule)
    boxes, floors = [], []
    markers: dict[Style, list[tuple[float, float]]] = {}
    for mark in (mark for mark in panel.marks if math.isfinite(mark.value)):
        y, colour = mark.row + (mark.lane - (chart.lanes - 1) / 2) * (1 - 4 * point) / chart.lanes, mark.style.colour
        if mark.is_bar:
            stripes.append((_rectangle(0, mark.value, y, 3.5 * point), _paler(colour, 0.7), "none"))
        else:
            markers.setdefault(mark.style._replace(weight=0.9 if chart.lanes == 1 else 0.75), []).append(
                (mark.value, y)
            )
        if not math.isnan(mark.interval[0]):  # an endless one ends at the edge
            lines.append(([(min(max(x, start), end), y) for x in mark.interval], INK if mark.is_bar else colour, 0.8))
        if not math.isnan(mark.box[0]):
            boxes.append((_rectangle(*mark.box, y, 3.4 * point), _paler(colour, 0.25), colour))
        if not math.isnan(mark.floor):
            floors.append(([(mark.floor, y - 5 * point), (mark.floor, y + 5 * point)], INK, 1.2))
    for areas, layer in ((stripes, 0), (boxes, 1.5)):
        if areas:
            corners, fills, edges = zip(*areas, strict=True)
            axes.add_collection(PolyCollection(corners, fc=fills, ec=edges, lw=0.7, zorder=layer), autolim=False)
    for strokes, layer in ((lines, 1), (floors, 3)):
        if strokes:
            ends, colours, widths = zip(*strokes, strict=True)
            axes.add_collection(LineCollection(ends, colors=colours, linewidths=widths, zorder=layer), autolim=False)
    for style, points in markers.items():
        axes.plot(*np.transpose(points), **appearance(style))


def _rectangle(left: float, right: float, y: float, reach: float) -> list[tuple[float, float]]:
    return [(left, y - reach), (right, y - reach), (right, y + reach), (left, y + reach)]


def _paler(colour: str, strength: float) -> str:
    return to_hex(1 - strength * (1 - np.array(to_rgb(colour))))
