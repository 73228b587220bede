"""Logistic regression under covariance constraints (Zafar, Valera, Gomez Rodriguez and Gummadi 2017)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from forseti_dist.data.table import Bytes, Column, Floats
from forseti_dist.errors import InputError
from forseti_dist.learners.base import Learner, Rows, check_attribute, chosen_attributes, installed_version
from forseti_dist.learners.standard import FittedLinear, Logistic, design_matrix
from forseti_dist.spec import Number

MOST_GROUPS = 254
_BLOCK_CELLS = 2**17
_SLACK = 1e-9  # with none, the constraints of an attribute's groups are dependent equalities, and SLSQP fails


class FairLogistic(Learner):
    """Logistic regression whose log-odds may covary only so much with membership of each group."""

    compiled_core: ClassVar[str] = "sklearn.linear_model"

    max_covariance: Number = Field(0.01, ge=0, description="bound for each group; 0 is the strictest")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for each of them")
    C: Number = Field(1.0, ge=1e-10, le=1e10, description="inverse strength of the ridge penalty")

    @property
    def trains_on_sensitive(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return False

    def code_identity(self) -> list[Any]:
        return [installed_version("scikit-learn"), installed_version("scipy")]

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)

    def fit(self, train: Rows, seed: int, threads: int = 1) -> FittedLinear:
        attributes = chosen_attributes(train.table, self.attribute)
        free, (_, X) = Logistic(C=self.C).fit(train, seed), design_matrix(train, use_sensitive=False)
        loss = _Loss(X, train.table.label, self.C)
        covariances = np.array([row for column in attributes for row in loss.covariances(column)])
        if not attributes or np.abs(covariances @ free.weights).max() <= self.max_covariance:
            return free
        return replace(free, weights=_minimise(loss, free.weights, covariances, self.max_covariance + _SLACK))


@dataclass(frozen=True)
class _Loss:
    """The mean logistic loss with a ridge penalty. The last weight is the intercept."""

    X: NDArray
    label: Bytes
    C: float

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        gradient = np.append(weights[:-1] / self.C, 0)
        value = gradient @ weights / 2
        for rows, X in self._blocks():
            log_odds = X @ weights[:-1] + weights[-1]
            odds = np.exp(-np.abs(log_odds))
            value += (np.maximum(log_odds, 0) + np.log1p(odds)).sum() - log_odds @ self.label[rows]
            error = np.where(log_odds > 0, 1, odds) / (1 + odds) - self.label[rows]
            gradient[:-1] += error @ X
            gradient[-1] += error.sum()
        return value / len(self.X), gradient / len(self.X)

    def hessian(self, weights: Floats) -> Floats:
        hessian = np.eye(len(weights)) / self.C
        hessian[-1, -1] = 0
        for _, X in self._blocks():
            odds = np.exp(-np.abs(X @ weights[:-1] + weights[-1]))
            # The floor keeps it well conditioned where the classes are separable.
            scaled = np.column_stack([X, np.ones(len(X))]) * np.maximum(np.sqrt(odds) / (1 + odds), 0.05)[:, None]
            hessian += scaled.T @ scaled
        return hessian / len(self.X)

    def covariances(self, attribute: Column) -> Floats:
        """[group, weight]: each column's covariance with each group's indicator."""
        group = attribute.values
        sizes = np.bincount(group)
        present = np.flatnonzero(sizes)
        if len(present) > MOST_GROUPS:
            raise InputError(
                f"the sensitive attribute {attribute.name!r} has {len(present):,} different values, and fair "
                f"logistic regression takes at most {MOST_GROUPS}. Merge them into groups first."
            )
        present, shares = present[: 1 if len(present) == 2 else None, None], sizes / len(group)
        sums = sum(((group[rows] == present) - shares[present]) @ X for rows, X in self._blocks())
        return np.column_stack([sums, np.zeros(len(present))]) / len(group)

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        """In double precision, and small enough to stay in the cache."""
        step = max(256, _BLOCK_CELLS // self.X.shape[1])
        for start in range(0, len(self.X), step):
            rows = slice(start, start + step)
            yield rows, self.X[rows].astype(float, copy=False)


def _minimise(loss: _Loss, start: Floats, covariances: Floats, bound: float) -> Floats:
    """SLSQP takes the Hessian to be the identity at first, so it works in coordinates where that is true."""
    from scipy.optimize import LinearConstraint, minimize

    curvatures, directions = np.linalg.eigh(loss.hessian(start))
    basis = directions / np.sqrt(np.maximum(curvatures, 1e-10))

    def objective(step: Floats) -> tuple[float, Floats]:
        value, gradient = loss.value_and_gradient(start + basis @ step)
        return value, gradient @ basis

    now = covariances @ start
    limits = LinearConstraint(covariances @ basis, -bound - now, bound - now)
    options = {"maxiter": 1000, "ftol": 1e-9}
    found = minimize(objective, np.zeros_like(start), jac=True, method="SLSQP", constraints=limits, options=options)
    if not found.success:
        raise ArithmeticError(f"fair logistic regression did not converge: {found.message}")
    return start + basis @ found.x
