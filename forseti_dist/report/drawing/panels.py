"""What the kinds of chart share: a figure's panels and legend, their scales, and their lines.

Margins are worked out here, in points, since a layout engine would draw each figure several times.
"""

import io
import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from forseti_dist.report.charts import FAINT, MUTED, WIDTH, Axis, Legend, Style
from forseti_dist.report.drawing.text import SMALL_TEXT, shortened, width_of

POINTS_PER_INCH = 72
_LEGEND_ROW, _LEGEND_KEY, _MARGIN = 11.0, 28.0, 0.06


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been used."""
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def figure_with_panels(
    count: int, columns: int, size: tuple[float, float], left: float, head: float, foot: float, gap: float = 0,
    legend: Legend | None = None,
) -> tuple[Figure, list[Axes]]:  # fmt: skip
    """Each panel is of this `size`, with room for a `head` above it and a `foot` below. The legend is on top."""
    legend, (width, height), rows = legend or {}, size, math.ceil(count / columns)
    names = [shortened(name, WIDTH / (1 if len(legend) < 6 else 2) - _LEGEND_KEY - 2) for name in legend]
    needs = [width_of(name) + _LEGEND_KEY for name in names]
    across = max(1, len(names) if sum(needs) <= WIDTH else int(WIDTH // max(needs)))
    top = _LEGEND_ROW * math.ceil(len(names) / across) + head
    whole = top + rows * (head + height + foot) - head
    figure = NotebookFigure((WIDTH / POINTS_PER_INCH, whole / POINTS_PER_INCH), dpi=150)
    right = left + columns * (width + gap) - gap
    grid = figure.add_gridspec(
        rows, columns, left=left / WIDTH, right=right / WIDTH, top=1 - top / whole, bottom=foot / whole,
        wspace=gap / width, hspace=(head + foot) / height,
    )  # fmt: skip
    if legend:
        keys = [Line2D([], [], **appearance(style._replace(weight=1))) for style in legend.values()]
        figure.legend(keys, names, loc="upper left", ncols=across, borderaxespad=0, columnspacing=1, handletextpad=0.5)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def appearance(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "alpha": style.opacity,
        "linestyle": style.dash,
        "linewidth": 1.1 * style.weight,
        "marker": style.marker,
        "markersize": (3.6 if style.marker == "D" else 4.4) * style.weight,
        "markerfacecolor": "white" if style.hollow else style.colour,
    }


def scale(axes: Axes, which: Literal["x", "y"], axis: Axis, values: Iterable[float], length: float) -> None:
    """Limits around the finite values, and as many ticks as fit in this length."""
    ruler = getattr(axes, f"{which}axis")
    known = np.array([*values, *axis.including], float)
    known = known[np.isfinite(known)]
    known = np.log10(known[known > 0]) if axis.log else known
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    is_flat = high - low <= 1e-9 * max(abs(high), 1e-3)
    margin = 0.4 if axis.categories else _MARGIN * ((abs(high) or 1) if is_flat else high - low)
    limits = np.array([low - margin, high + margin])
    ruler.set_tick_params(length=2, pad=2, color=FAINT, labelsize=SMALL_TEXT, labelcolor=MUTED, gridOn=True)
    ruler.set_tick_params(grid_color=FAINT, grid_linewidth=0.5)
    if axis.log:
        axes.set(**{f"{which}scale": "log"})
        ruler.set_major_locator(LogLocator(subs=(1,) if high - low > 1.5 else (1, 3), numticks=int(length // 30) + 2))
        ruler.set_minor_locator(NullLocator())
    else:
        ruler.set_major_locator(MaxNLocator(int(np.clip(length / 26, 5, 8)), steps=(1, 2, 5, 10)))
    ruler.set_major_formatter(_tick_label)
    if names := axis.categories:
        every = math.ceil(len(names) * 24 / length)
        labels = [shortened(name, every * length / len(names) - 3) for name in names[::every]]
        ruler.set_ticks(range(0, len(names), every), labels)
    axes.set(**{f"{which}lim": 10**limits if axis.log else limits}, axisbelow=True)


def _tick_label(value: float, _: int) -> str:
    return f"{round(value, 12):z.6g}".replace("-", "−")
