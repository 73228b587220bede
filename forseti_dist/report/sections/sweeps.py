"""Metrics along a swept parameter, of the models or of the data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from forseti_dist.job.sweeps import label_of
from forseti_dist.report.choice import spaced
from forseti_dist.report.document import Figure, first_of
from forseti_dist.report.drawing.planes import Plane, Series, plane_chart
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.styles import DASHES, Style
from forseti_dist.report.sections.view import View, metric_axis

_MOST_CURVES, _MOST_MARKERS = 10, 30
_LOGARITHMIC_RATIO = 50


class _Stop(NamedTuple):
    """One point of a curve."""

    value: Any
    view: View
    label: str


Curves = dict[str, list[_Stop]]


def model_sweeps(view: View) -> Iterator[Figure]:
    arms = [view.arms[label] for label in view.finished]
    for parameter in dict.fromkeys(name for arm in arms for name in arm.parameters):
        curves: Curves = {}
        for arm in (arm for arm in arms if parameter in arm.parameters):
            name = label_of(arm.model, _others(arm.parameters, parameter))
            curves.setdefault(name, []).append(_Stop(arm.parameters[parameter], view, arm.label))
        yield from _figure(f"{view.name}-sweep-{parameter}", f"on {view.name}", parameter, curves)


def data_sweeps(views: Sequence[View]) -> Iterator[Figure]:
    for parameter in dict.fromkeys(name for view in views for name in view.dataset.parameters):
        families: dict[str, list[View]] = {}
        for view in (view for view in views if parameter in view.dataset.parameters):
            family = label_of(view.name.partition("[")[0], _others(view.dataset.parameters, parameter))
            families.setdefault(family, []).append(view)
        for family, members in families.items():
            curves = {
                label: [
                    _Stop(view.dataset.parameters[parameter], view, label) for view in members if label in view.finished
                ]
                for label in members[0].shown
            }
            yield from _figure(f"{family}-sweep-{parameter}", f"on {family}", parameter, curves)


def _others(parameters: Mapping[str, Any], swept: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items() if name != swept)


def _figure(name: str, where: str, parameter: str, curves: Curves) -> Iterator[Figure]:
    curves = {title: stops for title, stops in curves.items() if len(stops) > 1}
    if not curves:
        return
    shown = dict(spaced(list(curves.items()), _MOST_CURVES))
    styles, axis = _styles(shown), _axis(parameter, [stop.value for stops in shown.values() for stop in stops])
    performance, fairness = next(iter(shown.values()))[0].view.main_metrics
    metrics = [*performance[:1], *fairness[:1], *performance[1:2], *fairness[1:2]]
    planes = [Plane(axis, metric_axis(metric), list(_series(shown, styles, axis, metric))) for metric in metrics]
    caption = (
        f"Means along {parameter} {where}, with 95% intervals that allow for the design. "
        f"A hollow marker is constant or chance.{first_of(len(shown), len(curves), 'curves')}"
    )
    if planes:
        yield Figure(name, caption, plane_chart(planes, styles))


def _styles(curves: Curves) -> dict[str, Style]:
    """Curves of one model share its colour, and differ in their dashes."""
    models = [stops[0].view.arms[stops[0].label].model for stops in curves.values()]
    return {
        title: stops[0]
        .view.styles[models[index]]
        ._replace(dash=DASHES[models[:index].count(models[index]) % len(DASHES)])
        for index, (title, stops) in enumerate(curves.items())
    }


def _axis(parameter: str, values: list[Any]) -> Axis:
    if not all(type(value) in (int, float) for value in values):
        return Axis(parameter, categories=list(dict.fromkeys(map(str, values))))
    is_wide = min(values) > 0 and max(values) / min(values) >= _LOGARITHMIC_RATIO
    return Axis(parameter, log=is_wide and sorted(values)[len(values) // 2] < max(values) / 4)


def _series(curves: Curves, styles: dict[str, Style], axis: Axis, metric: str) -> Iterator[Series]:
    views = dict.fromkeys(stop.view for stops in curves.values() for stop in stops)
    means, intervals = (
        {view: view.array.means(metric) for view in views},
        {view: view.intervals(metric) for view in views},
    )
    for title, stops in curves.items():
        placed = [(axis.categories.index(str(stop.value)) if axis.categories else stop.value, stop) for stop in stops]
        placed.sort(key=lambda pair: pair[0])
        x, style = [at for at, _ in placed], styles[title]
        y = [means[stop.view][stop.view.position[stop.label]] for _, stop in placed]
        band = [tuple(intervals[stop.view][stop.view.position[stop.label]]) for _, stop in placed]
        yield Series(x, y, style._replace(marker=None), band)
        for (at, stop), mean in zip(placed, y, strict=True):
            if len(stops) <= _MOST_MARKERS or stop.view.triviality[stop.label]:
                yield Series([at], [mean], stop.view.style(stop.label), weight=0.8)
