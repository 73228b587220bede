"""What each figure shows, as plain data. It needs no Matplotlib, and can be sent to the process that draws it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# Lengths are in points.
WIDTH = 468.0  # the text of a page with margins of one inch
LINE_HEIGHT, WIDEST_LABEL = 8.5, 170.0
PANEL_HEAD, PANEL_FOOT, PANEL_GAP = 24.0, 20.0, 14.0
_LETTER, _NARROWEST_PANEL = 4.0, 92.0
_TALLEST = 600.0  # leaves a page room for the caption

INK, MUTED, FAINT = "#1c1c1c", "#666666", "#e6e6e6"
# Okabe and Ito's colours without their yellow, then three of Paul Tol's: both sets are made for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933")
DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (2, 3)))
_MARKERS = "os^Dv"  # with the colours they give 45 pairs
_NONE = (math.nan, math.nan)


class Style(NamedTuple):
    """`marker` and `dash` are Matplotlib's, and empty for none."""

    colour: str = COLOURS[0]
    marker: str = "o"
    hollow: bool = False
    dash: Any = ""
    weight: float = 1.0  # below 1 for a cloud or a bundle of curves
    opacity: float = 1.0


Legend = Mapping[str, Style]


class Axis(NamedTuple):
    title: str = ""
    hint: str = ""  # which way is better
    log: bool = False
    including: tuple[float, ...] = ()
    categories: Sequence[str] = ()  # at 0, 1, 2 and so on


class Series(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    style: Style
    band: Sequence[tuple[float, float]] = ()
    name: str = ""  # written beside its first point, where there is room


class Plane(NamedTuple):
    x: Axis
    y: Axis
    series: Sequence[Series]
    title: str = ""


class PlaneChart(NamedTuple):
    """One quantity against another: points, curves and bands, in panels side by side."""

    planes: Sequence[Plane]
    legend: Legend
    width: float = WIDTH


class Mark(NamedTuple):
    row: int
    value: float
    style: Style = Style()
    interval: tuple[float, float] = _NONE
    box: tuple[float, float] = _NONE
    floor: float = math.nan
    is_bar: bool = False
    lane: int = 0  # marks in one row lie one above the other


class Panel(NamedTuple):
    axis: Axis
    marks: Sequence[Mark]
    rule: float = math.nan  # a value to draw a line at, such as no difference


class RowChart(NamedTuple):
    """One named row per model, group or column: boxes, intervals and bars, in panels side by side."""

    labels: Sequence[str]
    panels: Sequence[Panel]
    legend: Legend
    columns: int
    lanes: int
    row_height: float


class Heatmap(NamedTuple):
    rows: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    meaning: str
    diverging: bool = False
    flagged: np.ndarray | bool = False  # such a cell is left white, with its number in brackets

    @classmethod
    def of(
        cls, cells: "pd.DataFrame", meaning: str, diverging: bool = False, flagged: np.ndarray | bool = False
    ) -> "Heatmap":
        return cls(list(cells.index), list(cells.columns), cells.to_numpy(float), meaning, diverging, flagged)


class Edge(NamedTuple):
    parent: str
    child: str
    colour: str
    width: float
    bend: float = 0.0  # towards the middle, so that an edge between neighbours shows


class Graph(NamedTuple):
    nodes: Mapping[str, Style]  # clockwise from the top
    edges: Sequence[Edge]
    legend: Legend


Chart = PlaneChart | RowChart | Heatmap | Graph


def model_styles(models: Iterable[str], dummies: set[str]) -> dict[str, Style]:
    """Markers differ along with colours, so that models can be told apart in grey too. Dummy models are grey."""
    colours, greys = cycle(COLOURS), cycle((MUTED, INK))
    marked = zip(dict.fromkeys(models), cycle(_MARKERS))
    return {model: Style(next(greys if model in dummies else colours), marker) for model, marker in marked}


def box_mark(row: int, values: np.ndarray, mean: float, style: Style, floor: float = math.nan) -> Mark:
    """The box holds the middle 50% of the values, and the line 95%."""
    low, lower, upper, high = np.quantile(values, (0.025, 0.25, 0.75, 0.975)).tolist()
    return Mark(row, mean, style, (low, high), (lower, upper), floor)


def row_charts(labels: Sequence[str], panels: Sequence[Panel], legend: Legend | None = None) -> list[RowChart]:
    """As many as the panels need, to keep each within a page."""
    if not (panels := [panel for panel in panels if any(math.isfinite(mark.value) for mark in panel.marks)]):
        return []
    longest = _LETTER * max(map(len, labels))
    most = (WIDTH - min(longest, WIDEST_LABEL)) // (_NARROWEST_PANEL + PANEL_GAP)
    columns = math.ceil(len(panels) / math.ceil(len(panels) / most))
    lanes = 1 + max(mark.lane for panel in panels for mark in panel.marks)
    height = max(3.5 + LINE_HEIGHT * (1 + (longest > WIDEST_LABEL)), 4 + 2.6 * lanes)
    each = columns * max(1, int(_TALLEST // (PANEL_HEAD + height * len(labels) + PANEL_FOOT)))
    pages = (panels[first : first + each] for first in range(0, len(panels), each))
    return [RowChart(labels, page, legend or {}, columns, lanes, height) for page in pages]
