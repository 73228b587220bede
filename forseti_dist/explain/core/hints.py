"""What is known of a model's insides. It saves time, and changes a score by rounding at most."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from forseti_dist.data.binning import UNKNOWN, Bins
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.explain.core.additive import Additive
from forseti_dist.explain.core.tables import Varied, columns_of
from forseti_dist.models.forest.learner import FittedForest
from forseti_dist.models.learner import Fitted
from forseti_dist.models.networks.learner import FittedNetwork


class ModelHints(NamedTuple):
    bins: Mapping[str, Bins] = {}  # by column: all that the model sees of it
    unread: tuple[str, ...] = ()
    shortcut: Callable[[Table], Varied | None] | None = None
    is_reversed: bool = False  # the shortcut gives the other outcome's probability


def hints_of(fitted: Fitted, given: Table, every: Table | None = None) -> ModelHints:
    """Of one of our models, which is `given` some of `every` column."""
    names, bins, shortcut = [column.name for column in columns_of(given)], {}, None
    if type(fitted) is FittedNetwork or type(fitted) is FittedForest:
        bins = dict(zip(names, fitted.bins, strict=False))
        names = list(bins)
        shortcut = partial(_forest, fitted, names) if isinstance(fitted, FittedForest) else _additive(fitted, given)
    read = set(names)
    return ModelHints(
        bins, tuple(column.name for column in columns_of(every or given) if column.name not in read), shortcut
    )


def _forest(fitted: FittedForest, features: list[str], table: Table) -> Varied | None:
    from forseti_dist.explain.core.forests import varied_forest  # compiled only if it is used

    return varied_forest(fitted, features, table)


def _additive(fitted: FittedNetwork, given: Table) -> Additive | None:
    network, terms = fitted.network, {}
    if fitted.scores_label_node or any(len(family) > 1 for family in network.graph.families):
        return None
    for node, (column, bins) in enumerate(zip(columns_of(given), fitted.bins, strict=False)):
        against, in_favour = network.table(node)
        by_code = np.zeros(UNKNOWN + 1)  # an unknown value says nothing
        by_code[: len(against)] = np.log(in_favour / against)
        terms[column.name] = _Evidence(by_code, bins, is_sensitive=node >= len(given.features))
    return Additive(float(np.log(network.prior[1] / network.prior[0])), terms)


@dataclass(frozen=True)
class _Evidence:
    by_code: Floats
    bins: Bins
    is_sensitive: bool

    def __call__(self, column: Column) -> Floats:
        return self.by_code.take(self.bins.encode(column.as_groups() if self.is_sensitive else column))
