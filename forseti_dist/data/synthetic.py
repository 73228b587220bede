"""Synthetic data with a known bias (Weinbach 2022, Algorithm 3.2)."""

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Number, Spec, Whole
from forseti_dist.data.table import Column, Table

FEATURES = ("x1", "x2", "x3", "x4")
SENSITIVE = ("gender", "race")
_GENDERS = ("female", "male")
_RACES = ("a", "b", "c", "d", "e")


class Synthetic(Spec):
    """Four normal features, two shifted by gender and two by race; the label is their sum's upper half."""

    rows: Whole = Field(1000, ge=10, le=10_000_000, description="rows of each fresh dataset")
    separability: Number = Field(1.0, ge=0, le=1e6, description="distance between the groups' means")
    informative: bool = Field(True, description="false redraws gender and race afterwards")

    def draw(self, random: np.random.RandomState) -> Table:
        shares = np.abs(random.standard_normal(len(_RACES)))

        def people() -> tuple[np.ndarray, np.ndarray]:
            return (
                (random.random_sample(self.rows) < 0.5).astype(np.int32),
                random.choice(len(_RACES), self.rows, p=shares / shares.sum()).astype(np.int32),
            )

        male, race = people()
        race_shift = random.choice([-1, 1], (2, len(_RACES))) * np.arange(len(_RACES))
        features = random.standard_normal((len(FEATURES), self.rows)) + 1
        features[:2] += self.separability * male
        features[2:] += self.separability * race_shift[:, race]
        total = features.sum(axis=0)
        if not self.informative:
            male, race = people()
        return Table(
            tuple(map(Column, FEATURES, features, strict=True)),
            tuple(map(Column, SENSITIVE, (male, race), (_GENDERS, _RACES), strict=True)),
            (total >= np.median(total)).astype(np.uint8),
        )
