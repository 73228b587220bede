"""Counterfactuals as a DataFrame."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.data.table import Integers
from forseti_dist.explain.api import inputs
from forseti_dist.explain.api.codecs import Numbers, with_changes
from forseti_dist.explain.api.searching import Searched, search, settings_from
from forseti_dist.explain.api.subject import Subject
from forseti_dist.explain.core.settings import FAVOURABLE
from forseti_dist.explain.search.fronts import Candidates, join, thin

_MOST_ROWS_NAMED = 5


@inputs.taking_any_table
def counterfactuals(
    model: Any,
    rows: Any,
    reference: Any,
    *,
    fixed: Any = (),
    bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
    allowed: Mapping[Any, Sequence] | None = None,
    directions: Mapping[Any, str] | None = None,
    categorical: Any = (),
    positive: Any = None,
    wanted: tuple[float, float] = FAVOURABLE,
    sensitive_features: Any = None,
    most: int | None = None,
    population: int = 100,
    generations: int = 50,
    populations: int = 1,
    random_state: Any = 0,
    workers: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The small, plausible changes that would give each row the wanted outcome.

    Args:
        model: A fitted classifier or pipeline, or a function from a DataFrame to each row's
            probability of the favourable outcome.
        rows: The rows to explain.
        reference: Background data, usually the training rows. They set each column's range and categories,
            and what counts as plausible.
        fixed: Columns that never change.
        bounds: A number's least and most, by column; None for that of the background data.
        allowed: The categories that a column may hold.
        directions: "up" or "down", for numbers and ordered categoricals that move one way only.
        categorical: Columns of numbers that are codes of categories.
        positive: The classifier's favourable class. Only 0/1, -1/1 and boolean classes imply it.
        wanted: The lowest and highest probability that count as the outcome. At the default a classifier's
            `predict` decides.
        sensitive_features: The rows' sensitive attributes, if the model reads them and they are not columns.
        most: Return only so many per row, spread over the front. The sparsest is always among them.
        population: Candidates kept, and bred in each generation.
        generations: Rounds of breeding.
        populations: Searches per row, each with its own seed, merged into one front.
        random_state: A row's result depends on this and on its values, not on the other rows.
        workers: Ray workers, or 0 for this process. By default Ray starts only for long work.
        progress: Show the progress of long work on standard error.

    Returns:
        A line per counterfactual, each row's sparsest first: the rows' columns, `row` (its index label),
        `score`, and the objectives `o1` to `o4`. If the rows have a column of one of those names, ours
        gains an underscore. Rows without a line are named in a warning, and in
        `attrs["already_wanted"]` and `attrs["not_found"]`.
    """
    budget = {"wanted": wanted, "population": population, "generations": generations, "populations": populations}
    settings = settings_from("counterfactuals", fixed, bounds, allowed, directions, **budget)
    if most is not None:
        inputs.require_count("most", most)
    subject = Subject(model, rows, "rows", positive, sensitive_features)
    searched = search(subject, reference, settings, categorical, inputs.seed_from(random_state), workers, progress)

    fronts = searched.fronts if most is None else [thin(front, most) for front in searched.fronts]
    counts, searched_rows = np.array([len(front.scores) for front in fronts], int), np.flatnonzero(searched.rejected)
    found, owners = join([Candidates.none(len(subject.headers)), *fronts]), np.repeat(searched_rows, counts)
    labels = _labels(subject.frame.index)
    result = _frame(subject.frame, searched, found, owners, labels)
    result.attrs = {
        "already_wanted": labels[~searched.rejected].tolist(),
        "not_found": labels[searched_rows[counts == 0]].tolist(),
    }
    _warn_of(result.attrs["already_wanted"], "the outcome is already the wanted one for", "already_wanted")
    _warn_of(
        result.attrs["not_found"], "no counterfactual was found within the constraints and budget for", "not_found"
    )
    return result


def _labels(index: pd.Index) -> pd.Index:
    if index.has_duplicates:
        warnings.warn("the rows' index repeats labels, so rows are named by their positions", stacklevel=4)
        return pd.RangeIndex(len(index))
    return index.to_flat_index()


def _frame(
    rows: pd.DataFrame, searched: Searched, found: Candidates, owners: Integers, labels: pd.Index
) -> pd.DataFrame:
    columns = dict(rows.take(owners).reset_index(drop=True).items())
    changed = (found.values != searched.values[owners]) & ~np.isnan(found.values)
    for position, (header, codec) in enumerate(searched.encoded.codecs.items()):
        if (where := changed[:, position]).any():
            values = found.values[where, position]
            new = codec.decode(values if isinstance(codec, Numbers) else values.astype(np.intp))
            columns[header] = with_changes(columns[header], where, new)
    o1, o2, o3, o4 = found.objectives.T
    ours = {"row": labels.take(owners), "score": found.scores, "o1": o1, "o2": o2, "o3": o3.astype(int), "o4": o4}
    for name, column in ours.items():
        while name in columns:
            name += "_"
        columns[name] = column
    return pd.DataFrame(columns, copy=False)


def _warn_of(labels: list, what: str, key: str) -> None:
    if labels:
        named = ", ".join(map(repr, labels[:_MOST_ROWS_NAMED])) + ", ..." * (len(labels) > _MOST_ROWS_NAMED)
        warnings.warn(f"{what} {len(labels):,} of the rows: {named}. See attrs[{key!r}].", stacklevel=4)
