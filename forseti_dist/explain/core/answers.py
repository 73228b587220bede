"""The ways to ask a model about rows, and which of them each explanation takes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats, Integers, Table
from forseti_dist.explain.core.settings import FAVOURABLE, Interval
from forseti_dist.explain.core.tables import Score, columns_of, laid_out_as

_ROWS_TRIED = 200
_ROUNDING = 1e-4


class Answers(NamedTuple):
    """They differ only for an outside model, whose `predict` need not cut its probabilities at one half."""

    score: Score  # from one half up wherever the model accepts, and otherwise in the order of its probabilities
    probability: Score
    decision: Score  # quicker than the score, and as good where only the side of one half counts

    @classmethod
    def alike(cls, score: Score) -> Answers:
        return cls(score, score, score)

    def for_outcome(self, wanted: Interval) -> Score:
        """One side of one half stands for the model's decision. Any other interval is one of probabilities."""
        return self.score if tuple(wanted) in (FAVOURABLE, (0, THRESHOLD)) else self.probability

    def for_metrics(self, need_ranks: bool, threshold: float) -> Score:
        return self.probability if threshold != THRESHOLD else self.score if need_ranks else self.decision

    def steadied(self, table: Table) -> Answers:
        """Decisions that are drawn at random cannot be explained, so the probabilities then stand in for them."""
        rows = np.resize(np.arange(len(columns_of(table)[0].values)), _ROWS_TRIED)
        for answers in (self, self.alike(self.probability)):
            ask = partial(_asked, answers.decision, table)
            if _are_alike(found := ask(rows), ask(rows[::-1])[::-1]):
                # A quota would give the favourable decision to some of any rows, and to not all of them.
                alone = (side for side in (found >= THRESHOLD, found < THRESHOLD) if side.any())
                if all(_are_alike(found[side], ask(rows[side])) for side in alone):
                    return answers
                break
        raise InputError(
            "this model's decision for a row changes with the other rows or by chance, so it cannot be explained. "
            "If it draws its decisions, give it a `predict_proba` with their chances."
        )


def _asked(score: Score, table: Table, rows: Integers) -> Floats:
    return score(laid_out_as(table, [column.take(rows) for column in columns_of(table)]))


def _are_alike(scores: Floats, others: Floats) -> bool:
    return bool(np.abs(scores - others).max() < _ROUNDING)
