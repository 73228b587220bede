"""A DataFrame's columns as a fitted model knows them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.data import frames
from forseti_dist.data.spelling import respelled
from forseti_dist.data.table import Column

_FEW_ROWS = 300


class _Known(NamedTuple):
    name: str
    levels: tuple[str, ...] | None
    spellings: frozenset[str]


class Reader:
    """Reads other rows of the columns that a model was trained on."""

    def __init__(self, trained: Sequence[Column], are_groups: bool = False) -> None:
        self._known = [_Known(column.name, column.levels, frozenset(column.levels or ())) for column in trained]
        self._numbers = [index for index, column in enumerate(trained) if column.levels is None]
        self._are_groups = are_groups

    def read(self, frame: pd.DataFrame, positions: Sequence[int]) -> tuple[Column, ...]:
        ready = self._as_they_are(frame, positions) if len(frame) <= _FEW_ROWS else {}
        return tuple(
            ready.get(index) or self._converted(known, frame.iloc[:, position])
            for index, (known, position) in enumerate(zip(self._known, positions, strict=True))
        )

    def _converted(self, known: _Known, values: pd.Series) -> Column:
        column = frames.feature_column(known.name, values, as_numbers=known.levels is None)
        column = column.as_groups() if self._are_groups else column
        return Column(known.name, column.values, column.levels and respelled(column.levels, known.levels or ()))

    def _as_they_are(self, frame: pd.DataFrame, positions: Sequence[int]) -> dict[int, Column]:
        """The columns that need no tidying. On few rows, pandas' work for each column would be most of the time."""
        cells, ready = frame.to_numpy(object).T.take(positions, axis=0), {}
        with suppress(TypeError, ValueError):
            for index, values in zip(self._numbers, cells.take(self._numbers, axis=0).astype(float), strict=True):
                ready[index] = Column(self._known[index].name, values)
        with suppress(TypeError):  # a cell that cannot be hashed
            for index, (name, levels, spellings) in enumerate(self._known):
                if levels and spellings.issuperset(texts := cells[index].tolist()):
                    position = {text: at for at, text in enumerate(dict.fromkeys(texts))}
                    ready[index] = Column(name, np.array([position[text] for text in texts], np.int32), tuple(position))
        return ready
