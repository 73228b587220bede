"""Accuracy against fairness, and the ROC curves."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd

from forseti_dist.report.charts import DASHES, INK, MUTED, Axis, Plane, PlaneChart, Series, Style
from forseti_dist.report.document import Columns, Figure, Item, tabulate
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import GAP, number, or_blank

_FRONT, _DILUTED = Style(INK, "", dash="-", weight=0.7), Style(MUTED, "", dash="--")
_MOST_NAMED, _MOST_CURVES = 12, 9


def fronts(view: DatasetView) -> Iterator[Item]:
    for index, ((x, y), points) in enumerate(view.rows_of(view.study.fronts).groupby(["x", "y"], sort=False)):
        # A metric between groups is placed by its gap.
        places = {f"at_{axis}": points[f"{axis}_{'gap' if _is_gap(points, axis) else 'mean'}"] for axis in "xy"}
        figure = _front_figure(view, x, y, points := points.assign(**places))
        figure.plot_name = "trade-off" * (index == 0)
        yield figure
        if points["setting"].any() and len(best := points[points["on_front"].astype(bool)].sort_values("x_mean")):
            numbers: Columns = {
                f"gap on {x} ↓": lambda row: or_blank(row.x_gap),
                view.arrowed(x): lambda row: number(row.x_mean),
                f"gap on {y} ↓": lambda row: or_blank(row.y_gap),
                view.arrowed(y): lambda row: number(row.y_mean),
                "model's hypervolume ↑": lambda row: number(row.hypervolume),
            }
            title = f"The front of {x} and {y} on {view.name}"
            yield tabulate(figure.name, title, best, {"model": lambda row: row.label}, numbers, folded=True)


def roc_curves(view: DatasetView) -> Iterator[Figure]:
    roc, aucs = view.rows_of(view.study.roc), view.means("auc")
    labels = [label for label in view.key_labels(_MOST_CURVES) if not view.arms[label].is_dummy]
    curves = {
        f"{view.titled(label)}, AUC {number(aucs[label])}": Series(
            [0, *points["fpr"]], [0, *points["tpr"]], view.style(label)._replace(marker="", dash=dash)
        )
        for label, dash in zip(labels, cycle(DASHES))
        if len(points := roc[roc["label"] == label])
    }
    if curves:
        coin = Series([0, 1], [0, 1], _DILUTED._replace(weight=0.5))
        axes = Axis("false positive rate", "lower is better"), Axis("true positive rate", "higher is better")
        chart = PlaneChart(
            [Plane(*axes, [coin, *curves.values()])], {name: each.style for name, each in curves.items()}, 330
        )
        title = f"Mean ROC curves on {view.name}, over the first repetitions"
        yield Figure("roc", title, chart, details="The AUC is the mean of all, and the diagonal is a coin.")


def _is_gap(points: pd.DataFrame, axis: str) -> bool:
    return bool(points[f"{axis}_gap"].notna().any())


def _front_figure(view: DatasetView, x: str, y: str, points: pd.DataFrame) -> Figure:
    front = points[points["on_front"].astype(bool)].sort_values("at_x")
    lines = {"Pareto front": Series(front["at_x"].tolist(), front["at_y"].tolist(), _FRONT)} if len(front) > 1 else {}
    details = "No model on the front is beaten on both."
    if _is_gap(points, "x") or _is_gap(points, "y"):
        details += f" A metric between groups is shown by its gap: {GAP}."
    if diluted := _diluted(view, x, y):
        lines[f"{view.reference}, diluted"] = diluted
        details += (
            f" The dashed line is {view.reference} with more and more of its decisions replaced at random, at its "
            "own positive rate. It is a guide only: a verdict dilutes it to each model's positive rate and balanced "
            "accuracy, and also moves its threshold."
        )
    legend = {name: line.style for name, line in lines.items()}
    legend |= {model: view.styles[model] for model in points["model"]}
    if any(view.triviality[label] for label in points["label"]):
        legend["hollow: constant or chance"] = Style(MUTED, hollow=True)
    named, weight = view.shown if len(view.shown) <= _MOST_NAMED else view.leads, 1.25 if len(points) < 100 else 0.7
    marks = [
        Series([at_x], [at_y], view.style(label)._replace(weight=weight), name=label * (label in named))
        for label, at_x, at_y in points[["label", "at_x", "at_y"]].itertuples(index=False)
    ]
    plane = Plane(view.axis(x, _is_gap(points, "x")), view.axis(y, _is_gap(points, "y")), [*lines.values(), *marks])
    return Figure(
        f"front-{x}-{y}", f"Mean {y} against mean {x} on {view.name}", PlaneChart([plane], legend), details=details
    )


def _diluted(view: DatasetView, x: str, y: str) -> Series | None:
    baseline = view.rows_of(view.study.baseline).rename(columns={"gap": view.fairness})
    if baseline.empty or not {x, y} <= set(baseline):
        return None
    return Series(baseline[x].tolist(), baseline[y].tolist(), _DILUTED)
