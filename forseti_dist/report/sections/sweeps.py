"""Metrics along a swept parameter, of the models or of the data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from forseti_dist.job.sweeps import label_of, setting_name
from forseti_dist.report.charts import DASHES, Axis, Plane, PlaneChart, Series, Style
from forseti_dist.report.document import Figure, first_of
from forseti_dist.report.view import DatasetView, spaced

_MOST_CURVES, _MOST_MARKERS = 10, 30
_LOGARITHMIC_RATIO = 50


class _Stop(NamedTuple):
    """One point of a curve."""

    value: Any
    view: DatasetView
    label: str


Curves = dict[str, list[_Stop]]


def model_sweeps(view: DatasetView) -> Iterator[Figure]:
    arms = [view.arms[label] for label in view.finished]
    for parameter in dict.fromkeys(name for arm in arms for name in arm.parameters):
        curves: Curves = {}
        for arm in (arm for arm in arms if parameter in arm.parameters):
            name = label_of(arm.model, _others(arm.parameters, parameter))
            curves.setdefault(name, []).append(_Stop(arm.parameters[parameter], view, arm.label))
        yield from _figure(f"sweep-{parameter}", f"on {view.name}", parameter, curves)


def data_sweeps(views: Sequence[DatasetView]) -> Iterator[Figure]:
    for parameter in dict.fromkeys(name for view in views for name in view.dataset.parameters):
        families: dict[str, list[DatasetView]] = {}
        for view in (view for view in views if parameter in view.dataset.parameters):
            entry = view.dataset.entry or view.name.removesuffix(label_of("", setting_name(view.dataset.parameters)))
            family = label_of(entry, _others(view.dataset.parameters, parameter))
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
    view = next(iter(shown.values()))[0].view
    performance, fairness = view.main_metrics
    metrics = [*performance[:1], *fairness[:1], *performance[1:2], *fairness[1:2]] if fairness else performance[:4]
    planes = [Plane(axis, view.axis(metric), list(_series(shown, styles, axis, metric))) for metric in metrics]
    if planes:
        yield Figure(
            name, f"Means along {parameter} {where}, with 95% intervals that allow for the design",
            PlaneChart(planes, styles),
            details="A hollow marker is constant or chance." * view.dataset.has_rows,
            remark=first_of(len(shown), len(curves), "curves"),
        )  # fmt: skip


def _styles(curves: Curves) -> dict[str, Style]:
    """Curves of one model share its colour, and differ in their dashes."""
    models = [stops[0].view.arms[stops[0].label].model for stops in curves.values()]
    styles = next(iter(curves.values()))[0].view.styles
    dashes = [DASHES[models[:index].count(model) % len(DASHES)] for index, model in enumerate(models)]
    return {title: styles[model]._replace(dash=dash) for title, model, dash in zip(curves, models, dashes, strict=True)}


def _axis(parameter: str, values: list[Any]) -> Axis:
    if not all(type(value) in (int, float) for value in values):
        return Axis(parameter, categories=list(dict.fromkeys(map(str, values))))
    is_wide = min(values) > 0 and max(values) / min(values) >= _LOGARITHMIC_RATIO
    return Axis(parameter, log=is_wide and sorted(values)[len(values) // 2] < max(values) / 4)


def _series(curves: Curves, styles: dict[str, Style], axis: Axis, metric: str) -> Iterator[Series]:
    views = dict.fromkeys(stop.view for stops in curves.values() for stop in stops)
    means, values = (
        {view: view.array.means(metric) for view in views},
        {view: view.array.samples(metric) for view in views},
    )
    for title, stops in curves.items():
        placed = [(axis.categories.index(str(stop.value)) if axis.categories else stop.value, stop) for stop in stops]
        placed.sort(key=lambda pair: pair[0])
        x, style = [at for at, _ in placed], styles[title]
        y = [means[stop.view][stop.view.position[stop.label]] for _, stop in placed]
        band = [
            view.array.design.t_test(values[view][view.position[label]], "greater")[-2:]
            for _, (_, view, label) in placed
        ]
        yield Series(x, y, style._replace(marker=""), band)
        for (at, stop), mean in zip(placed, y, strict=True):
            if len(stops) <= _MOST_MARKERS or stop.view.triviality[stop.label]:
                yield Series([at], [mean], stop.view.style(stop.label)._replace(weight=0.8))
