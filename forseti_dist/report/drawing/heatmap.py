"""A matrix as shaded cells, with their numbers where those fit."""

import math

import numpy as np
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from forseti_dist.report.charts import COLOURS, INK, LINE_HEIGHT, MUTED, WIDTH, Heatmap
from forseti_dist.report.drawing.panels import figure_with_panels
from forseti_dist.report.drawing.text import SMALL_TEXT, TEXT_SIZE, shortened, width_of, wrapped

_WIDEST_LABEL, _WIDEST_CELL, _FOOT, _SLANT, _SMALLEST_TEXT = 150.0, 56.0, 32.0, 50.0, 4.5
_SHADES = 41  # from 50 on, Matplotlib draws the key in pixels


def draw(chart: Heatmap) -> Figure:
    rows = [wrapped(name, _WIDEST_LABEL) for name in chart.rows]
    columns = [shortened(name, _WIDEST_LABEL) for name in chart.columns]
    left, needs = 8 + max(map(width_of, rows)), np.array(list(map(width_of, columns)))
    cell = min(_WIDEST_CELL, (WIDTH - left - 2) / len(columns))
    if is_slanted := needs.max() > cell - 3:
        reach = needs * math.cos(math.radians(_SLANT))
        cell = min(cell, *((WIDTH - left - 8 - reach) / (np.arange(len(columns)) + 0.5)))
    size = cell * len(columns), (4 + LINE_HEIGHT * (1 + any("\n" in name for name in rows))) * len(rows)
    head = 14 + is_slanted * needs.max() * math.sin(math.radians(_SLANT))
    figure, (axes,) = figure_with_panels(1, 1, size, left, head, _FOOT)

    flagged = np.broadcast_to(chart.flagged, chart.values.shape)
    colours = [COLOURS[1], "white", COLOURS[0]] if chart.diverging else ["#f5f9fc", COLOURS[0]]
    shades, norm = LinearSegmentedColormap.from_list("", colours, _SHADES), (Normalize, CenteredNorm)[chart.diverging]()
    values = np.ma.masked_where(flagged | ~np.isfinite(chart.values), chart.values)
    mesh = axes.pcolormesh(values, cmap=shades, norm=norm, edgecolors="white", linewidth=0.5)
    axes.set(ylim=(len(rows), 0), frame_on=False)
    axes.tick_params(length=0, pad=4, labeltop=True, labelbottom=False, labelcolor=INK)
    slant: dict = {"rotation": _SLANT, "ha": "left", "rotation_mode": "anchor"} if is_slanted else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **slant)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)

    key = figure.colorbar(
        mesh, axes.inset_axes((12 / size[0], -14 / size[1], 80 / size[0], 6 / size[1])), location="bottom"
    )
    key.ax.locator_params(nbins=3)
    key.ax.tick_params(length=2, pad=2, labelsize=SMALL_TEXT, colors=MUTED)
    key.ax.text(1.15, 0.5, shortened(chart.meaning, WIDTH - left - 108), transform=key.ax.transAxes, va="center")

    texts = {
        (row, column): _text(chart.values[row, column], flagged[row, column], cell)
        for row, column in np.argwhere(np.isfinite(chart.values))
    }
    fitting = min(6.0, TEXT_SIZE * (cell - 1.5) / width_of(max(texts.values(), key=len, default="0")))
    is_dark = np.ma.filled(abs(2 * norm(values) - 1) if chart.diverging else norm(values), 0) > 0.75
    for (row, column), text in texts.items() if fitting >= _SMALLEST_TEXT else ():
        colour = MUTED if flagged[row, column] else "white" if is_dark[row, column] else INK
        axes.text(column + 0.5, row + 0.5, text, color=colour, size=fitting, ha="center", va="center_baseline")
    return figure


def _text(value: float, is_flagged: bool, room: float) -> str:
    text = f"{value:z.{3 if room > 34 else 2}{'f' if abs(value) < 1e6 else 'e'}}".replace("-", "−")
    text = text.replace("0.", ".", 1) if room < 24 and abs(value) < 1 else text
    return f"({text})" if is_flagged else text
