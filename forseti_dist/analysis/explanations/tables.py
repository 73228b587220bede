"""Stored explanations as the tables of `Study.explanations`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from forseti_dist.analysis.explanations.stored import Stored
from forseti_dist.data.table import Column
from forseti_dist.explain import tabulation
from forseti_dist.explain.core.importance import Importances
from forseti_dist.job.manifest import ExplanationRecord

if TYPE_CHECKING:
    from forseti_dist.explain.search.fronts import Candidates

Found = dict[str, Any]
Tables = Iterator[tuple[str, pd.DataFrame]]

_OF_MODEL = ("dataset", "model", "setting")
COLUMNS = {
    "importance": (*_OF_MODEL, "method", "metric", "column", "repeat", "importance"),
    "ice": (*_OF_MODEL, "column", "row", "value", "position", "score"),
    "counterfactuals": (
        *_OF_MODEL, "row", "candidate", "column", "original", "value", "changed", "score", "o1", "o2", "o3", "o4",
    ),
    "recourse": (
        *_OF_MODEL, "attribute", "group", "rows", "share_with_counterfactual", "mean_changes", "mean_distance",
        "flip_rate", "p_share", "p_changes",
    ),
    "not_found": (*_OF_MODEL, "search", "row"),
    "rules": (*_OF_MODEL, "rule", "rows", "positive_rate"),
    "label_correlations": ("dataset", "column", "correlation"),
}  # fmt: skip


_ID, WEIGHT = "id", "weight"


def id_header(record: ExplanationRecord) -> str | None:
    """The data's own name for its IDs, unless one of these tables has a column of that name."""
    is_taken = any(record.id_column in (WEIGHT, "label", *names) for names in COLUMNS.values())
    return _ID if is_taken else record.id_column


def explanation_tables(stored: Stored) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for record in stored.records:
        entries = stored.rows_of(record)
        for name, frame in _tables_of(record, entries, stored):
            named = frame.assign(dataset=record.dataset, model=record.model, setting=record.setting)
            table = named[[*COLUMNS[name], *[WEIGHT] * (WEIGHT in named)]]
            if (header := id_header(record)) and "row" in table:
                table.insert(COLUMNS[name].index("row") + 1, header, _ids_of(table["row"], entries))
            parts.setdefault(name, []).append(table)
    # An empty part would spoil the columns' types.
    return {name: pd.concat([*filter(len, each)] or each[:1], ignore_index=True) for name, each in parts.items()}


def _ids_of(rows: pd.Series, entries: list[list[Found]]) -> Any:
    named = (each for populations in entries for each in populations if "ids" in each)
    ids = {
        row: person
        for each in named
        for row, person in zip(each["rows"] if "rows" in each else [each["row"]], each["ids"], strict=True)
    }
    are_numbers = not any(isinstance(person, str) for person in ids.values())
    return pd.array([ids[row] for row in rows], "Int64" if are_numbers else "str")


def _tables_of(record: ExplanationRecord, entries: list[list[Found]], stored: Stored) -> Tables:
    if record.kind == "counterfactuals":
        yield from _counterfactuals(entries, record.most or 1)
    elif record.kind == "recourse":
        flips = next(each for each in stored.records if each.kind == "flips" and each.subject == record.subject)
        for (groups,) in stored.rows_of(flips):
            yield from _recourse(entries, groups)
    elif record.kind in _WHOLE:
        for (found,) in entries:
            yield from _WHOLE[record.kind](found)


def ice_weights(table: pd.DataFrame) -> pd.Series:
    """Of each line of `ice`. A dataset without weights may share the table with one that has them."""
    return table[WEIGHT].fillna(1.0) if WEIGHT in table else pd.Series(1.0, table.index)


def ice_means(table: pd.DataFrame, *by: str) -> pd.Series:
    weight, keys = ice_weights(table), [table[name] for name in by]
    return (table["score"] * weight).groupby(keys, sort=False).sum() / weight.groupby(keys, sort=False).sum()


def _permutation(found: Found) -> Tables:
    importances = Importances(found["columns"], *(np.array(found[name]) for name in Importances._fields[1:]))
    frame = tabulation.importance_frame(importances, found["metrics"], found["columns"])
    yield "importance", frame.assign(method="permutation")


def _kl(found: Found) -> Tables:
    yield "importance", pd.DataFrame(found).assign(method="kl", metric="", repeat=0)


def _tree(found: Found) -> Tables:
    importances = _with_dummies_named(tabulation.tree_importance_frame(found["importances"]))
    yield "importance", importances.assign(method="tree", metric="", repeat=0)
    yield "rules", tabulation.rule_frame(found["rules"])
    yield "label_correlations", _with_dummies_named(tabulation.correlation_frame(found["correlations"]))


def _with_dummies_named(frame: pd.DataFrame) -> pd.DataFrame:
    dummies = zip(frame["column"], frame["category"], strict=True)
    return frame.assign(column=[name if pd.isna(category) else f"{name} = {category}" for name, category in dummies])


def _ice(found: Found) -> Tables:
    rows, points = len(found["rows"]), len(found["values"])
    cells = {
        "row": np.repeat(found["rows"], points),
        "value": found["values"] * rows,
        "position": found["positions"] * rows,
        "score": np.ravel(found["scores"]),
    }
    if "weights" in found:
        cells[WEIGHT] = np.repeat(found["weights"], points)
    yield "ice", pd.DataFrame(cells).assign(column=found["column"])


_WHOLE = {"permutation": _permutation, "kl": _kl, "tree": _tree, "ice": _ice}


def _counterfactuals(rows: list[list[Found]], most: int) -> Tables:
    cells = [cell for populations in rows for cell in _cells(populations, most)]
    frame = pd.DataFrame(cells, columns=COLUMNS["counterfactuals"][len(_OF_MODEL) :])
    yield "counterfactuals", frame.astype({"o3": int})
    yield _not_found("counterfactuals", [row[0]["row"] for row in rows if not any(each["texts"] for each in row)])


def _cells(populations: list[Found], most: int) -> Iterator[tuple]:
    """One row's populations merged into one front, a line for each cell."""
    from forseti_dist.explain.search.fronts import merge, thin

    if not (populations := [each for each in populations if each["texts"]]):
        return
    first, fronts = populations[0], list(map(_front_of, populations))
    texts = {
        values.tobytes(): text
        for each, front in zip(populations, fronts, strict=True)
        for values, text in zip(front.values, each["texts"], strict=True)
    }
    for candidate, (values, score, objectives, _) in enumerate(zip(*thin(merge(fronts), most), strict=True)):
        for column, original, value in zip(first["columns"], first["original"], texts[values.tobytes()], strict=True):
            yield first["row"], candidate, column, original, value, value != original, score, *objectives


def _front_of(found: Found) -> "Candidates":
    from forseti_dist.explain.search.fronts import Candidates

    return Candidates._make(map(np.array, found["front"]))


def _recourse(rows: list[list[Found]], groups: Found) -> Tables:
    from forseti_dist.explain.search.recourse import Costs, Flips, by_group, differences

    numbers = np.array([populations[0]["row"] for populations in rows], int)
    searched, least = pd.Index(groups["rows"]).get_indexer(numbers), np.full((len(groups["rows"]), 2), np.nan)
    for position, populations in zip(searched, rows, strict=True):
        least[position] = np.fmin.reduce([each["least"] for each in populations])
    costs = Costs(np.isin(groups["rows"], numbers), *least.T)
    attributes = [
        Column(each["name"], np.array(each["values"]), tuple(each["levels"])) for each in groups["attributes"]
    ]
    flips = [Flips(np.array(each["flipped"]), np.array(each["shift"])) for each in groups["attributes"]]
    weight = np.array(groups["weights"]) if "weights" in groups else None
    lines = [line for each, flip in zip(attributes, flips, strict=True) for line in by_group(each, costs, flip, weight)]
    yield "recourse", _audit(pd.DataFrame(lines), pd.DataFrame(differences(attributes, costs, groups["seed"])))
    yield _not_found("recourse", numbers[np.isnan(costs.changes[searched])].tolist())


def _audit(groups: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    p_values = tests.pivot(index="attribute", columns="measure", values="p_adjusted")
    return groups.assign(
        rows=groups["rejected"],
        share_with_counterfactual=groups["share_found"],
        p_share=groups["attribute"].map(p_values["share_found"]),
        p_changes=groups["attribute"].map(p_values["changes"]),
    )


def _not_found(search: str, rows: list[int]) -> tuple[str, pd.DataFrame]:
    return "not_found", pd.DataFrame({"row": np.array(rows, int)}).assign(search=search)
