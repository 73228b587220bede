"""Rates by group and intersection: who gains and who loses."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from forseti_dist.analysis.groups import moved_groups
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.metrics.groups import GroupList
from forseti_dist.report.charts import Axis, Heatmap, Mark, Panel, row_charts
from forseti_dist.report.document import MOST_ROWS_SHOWN, Columns, Figure, Note, Table, figures, first_of, tabulate
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import decimal, listed, or_blank, rate_with_interval

RATES = {"positive_rate": "positive rate", "tpr": "true positive rate", "fpr": "false positive rate"}
_MOST_GROUPS, _MOST_MODELS, _MOST_MOVES, _MOST_SMALL_IN_BRIEF = 24, 6, 8, 10
_QUALITIES = {"precision": "precision", "brier": "Brier score", "log_loss": "log loss", "ece": "calibration error"}
_IN_A_TEST_SET = " in a test set"
_NAMES: Columns = {
    "model": lambda row: row.label,
    "attribute": lambda row: row.attribute,
    "group": lambda row: row.group,
}


def rows_or_effective(groups: pd.DataFrame) -> str:
    return "effective rows" if (groups["effective_rows"] != groups["rows"]).any() else "rows"


def star(groups: pd.DataFrame, where: str = "") -> str:
    return f"* marks fewer than {SMALL_GROUP} {rows_or_effective(groups)}{where}."


def effective_column(groups: pd.DataFrame) -> Columns:
    """Only where rows have weights."""
    return {} if rows_or_effective(groups) == "rows" else {"effective": lambda row: f"{row.effective_rows:,.0f}"}


def quality_table(whose: str, groups: pd.DataFrame, texts: Columns) -> Iterator[Table]:
    """Those of precision and the losses that are known."""
    known = [name for name in _QUALITIES if name in groups and groups[name].notna().any()]
    numbers: Columns = {
        _QUALITIES[name]: partial(rate_with_interval, rate=name) if f"{name}_low" in groups else decimal(name)
        for name in known
    }
    if known:
        details = "Intervals are at 95%." + " Noise adds to a small group's calibration error." * ("ece" in known)
        title = f"Precision{' and calibration' * ('ece' in known)} {whose}"
        yield tabulate("group-quality", title, groups, texts, numbers, folded=True, details=details)


def moves(view: DatasetView) -> Iterator[Note]:
    """What the fairest model does to the groups, the largest changes first."""
    for label in view.fairest:
        moved = moved_groups(view.rows_of(view.study.groups), view.dataset.sensitive)
        moved = moved[moved["label"] == label].sort_values("change", key=abs, ascending=False)
        said = [
            f"{verb} the positive rate of {listed(rows['move'], _MOST_MOVES)}"
            for verb, rows in (("lifts", moved[moved["change"] > 0]), ("lowers", moved[moved["change"] < 0]))
            if len(rows)
        ]
        if said:
            yield Note(f"Against {view.reference}, {label} {'; it '.join(said)}.")


def rates(view: DatasetView) -> Iterator[Figure]:
    if len(groups := view.shown_rows_of(view.study.groups)):
        (groups, titles, remark), labels = largest_groups(groups, _MOST_GROUPS), view.key_labels(_MOST_MODELS)
        panels = [
            Panel(Axis(title, "fairer if even over groups"), marks_by_group(view, groups, labels, rate))
            for rate, title in RATES.items()
        ]
        title = f"Rates by group and intersection on {view.name}, pooled over the repetitions"
        remark += first_of(len(labels), len(view.finished), "models and settings")
        yield from figures(
            "groups",
            title,
            row_charts(titles, panels, view.legend(labels)),
            details=star(groups, _IN_A_TEST_SET),
            remark=remark,
        )


def changes(view: DatasetView) -> Iterator[Figure]:
    if view.reference and len(view.shown) > 1:
        groups, titles, remark = largest_groups(view.shown_rows_of(view.study.groups), _MOST_GROUPS)
        others = groups[groups["label"] != view.reference]
        cells = others.pivot(index="label", columns="place", values="change").loc[others["label"].unique()]
        chart = Heatmap.of(cells.rename(index=view.titled, columns=titles.__getitem__), "change in positive rate", True)
        title = f"Lifting a group, or levelling down? Each group's positive rate less that under {view.reference}"
        yield Figure(
            "group-changes", f"{title}, on {view.name}", chart, details=star(groups, _IN_A_TEST_SET), remark=remark
        )


def small_groups(view: DatasetView) -> Iterator[Table]:
    """Under the reference and the fairest model, the largest first."""
    groups, labels = view.rows_of(view.study.groups), view.leads or view.finished[:1]
    if len(small := groups[groups["too_small"].astype(bool) & groups["label"].isin(labels)]):
        small = small.sort_values(["rows", "attribute", "group"], ascending=[False, True, True])
        most = _MOST_SMALL_IN_BRIEF * len(labels) if view.brief else MOST_ROWS_SHOWN
        yield _table("small-groups", f"Groups too small to judge on {view.name}", small, most)


def all_groups(view: DatasetView) -> Iterator[Table]:
    if len(groups := view.shown_rows_of(view.study.groups)):
        yield _table("groups", f"Rates by group on {view.name}", groups, folded=True)
        yield from quality_table(f"by group on {view.name}", groups, _NAMES)


def _table(name: str, title: str, groups: pd.DataFrame, most: int = MOST_ROWS_SHOWN, folded: bool = False) -> Table:
    numbers: Columns = {
        "rows": lambda row: f"{row.rows:,.{0 if row.rows >= 10 else 1}f}",
        **effective_column(groups),
        **{heading: partial(rate_with_interval, rate=rate) for rate, heading in RATES.items()},
        "change": lambda row: or_blank(row.change, sign="+"),
    }
    return tabulate(
        name, f"{title}, with 95% intervals", groups, _NAMES, numbers, most, folded=folded,
        details="Rows are those of one test set, and the change is in positive rate.",
        terminal_columns=("model", "group", "rows", "positive rate"),
    )  # fmt: skip


def largest_groups(groups: pd.DataFrame, most: int) -> tuple[pd.DataFrame, list[str], str]:
    """Their rows, each with its group's `place` in a figure; the places' titles; and a remark on any others."""
    distinct = groups.drop_duplicates(["attribute", "group"]).reset_index(drop=True)
    stars = distinct.get("effective_rows", distinct["rows"]).map(lambda rows: " *" * (rows < SMALL_GROUP))
    kept = distinct.assign(title=group_titles(distinct) + stars).nlargest(most, "rows").sort_index()
    placed = groups.merge(kept[["attribute", "group"]].assign(place=range(len(kept))))
    return placed, kept["title"].tolist(), first_of(len(kept), len(distinct), "groups")


def group_titles(groups: pd.DataFrame) -> list[str]:
    """An intersection is named by its values alone. Those come after the attributes that they are of."""
    attributes = groups["attribute"].unique()[:-1]
    intersection = GroupList.title(attributes) if len(attributes) > 1 else None
    return [
        group if attribute == intersection else f"{attribute}: {group}"
        for attribute, group in zip(groups["attribute"], groups["group"], strict=True)
    ]


def marks_by_group(view: DatasetView, groups: pd.DataFrame, labels: list[str], column: str) -> list[Mark]:
    return [
        Mark(place, value, view.style(label), lane=labels.index(label))
        for label, place, value in groups[["label", "place", column]].itertuples(index=False)
        if label in labels
    ]
