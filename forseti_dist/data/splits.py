"""Which rows train and which test."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from forseti_dist.data.recipe import Name
from forseti_dist.data.table import Bytes, Integers, Table
from forseti_dist.errors import InputError
from forseti_dist.seeds import random_stream, seed_of
from forseti_dist.spec import JobPath, Number, Spec, Whole, mistake

Design = Literal["independent", "resplits", "fixed"]
Share = Annotated[Number, Field(gt=0, lt=1)]
Mask = NDArray[np.bool_]
_USUAL_TEST_SIZE = 0.3


class Split(Spec):
    test_size: Share | None = Field(None, description="share of the rows in each random test set; by default 0.3")
    folds: Whole | None = Field(None, ge=2, le=1000, description="k-fold: each repetition tests the next fold")
    test_file: JobPath | None = Field(None, description="a fixed test set")
    group: Name | None = Field(None, description="a column whose equal values stay on one side")
    validation_size: Share = Field(0.3, description="share of the training rows on which settings are selected")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if len(given := [key for key in ("test_size", "folds", "test_file") if getattr(self, key)]) > 1:
            raise mistake(f"give either {given[0]} or {given[1]}", given[1])
        return self

    @property
    def test_share(self) -> float:
        return 1 / self.folds if self.folds else self.test_size or _USUAL_TEST_SIZE


def holdout(label: Bytes, unit: Integers | None, share: float, random: np.random.RandomState) -> Mask:
    """Rows drawn at random, with the same share of positives as the rest. A unit's rows stay together."""
    if unit is not None:
        return _checked(_places(label, unit, random) < share, label, f"a share of {share:g}")
    positives, negatives = np.flatnonzero(label), np.flatnonzero(label == 0)
    wanted_positives = round(share * len(positives))
    held = np.zeros(len(label), bool)
    for rows, wanted in ((positives, wanted_positives), (negatives, round(share * len(label)) - wanted_positives)):
        held[random.permutation(rows)[: max(wanted, 0)]] = True
    return _checked(held, label, f"a share of {share:g}")


def fold(label: Bytes, unit: Integers | None, folds: int, which: int, random: np.random.RandomState) -> Mask:
    """Equal streams give the folds of one partition."""
    places = _places(label, np.arange(len(label)) if unit is None else unit, random)
    return _checked((places * folds).astype(int) == which, label, f"one of {folds} folds")


def _places(label: Bytes, unit: Integers, random: np.random.RandomState) -> np.ndarray:
    """For each row, how far along from 0 to 1 its unit lies among the shuffled units that are like it."""
    rows, positives = np.bincount(unit), np.bincount(unit, label)
    is_richer = positives > rows * label.mean()
    places = np.zeros(len(rows))
    for members in (np.flatnonzero(is_richer), np.flatnonzero(~is_richer & (rows > 0))):
        order = random.permutation(members)
        places[order] = (rows[order].cumsum() - rows[order] / 2) / max(rows[order].sum(), 1)
    return places[unit]


def _checked(held: Mask, label: Bytes, what: str) -> Mask:
    if not np.bincount(2 * held + label, minlength=4).all():
        raise InputError(f"holding out {what} of {len(label):,} rows leaves one side without one of the two outcomes")
    return held


@dataclass(frozen=True)
class Splittable:
    table: Table
    unit: Integers | None = None
    in_test: Mask | None = None  # where the test set is fixed

    def content_hash(self) -> str:
        marks = (np.ascontiguousarray(marks).data for marks in (self.unit, self.in_test) if marks is not None)
        return hashlib.sha256(b"".join([self.table.content_hash().encode(), *marks])).hexdigest()

    def split(self, how: Split, seed: int, repetition: int, random: np.random.RandomState) -> tuple[Integers, Integers]:
        """Training and test rows. After the first repetition, a fixed test set is resampled."""
        label = self.table.label
        if self.in_test is not None:
            held = self._fixed(self.in_test)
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
        return np.flatnonzero(~held), test

    def validation(self, how: Split, train: Integers, random: np.random.RandomState) -> tuple[Integers, Integers]:
        """Training rows, parted into those to fit on and those to judge on."""
        unit = None if self.unit is None else self.unit[train]
        held = holdout(self.table.label[train], unit, how.validation_size, random)
        return train[~held], train[held]

    def _fixed(self, in_test: Mask) -> Mask:
        if self.unit is not None and (shared := len(np.intersect1d(self.unit[in_test], self.unit[~in_test]))):
            raise InputError(f"{shared:,} values of the split's `group` are in both the training and the test file")
        return _checked(in_test, self.table.label, "the test file's part")
