"""A dataset's stored confusion counts, by repetition, arm and intersectional group."""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.measure import Grouping
from forseti_dist.store import MOST_REPETITIONS_COUNTED


class Stored(NamedTuple):
    """The way from results to what their trials hold besides numbers."""

    keys: pd.Series  # of each result
    read: Callable[[list[str], Collection[str]], pd.DataFrame]  # some columns, of some keys' first repetitions

    def cells(self, array: ResultsArray, columns: list[str], arms: list[int] | slice = slice(None)) -> list[np.ndarray]:
        """Each column as [arm, repetition], with None where nothing is stored."""
        rows = array.rows[arms, : np.searchsorted(array.repetitions, MOST_REPETITIONS_COUNTED)]
        keys = self.keys.iloc[rows.ravel()]
        trials = self.read(columns, set(keys[rows.ravel() >= 0])).reindex(columns=["key", "repetition", *columns])
        wanted = pd.MultiIndex.from_arrays([keys, np.tile(array.repetitions[: rows.shape[1]], len(rows))])
        found = pd.MultiIndex.from_frame(trials[["key", "repetition"]]).get_indexer(wanted).reshape(rows.shape)
        found[rows < 0] = -1
        return [np.append(trials[name].to_numpy(object, na_value=None), np.array([None]))[found] for name in columns]


class Repetition(NamedTuple):
    position: int  # among the arms
    groups: Integers  # among the dataset's
    grouping: Grouping
    counts: Floats  # [arm, group, (tn, fp, fn, tp)], NaN for an arm without a result
    weights: Floats | None = None  # [arm, group, the same four of the weights' squares and then the rows]

    def squares(self, arm: int) -> Floats | None:
        return None if self.weights is None else self.weights[arm, :, :4]


def group_names(text: str) -> list[tuple[str, ...]]:
    """From a trial's `groups`."""
    return [tuple(group.values()) for group in json.loads(text)]


def unpacked(cells: np.ndarray, kind: str, shape: tuple[int, int]) -> Floats:
    """Each arm's stored bytes as an array, of NaN if it has none."""
    found = np.full((len(cells), *shape), np.nan)
    for arm in np.flatnonzero(pd.notna(cells)):
        found[arm] = np.frombuffer(cells[arm], kind).reshape(shape)
    return found


class Counts:
    def __init__(self, array: ResultsArray, stored: Stored, prefix: str = "") -> None:
        self.attributes, self.repetitions = array.dataset.sensitive, []
        self.is_weighted = array.is_weighted
        columns = ["groups", "counts", *["weights"] * self.is_weighted]
        texts, cells, *weighted = stored.cells(array, [prefix + name for name in columns])
        known: dict[tuple[str, ...], int] = {}
        layouts: dict[str, tuple[Integers, Grouping]] = {}
        for position, is_stored in enumerate(pd.notna(texts).T):
            if (text := texts[is_stored.argmax(), position]) not in layouts:
                names = group_names(text)
                layouts[text] = (
                    np.array([known.setdefault(group, len(known)) for group in names]),
                    Grouping.of_names(self.attributes, np.array(names, object), array.dataset.reference_groups),
                )
            counts: Floats = np.full((len(texts), 4 * len(layouts[text][0])), np.nan)
            counts[is_stored] = np.stack(cells[is_stored, position])
            counts = counts.reshape(len(texts), -1, 4)
            weights = unpacked(weighted[0][:, position], "<f8", (counts.shape[1], 5)) if weighted else None
            self.repetitions.append(Repetition(position, *layouts[text], counts, weights))
        self.names = np.array(list(known), object).reshape(-1, len(self.attributes))  # [group, attribute]
