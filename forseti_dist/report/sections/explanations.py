"""Why the models decide as they do: importances, ICE curves, rules, and what goes with the label."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.analysis.explanations.tables import WEIGHT, ice_means, ice_weights
from forseti_dist.base.errors import counted
from forseti_dist.report.charts import (
    INK,
    MUTED,
    Axis,
    Mark,
    Panel,
    Plane,
    PlaneChart,
    Series,
    Style,
    box_mark,
    row_charts,
)
from forseti_dist.report.document import Columns, Figure, Item, Note, figures, first_of, tabulate
from forseti_dist.report.view import DatasetView, spaced
from forseti_dist.report.wording import decimal, first_choices, number, or_blank

_MOST_COLUMNS, _MOST_EXPLAINED, _MOST_CURVES, _MOST_PLANES, _MOST_VALUES = 20, 8, 40, 6, 25
_MEAN = Style(INK, "", dash="-", weight=1.4)
_SHARES = np.linspace(0, 1, 201)
_NUMBER = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?")
_OPEN_ABOVE = re.compile(r"(?i)\b(over|above)\b|[>≥+]")
_METHODS = {"permutation": "Permutation importance", "kl": "KL weights", "tree": "Entropy importance"}


def explanation(view: DatasetView, name: str) -> pd.DataFrame:
    """This dataset's rows of that table, or none."""
    table = view.study.explanations.get(name)
    return pd.DataFrame() if table is None else view.rows_of(table)


def is_weighted(view: DatasetView) -> bool:
    return WEIGHT in view.dataset.row_columns


def by_model(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return spaced(list(table.groupby("label", sort=False)), _MOST_EXPLAINED) if len(table) else []


def choices(view: DatasetView) -> Iterator[Note]:
    explained = {(task.dataset, task.model) for task in view.study.blueprint.explanations}
    for row in first_choices(view.study):
        if row.dataset == view.name and (row.dataset, row.model) in explained:
            yield Note(f"Below, {row.model} is {row.chosen}, which it chose in the first repetition.")


def importances(view: DatasetView) -> Iterator[Item]:
    table = explanation(view, "importance")
    if table.empty:
        return
    table = table.assign(metric=table["metric"].astype(object).fillna(""))
    for (method, metric), rows in table.groupby(["method", "metric"], sort=False):
        title = f"{_METHODS.get(method, method)}{f' for {metric}' * bool(metric)} on {view.name}"
        found = rows.groupby(["label", "column"], sort=False)["importance"].agg(["mean", "std", "min", "max"])
        yield from _importance(view, f"importance-{method}-{metric}", title, found.reset_index())


def _importance(view: DatasetView, name: str, title: str, found: pd.DataFrame) -> Iterator[Item]:
    order = found["mean"].abs().groupby(found["column"]).max().sort_values(ascending=False, kind="stable")
    columns, ends = order.index[:_MOST_COLUMNS].tolist(), (found["min"].min(), found["max"].max())
    panels = [
        Panel(Axis(view.titled(label), "importance", including=ends), _bars(view, own, columns), 0)
        for label, own in by_model(found)
    ]
    repeats = "Bars are means, and lines the range of the repeats." * bool(found["std"].notna().any())
    cuts = first_of(len(columns), len(order), "columns") + first_of(len(panels), found["label"].nunique(), "models")
    yield from figures(name, title, row_charts(columns, panels), details=repeats, remark=cuts)
    texts: Columns = {"model": lambda row: row.label, "column": lambda row: row.column}
    numbers: Columns = {"importance": decimal("mean"), "standard deviation": lambda row: or_blank(row.std)}
    ordered = found.sort_values(["label", "mean"], ascending=[True, False])
    yield tabulate(name, title, ordered, texts, numbers, folded=True)


def ice_curves(view: DatasetView) -> Iterator[Item]:
    table = explanation(view, "ice")
    for column, rows in table.groupby("column", sort=False) if len(table) else ():
        models = by_model(rows)[:_MOST_PLANES]
        mean = "weighted mean" if is_weighted(view) else "mean"
        legend = {
            f"{mean} over {counted(rows['row'].nunique(), 'row')} (partial dependence)": _MEAN,
            "one row": Style(MUTED, "", dash="-"),
        }
        details = f"Each thin line is one row's score as only {column} changes, for up to {_MOST_CURVES} rows."
        remark = first_of(len(models), rows["label"].nunique(), "models")
        remark += _values_left_out(rows) * bool(rows["position"].isna().all())
        chart = PlaneChart([_ice_plane(view, label, str(column), own) for label, own in models], legend)
        yield Figure(f"ice-{column}", f"ICE curves for {column} on {view.name}", chart, details=details, remark=remark)
        if rows["position"].isna().all():
            yield from _ice_boxes(view, str(column), models)


def rules(view: DatasetView) -> Iterator[Item]:
    rate = "weighted " * is_weighted(view) + "positive rate"
    numbers: Columns = {"rows": lambda row: f"{row.rows:,.0f}", rate: decimal("positive_rate")}
    for label, rows in by_model(explanation(view, "rules")):
        title = f"The rules of {label} on {view.name}, the commonest first"
        ordered = rows.sort_values("rows", ascending=False)
        yield tabulate(f"rules-{label}", title, ordered, {"rule": lambda row: row.rule}, numbers, folded=len(rows) > 12)


def label_correlations(view: DatasetView) -> Iterator[Item]:
    table = explanation(view, "label_correlations")
    if table.empty:
        return
    table = table.dropna(subset="correlation").sort_values("correlation", ascending=False)
    strongest = table[table["correlation"].abs().rank(ascending=False, method="first") <= _MOST_COLUMNS]
    marks = [Mark(row, value, Style(MUTED), is_bar=True) for row, value in enumerate(strongest["correlation"])]
    name, title = "label-correlations", f"Correlations with the favourable label on {view.name}"
    charts = row_charts(strongest["column"].tolist(), [Panel(Axis("correlation with the label"), marks, 0)])
    yield from figures(name, title, charts, remark=first_of(len(strongest), len(table), "columns"))
    numbers: Columns = {"correlation": lambda row: number(row.correlation, sign="+")}
    yield tabulate(name, title, table, {"column": lambda row: row.column}, numbers, folded=True)


def _bars(view: DatasetView, found: pd.DataFrame, columns: list[str]) -> list[Mark]:
    return [
        Mark(columns.index(row.column), row.mean, view.style(row.label), (row.min, row.max), is_bar=True)
        for row in found.itertuples()
        if row.column in columns
    ]


def _values_shown(rows: pd.DataFrame) -> list[str]:
    """Categories that all hold numbers, as ranges of ages do, go by those."""
    numbers = {value: list(map(float, _NUMBER.findall(value))) for value in rows["value"].unique()[:_MOST_VALUES]}
    in_order = sorted(numbers, key=lambda value: (numbers[value], bool(_OPEN_ABOVE.search(value))))
    return in_order if all(numbers.values()) else list(numbers)


def _values_left_out(rows: pd.DataFrame) -> str:
    return first_of(_MOST_VALUES, rows["value"].nunique(), "values")


def _ice_plane(view: DatasetView, label: str, column: str, rows: pd.DataFrame) -> Plane:
    names = _values_shown(rows) if rows["position"].isna().all() else []
    if names:
        rows = rows.assign(position=rows["value"].map({name: at for at, name in enumerate(names)}))
    scores = rows.pivot_table(index="row", columns="position", values="score")
    x, thin = scores.columns.tolist(), Style(view.style(label).colour, "", dash="-", weight=0.45, opacity=0.45)
    curves = [Series(x, each, thin) for each in spaced(scores.to_numpy().tolist(), _MOST_CURVES)]
    mean = Series(x, ice_means(rows, "position")[x].tolist(), _MEAN)
    return Plane(Axis(column, categories=names), Axis("score", including=(0, 1)), [*curves, mean], view.titled(label))


def _ice_boxes(view: DatasetView, column: str, models: list[tuple[str, pd.DataFrame]]) -> Iterator[Figure]:
    values = _values_shown(models[0][1])
    panels = []
    for label, rows in models:
        marks = []
        means = ice_means(rows, "value")
        for value, own in rows[rows["value"].isin(values)].groupby("value"):
            scores = own["score"].to_numpy()
            if is_weighted(view):  # as many equal rows as the box needs
                scores = np.quantile(scores, _SHARES, method="inverted_cdf", weights=ice_weights(own).to_numpy())
            marks.append(box_mark(values.index(value), scores, means[value], view.style(label)))
        panels.append(Panel(Axis(view.titled(label), "score", including=(0, 1)), marks))
    title = f"Scores on {view.name} when each explained row is given each value of {column}"
    details = f"Markers are means; boxes hold 50% of the {'weight' if is_weighted(view) else 'rows'}, and lines 95%."
    remark = _values_left_out(models[0][1])
    yield from figures(f"ice-distribution-{column}", title, row_charts(values, panels), details=details, remark=remark)
