"""Logistic regression, plain and under covariance constraints (Zafar et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from forseti_dist.base.errors import InputError
from forseti_dist.base.odds import sigmoid
from forseti_dist.base.spec import Number
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.models.learner import (
    FitCache,
    Unconstrained,
    Weighted,
    check_attribute,
    chosen_attributes,
    inputs,
    installed_version,
)

if TYPE_CHECKING:
    from forseti_dist.models.linear.logistic_loss import Loss, Minimum

MOST_WEIGHTS = 5000
MOST_GROUPS = 254
_SLACK = 1e-9  # with none, the constraints of an attribute's groups are dependent equalities, and SLSQP fails

Ridge = Annotated[Number, Field(ge=1e-10, le=1e10, description="inverse strength of the ridge penalty")]


@dataclass(frozen=True)
class FittedLinear:
    design: Design
    use_sensitive: bool
    weights: Floats  # the intercept comes last

    def score(self, table: Table, threads: int = 1) -> Floats:
        blocks = self.design.compact_blocks(inputs(table, self.use_sensitive))
        return sigmoid(np.concatenate([block.times(self.weights) for block in blocks]))


class Logistic(Unconstrained, Weighted):
    """Logistic regression on standardised numbers and indicators of categories."""

    version: ClassVar[int] = 2
    slow_imports: ClassVar = ("forseti_dist.data.compact", "forseti_dist.models.linear.logistic_loss")

    C: Ridge = 1.0

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedLinear:
        design, _, minimum = self.solved(train, threads)
        return FittedLinear(design, self.use_sensitive, minimum.weights)

    def held_out_scores(self, train: FitCache, fold: Integers, seed: int, threads: int) -> Floats:
        """Each fold starts from the fit to all rows, and keeps its scaling."""
        from forseti_dist.models.linear.logistic_loss import minimise

        (_, loss, minimum), log_odds = self.solved(train, threads), np.empty(len(fold))
        for held in np.flatnonzero(np.bincount(fold)):
            np.copyto(
                log_odds, loss.log_odds(minimise(loss.of_rows(fold != held), minimum).weights), where=fold == held
            )
        return sigmoid(log_odds)

    def solved(self, train: FitCache, threads: int) -> tuple[Design, "Loss", "Minimum"]:
        from forseti_dist.models.linear.logistic_loss import minimise

        design, loss = self.problem(train, threads)
        return design, loss, train.derive(self, lambda: minimise(loss))

    def problem(self, train: FitCache, threads: int) -> tuple[Design, "Loss"]:
        from forseti_dist.models.linear.logistic_loss import Loss

        columns = inputs(train.table, self.use_sensitive)
        design = train.derive(("design", self.use_sensitive), lambda: Design(columns, weight=train.table.weight))
        if len(design.names) > MOST_WEIGHTS:
            raise InputError(
                f"with an indicator per category there are {len(design.names):,} columns, and logistic regression "
                f"takes at most {MOST_WEIGHTS:,}. Drop some, or use sklearn.linear_model.LogisticRegression."
            )
        blocks = train.derive(("compact", self.use_sensitive), lambda: list(design.compact_blocks(columns)))
        return design, Loss(blocks, train.table.label, self.C, threads, train.table.weight)


class FairLogistic(Weighted):
    """Logistic regression whose log-odds may covary only so much with membership of each group."""

    slow_imports: ClassVar = (*Logistic.slow_imports, "scipy.optimize")

    max_covariance: Number = Field(0.01, ge=0, description="bound for each group; 0 is the strictest")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for each of them")
    C: Ridge = 1.0

    @property
    def trains_on_sensitive(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return False

    def code_identity(self) -> list[Any]:
        return [Logistic.version, installed_version("scipy")]

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedLinear:
        from forseti_dist.models.linear.logistic_loss import minimise, minimise_within

        attributes, plain = chosen_attributes(train.table, self.attribute), Logistic(C=self.C)
        (design, loss), bound = plain.problem(train, threads), self.max_covariance + _SLACK
        covariances = np.array([row for column in attributes for row in _covariances(loss, column)])

        def is_within(weights: Floats) -> bool:
            return not attributes or np.abs(covariances @ weights).max() <= self.max_covariance

        if (few := loss.thinned()) and not is_within(start := minimise(few).weights):
            start = minimise_within(few, start, covariances, bound)
        elif is_within(start := plain.solved(train, threads)[2].weights):
            return FittedLinear(design, False, start)
        return FittedLinear(design, False, minimise_within(loss, start, covariances, bound))


def _covariances(loss: "Loss", attribute: Column) -> Floats:
    """For each group, its indicator's covariance with each column. Of two groups, one says it all."""
    from forseti_dist.data.compact import by_block

    group, weight = attribute.values, loss.counts
    sizes = np.bincount(group, weight)
    present = np.flatnonzero(sizes)
    if len(present) > MOST_GROUPS:
        raise InputError(
            f"the sensitive attribute {attribute.name!r} has {len(present):,} different values, and fair "
            f"logistic regression takes at most {MOST_GROUPS}. Merge them into groups first."
        )
    weights = [None] * len(loss.blocks) if weight is None else by_block(loss.blocks, weight)
    parts, total = zip(loss.blocks, by_block(loss.blocks, group), weights, strict=True), sizes.sum()
    shares = np.sum([block.group_sums(part, len(sizes), each) for block, part, each in parts], axis=0) / total
    return (shares - np.outer(sizes / total, shares.sum(axis=0)))[present[:1] if len(present) == 2 else present]
