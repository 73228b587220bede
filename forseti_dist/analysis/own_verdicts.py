"""Verdicts on a user's metric. Nothing is known of it, so trials have measured it on the reference's tricks."""

import numpy as np

from forseti_dist.analysis.counts import Stored
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.rounding import differences
from forseti_dist.analysis.verdicts import AgainstTricks, Judge
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import Manifest
from forseti_dist.metrics.own import MOST_REPETITIONS_ALTERED, SHARES_KEPT
from forseti_dist.store import TRICKS


class OwnJudge(Judge):
    def __init__(self, metric: str, pooled: PooledGroups, stored: Stored, manifest: Manifest) -> None:
        super().__init__(metric, pooled, manifest)
        self._stored, self._sign = stored, -1 if self._array.metrics[metric].better == "higher" else 1
        self._losses = self._sign * self._array.samples(metric)

    def _unfairness(self, arm: int) -> float:
        return float(self._array.design.centre(self._losses[arm]))

    def _p_fairer(self, arm: int, than: int, alpha: float) -> Floats:
        return np.array([self._p_under(arm, self._losses[than]), 0])

    def _p_under(self, arm: int, losses: Floats) -> float:
        return self._array.design.p_value(differences(losses, self._losses[arm, : len(losses)]), "greater")

    def _against_tricks(self, reference: int, fairer: Integers) -> AgainstTricks:
        array, tables = self._array, self._tables(reference)
        rates, balanced = array.values("positive_rate"), array.values("balanced_accuracy")
        found = np.full((3, len(fairer), min(len(array.repetitions), MOST_REPETITIONS_ALTERED)), np.nan)
        for at, table in tables.items():
            for index, arm in enumerate(fairer):
                found[:, index, at] = _like(table, rates[arm, at], balanced[arm, at])
        # With a fixed test set, the reference's own trials also have the spread over fits.
        found += (array.samples(self._metric) - array.values(self._metric))[reference, : found.shape[-1]]
        guessing, moving, both = (
            self._adjusted(fairer, np.array([self._p_under(*each) for each in zip(fairer, trick, strict=True)]))
            for trick in self._sign * found
        )
        means = (self._spread(fairer, array.design.centre(trick)) for trick in found)
        columns = {"diluted_fairness": next(means), "threshold_fairness": next(means)}
        return AgainstTricks(guessing, moving, both, bool(tables), columns)

    def _tables(self, reference: int) -> dict[int, Floats]:
        """By position among the repetitions, as `ScoredRows.under_tricks` gave them."""
        array, metric = self._array, self._array.dataset.own_metrics[self._metric]
        rows = array.rows[reference, :MOST_REPETITIONS_ALTERED]
        keys = {at: metric.tricks_key_of(self._stored.keys.iloc[row]) for at, row in enumerate(rows) if row >= 0}
        stored = self._stored.read([TRICKS], set(keys.values())).reindex(columns=["key", "repetition", TRICKS])
        by_trial = {(key, repetition): table for key, repetition, table in stored.itertuples(index=False)}
        found = {at: by_trial.get((key, array.repetitions[at])) for at, key in keys.items()}
        return {at: table.reshape(-1, 2 + len(SHARES_KEPT)) for at, table in found.items() if table is not None}


def _like(table: Floats, positive_rate: float, balanced_accuracy: float) -> tuple[float, float, float]:
    """The metric by guessing down to a model's skill, by a threshold at its positive rate, and by both."""
    ordered = table[np.argsort(table[:, 0], kind="stable")]
    moved = np.array([np.interp(positive_rate, ordered[:, 0], column) for column in ordered.T])

    def guessed(row: Floats) -> float:
        kept = (balanced_accuracy - 0.5) / (row[1] - 0.5) if row[1] > 0.5 else 1.0
        return float(np.interp(kept, SHARES_KEPT, row[2:]))

    return guessed(table[0]), moved[-1], guessed(moved)
