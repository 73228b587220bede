"""Why the models decide as they do: importances, ICE curves, rules, and what goes with the label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.report.document import Figure, Item, figures, first_of, tabulate
from forseti_dist.report.drawing.planes import Plane, Series, plane_chart
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import INK, MUTED
from forseti_dist.report.drawing.styles import Style
from forseti_dist.report.sections.view import View, spaced
from forseti_dist.report.wording import number, or_blank

_MOST_COLUMNS, _MOST_EXPLAINED, _MOST_CURVES, _MOST_PLANES, _MOST_VALUES = 20, 8, 40, 6, 25
_METHODS = {"permutation": "Permutation importance", "kl": "KL weights", "tree": "Entropy importance"}


def explanation(view: View, name: str) -> pd.DataFrame:
    """This dataset's rows of that table, or none."""
    table = view.study.explanations.get(name)
    return pd.DataFrame() if table is None else view.part(table)


def by_model(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return spaced(list(table.groupby("label", sort=False)), _MOST_EXPLAINED) if len(table) else []


def importances(view: View) -> Iterator[Item]:
    table = explanation(view, "importance")
    for (method, metric), rows in (
        table.fillna({"metric": ""}).groupby(["method", "metric"], sort=False) if len(table) else ()
    ):
        name = f"{view.name}-importance-{method}-{metric}"
        title = f"{_METHODS.get(method, method)}{f' for {metric}' * bool(metric)} on {view.name}"
        found = (
            rows.groupby(["label", "column"], sort=False)["importance"].agg(["mean", "std", "min", "max"]).reset_index()
        )
        order = found["mean"].abs().groupby(found["column"]).max().sort_values(ascending=False, kind="stable")
        columns = order.index[:_MOST_COLUMNS].tolist()
        panels = [Panel(Axis(view.titled(label)), _bars(view, own, columns), 0) for label, own in by_model(found)]
        caption = (
            f"{title}. Bars are means, and lines the range of any "
            f"repeats.{first_of(len(columns), len(order), 'columns')}"
        )
        yield from figures(name, caption, row_charts(columns, panels))
        texts = {
            "model": lambda row: row.label,
            "column": lambda row: row.column,
            "importance": lambda row: number(row.mean),
            "standard deviation": lambda row: or_blank(row.std),
        }
        yield tabulate(
            name, f"{title}.", found.sort_values(["label", "mean"], ascending=[True, False]), texts, folded=True
        )


def ice_curves(view: View) -> Iterator[Item]:
    table = explanation(view, "ice")
    for column, rows in table.groupby("column", sort=False) if len(table) else ():
        models = by_model(rows)[:_MOST_PLANES]
        legend = {
            "mean over all rows (partial dependence)": Style(INK, None, dash=()),
            "one row": Style(MUTED, None, dash=()),
        }
        caption = (
            f"ICE curves for {column} on {view.name}. Each thin line is one row's score as only {column} changes, "
            f"for up to {_MOST_CURVES} rows.{first_of(len(models), rows['label'].nunique(), 'models')}"
        )
        planes = [_ice_plane(view, label, str(column), own) for label, own in models]
        yield Figure(f"{view.name}-ice-{column}", caption, plane_chart(planes, legend))
        if rows["position"].isna().all():
            yield from _ice_boxes(view, str(column), models)


def rules(view: View) -> Iterator[Item]:
    columns = {
        "rule": lambda row: row.rule,
        "rows": lambda row: f"{row.rows:,.0f}",
        "positive rate": lambda row: number(row.positive_rate),
    }
    for label, rows in by_model(explanation(view, "rules")):
        caption = f"The rules of {label} on {view.name}, the commonest first."
        yield tabulate(
            f"{view.name}-rules-{label}", caption, rows.sort_values("rows", ascending=False), columns, len(rows) > 12
        )


def label_correlations(view: View) -> Iterator[Item]:
    table = explanation(view, "label_correlations")
    if table.empty:
        return
    table = table.dropna(subset="correlation").sort_values("correlation", ascending=False)
    strongest = table[table["correlation"].abs().rank(ascending=False, method="first") <= _MOST_COLUMNS]
    marks = [
        Mark(row, value, Style(MUTED), is_bar=True, tip=number(value))
        for row, value in enumerate(strongest["correlation"])
    ]
    name, title = f"{view.name}-label-correlations", f"Correlations with the favourable label on {view.name}."
    scenes = row_charts(strongest["column"].tolist(), [Panel(Axis("correlation with the label"), marks, 0)])
    yield from figures(name, title + first_of(len(strongest), len(table), "columns"), scenes)
    columns = {"column": lambda row: row.column, "correlation": lambda row: number(row.correlation, sign="+")}
    yield tabulate(name, title, table, columns, folded=True)


def _bars(view: View, found: pd.DataFrame, columns: list[str]) -> list[Mark]:
    return [
        Mark(
            columns.index(row.column),
            row.mean,
            view.style(row.label),
            (row.min, row.max),
            is_bar=True,
            tip=f"{row.label}, {row.column}: {number(row.mean)}",
        )
        for row in found.itertuples()
        if row.column in columns
    ]


def _ice_plane(view: View, label: str, column: str, rows: pd.DataFrame) -> Plane:
    if rows["position"].isna().all():
        names = rows["value"].unique().tolist()[:_MOST_VALUES]
        axis, rows = (
            Axis(column, view.titled(label), categories=names),
            rows.assign(position=rows["value"].map(dict(zip(names, range(len(names)), strict=True)))),
        )
    else:
        axis = Axis(column, view.titled(label))
    scores = rows.pivot_table(index="row", columns="position", values="score")
    x, thin = scores.columns.tolist(), view.style(label)._replace(marker=None, dash=())
    curves = [
        Series(x, each, thin, weight=0.45, opacity=0.45) for each in spaced(scores.to_numpy().tolist(), _MOST_CURVES)
    ]
    mean = Series(x, scores.mean().tolist(), Style(INK, None, dash=()), weight=1.4)
    return Plane(axis, Axis("score", including=(0, 1)), [*curves, mean])


def _ice_boxes(view: View, column: str, models: list[tuple[str, pd.DataFrame]]) -> Iterator[Figure]:
    values = models[0][1]["value"].unique().tolist()[:_MOST_VALUES]
    panels = []
    for label, rows in models:
        marks = []
        for value, scores in rows[rows["value"].isin(values)].groupby("value")["score"]:
            low, lower, upper, high = np.quantile(scores, (0.025, 0.25, 0.75, 0.975))
            marks.append(
                Mark(
                    values.index(value),
                    scores.mean(),
                    view.style(label),
                    (low, high),
                    (lower, upper),
                    tip=number(scores.mean()),
                )
            )
        panels.append(Panel(Axis(view.titled(label), "score", including=(0, 1)), marks))
    caption = (
        f"Scores on {view.name} when every row is given each value of {column}. Markers are means; boxes hold 50% "
        "of the rows, and lines 95%."
    )
    yield from figures(f"{view.name}-ice-distribution-{column}", caption, row_charts(values, panels))
