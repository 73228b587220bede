"""A directed graph with its nodes on an ellipse, where no edge runs through a node or a name."""

import math

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from forseti_dist.report.charts import WIDTH, Graph
from forseti_dist.report.drawing.panels import appearance, figure_with_panels
from forseti_dist.report.drawing.text import wrapped

_HALF_WIDTH, _ROW, _MARGIN = 105.0, 27.0, 28.0


def draw(chart: Graph) -> Figure:
    half_height = max(60.0, _ROW * len(chart.nodes) / 4)
    reach = half_height + _MARGIN
    figure, (axes,) = figure_with_panels(1, 1, (WIDTH, 2 * reach), 0, 0, 0, legend=chart.legend)
    axes.set(xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-reach, reach))
    axes.set_axis_off()
    places = dict(zip(chart.nodes, _places(len(chart.nodes), half_height), strict=True))
    for edge in chart.edges:
        (x, y), (to_x, to_y) = ends = places[edge.parent], places[edge.child]
        arc = f"arc3,rad={edge.bend * (to_x * y - x * to_y) / math.dist(*ends) ** 2}"
        style: dict = {"color": edge.colour, "linewidth": edge.width, "mutation_scale": 7, "shrinkA": 0, "shrinkB": 5}
        axes.add_artist(FancyArrowPatch(*ends, arrowstyle="-|>", connectionstyle=arc, **style))
    for name, (x, y) in places.items():
        axes.plot(x, y, **appearance(chart.nodes[name]._replace(weight=1.6)))
        text = wrapped(name, WIDTH / 2 - _HALF_WIDTH - 12)
        if x:
            axes.text(x + math.copysign(8, x), y, text, ha="left" if x > 0 else "right", va="center")
        else:
            axes.text(x, y + math.copysign(7, y), text, ha="center", va="bottom" if y > 0 else "top")
    return figure


def _places(count: int, half_height: float) -> list[tuple[float, float]]:
    """Evenly spaced in height, so that names never collide."""
    each_side = (count - 1) // 2
    heights = [1 - 2 * (step + 1) / (each_side + 1) for step in range(each_side)]
    right = [(_HALF_WIDTH * math.sqrt(1 - height**2), half_height * height) for height in heights]
    bottom = [(0.0, -half_height)] * (count % 2 == 0)
    return [(0.0, half_height), *right, *bottom, *((-x, y) for x, y in reversed(right))]
