"""Mean ROC curves, and how often each edge of a network was learned, over the repetitions that keep them."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.metrics.definitions import ROC_FALSE_POSITIVE_RATES

ROC_COLUMNS = ["dataset", "model", "setting", "fpr", "tpr"]
NETWORK_COLUMNS = ["dataset", "model", "setting", "parent", "child", "share", "in_first"]


class Diagnostics:
    def __init__(self, keys: pd.Series, diagnosed: pd.DataFrame) -> None:
        kept = diagnosed.reindex(columns=["key", "repetition", "roc", "edges"]).dropna()
        self._keys, self._repetitions = keys, kept["repetition"].nunique()
        self._kept = {(key, repetition): (roc, edges) for key, repetition, roc, edges in kept.itertuples(index=False)}

    def roc(self, array: ResultsArray) -> pd.DataFrame:
        rows = [
            (*names, *point)
            for names, kept in self._by_arm(array)
            for point in zip(ROC_FALSE_POSITIVE_RATES, np.mean([roc for roc, _ in kept], axis=0), strict=True)
        ]
        return pd.DataFrame(rows, columns=ROC_COLUMNS)

    def networks(self, array: ResultsArray) -> pd.DataFrame:
        """`in_first` marks the first repetition's edges, which together are one learned graph."""
        rows = []
        for names, kept in self._by_arm(array):
            graphs = [list(map(tuple, json.loads(edges))) for _, edges in kept]
            times = Counter(edge for graph in graphs for edge in graph)
            rows += [(*names, *edge, count / len(graphs), edge in graphs[0]) for edge, count in times.items()]
        return pd.DataFrame(rows, columns=NETWORK_COLUMNS)

    def _by_arm(self, array: ResultsArray) -> Iterator[tuple[tuple[str, str, str], list]]:
        first = 1 if array.dataset.design == "fixed" else self._repetitions
        for arm, rows in zip(array.arms, array.rows[:, :first], strict=True):
            trials = ((self._keys.iloc[row], at) for row, at in zip(rows, array.repetitions, strict=False) if row >= 0)
            if kept := [self._kept[trial] for trial in trials if trial in self._kept]:
                yield (array.dataset.name, arm.model, arm.setting), kept
