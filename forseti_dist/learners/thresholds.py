"""A threshold per group, around any model (Zeng, Dobriban and Cheng 2022)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo

from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Floats, Integers, Table, intersect
from forseti_dist.errors import InputError
from forseti_dist.learners.base import BELOW_HALF, Fitted, Learner, Rows, check_attribute, chosen_attributes
from forseti_dist.learners.standard import Logistic
from forseti_dist.seeds import random_stream
from forseti_dist.spec import Number, Whole, mistake

Group = tuple[str, ...]  # its value of each attribute

_BISECTIONS = 40
_ABOVE_ALL = 1 + 1e-9


@dataclass(frozen=True)
class FittedThresholds:
    base: Fitted
    attribute: str | None
    thresholds: dict[Group, float]  # any other group keeps one half

    def score(self, table: Table, threads: int = 1) -> Floats:
        """The base's score, stretched on either side of the group's threshold so that this lands on one half."""
        group, names = _groups(table, self.attribute)
        threshold = np.array([self.thresholds.get(name, 0.5) for name in names]).take(group)
        score = self.base.score(table, threads)
        with np.errstate(divide="ignore", invalid="ignore"):
            below = np.minimum(score / threshold / 2, BELOW_HALF)
            above = np.fmax(0.5 + (score - threshold) / (1 - threshold) / 2, 0.5)
        return np.where(score < threshold, below, above)


def _base(given: Any, info: ValidationInfo) -> Learner:
    base = info.context["parse"](given) if info.context else given
    if not isinstance(base, Learner) or base.is_reference:
        raise mistake("should be a model that learns from the features, such as {kind: logistic}")
    return base


class GroupThreshold(Learner):
    """Any model, with each group's threshold moved until their rates agree."""

    base: Annotated[Learner, PlainValidator(_base)] = Field(Logistic(), description="the model, of any kind")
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
    def uses_seed(self) -> bool:
        return self.base.uses_seed

    def code_identity(self) -> list[Any]:
        return [self.base.version, *self.base.code_identity()]

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)
        try:
            self.base.check(sensitive)
        except InputError as error:
            raise InputError(f"base.{error}") from None

    def load(self) -> None:
        self.base.load()

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedThresholds:
        table, fit = train.table, (self.base, seed if self.uses_seed else None)
        group, names = _groups(table, self.attribute)
        base = train.derive(("base", fit), lambda: self.base.fit(train, seed, threads))
        if len(names) < 2:
            return FittedThresholds(base, self.attribute, {})
        score = train.derive(
            ("held out", fit, self.folds),
            lambda: self._held_out_scores(table, seed, threads) if self.folds > 1 else base.score(table, threads),
        )
        if self.criterion == "equal_opportunity":
            group, score = group[table.label == 1], score[table.label == 1]
        sizes = np.bincount(group)
        present = np.flatnonzero(sizes)
        by_group = np.split(score[np.argsort(group)], np.cumsum(sizes[present])[:-1])
        found = equalising_thresholds(by_group, self.tolerance, _PRICES[self.criterion])
        return FittedThresholds(base, self.attribute, {names[g]: t for g, t in zip(present, found, strict=True)})

    def _held_out_scores(self, table: Table, seed: int, threads: int) -> Floats:
        """Each row's score from a fit to the other folds."""
        fold, score = _deal(table, self.folds), np.empty(len(table.label))
        for held in np.unique(fold):
            rest, rows = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
            score[rows] = self.base.fit(Rows(table.take(rest)), seed, threads).score(table.take(rows), threads)
        return score


# What moving a group's threshold costs in accuracy, per row that counts for its rate. At the most
# accurate thresholds that are fair, these prices sum to zero.
_PRICES: dict[str, Callable[[Floats], Floats]] = {
    "parity": lambda threshold: threshold - 0.5,
    "equal_opportunity": lambda threshold: 2 - 1 / np.maximum(threshold, 1e-12),
}


def equalising_thresholds(scores: Sequence[Floats], tolerance: float, price: Callable[[Floats], Floats]) -> list[float]:
    """Thresholds that bring all groups' rates into one band. A group that is inside it keeps one half."""
    sizes, curves = np.array([len(group) for group in scores]), [_threshold_by_rate(group) for group in scores]

    def for_band(lowest_rate: float) -> Floats:
        strictest, mildest = np.array([np.interp([lowest_rate, lowest_rate + tolerance], *c) for c in curves]).T
        return np.clip(0.5, mildest, strictest)

    low, high = 0.0, 1 - tolerance
    for _ in range(_BISECTIONS):
        thresholds = for_band(middle := (low + high) / 2)
        if (total := sizes @ price(thresholds)) == 0:
            break
        low, high = (middle, high) if total > 0 else (low, middle)
    return thresholds.tolist()


def _threshold_by_rate(score: Floats) -> tuple[Floats, Floats]:
    """Points to interpolate. A score sits at the middle of its ties, so a rate gets the nearest one possible."""
    distinct, ties = (values[::-1] for values in np.unique(score, return_counts=True))
    return np.r_[0, (np.cumsum(ties) - ties / 2) / len(score), 1], np.r_[_ABOVE_ALL, distinct, 0]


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
    stratum = intersect(table.sensitive, rows)[0] + rows * table.label.astype(np.int64)
    fold = np.empty(rows, np.int64)
    fold[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(rows) % folds
    return fold
