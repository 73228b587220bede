"""An outside classifier in a study: the rows that it is given, and its seeds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import global_seed
from forseti_dist.data.frames import categorical_frame
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.interop.answers import Answer, Asked, classes_of, draws_decisions, gives_scores
from forseti_dist.interop.delivery import Delivery, small_seed
from forseti_dist.interop.parts import is_ours, needs_groups, parts_of
from forseti_dist.interop.weighing import WEIGHTS
from forseti_dist.models.external.habits import seed_if_unset, settle
from forseti_dist.models.learner import chosen_attributes, inputs


@dataclass(frozen=True)
class FittedExternal:
    estimator: Any
    design: Design | None  # None where it takes a DataFrame
    use_sensitive: bool
    attribute: str | None
    takes_groups: bool
    seed: int

    @classmethod
    def of(
        cls, estimator: Any, table: Table, seed: int, encode: bool, use_sensitive: bool, attribute: str | None
    ) -> FittedExternal:
        for name, part in parts_of(estimator).items():
            seed_if_unset(part, small_seed(seed, name))
            settle(part)
            if is_ours(part) and hasattr(part, "positive"):
                part.positive = None  # it gets the labels 0 and 1
        design = Design(inputs(table, use_sensitive), weight=table.weight) if encode else None
        fitted = cls(estimator, design, use_sensitive, attribute, needs_groups(estimator), seed)
        weights = {} if table.weight is None else {WEIGHTS: table.weight.copy()}  # it may write to them
        with fitted._given(table) as (X, groups):
            Delivery(groups, seed, bool(weights)).call(estimator, "fit", X, table.label.astype(np.int64), **weights)
        return fitted

    @property
    def draws_decisions(self) -> bool:
        return draws_decisions(self.estimator)

    @property
    def gives_scores(self) -> bool:
        return gives_scores(self.estimator)

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def score(self, table: Table, threads: int = 1) -> Floats:
        return self.answer("score", table)

    def answer(self, answer: Answer, table: Table) -> Floats:
        with self._given(table) as (X, groups):
            return Asked(self.estimator, classes_of(self.estimator).index(1), self.seed)(answer, X, groups)

    @contextmanager
    def _given(self, table: Table) -> Iterator[tuple[Any, pd.DataFrame | None]]:
        columns = inputs(table, self.use_sensitive)
        has_groups = self.takes_groups and table.sensitive
        groups = categorical_frame(chosen_attributes(table, self.attribute)) if has_groups else None
        X = self.design.matrix(columns) if self.design else categorical_frame(columns)
        try:
            with config_context(enable_metadata_routing=False), global_seed(small_seed(self.seed, "global")):
                yield X, groups
        except (ValueError, TypeError, AttributeError) as error:
            if self.design and re.search("(?i)dataframe|'numpy.ndarray' object", str(error)):
                raise InputError(f"{error} (It got a matrix. For a DataFrame, set `encode` to false.)") from error
            raise
