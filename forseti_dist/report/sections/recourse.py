"""What would have to change for a different decision, row by row and by group."""

import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from forseti_dist.analysis.explanations.tables import id_header
from forseti_dist.base.errors import counted, some_of
from forseti_dist.report.charts import Axis, Panel, row_charts
from forseti_dist.report.document import Columns, Item, Note, Table, figures, first_of, tabulate
from forseti_dist.report.sections.explanations import by_model, explanation, is_weighted
from forseti_dist.report.sections.groups import largest_groups, marks_by_group
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import chance, decimal, or_blank

_MOST_ROWS, _MOST_CANDIDATES, _MOST_COLUMNS, _MOST_GROUPS = 4, 4, 10, 24
_MOST_NAMED = 5
_LONG_FRACTION = re.compile(r"^-?\d{1,5}\.\d{7,}(e-\d+)?$")
_OBJECTIVES = {"score": 3, "o1": 3, "o2": 3, "o3": 0, "o4": 3}  # with their decimals
_MEASURES = {
    "share_with_counterfactual": Axis("has a counterfactual", "share; higher is better", including=(0, 1)),
    "mean_changes": Axis("columns to change", "lower is better", including=(0,)),
    "mean_distance": Axis("distance", "lower is better", including=(0,)),
    "flip_rate": Axis("flip rate", "lower is better", including=(0,)),
}


def counterfactuals(view: DatasetView) -> Iterator[Item]:
    for index, (label, cells) in enumerate(by_model(explanation(view, "counterfactuals"))):
        table = _counterfactual_table(view, label, cells)
        table.folded = index > 0
        yield table
    yield from _not_found(view, "counterfactuals")


def recourse(view: DatasetView) -> Iterator[Item]:
    table = explanation(view, "recourse")
    if table.empty:
        return
    (groups, titles, remark), labels = largest_groups(table, _MOST_GROUPS), [label for label, _ in by_model(table)]
    panels = [Panel(axis, marks_by_group(view, groups, labels, measure)) for measure, axis in _MEASURES.items()]
    title = f"Recourse by group on {view.name}"
    details = (
        "The flip rate is the share of decisions that change with the sensitive value alone, and * marks a small group."
    )
    remark += first_of(len(labels), table["label"].nunique(), "models")
    yield from figures(
        "recourse", title, row_charts(titles, panels, view.legend(labels)), details=details, remark=remark
    )
    texts: Columns = {"model": lambda row: row.label, "group": lambda row: f"{row.attribute}: {row.group}"}
    numbers: Columns = {
        "rows": lambda row: f"{row.rows:,.0f}",
        **{axis.title: decimal(name) for name, axis in _MEASURES.items()},
        "p of share": lambda row: "" if pd.isna(row.p_share) else chance(row.p_share),
        "p of changes": lambda row: "" if pd.isna(row.p_changes) else chance(row.p_changes),
    }
    yield tabulate("recourse", title, table, texts, numbers)
    if is_weighted(view):
        yield Note("Shares and means are weighted. The counts and p-values are of the sample's rows, each taken once.")
    yield from _not_found(view, "recourse")


def _not_found(view: DatasetView, search: str) -> Iterator[Note]:
    table = explanation(view, "not_found")
    for label, own in by_model(table[table["search"] == search] if len(table) else table):
        people = ", ".join(_names(view, own[:_MOST_NAMED])) + ", …" * (len(own) > _MOST_NAMED)
        rows = f"{counted(len(own), 'rejected row')}: {people if _id_header(view) else some_of(own['row'].tolist())}"
        yield Note(f"Under {label}, the search found nothing for {rows}. explanations/not_found.csv names all.")


def _id_header(view: DatasetView) -> str | None:
    records = (each for each in view.study.blueprint.explanations if each.dataset == view.name)
    return next(filter(None, map(id_header, records)), None)


def _names(view: DatasetView, lines: pd.DataFrame) -> list[str]:
    """Of each line's person. One ID may have several rows, and a row may have none."""
    header = _id_header(view)
    ids = lines[header] if header else [None] * len(lines)
    return [
        f"row {row}" if pd.isna(person) else f"{header} {person} (row {row})"
        for row, person in zip(lines["row"], ids, strict=True)
    ]


def _counterfactual_table(view: DatasetView, label: str, cells: pd.DataFrame) -> Table:
    """A row's candidates stand side by side, so the table is no wider where many columns change."""
    people = list(islice(cells.groupby("row", sort=False), _MOST_ROWS))
    width = min(_MOST_CANDIDATES, max(own["candidate"].nunique() for _, own in people))
    rows: list[list[str]] = []
    marked: set[tuple[int, int]] = set()
    for _, own in people:
        candidates = [each.set_index("column") for _, each in islice(own.groupby("candidate", sort=False), width)]
        title = _names(view, own[:1])[0] + " (has the outcome)" * bool((own["o3"] == 0).all())
        for index, (texts, changed) in enumerate(_lines(candidates, view.dataset.numbers)):
            marked |= {(len(rows), 3 + position) for position in changed}
            rows.append([title * (index == 0), *texts, *[""] * (width + 2 - len(texts))])
    header = ["", "column", "is", "could be", *["or"] * (width - 1)]
    return Table(
        f"counterfactuals-{label}", f"Counterfactuals for {label} on {view.name}", cells, header, rows,
        len(header), marked,
        details="Changed cells are in bold, and columns that do not change are left out. Lower is better for o1 "
        "(distance from the wanted score), o2 (distance from the row), o3 (columns changed) and o4 (distance from the "
        "nearest training row).", remark=first_of(len(people), cells["row"].nunique(), "rows"),
    )  # fmt: skip


def _lines(candidates: list[pd.DataFrame], numbers: list[str]) -> Iterator[tuple[list[str], list[int]]]:
    """One row's lines, each with the candidates that change it. The sparsest one's columns come first."""
    changes = [each.index[each["changed"].astype(bool)] for each in candidates]
    names = list(dict.fromkeys(name for changed in sorted(changes, key=len) for name in changed))
    for name in names[:_MOST_COLUMNS]:
        cells = [candidates[0]["original"][name], *(each["value"][name] for each in candidates)]
        texts = ["" if pd.isna(cell) else str(cell) for cell in cells]
        yield (
            [name, *(_rounded(texts) if name in numbers else texts)],
            [at for at, changed in enumerate(changes) if name in changed],
        )
    if len(names) > _MOST_COLUMNS:
        yield [f"and {len(names) - _MOST_COLUMNS:,} more, in the CSV file"], []
    for name, decimals in _OBJECTIVES.items():
        yield [f"({name})", "", *(or_blank(each[name].iloc[0], decimals) for each in candidates)], []


def _rounded(texts: list[str]) -> list[str]:
    """Long fractions, unless that would hide a change."""
    short = [_LONG_FRACTION.sub(lambda found: f"{float(found[0]):.6g}", text) for text in texts]
    return short if len(set(short)) == len(set(texts)) else texts
