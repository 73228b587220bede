"""Points, curves and bands."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox

from forseti_dist.report.charts import Axis, Plane, PlaneChart, Series, Style
from forseti_dist.report.drawing.panels import POINTS_PER_INCH, appearance, figure_with_panels, scale
from forseti_dist.report.drawing.text import shortened, width_of

_LEFT, _RIGHT, _FOOT = 52.0, 8.0, 38.0
_HEIGHT_BY_COLUMNS = {1: 210.0, 2: 135.0, 3: 95.0}


def draw(chart: PlaneChart) -> Figure:
    planes = chart.planes
    columns = 2 if len(planes) == 4 else min(len(planes), 3)
    size = (chart.width / columns - _LEFT - _RIGHT, _HEIGHT_BY_COLUMNS[columns])
    head = 6 + 10 * any(plane.title for plane in planes)
    figure, panels = figure_with_panels(len(planes), columns, size, _LEFT, head, _FOOT, _LEFT + _RIGHT, chart.legend)
    for axes, plane in zip(panels, planes, strict=True):
        _draw_plane(axes, plane, *size)
    return figure


def _draw_plane(axes: Axes, plane: Plane, width: float, height: float) -> None:
    scale(axes, "x", plane.x, (value for each in plane.series for value in each.x), width)
    scale(axes, "y", plane.y, (value for each in plane.series for ys in (each.y, *each.band) for value in ys), height)
    axes.set_title(shortened(plane.title, width), pad=4)
    axes.set_xlabel(_label(plane.x, width + 2 * _RIGHT))
    axes.set_ylabel(_label(plane.y, height + 12))
    axes.xaxis.set_label_coords(0.5, -15 / height)
    axes.yaxis.set_label_coords(-30 / width, 0.5)
    alike: dict[Style, list[tuple[float, float]]] = {}  # one artist for each style is far quicker to draw
    for each in plane.series:
        alike.setdefault(each.style, []).extend([*zip(each.x, each.y, strict=True), (math.nan, math.nan)])
        if len(each.band):
            low, high = np.clip(each.band, *axes.get_ylim()).T
            axes.fill_between(each.x, low, high, color=each.style.colour, alpha=0.16, linewidth=0)
    for style, points in alike.items():
        axes.plot(*np.transpose(points[:-1]), **appearance(style))
    if any(each.name for each in plane.series):
        _name_points(axes, plane.series)


def _label(axis: Axis, room: float) -> str:
    return f"{shortened(axis.title, room)}\n{axis.hint}".strip()


def _name_points(axes: Axes, series: Sequence[Series]) -> None:
    """Each name goes to a free side of its point, clear of lines if it can be, or is left to the legend."""
    in_points = Affine2D().scale(POINTS_PER_INCH / axes.figure.dpi)
    placed = [(each, (axes.transData + in_points).transform(np.column_stack([each.x, each.y]))) for each in series]
    placed = [(each, points) for each, points in placed if np.isfinite(points).all()]
    taken = [Bbox([point - 3, point + 3]) for each, points in placed if each.style.marker for point in points]
    lines, frame = [Path(points) for each, points in placed if each.style.dash], axes.bbox.transformed(in_points)
    for each, ((x, y), *_) in ((each, points) for each, points in placed if each.name):
        width = width_of(text := shortened(each.name, 130))
        sides = [(5, 0), (-5 - width, 0), *((dx, dy) for dx in (2, -2 - width, -width / 2) for dy in (8, -8))]
        spots = {(dx, dy): Bbox.from_bounds(x + dx, y + dy - 3.8, width, 7.6) for dx, dy in sides}
        inside = (side for side, spot in spots.items() if frame.x0 < spot.x0 and spot.x1 < frame.x1 + _RIGHT)
        if free := [side for side in inside if not spots[side].count_overlaps(taken)]:
            best = min(free, key=lambda side: sum(line.intersects_bbox(spots[side], filled=False) for line in lines))
            taken.append(spots[best])
            axes.annotate(text, (each.x[0], each.y[0]), best, textcoords="offset points", va="center")
