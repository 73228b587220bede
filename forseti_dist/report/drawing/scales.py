"""From values to positions, with round ticks."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from forseti_dist.report.drawing.fonts import shortened, width_of

_MARGIN = 0.06
_STEPS = (1, 2, 5, 10)


class Axis(NamedTuple):
    title: str = ""
    hint: str = ""  # which way is better
    log: bool = False
    including: tuple[float, ...] = ()
    categories: Sequence[str] = ()  # at 0, 1, 2 and so on


class Scale:
    def __init__(self, axis: Axis, values: Iterable[float], start: float, end: float) -> None:
        self._axis, self._start, self._end = axis, start, end
        known = [self._scaled(value) for value in (*values, *axis.including)]
        known = [value for value in known if math.isfinite(value)] or [0.0, 1.0]
        low, high = min(known), max(known)
        is_flat = high - low <= 1e-9 * max(abs(high), 1e-3)
        margin = 0.4 if axis.categories else (abs(high) or 1) * _MARGIN if is_flat else (high - low) * _MARGIN
        self._low, self._high = low - margin, high + margin

    def __call__(self, value: float) -> float:
        """An endless interval ends at the edge."""
        share = (self._scaled(value) - self._low) / (self._high - self._low)
        return self._start + min(max(share, 0), 1) * (self._end - self._start)

    def ticks(self) -> list[tuple[float, str]]:
        """Positions and labels, as many as fit."""
        length = abs(self._end - self._start)
        if names := self._axis.categories:
            every = math.ceil(len(names) * 24 / length)
            room = every * length / len(names) - 3
            return [(self(index), shortened(name, room)) for index, name in enumerate(names)][::every]
        values = self._powers() if self._axis.log else self._round_values(max(3.0, min(length / 24, 7)))
        ticks = [(self(value), f"{value:z.6g}".replace("-", "−")) for value in values]
        needed = max((width_of(label) + 4 for _, label in ticks), default=0)
        is_crowded = len(ticks) > 2 and self._start < self._end and ticks[1][0] - ticks[0][0] < needed
        return ticks[::2] if is_crowded else ticks

    def _scaled(self, value: float) -> float:
        if not self._axis.log:
            return value
        return math.log10(value) if value > 0 else -math.inf

    def _round_values(self, most: float) -> list[float]:
        rough = (self._high - self._low) / (most + 1)
        power = 10 ** math.floor(math.log10(rough))
        step = next(each * power for each in _STEPS if each * power >= rough)
        return [index * step for index in range(math.ceil(self._low / step), math.floor(self._high / step) + 1)]

    def _powers(self) -> list[float]:
        exponents = range(math.floor(self._low), math.ceil(self._high) + 1)
        for factors in ((1,), (1, 2, 5), range(1, 10)):
            values = [factor * 10.0**exponent for exponent in exponents for factor in factors]
            if len(values := [value for value in values if self._low <= math.log10(value) <= self._high]) > 1:
                break
        return values[:: math.ceil(len(values) / 5) or 1]
