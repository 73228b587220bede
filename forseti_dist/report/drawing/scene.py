"""The shapes that every figure is made of, in points, from the top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

WIDTH = 468.0  # the text of a page with margins of one inch
TEXT_SIZE, LINE_HEIGHT = 7.0, 8.5
INK, MUTED, FAINT, WHITE = "#1c1c1c", "#666666", "#e6e6e6", "#ffffff"


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str = INK
    width: float = 0.6
    dash: tuple[float, ...] = ()
    opacity: float = 1.0


class Area(NamedTuple):
    points: Sequence[Point]
    fill: str
    outline: str | None = None
    opacity: float = 1.0
    tip: str = ""


class Disc(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str
    outline: str | None = None
    opacity: float = 1.0
    tip: str = ""


class Text(NamedTuple):
    """`y` is the middle of the line, and `angle` turns it anticlockwise."""

    x: float
    y: float
    text: str
    anchor: Anchor = "start"
    colour: str = INK
    size: float = TEXT_SIZE
    bold: bool = False
    angle: float = 0.0

    @property
    def drop(self) -> float:
        """From the middle of the line to its baseline."""
        return 0.35 * self.size


Shape = Line | Area | Disc | Text


@dataclass
class Scene:
    shapes: list[Shape]
    height: float
    width: float = WIDTH


def rectangle(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
