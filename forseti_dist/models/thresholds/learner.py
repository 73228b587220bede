"""A threshold per group, around any model (Zeng, Dobriban and Cheng 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import random_stream
from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Floats, Integers, Table, intersect
from forseti_dist.models.learner import (
    BELOW_HALF,
    Base,
    FitCache,
    Fitted,
    Wrapper,
    check_attribute,
    chosen_attributes,
    gives_scores,
    order_by_group,
    split_by_group,
)
from forseti_dist.models.linear.learner import Logistic
from forseti_dist.models.thresholds.equalising import PRICES, UNMOVED, Cut, equalising_cuts, lottery

Group = tuple[str, ...]  # its value of each attribute

_ROWS_PER_COARSE_SCORE = 10
_LEAST_ERROR_RATIO = 0.9


@dataclass(frozen=True)
class FittedThresholds:
    base: Fitted
    attribute: str | None
    cuts: dict[Group, Cut]  # any other group keeps one half
    gives_probabilities = False  # its scores are stretched

    @property
    def gives_scores(self) -> bool:
        return gives_scores(self.base)

    def score(self, table: Table, threads: int = 1) -> Floats:
        """The base's score, stretched on either side of the group's threshold so that this lands on one half."""
        group, names = _groups(table, self.attribute)
        threshold, share = np.array([self.cuts.get(name, UNMOVED) for name in names]).T.take(group, axis=1)
        score = self.base.score(table, threads)
        accepted = score > threshold
        if len(tied := np.flatnonzero(score == threshold)):
            accepted[tied] = lottery([column.take(tied) for column in table.features]) < share[tied]
        with np.errstate(divide="ignore", invalid="ignore"):
            below = np.fmin(score / threshold / 2, BELOW_HALF)
            above = np.fmax(0.5 + (score - threshold) / (1 - threshold) / 2, 0.5)
        return np.where(accepted, above, below)


class GroupThreshold(Wrapper):
    """Any model, with each group's threshold moved until their rates agree."""

    slow_imports: ClassVar = Logistic.slow_imports  # the usual base's

    base: Base = Field(Logistic(), description="the model, of any kind")
    criterion: Literal["parity", "equal_opportunity"] = Field(
        "parity", description="equalise positive rates, or true positive rates"
    )
    tolerance: Number = Field(0.0, ge=0, le=1, description="gap that may remain between the groups' rates")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for the intersections")
    folds: Whole = Field(5, ge=1, le=100, description="folds that give held-out scores; 1 holds none out")

    @property
    def predicts_from_sensitive(self) -> bool:
        return True

    @property
    def takes_weights(self) -> bool:
        return False

    @property
    def only_attribute(self) -> str | None:
        reads_others = self.base.predicts_from_sensitive and self.base.only_attribute != self.attribute
        return None if reads_others else self.attribute

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)
        super().check(sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedThresholds:
        table, fit = train.table, (self.base, seed if self.uses_seed else None)
        group, names = _groups(table, self.attribute)
        base = train.derive(("base", fit), lambda: self.base.fit(train, seed, threads))
        if len(names) < 2:
            return FittedThresholds(base, self.attribute, {})
        score = train.derive(("scores", fit, self.folds), lambda: self._typical_scores(base, train, seed, threads))
        if self.criterion == "equal_opportunity":
            group, score = group[table.label == 1], score[table.label == 1]
        present, by_group = split_by_group(score, group)
        found = equalising_cuts(by_group, self.tolerance, PRICES[self.criterion])
        return FittedThresholds(base, self.attribute, {names[g]: cut for g, cut in zip(present, found, strict=True)})

    def _typical_scores(self, base: Fitted, train: FitCache, seed: int, threads: int) -> Floats:
        """Scores for the training rows that are distributed as `base`'s will be on new rows."""
        table = train.table
        own = base.score(table, threads)
        if self.folds == 1:
            return own
        held_out = self.base.held_out_scores(train, _deal(table, self.folds), seed, threads)
        # A shallow tree has a few scores, which no other fold's tree shares, and little room to overfit.
        is_coarse = len(np.unique(own)) * _ROWS_PER_COARSE_SCORE <= len(own)
        own_error, held_out_error = (np.square(score - table.label).sum() for score in (own, held_out))
        return own if is_coarse and own_error >= _LEAST_ERROR_RATIO * held_out_error else held_out


def _groups(table: Table, attribute: str | None) -> tuple[Integers, list[Group]]:
    columns = chosen_attributes(table, attribute)
    group, levels = intersect(columns, row_count(table.features))
    names = [tuple((c.levels or ())[level] for c, level in zip(columns, row, strict=True)) for row in levels.tolist()]
    return group, names


def _deal(table: Table, folds: int) -> Integers:
    """Each row's fold, with labels and groups spread evenly. All settings get the same, and so can share fits."""
    rows = len(table.label)
    if not 2 <= np.count_nonzero(table.label) <= rows - 2:
        raise InputError("holding rows out needs two training rows of each class. Set folds to 1.")
    shuffled = random_stream(0).permutation(rows)
    group, levels = intersect(table.sensitive, rows)
    stratum = group + len(levels) * table.label.astype(np.int64)
    fold = np.empty(rows, np.int64)
    fold[shuffled[order_by_group(stratum[shuffled])]] = np.arange(rows) % folds
    return fold
