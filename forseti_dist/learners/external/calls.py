"""Calling a classifier: the arguments that it takes, its seeds, and its answers as scores."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import config_context
from sklearn.pipeline import Pipeline

from forseti_dist.data.matrix import Design, row_count
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.errors import InputError
from forseti_dist.learners.base import BELOW_HALF, chosen_attributes, inputs
from forseti_dist.learners.external.building import parameters_of
from forseti_dist.seeds import seed_of

GROUPS = "sensitive_features"
_PROBED_ROWS = 1000

Reading = Literal["probability", "ranked decision", "margin", "decision"]


def keywords(estimator: Any, method: str, name: str) -> list[str]:
    """The keywords by which the argument `name` reaches whichever part of the estimator takes it."""
    if isinstance(estimator, Pipeline):
        if method != "fit":
            return keywords(estimator.steps[-1][1], method, name)
        return [f"{step}__{word}" for step, part in estimator.steps for word in keywords(part, method, name)]
    if not hasattr(estimator, method) or (name == GROUPS and finds_groups_in_x(estimator)):
        return []
    accepted = inspect.signature(getattr(estimator, method)).parameters
    if name in accepted:
        return [name]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return []
    is_reduction = any(cls.__module__.startswith("fairlearn.reductions") for cls in type(estimator).__mro__)
    if is_reduction and name == GROUPS:
        return [name]
    return keywords(getattr(estimator, "estimator", None), method, name)


def parts_of(estimator: Any) -> dict[str, Any]:
    return {"": estimator, **parameters_of(estimator, deep=True)}


def is_ours(estimator: Any) -> bool:
    return hasattr(estimator, "as_learner")


def finds_groups_in_x(estimator: Any) -> bool:
    return is_ours(estimator) and estimator.sensitive is not None


@dataclass(frozen=True)
class FittedExternal:
    estimator: Any
    design: Design | None  # None where it takes a DataFrame
    use_sensitive: bool
    attribute: str | None
    seed: int
    reading: Reading = "decision"

    @classmethod
    def of(
        cls, estimator: Any, table: Table, seed: int, encode: bool, use_sensitive: bool, attribute: str | None
    ) -> "FittedExternal":
        for name, part in parts_of(estimator).items():
            if not isinstance(part, type) and getattr(part, "random_state", 0) is None:
                part.random_state = _small_seed(seed, name)
            if is_ours(part) and hasattr(part, "positive"):
                part.positive = None  # it gets the labels 0 and 1
        design = Design(inputs(table, use_sensitive)) if encode else None
        fitted = cls(estimator, design, use_sensitive, attribute, seed)
        fitted._call("fit", table, table.label.astype(np.int64))
        rows = len(table.label)
        probe = table.take(np.arange(0, rows, -(-rows // _PROBED_ROWS)))
        return replace(fitted, reading=fitted._reading(probe))

    def score(self, table: Table, threads: int = 1) -> Floats:
        if self.reading == "probability":
            return self._probability(table)
        if self.reading == "margin":
            margin = self._per_row("decision_function", table).astype(float)
            return np.where(margin > 0, expit(margin), np.minimum(expit(margin), BELOW_HALF))
        accepted = self._decision(table)
        if self.reading == "decision":
            return accepted.astype(float)
        half = self._probability(table) / 2
        return np.where(accepted, 0.5 + half, np.minimum(half, BELOW_HALF))

    def _reading(self, probe: Table) -> Reading:
        """The richest answer whose cut at one half gives the classifier's own decisions."""
        if not hasattr(self.estimator, "predict"):
            return "probability"
        if hasattr(self.estimator, "predict_proba"):
            probability = self._probability(probe)
            agrees = ((probability > 0.5) == self._decision(probe)) | (np.abs(probability - 0.5) < 1e-9)
            return "probability" if agrees.all() else "ranked decision"
        if hasattr(self.estimator, "decision_function"):
            agrees = (self._per_row("decision_function", probe) > 0) == self._decision(probe)
            return "margin" if agrees.all() else "decision"
        return "decision"

    def _probability(self, table: Table) -> Floats:
        probability = self._per_row("predict_proba", table).astype(float)
        if not (np.abs(probability - 0.5) <= 0.5 + 1e-6).all():
            raise InputError(f"{type(self.estimator).__name__}.predict_proba gave values outside 0 to 1")
        return probability.clip(0, 1)

    def _decision(self, table: Table) -> np.ndarray:
        decision = self._per_row("predict", table)
        if not np.isin(decision, (0, 1)).all():
            raise InputError(f"{type(self.estimator).__name__}.predict should give the labels 0 and 1 that fit got")
        return decision == 1

    def _per_row(self, method: str, table: Table) -> np.ndarray:
        """A method's answer for the favourable class."""
        answer, rows = np.asarray(self._call(method, table)), row_count(table.features)
        if answer.shape == (rows, 2) and method != "predict":
            return answer[:, list(getattr(self.estimator, "classes_", (0, 1))).index(1)]
        if answer.shape not in ((rows,), (rows, 1)):
            raise InputError(f"{type(self.estimator).__name__}.{method} gave the shape {answer.shape} for {rows} rows")
        return answer.ravel()

    def _call(self, method: str, table: Table, *label: np.ndarray) -> Any:
        columns = inputs(table, self.use_sensitive)
        arguments: dict[str, Any] = {}
        if table.sensitive and (wanted := keywords(self.estimator, method, GROUPS)):
            groups = _frame(chosen_attributes(table, self.attribute))
            arguments = dict.fromkeys(wanted, groups.squeeze(axis="columns"))
        arguments |= dict.fromkeys(keywords(self.estimator, method, "random_state"), _small_seed(self.seed, method))
        X = self.design.matrix(columns) if self.design else _frame(columns)
        try:
            with config_context(enable_metadata_routing=False):
                return getattr(self.estimator, method)(X, *label, **arguments)
        except (ValueError, TypeError, AttributeError) as error:
            if self.design and re.search("(?i)dataframe|'numpy.ndarray' object", str(error)):
                raise InputError(f"{error} (It got a matrix. For a DataFrame, set `encode` to false.)") from error
            raise


def _frame(columns: Sequence[Column]) -> pd.DataFrame:
    def series(column: Column) -> Any:
        return column.values if column.levels is None else pd.Categorical.from_codes(column.values, column.levels)

    return pd.DataFrame({column.name: series(column) for column in columns})


def _small_seed(seed: int, purpose: str) -> int:
    return seed_of(seed, purpose) % 2**31
