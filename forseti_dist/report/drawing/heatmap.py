"""A matrix as shaded cells, with their numbers where those fit."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.report.drawing.fonts import shortened, stacked, width_of, wrapped
from forseti_dist.report.drawing.scene import INK, MUTED, WHITE, WIDTH, Area, Scene, Shape, Text, rectangle
from forseti_dist.report.drawing.styles import COLOURS, blend
from forseti_dist.report.wording import number

_WIDEST_LABEL, _WIDEST_CELL, _KEY_HEIGHT = 150.0, 56.0, 24.0
_SLANT = 50.0
_KEY_STEPS = 20
_SMALLEST_TEXT = 4.5


def heatmap(cells: pd.DataFrame, meaning: str, diverging: bool = False, flagged: pd.DataFrame | None = None) -> Scene:
    """Rows and columns are named by the frame's. A flagged cell is left white, with its number in brackets."""
    values = cells.to_numpy(float)
    flags = np.zeros(values.shape, bool) if flagged is None else flagged.to_numpy(bool)
    shades = _Shades(values[np.isfinite(values) & ~flags], diverging)
    rows = [wrapped(str(name), _WIDEST_LABEL) for name in cells.index]
    columns = [shortened(str(name), _WIDEST_LABEL) for name in cells.columns]
    left = 8 + max(width_of(line) for lines in rows for line in lines)
    width, top, header = _header(columns, left)
    height = 4 + 8.5 * max(map(len, rows))
    shapes = list(header)
    for row, lines in enumerate(rows):
        y = top + row * height
        shapes += stacked(left - 5, y + height / 2, lines, "end")
        for column in np.flatnonzero(np.isfinite(values[row])):
            value, x = values[row, column], left + column * width
            tip = f"{cells.index[row]}, {cells.columns[column]}: {number(value)}"
            shapes += shades.cell(value, flags[row, column], x, y, width, height, tip)
    bottom = top + len(rows) * height
    return Scene([*shapes, *shades.key(left, bottom + 9, meaning)], bottom + _KEY_HEIGHT)


def _header(columns: list[str], left: float) -> tuple[float, float, list[Shape]]:
    """The cells' width, the header's height, and its names: level if they fit, or else slanted."""
    longest, width = max(map(width_of, columns)), min(_WIDEST_CELL, (WIDTH - left) / len(columns))
    if longest < width - 3:
        return width, 13, [Text(left + (i + 0.5) * width, 6, name, "middle") for i, name in enumerate(columns)]
    across, up = math.cos(math.radians(_SLANT)), math.sin(math.radians(_SLANT))
    width = min(width, *((WIDTH - left - 4 - across * width_of(name)) / (i + 0.5) for i, name in enumerate(columns)))
    top = 9 + up * longest
    return width, top, [Text(left + (i + 0.5) * width, top - 4, name, angle=_SLANT) for i, name in enumerate(columns)]


class _Shades:
    def __init__(self, values: np.ndarray, diverging: bool) -> None:
        low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
        reach = max(-low, high)
        self._low, self._high, self._white = (-reach, reach, 0.0) if diverging else (low, high, low)

    def cell(
        self, value: float, flagged: bool, x: float, y: float, width: float, height: float, tip: str
    ) -> Iterator[Shape]:
        yield Area(rectangle(x, y, x + width, y + height), WHITE if flagged else self._fill(value), WHITE, tip=tip)
        text = number(value, 3 if width > 34 else 2).replace("-", "−")
        text = text.replace("0.", ".", 1) if width < 24 and abs(value) < 1 else text
        text = f"({text})" if flagged else text
        if (size := min(6.0, (width - 1.5) / width_of(text, 1))) >= _SMALLEST_TEXT:
            colour = MUTED if flagged else WHITE if self._strength(value) > 0.8 else INK
            yield Text(x + width / 2, y + height / 2, text, "middle", colour, round(size, 1))

    def key(self, left: float, y: float, meaning: str) -> Iterator[Shape]:
        left += 24
        for step, value in enumerate(np.linspace(self._low, self._high, _KEY_STEPS)):
            yield Area(rectangle(left + 3 * step, y, left + 3 * step + 3.2, y + 6), self._fill(value))
        right = left + 3 * _KEY_STEPS
        yield Text(left - 3, y + 3, number(self._low, 2).replace("-", "−"), "end", MUTED, 6.5)
        yield Text(right + 3, y + 3, number(self._high, 2), "start", MUTED, 6.5)
        yield Text(right + 30, y + 3, shortened(meaning, WIDTH - right - 30))

    def _strength(self, value: float) -> float:
        return abs(value - self._white) / ((self._high - self._white) or 1)

    def _fill(self, value: float) -> str:
        return blend(COLOURS[int(value < self._white)], 0.04 + 0.9 * self._strength(value))
