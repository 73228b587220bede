"""Colours and markers, and the legend that explains them."""

import math
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import NamedTuple

from forseti_dist.report.drawing.fonts import shortened, width_of
from forseti_dist.report.drawing.scene import INK, MUTED, WHITE, WIDTH, Area, Disc, Line, Shape, Text

# Okabe and Ito's colours without their yellow, then three of Paul Tol's: both sets are made for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933")
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (2, 3))
# Regular polygons as (corners, turn), where no corners make a disc. With the colours they give 45 pairs.
_MARKERS = ((0, 0.0), (4, 0.5), (3, 0.0), (4, 0.0), (3, 0.5))
_LEGEND_ROW = 11.0


class Style(NamedTuple):
    colour: str = COLOURS[0]
    marker: int | None = 0
    hollow: bool = False
    dash: tuple[float, ...] | None = None  # None is no line, and () a solid one


Legend = Mapping[str, Style]


def model_styles(models: Iterable[str], references: set[str]) -> dict[str, Style]:
    """Markers differ along with colours, so that models can be told apart in grey too. Dummy models are grey."""
    colours, greys = cycle(COLOURS), cycle((MUTED, INK))
    return {
        model: Style(next(greys if model in references else colours), index % len(_MARKERS))
        for index, model in enumerate(dict.fromkeys(models))
    }


def marker(x: float, y: float, style: Style, radius: float = 2.3, tip: str = "", opacity: float = 1.0) -> Shape:
    corners, turn = _MARKERS[style.marker or 0]
    fill = WHITE if style.hollow else style.colour
    if not corners:
        return Disc(x, y, radius, fill, style.colour, opacity, tip)
    angles = (2 * math.pi * (corner + turn) / corners for corner in range(corners))
    points = [(x + 1.25 * radius * math.sin(angle), y - 1.25 * radius * math.cos(angle)) for angle in angles]
    return Area(points, fill, style.colour, opacity, tip)


def draw_legend(legend: Legend, top: float) -> tuple[list[Shape], float]:
    """The entries in as many lines as they need, and where those end."""
    shapes: list[Shape] = []
    x, y = 2.0, top + _LEGEND_ROW / 2
    room = WIDTH / (1 if len(legend) < 6 else 2 if len(legend) < 16 else 3) - 30
    for name, style in legend.items():
        text = shortened(name, room)
        key = 8 if style.dash is None else 16
        if x + key + 3 + width_of(text) > WIDTH:
            x, y = 2.0, y + _LEGEND_ROW
        if style.dash is not None:
            shapes.append(Line([(x, y), (x + key, y)], style.colour, 1.1, style.dash))
        if style.marker is not None:
            shapes.append(marker(x + key / 2, y, style))
        shapes.append(Text(x + key + 3, y, text))
        x += key + 14 + width_of(text)
    return shapes, y + _LEGEND_ROW / 2 + 2 if legend else top


def blend(colour: str, strength: float) -> str:
    """From white at 0 to the colour at 1."""
    return "#" + "".join(f"{round(255 + (channel - 255) * strength):02x}" for channel in bytes.fromhex(colour[1:]))
