"""Rates by group and intersection: who gains and who loses."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.report.document import Figure, Item, Note, Table, figures, first_of, tabulate
from forseti_dist.report.drawing.heatmap import heatmap
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.sections.view import View
from forseti_dist.report.wording import moves, number, or_blank, rate_with_interval

RATES = {"positive_rate": "positive rate", "tpr": "true positive rate", "fpr": "false positive rate"}
_MOST_GROUPS, _MOST_MODELS = 24, 6


def group_rates(view: View) -> Iterator[Item]:
    groups = view.shown_part(view.study.groups)
    if groups.empty:
        return
    names = largest_groups(groups, _MOST_GROUPS)
    kept = groups.merge(names[["attribute", "group", "title", "place"]])
    remark = f"* marks fewer than {SMALL_GROUP} rows in a test set."
    remark += first_of(len(names), len(groups.drop_duplicates(["attribute", "group"])), "groups")
    yield from _moves(view)
    yield from _rates(view, kept, names["title"], remark)
    yield from _changes(view, kept, names["title"], remark)
    if len(small := view.small_groups()):
        yield _table(f"{view.name}-small-groups", f"Groups too small to judge on {view.name}", small, folded=False)
    yield _table(f"{view.name}-groups", f"Rates by group on {view.name}", groups, folded=True)


def _rates(view: View, groups: pd.DataFrame, titles: pd.Series, remark: str) -> Iterator[Figure]:
    labels = view.key_labels(_MOST_MODELS)
    panels = [
        Panel(Axis(title, "fairer if even over groups"), _marks(view, groups, labels, rate))
        for rate, title in RATES.items()
    ]
    legend = {view.titled(label): view.style(label) for label in labels}
    caption = f"Rates by group and intersection on {view.name}, pooled over the repetitions. {remark}"
    caption += first_of(len(labels), len(view.finished), "models and settings")
    return figures(f"{view.name}-groups", caption, row_charts(titles.tolist(), panels, legend))


def _changes(view: View, groups: pd.DataFrame, titles: pd.Series, remark: str) -> Iterator[Figure]:
    if len(others := groups[groups["label"] != view.reference]) and view.reference:
        changes = others.pivot(index="label", columns="place", values="change").loc[others["label"].unique()]
        scene = heatmap(changes.rename(index=view.titled, columns=titles), "change in positive rate", diverging=True)
        caption = (
            f"Lifting a group, or levelling down? Each group's positive rate less that under {view.reference}, on "
            f"{view.name}. {remark}"
        )
        yield Figure(f"{view.name}-group-changes", caption, scene)


def _table(name: str, title: str, groups: pd.DataFrame, folded: bool) -> Table:
    columns: dict[str, Callable[[Any], str]] = {
        "model": lambda row: row.label,
        "attribute": lambda row: row.attribute,
        "group": lambda row: row.group,
        "rows": lambda row: f"{row.rows:,.{0 if row.rows >= 10 else 1}f}",
        **{heading: partial(rate_with_interval, rate=rate) for rate, heading in RATES.items()},
        "change": lambda row: or_blank(row.change, sign="+"),
    }
    caption = f"{title}, with 95% intervals. Rows are those of one test set, and the change is in positive rate."
    return tabulate(name, caption, groups, columns, folded)


def largest_groups(groups: pd.DataFrame, most: int) -> pd.DataFrame:
    """In their own order, each with its `place` and a `title`."""
    distinct = groups.drop_duplicates(["attribute", "group"]).reset_index(drop=True)
    stars = distinct["rows"].map(lambda rows: " *" * (rows < SMALL_GROUP))
    kept = distinct.assign(title=group_titles(distinct) + stars).nlargest(most, "rows").sort_index()
    return kept.assign(place=range(len(kept))).reset_index(drop=True)


def group_titles(groups: pd.DataFrame) -> list[str]:
    """An intersection is named by its values alone."""
    attributes = set(groups["attribute"])
    return [
        group if attribute.partition(" & ")[0] in attributes - {attribute} else f"{attribute}: {group}"
        for attribute, group in zip(groups["attribute"], groups["group"], strict=True)
    ]


def _marks(view: View, groups: pd.DataFrame, labels: list[str], rate: str) -> list[Mark]:
    return [
        Mark(place, value, view.style(label), lane=labels.index(label), tip=f"{label}, {title}: {number(value)}")
        for label, place, title, value in groups[["label", "place", "title", rate]].itertuples(index=False)
        if label in labels
    ]


def _moves(view: View) -> Iterator[Note]:
    for row in view.verdicts[view.verdicts["label"].isin(view.fairest)].itertuples():
        if said := "; it ".join(moves(row)):
            yield Note(f"Against {view.reference}, {row.label} {said}.")
