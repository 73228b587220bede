"""A user's metric: the rows that it is given, and its values when a reference's decisions are altered."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import MISSING, Bytes, Column, Floats
from forseti_dist.interop.code.function import OwnFunction

if TYPE_CHECKING:
    import pandas as pd

OWN_COLUMNS = ("label", "score", "decision", "weight")
MOST_REPETITIONS_ALTERED = 100
# Shares of the decisions that stay, and positive rates to move the threshold to. They are close where rates are rare.
SHARES_KEPT = np.linspace(0, 1, 5)
_POSITIVE_RATES = np.sin(np.linspace(0, np.pi / 2, 14)[1:-1]) ** 2
_FLAGS = {"true": True, "false": False}


def as_written(levels: Sequence[str]) -> list[Any]:
    """Groups that are numbers or flags, as such: `rows.sex == 1` would match no text."""
    if set(levels) <= {*_FLAGS, MISSING}:
        return [_FLAGS.get(level, level) for level in levels]
    with suppress(ValueError):
        numbers = [level if level == MISSING else int(level) for level in levels]
        if list(map(str, numbers)) == list(levels):
            return numbers
    return list(levels)


@lru_cache(maxsize=256)
def _groups_type(levels: tuple[str, ...], present: tuple[int, ...]) -> Any:
    """Their values if those are plain, and else a type of categories."""
    import pandas as pd

    written = as_written(levels)
    values = [written[level] for level in present]
    return pd.CategoricalDtype(values) if any(isinstance(each, str) for each in written) else np.array(values)


def _group_block(column: Column) -> Any:
    import pandas as pd

    present = np.flatnonzero(np.bincount(column.values))
    kind, codes = _groups_type(column.levels or (), tuple(present.tolist())), present.searchsorted(column.values)
    if isinstance(kind, np.ndarray):
        return kind.take(codes)[None]
    return pd.Categorical.from_codes(codes, dtype=kind, validate=False)


@lru_cache(maxsize=16)
def _header(*attributes: str) -> "pd.Index":
    import pandas as pd

    return pd.Index([*OWN_COLUMNS, *attributes])


class ScoredRows:
    """Labelled, grouped rows, on which any scores can be measured."""

    def __init__(self, label: Bytes, sensitive: Sequence[Column], weight: Floats | None, seed: int = 0) -> None:
        self._label, self._seed = label, seed
        self._weight = np.ones(len(label)) if weight is None else weight
        self._groups, self._header = list(map(_group_block, sensitive)), _header(*(each.name for each in sensitive))

    def frame(self, score: Floats, decision: np.ndarray) -> "pd.DataFrame":
        """A copy each time, which the function may change. The usual constructor would take longer than a fit."""
        import pandas as pd
        from pandas.api.internals import create_dataframe_from_blocks

        blocks = [
            (np.array([self._label, decision], np.int64), np.array([0, 2])),
            (np.array([score, self._weight], float), np.array([1, 3])),
            *((groups.copy(), np.array([at])) for at, groups in enumerate(self._groups, 4)),
        ]
        return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(score)), self._header.view())

    def measure(self, metric: OwnFunction, score: Floats, decision: np.ndarray) -> float:
        return self.of_frame(metric, self.frame(score, decision))

    def of_frame(self, metric: OwnFunction, frame: "pd.DataFrame") -> float:
        return metric.as_number(metric(frame, self._seed))

    def under_tricks(self, metric: OwnFunction, score: Floats, decision: np.ndarray) -> Floats:
        """[threshold, (positive rate, balanced accuracy, the metric at each of `SHARES_KEPT`)], with its own first.

        A decision that does not stay is swapped, with its score, for that of a row drawn at random.
        """
        random, weight = random_stream(self._seed), self._weight
        luck, other = random.random_sample(len(score)), random.choice(len(score), len(score), p=weight / weight.sum())
        order = np.lexsort((random.random_sample(len(score)), -score))
        reached = np.empty(len(score))
        reached[order] = (weight[order].cumsum() - weight[order] / 2) / weight.sum()
        found = []
        for moved in (decision, *(reached < rate for rate in _POSITIVE_RATES)):
            refused, accepted = (np.bincount(self._label, weight * each, 2) for each in (~moved, moved))
            rates = accepted / np.maximum(refused + accepted, np.finfo(float).tiny)
            sources = (np.where(luck < share, np.arange(len(score)), other) for share in SHARES_KEPT)
            values = [if_defined(self.measure, metric, score[source], moved[source]) for source in sources]
            found.append([accepted.sum() / weight.sum(), (1 + rates[1] - rates[0]) / 2, *values])
        return np.array(found)


def if_defined(measure: Callable[..., float], *arguments: Any) -> float:
    """Among altered rows a group may have no favourable decision, which a metric's author never meant to meet."""
    with suppress(ArithmeticError, LookupError, ValueError), np.errstate(all="ignore"):
        return measure(*arguments)
    return np.nan
