"""Charts of one quantity against another: points, curves and bands, in panels side by side."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forseti_dist.report.drawing.fonts import shortened, width_of
from forseti_dist.report.drawing.scales import Axis, Scale
from forseti_dist.report.drawing.scene import FAINT, MUTED, WIDTH, Area, Line, Point, Scene, Shape, Text
from forseti_dist.report.drawing.styles import Legend, Style, draw_legend, marker

_LEFT, _RIGHT, _ABOVE, _BELOW = 50.0, 8.0, 6.0, 36.0
_HEIGHT_BY_COLUMNS = {1: 210.0, 2: 135.0, 3: 95.0}
_NAME_SIZE = 6.5


class Series(NamedTuple):
    """Its style says whether it has a line, markers or both."""

    x: Sequence[float]
    y: Sequence[float]
    style: Style
    band: Sequence[tuple[float, float]] = ()
    names: Sequence[str] = ()  # written beside the points, where there is room
    tips: Sequence[str] = ()
    weight: float = 1.0  # below 1 for a cloud or a bundle of curves
    opacity: float = 1.0


class Plane(NamedTuple):
    x: Axis
    y: Axis
    series: Sequence[Series]
    title: str = ""


def plane_chart(planes: Sequence[Plane], legend: Legend | None = None, width: float = WIDTH) -> Scene:
    columns = 2 if len(planes) == 4 else min(len(planes), 3)
    above = _ABOVE + 10 * any(plane.title for plane in planes)
    cell, height = width / columns, _HEIGHT_BY_COLUMNS[columns]
    shapes, top = draw_legend(legend or {}, 0)
    for index, plane in enumerate(planes):
        left, upper = index % columns * cell, top + above + index // columns * (above + height + _BELOW)
        shapes += _plane(plane, _Box(left + _LEFT, upper, left + cell - _RIGHT, upper + height))
    return Scene(shapes, top + math.ceil(len(planes) / columns) * (above + height + _BELOW))


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "_Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def _plane(plane: Plane, box: _Box) -> Iterator[Shape]:
    heights = [value for each in plane.series for values in (each.y, *each.band) for value in values]
    x = Scale(plane.x, [value for each in plane.series for value in each.x], box.left, box.right)
    y = Scale(plane.y, heights, box.bottom, box.top)
    yield from _axes(plane, box, x, y)
    if plane.title:
        yield Text(box.left, box.top - 7, shortened(plane.title, box.right - box.left, True), bold=True)
    placed = [(each, _positions(each, x, y)) for each in plane.series]
    for each, points in placed:
        yield from _band(each, points, y)
    for each, points in placed:
        yield from _series(each, points)
    yield from _names(placed, box)


def _positions(series: Series, x: Scale, y: Scale) -> dict[int, Point]:
    pairs = enumerate(zip(series.x, series.y, strict=True))
    return {index: (x(a), y(b)) for index, (a, b) in pairs if math.isfinite(a) and math.isfinite(b)}


def _axes(plane: Plane, box: _Box, x: Scale, y: Scale) -> Iterator[Shape]:
    for at, label in x.ticks():
        yield Line([(at, box.top), (at, box.bottom + 2)], FAINT, 0.5)
        yield Text(at, box.bottom + 7.5, label, "middle", MUTED, 6.5)
    for at, label in y.ticks():
        yield Line([(box.left - 2, at), (box.right, at)], FAINT, 0.5)
        yield Text(box.left - 4, at, label, "end", MUTED, 6.5)
    yield Line([(box.left, box.top), (box.left, box.bottom), (box.right, box.bottom)], MUTED)
    across, down = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    yield Text(across, box.bottom + 18, shortened(plane.x.title, box.right - box.left, True), "middle", bold=True)
    yield Text(across, box.bottom + 27, plane.x.hint, "middle", MUTED, 6.5)
    title = shortened(plane.y.title, box.bottom - box.top + 12, True)
    yield Text(box.left - (42 if plane.y.hint else 34), down, title, "middle", bold=True, angle=90)
    yield Text(box.left - 33, down, plane.y.hint, "middle", MUTED, 6.5, angle=90)


def _band(series: Series, points: dict[int, Point], y: Scale) -> Iterator[Shape]:
    ends = [(points[i][0], y(low), y(high)) for i, (low, high) in enumerate(series.band) if i in points and low <= high]
    if len(ends) > 1:
        outline = [(x, low) for x, low, _ in ends] + [(x, high) for x, _, high in reversed(ends)]
        yield Area(outline, series.style.colour, opacity=0.16)


def _series(series: Series, points: dict[int, Point]) -> Iterator[Shape]:
    style = series.style
    if style.dash is not None and len(points) > 1:
        yield Line(list(points.values()), style.colour, 1.1 * series.weight, style.dash, series.opacity)
    for index, point in points.items() if style.marker is not None else ():
        yield marker(*point, style, 2.3 * series.weight, series.tips[index] if series.tips else "", series.opacity)


def _names(placed: list[tuple[Series, dict[int, Point]]], box: _Box) -> Iterator[Shape]:
    """Each name goes to a free side of its point, clear of lines if it can be, or is left to the legend."""
    named = [(each.names[i], point) for each, points in placed if each.names for i, point in points.items()]
    if not named:
        return
    taken = [
        _Box(x - 3, y - 3, x + 3, y + 3)
        for each, points in placed
        if each.style.marker is not None
        for x, y in points.values()
    ]
    lines = [spot for each, points in placed if each.style.dash is not None for spot in _along(list(points.values()))]
    for name, point in named:
        text = shortened(name, 130)
        inside = (
            spot
            for spot in _sides(point, width_of(text, _NAME_SIZE))
            if box.left < spot.left and spot.right < box.right + _RIGHT
        )
        if free := [spot for spot in inside if not any(map(spot.meets, taken))]:
            taken.append(best := min(free, key=lambda spot: sum(map(spot.meets, lines))))
            yield Text(best.left, (best.top + best.bottom) / 2, text, size=_NAME_SIZE)


def _sides(point: Point, width: float) -> Iterator[_Box]:
    x, y = point
    offsets = [(5.0, 0), (-5 - width, 0), *((dx, dy) for dx in (2, -2 - width, -width / 2) for dy in (-8, 8))]
    return (_Box(x + dx, y + dy - 3.8, x + dx + width, y + dy + 3.8) for dx, dy in offsets)


def _along(line: list[Point]) -> Iterator[_Box]:
    for start, end in pairwise(line):
        for x, y in np.linspace(start, end, 2 + int(math.dist(start, end) / 3)).tolist():
            yield _Box(x, y, x, y)
