"""Accuracy against fairness, and the ROC curves."""

from collections.abc import Iterator

import pandas as pd

from forseti_dist.report.document import Figure, Item, tabulate
from forseti_dist.report.drawing.planes import Plane, Series, plane_chart
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import INK, MUTED
from forseti_dist.report.drawing.styles import DASHES, Style
from forseti_dist.report.sections.view import View, gap_axis, metric_axis
from forseti_dist.report.wording import GAP, arrow, number, or_blank

_FRONT, _DILUTED = Style(INK, None, dash=()), Style(MUTED, None, dash=DASHES[1])
_MOST_NAMED, _MOST_CURVES = 12, 9


def fronts(view: View) -> Iterator[Item]:
    for (x, y), points in view.part(view.study.fronts).groupby(["x", "y"], sort=False):
        on_gaps = [points[f"{axis}_gap"].notna().any() for axis in "xy"]
        axes = [
            gap_axis(str(name)) if is_gap else metric_axis(str(name))
            for name, is_gap in zip((x, y), on_gaps, strict=True)
        ]
        points = points.assign(
            **{
                f"at_{axis}": points[f"{axis}_{'gap' if is_gap else 'mean'}"]
                for axis, is_gap in zip("xy", on_gaps, strict=True)
            }
        )
        yield _front_figure(view, str(x), str(y), axes, points)
        if points["setting"].any() and len(best := points[points["on_front"].astype(bool)]):
            columns = {
                "model": lambda row: row.label,
                f"gap on {x} ↓": lambda row: or_blank(row.x_gap),
                f"{x}{arrow(x)}": lambda row: number(row.x_mean),
                f"gap on {y} ↓": lambda row: or_blank(row.y_gap),
                f"{y}{arrow(y)}": lambda row: number(row.y_mean),
                "model's hypervolume ↑": lambda row: number(row.hypervolume),
            }
            caption = f"The front of {x} and {y} on {view.name}."
            yield tabulate(f"{view.name}-front-{x}-{y}", caption, best.sort_values("x_mean"), columns, folded=True)


def roc_curves(view: View) -> Iterator[Item]:
    roc, aucs = view.part(view.study.roc), view.means("auc")
    labels = [label for label in view.key_labels(_MOST_CURVES) if not view.arms[label].is_dummy]
    curves = {
        f"{view.titled(label)}, AUC {number(aucs[label])}": Series(
            [0, *points["fpr"]],
            [0, *points["tpr"]],
            view.style(label)._replace(marker=None, dash=DASHES[index % len(DASHES)]),
        )
        for index, label in enumerate(labels)
        if len(points := roc[roc["label"] == label])
    }
    if curves:
        coin = Series([0, 1], [0, 1], _DILUTED, weight=0.5)
        axes = Axis("false positive rate", "lower is better"), Axis("true positive rate", "higher is better")
        scene = plane_chart(
            [Plane(*axes, [coin, *curves.values()])], {name: each.style for name, each in curves.items()}, 330
        )
        caption = (
            f"Mean ROC curves on {view.name}, over the first repetitions. The AUC is the mean of all, and the "
            "diagonal is a coin."
        )
        yield Figure(f"{view.name}-roc", caption, scene)


def _front_figure(view: View, x: str, y: str, axes: list[Axis], points: pd.DataFrame) -> Figure:
    front = points[points["on_front"].astype(bool)].sort_values("at_x")
    lines = (
        {"Pareto front": Series(front["at_x"].tolist(), front["at_y"].tolist(), _FRONT, weight=0.7)}
        if len(front) > 1
        else {}
    )
    caption = f"Mean {y} against mean {x} on {view.name}. No model on the front is beaten on both."
    if points[["x_gap", "y_gap"]].notna().any(axis=None):
        caption += f" A metric between groups is shown by its gap: {GAP}."
    if diluted := _diluted(view, x, y):
        lines[f"{view.reference}, diluted"] = diluted
        caption += (
            f" The dashed line is {view.reference} with more and more of its decisions replaced at random, at its "
            "own positive rate. It is a guide only: a verdict dilutes it to each model's positive rate and balanced "
            "accuracy, and also moves its threshold."
        )
    legend = {name: line.style for name, line in lines.items()} | {
        model: view.styles[model] for model in points["model"]
    }
    if any(view.triviality[label] for label in points["label"]):
        legend["hollow: constant or chance"] = Style(MUTED, hollow=True)
    named = set(view.shown if len(view.shown) <= _MOST_NAMED else [view.reference, *view.fairest])
    marks = [
        Series(
            [row.at_x],
            [row.at_y],
            view.style(row.label),
            names=[row.label] * (row.label in named),
            tips=[f"{row.label}: {x} {number(row.x_mean)}, {y} {number(row.y_mean)}"],
            weight=1.25 if len(points) < 100 else 0.7,
        )
        for row in points.itertuples()
    ]
    plane = Plane(axes[0], axes[1], [*lines.values(), *marks])
    return Figure(f"{view.name}-front-{x}-{y}", caption, plane_chart([plane], legend))


def _diluted(view: View, x: str, y: str) -> Series | None:
    baseline = view.part(view.study.baseline).rename(columns={"gap": view.fairness})
    if baseline.empty or not {x, y} <= set(baseline):
        return None
    return Series(baseline[x].tolist(), baseline[y].tolist(), _DILUTED)
