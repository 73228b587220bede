"""Charts with one named row per model, group or column: boxes, intervals and bars, in panels side by side."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.report.drawing.fonts import label_lines, stacked, width_of, wrapped
from forseti_dist.report.drawing.scales import Axis, Scale
from forseti_dist.report.drawing.scene import (
    FAINT,
    INK,
    LINE_HEIGHT,
    MUTED,
    WIDTH,
    Area,
    Line,
    Scene,
    Shape,
    Text,
    rectangle,
)
from forseti_dist.report.drawing.styles import Legend, Style, blend, draw_legend, marker
from forseti_dist.report.wording import number

_WIDEST_LABEL, _NARROWEST_PANEL, _GAP = 170.0, 92.0, 14.0
_TALLEST = 600.0  # leaves a page room for the caption
_FOOT = 22.0
_NONE = (math.nan, math.nan)

Labels = Sequence[str | tuple[str, str]]


class Mark(NamedTuple):
    row: int
    value: float
    style: Style = Style()
    interval: tuple[float, float] = _NONE
    box: tuple[float, float] = _NONE
    floor: float = math.nan
    is_bar: bool = False
    lane: int = 0  # marks in one row lie one above the other
    tip: str = ""


class Panel(NamedTuple):
    axis: Axis
    marks: Sequence[Mark]
    rule: float = math.nan  # a value to draw a line at, such as no difference


def box_mark(row: int, values: np.ndarray, mean: float, style: Style, name: str) -> Mark:
    """The box holds the middle 50% of the values, and the line 95%."""
    low, lower, upper, high = np.quantile(values, (0.025, 0.25, 0.75, 0.975)).tolist()
    return Mark(row, mean, style, (low, high), (lower, upper), tip=f"{name}: {number(mean)}")


def row_charts(labels: Labels, panels: Sequence[Panel], legend: Legend | None = None) -> list[Scene]:
    """As many figures as the panels need, to keep each within a page."""
    panels = [panel for panel in panels if any(math.isfinite(mark.value) for mark in panel.marks)]
    if not panels:
        return []
    layout = _Layout(labels, panels)
    bands = [panels[first : first + layout.columns] for first in range(0, len(panels), layout.columns)]
    per_scene = max(1, int(_TALLEST // (layout.head + layout.body + _FOOT)))
    return [layout.scene(bands[first : first + per_scene], legend or {}) for first in range(0, len(bands), per_scene)]


class _Layout:
    def __init__(self, labels: Labels, panels: Sequence[Panel]) -> None:
        self._labels = [label_lines(label, _WIDEST_LABEL) for label in labels]
        self._left = 8 + max(width_of(line) for lines in self._labels for line in lines)
        most = int((WIDTH - self._left) // (_NARROWEST_PANEL + _GAP))
        self.columns = math.ceil(len(panels) / math.ceil(len(panels) / most))
        self._width = (WIDTH - self._left) / self.columns - _GAP
        self._lanes = 1 + max(mark.lane for panel in panels for mark in panel.marks)
        self._row = max(3.5 + LINE_HEIGHT * max(map(len, self._labels)), 4 + 2.6 * self._lanes)
        self._title_lines = max(len(self._title(panel)) for panel in panels)
        self.head = 5 + LINE_HEIGHT * (self._title_lines + any(panel.axis.hint for panel in panels))
        self.body = self._row * len(labels)

    def scene(self, bands: Sequence[Sequence[Panel]], legend: Legend) -> Scene:
        shapes, top = draw_legend(legend, 0)
        for band in bands:
            top += self.head
            for index, lines in enumerate(self._labels):
                shapes += stacked(self._left - 5, top + (index + 0.5) * self._row, lines, "end")
            for column, panel in enumerate(band):
                shapes += self._panel(panel, self._left + column * (self._width + _GAP), top)
            top += self.body + _FOOT
        return Scene(shapes, top - 6)

    def _title(self, panel: Panel) -> list[str]:
        return wrapped(panel.axis.title, self._width + _GAP - 4, bold=True)

    def _panel(self, panel: Panel, left: float, top: float) -> Iterator[Shape]:
        right, bottom = left + self._width, top + self.body
        values = [value for mark in panel.marks for value in (mark.value, *mark.interval, mark.floor)]
        scale = Scale(panel.axis, [*values, panel.rule], left, right)
        yield from stacked(
            left, top - self.head + 1 + LINE_HEIGHT * self._title_lines / 2, self._title(panel), bold=True
        )
        if panel.axis.hint:
            yield Text(left, top - 7, panel.axis.hint, colour=MUTED, size=6.5)
        for row in range(0, len(self._labels), 2):
            yield Area(rectangle(left, top + row * self._row, right, top + (row + 1) * self._row), "#f6f6f6")
        for x, label in scale.ticks():
            yield Line([(x, top), (x, bottom + 2)], FAINT, 0.5)
            yield Text(x, bottom + 7.5, label, "middle", MUTED, 6.5)
        yield Line([(left, bottom), (right, bottom)], MUTED)
        if not math.isnan(panel.rule):
            yield Line([(scale(panel.rule), top), (scale(panel.rule), bottom)], MUTED)
        for mark in panel.marks:
            offset = 0.5 * self._row + (mark.lane - (self._lanes - 1) / 2) * (self._row - 4) / self._lanes
            if math.isfinite(mark.value):
                yield from self._mark(mark, scale, top + mark.row * self._row + offset)

    def _mark(self, mark: Mark, scale: Scale, y: float) -> Iterator[Shape]:
        colour, is_alone = mark.style.colour, self._lanes == 1
        if mark.is_bar:
            yield Area(rectangle(scale(0), y - 3.5, scale(mark.value), y + 3.5), blend(colour, 0.7), tip=mark.tip)
        if not math.isnan(mark.interval[0]):
            yield Line([(scale(end), y) for end in mark.interval], INK if mark.is_bar else colour, 0.8)
        if not math.isnan(mark.box[0]):
            yield Area(rectangle(scale(mark.box[0]), y - 3.4, scale(mark.box[1]), y + 3.4), blend(colour, 0.25), colour)
        if not mark.is_bar:
            yield marker(scale(mark.value), y, mark.style, 2.0 if is_alone else 1.7, mark.tip)
        if not math.isnan(mark.floor):
            yield Line([(scale(mark.floor), y - 5), (scale(mark.floor), y + 5)], INK, 1.2)
