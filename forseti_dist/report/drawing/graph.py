"""A directed graph with its nodes on an ellipse, where no edge runs through a node or a name."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forseti_dist.report.drawing.fonts import stacked, wrapped
from forseti_dist.report.drawing.scene import WIDTH, Area, Line, Point, Scene, Shape
from forseti_dist.report.drawing.styles import Legend, Style, draw_legend, marker

_HALF_WIDTH, _ROW, _NODE = 105.0, 27.0, 3.6


class Edge(NamedTuple):
    parent: str
    child: str
    colour: str
    width: float
    bend: float = 0.0  # towards the middle, so that an edge between neighbours shows


def graph_chart(nodes: dict[str, Style], edges: Sequence[Edge], legend: Legend) -> Scene:
    """The nodes go clockwise, with the first at the top."""
    shapes, top = draw_legend(legend, 0)
    half_height = max(60.0, _ROW * len(nodes) / 4)
    middle = (WIDTH / 2, top + 20 + half_height)
    places = dict(zip(nodes, _places(len(nodes), middle, half_height), strict=True))
    for edge in edges:
        shapes += _arrow(edge, places[edge.parent], places[edge.child], middle)
    for name, (x, y) in places.items():
        shapes.append(marker(x, y, nodes[name], _NODE, name))
        lines = wrapped(name, WIDTH / 2 - _HALF_WIDTH - 12)
        if x == middle[0]:
            shapes += stacked(x, y + math.copysign(7 + 4 * len(lines), y - middle[1]), lines, "middle")
        else:
            shapes += stacked(x + 8, y, lines) if x > middle[0] else stacked(x - 8, y, lines, "end")
    return Scene(shapes, max(y for _, y in places.values()) + 26)


def _places(count: int, middle: Point, half_height: float) -> list[Point]:
    """Evenly spaced in height, so that names never collide."""
    each_side = (count - 1) // 2
    heights = [2 * (step + 1) / (each_side + 1) - 1 for step in range(each_side)]
    right = [(_HALF_WIDTH * math.sqrt(1 - height**2), half_height * height) for height in heights]
    bottom = [(0.0, half_height)] * (count % 2 == 0)
    around = [(0.0, -half_height), *right, *bottom, *((-x, y) for x, y in reversed(right))]
    return [(middle[0] + x, middle[1] + y) for x, y in around]


def _arrow(edge: Edge, start: Point, end: Point, middle: Point) -> Iterator[Shape]:
    first, last = complex(*start), complex(*end)
    control = (first + last) / 2 * (1 - edge.bend) + complex(*middle) * edge.bend
    heading = (last - control) / abs(last - control)
    tip = last - heading * (_NODE + 1.5)
    base = tip - heading * 5
    curve = [(1 - t) ** 2 * first + 2 * t * (1 - t) * control + t**2 * base for t in (i / 12 for i in range(13))]
    yield Line([(point.real, point.imag) for point in curve], edge.colour, edge.width)
    yield Area([(point.real, point.imag) for point in (tip, base + 2j * heading, base - 2j * heading)], edge.colour)
