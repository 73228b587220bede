"""Which rows train and which test."""

import hashlib
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PrivateAttr, model_validator

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.base.spec import JobPath, Number, Spec, Whole, mistake
from forseti_dist.data.conditions import Condition
from forseti_dist.data.recipe import Name
from forseti_dist.data.table import Bytes, Integers, Table

if TYPE_CHECKING:
    import pyarrow as pa

Design = Literal["independent", "resplits", "fixed"]
Share = Annotated[Number, Field(gt=0, lt=1)]
Mask = NDArray[np.bool_]
_USUAL_TEST_SIZE = 0.3
_MOST_DEALS = 200


class Split(Spec):
    test_size: Share | None = Field(None, description="share of the rows in each random test set; by default 0.3")
    folds: Whole | None = Field(None, ge=2, le=1000, description="k-fold: each repetition tests the next fold")
    test_file: JobPath | None = Field(None, description="a fixed test set")
    train: dict[str, Condition] = Field({}, description="by column: the rows that train; by default all but `test`")
    test: dict[str, Condition] = Field({}, description="by column: the rows that test. Each listed value is a dataset")
    group: Name | None = Field(None, description="a column whose equal values stay on one side")
    validation_size: Share = Field(0.3, description="share of the training rows on which settings are selected")
    _tested: dict[str, Condition] = PrivateAttr({})

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = ("test_size", "folds", "test_file", "train" if self.train else "test")
        if len(given := [key for key in ways if getattr(self, key)]) > 1:
            raise mistake(f"give either {given[0]} or {given[1]}", given[1])
        return self

    @property
    def test_share(self) -> float:
        return 1 / self.folds if self.folds else self.test_size or _USUAL_TEST_SIZE

    @property
    def conditions(self) -> list[tuple[str, Condition]]:
        return [*self.train.items(), *self.test.items()]

    @property
    def is_fixed(self) -> bool:
        return bool(self.test_file or self.conditions)

    @property
    def tested(self) -> dict[str, Condition]:
        """Which of the test rows one dataset takes."""
        return self._tested

    def by_test_value(self) -> list["Split"]:
        """One for each combination of the values that `test` lists."""
        listed = {name: each for name, condition in self.test.items() if (each := condition.alternatives)}
        found = []
        for values in product(*listed.values()):
            found.append(self.model_copy())
            found[-1]._tested = dict(zip(listed, values, strict=True))
        return found


def holdout(label: Bytes, unit: Integers | None, share: float, random: np.random.RandomState) -> Mask:
    """Rows drawn at random, with the same share of positives as the rest. A unit's rows stay together."""
    if unit is not None:
        return _of_units(label, unit, np.array([share]), random) == 0
    positives, negatives = np.flatnonzero(label), np.flatnonzero(label == 0)
    wanted_positives = round(share * len(positives))
    held = np.zeros(len(label), bool)
    for rows, wanted in ((positives, wanted_positives), (negatives, round(share * len(label)) - wanted_positives)):
        held[random.permutation(rows)[: max(wanted, 0)]] = True
    return _checked(held, label, f"a share of {share:g}")


def fold(label: Bytes, unit: Integers | None, folds: int, which: int, random: np.random.RandomState) -> Mask:
    """Equal streams give the folds of one partition."""
    cuts = np.arange(1, folds) / folds
    return _of_units(label, np.arange(len(label)) if unit is None else unit, cuts, random) == which


def _of_units(label: Bytes, unit: Integers, cuts: np.ndarray, random: np.random.RandomState) -> Integers:
    """Each row's part, when whole units are dealt out so that the parts end at about these shares of the rows."""
    present, unit = np.unique(unit, return_inverse=True)
    rows, positives, parts = np.bincount(unit), np.bincount(unit, label), len(cuts) + 1
    if len(present) < parts:
        raise InputError(f"{len(present):,} groups or rows are too few for {parts} parts")
    for _ in range(_MOST_DEALS):
        order = _stratified_order(rows, positives > rows * label.mean(), random)
        ends = (rows[order].cumsum() - rows[order] / 2).searchsorted(cuts * len(label))
        # At least one unit in each part.
        ends = np.maximum.accumulate(np.clip(ends - np.arange(len(cuts)), 1, len(order) - len(cuts))) + np.arange(
            len(cuts)
        )
        part = ends.searchsorted(np.argsort(order), side="right")[unit]
        counts = np.bincount(2 * part + label, minlength=2 * parts).reshape(parts, 2)
        if (counts.sum(axis=0) - counts).all():
            return part
    raise InputError("however the rows are dealt out, some training set lacks one of the two outcomes")


def _stratified_order(rows: Integers, is_richer: Mask, random: np.random.RandomState) -> Integers:
    """The units shuffled, with those that have more and fewer positives evenly mixed."""
    places = np.zeros(len(rows))
    for members in (np.flatnonzero(is_richer), np.flatnonzero(~is_richer)):
        order = random.permutation(members)
        places[order] = (rows[order].cumsum() - rows[order] * random.random_sample()) / max(rows[order].sum(), 1)
    return np.argsort(places, kind="stable")


def _checked(held: Mask, label: Bytes, what: str) -> Mask:
    if not np.bincount(2 * held + label, minlength=4).all():
        raise InputError(f"holding out {what} of {len(label):,} rows leaves one side without one of the two outcomes")
    return held


@dataclass(frozen=True)
class Splittable:
    table: Table
    unit: Integers | None = None
    in_test: Mask | None = None  # where the test set is fixed
    truth: Bytes | None = None  # what tests are scored on, if not the label
    # These only name rows, and decide no result.
    positions: Integers | None = None  # in their file
    ids: "pa.Array | None" = None

    def content_hash(self) -> str:
        given = (marks for marks in (self.unit, self.in_test, self.truth) if marks is not None)
        marks = (np.ascontiguousarray(marks).data for marks in given)
        return hashlib.sha256(b"".join([self.table.content_hash().encode(), *marks])).hexdigest()

    def naming_hash(self) -> str:
        ids = () if self.ids is None else self.ids.buffers()
        names = [b"" if self.positions is None else np.ascontiguousarray(self.positions).data, *filter(None, ids)]
        return hashlib.sha256(b"".join(names)).hexdigest()[:16]

    def take(self, rows: Integers) -> "Splittable":
        return Splittable(**{name: each.take(rows) for name, each in vars(self).items() if each is not None})

    def parted(self, in_test: Mask) -> "Splittable":
        """With sides that the job has chosen, even if a person has rows on both."""
        return replace(self, in_test=in_test, unit=None if self.unit is None else 2 * self.unit + in_test)

    def as_scored(self, rows: Integers, with_features: bool = True) -> Table:
        """Test rows, with the labels that they are scored on."""
        label = self.table.label if self.truth is None else self.truth
        return replace(self.table, label=label, features=self.table.features * with_features).take(rows)

    def split(self, how: Split, seed: int, repetition: int, random: np.random.RandomState) -> tuple[Integers, Integers]:
        """Training and test rows. After the first repetition, a fixed test set is resampled."""
        label = self.table.label
        if self.in_test is not None:
            held = _checked(self.in_test, label, "the fixed test set")
        elif how.folds:
            partition, which = divmod(repetition, how.folds)
            held = fold(label, self.unit, how.folds, which, random_stream(seed_of(seed, "folds", partition)))
        else:
            held = holdout(label, self.unit, how.test_share, random)
        test = np.flatnonzero(held)
        if self.in_test is not None and repetition:
            unit = np.arange(len(test)) if self.unit is None else np.unique(self.unit[test], return_inverse=True)[1]
            drawn = random.randint(unit.max() + 1, size=unit.max() + 1)
            test = test.repeat(np.bincount(drawn, minlength=len(drawn))[unit])
        if self.in_test is not None and self.unit is not None:
            held = np.isin(self.unit, self.unit[held])  # a copy of a test row trains nothing
        return np.flatnonzero(~held), test

    def validation(self, how: Split, train: Integers, random: np.random.RandomState) -> tuple[Integers, Integers]:
        """Training rows, parted into those to fit on and those to judge on."""
        unit = None if self.unit is None else self.unit[train]
        held = holdout(self.table.label[train], unit, how.validation_size, random)
        return train[~held], train[held]

    def half(self, train: Integers, random: np.random.RandomState) -> Integers:
        """Fits to random halves vary about as much as fits to new training sets would, and need no row twice."""
        return train[holdout(self.table.label[train], None if self.unit is None else self.unit[train], 0.5, random)]
