"""Settings with lists or ranges in them, written out as a grid or drawn at random."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from forseti_dist.base.seeds import seed_of
from forseti_dist.base.spec import Place, dotted, mistake

WITHOUT = "without"  # the one key whose list is a value
MOST_SETTINGS = 10_000
RANGES = {"uniform": "any number alike", "log_uniform": "any order of magnitude alike", "integers": "whole numbers"}
_DIGITS = 4
_ROUNDING_ERROR = re.compile(r"\d+\.(?=\d{15})0*[1-9]?\d*(0{9}|9{9})\d\d?\b(e-?\d+)?")
_DRAWS_PER_SETTING = 50

Plain = str | int | float | bool | None


class Setting(NamedTuple):
    parameters: dict[str, Plain]  # the swept ones, by dotted path
    content: dict[str, Any]


class _Range(NamedTuple):
    kind: str
    low: float
    high: float

    def at(self, share: float) -> float:
        if self.kind == "integers":
            return int(self.low + math.floor(share * (self.high - self.low + 1)))
        if self.kind == "log_uniform":
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + share * (self.high - self.low)
        return min(max(float(f"{value:.{_DIGITS}g}"), self.low), self.high)


def expand(given: Mapping[str, Any], seed: int) -> list[Setting]:
    """Every combination, or `budget` of them. A larger budget starts with a smaller one's settings."""
    content = {key: value for key, value in given.items() if key != "budget"}
    axes, budget = dict(_axes(content, ())), given.get("budget")
    grid = math.prod(len(axis) if isinstance(axis, list) else math.inf for axis in axes.values())
    if budget is not None and (type(budget) is not int or not 1 <= budget <= MOST_SETTINGS or not axes):
        raise mistake(f"should be a number of settings from 1 to {MOST_SETTINGS:,}, beside lists or ranges", "budget")
    if budget is None and grid > MOST_SETTINGS:
        found = "has a range" if math.isinf(grid) else f"makes {grid:,} settings, and the limit is {MOST_SETTINGS:,}"
        raise mistake(f"{found}. Add a `budget`: how many settings to draw at random.")
    choices = itertools.product(*axes.values()) if grid <= (budget or grid) else _draws(axes, seed, budget or 0)
    settings: dict[str, Setting] = {}
    for values in choices:
        chosen = dict(zip(axes, values, strict=True))
        parameters = {dotted(place): _plain(value, place) for place, value in chosen.items()}
        setting = Setting(parameters, _with(content, (), chosen))
        if settings.setdefault(setting_name(parameters), setting).content != setting.content:
            raise mistake(f"two different settings are both called {setting_name(parameters)!r}: make them two models")
        if len(settings) == budget:
            break
    return list(settings.values())


def setting_name(parameters: Mapping[str, Plain]) -> str:
    texts = (f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in parameters.items())
    return tidy_name(", ".join(texts))


def tidy_name(name: str) -> str:
    """Without the rounding errors that `np.linspace` leaves."""
    return _ROUNDING_ERROR.sub(lambda found: repr(float(f"{float(found[0]):.12g}")), name)


def label_of(name: str, setting: str) -> str:
    return f"{name}[{setting}]" if setting else name


def unswept(value: Any) -> Any:
    """Settings as a job must write them so that no list in them is taken for a sweep."""
    if isinstance(value, Mapping):
        return {key: item if key == WITHOUT else unswept(item) for key, item in value.items()}
    return [value] if isinstance(value, list | tuple) else value


def _axes(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, list):
        if place[-1:] == (WITHOUT,) and not any(each is None or isinstance(each, list | tuple) for each in value):
            return  # the columns themselves
        if not value:
            raise mistake("is a sweep with no values", *place)
        yield place, value
    elif isinstance(value, Mapping) and len(value) == 1 and next(iter(value)) in RANGES and place:
        yield place, _range(*next(iter(value.items())), place)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _axes(item, (*place, key))


def _range(kind: str, ends: Any, place: Place) -> _Range:
    allowed = (int,) if kind == "integers" else (int, float)
    is_pair = isinstance(ends, list | tuple) and len(ends) == 2
    if not (is_pair and all(isinstance(end, allowed) and math.isfinite(end) for end in ends) and ends[0] < ends[1]):
        raise mistake(f"should be [low, high], in {'whole ' * (kind == 'integers')}numbers", *place, kind)
    if kind == "log_uniform" and ends[0] <= 0:
        raise mistake("should start above 0", *place, kind)
    return _Range(kind, *ends)


def _draws(axes: dict[Place, Any], seed: int, budget: int) -> Iterator[list[Any]]:
    for draw in range(_DRAWS_PER_SETTING * budget):
        shares = (seed_of(seed, place, draw) % 2**52 / 2**52 for place in axes)
        yield [
            axis.at(share) if isinstance(axis, _Range) else axis[int(share * len(axis))]
            for axis, share in zip(axes.values(), shares, strict=True)
        ]


def _with(value: Any, place: Place, chosen: dict[Place, Any]) -> Any:
    if place in chosen:
        return chosen[place]
    if isinstance(value, Mapping):
        return {key: _with(item, (*place, key), chosen) for key, item in value.items()}
    return value


def _plain(value: Any, place: Place) -> Plain:
    if place[-1] == WITHOUT and isinstance(value, list | tuple | None):
        return "+".join(map(str, value or ())) or "nothing"
    if value is None or isinstance(value, str | int | float):
        return value
    return (
        json.dumps(value, default=repr) if isinstance(value, Mapping | list | tuple) else " ".join(repr(value).split())
    )
