"""Tree-augmented naive Bayes, and 3D-BN, which tunes it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import Field

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.odds import sigmoid
from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.table import Floats, Table
from forseti_dist.metrics.catalogue import catalogue_for
from forseti_dist.metrics.definitions import PERFORMANCE, metric_names
from forseti_dist.metrics.measure import EvaluationSet
from forseti_dist.models.learner import FitCache, Unconstrained
from forseti_dist.models.networks.learner import FittedNetwork, NetworkLearner

if TYPE_CHECKING:
    from forseti_dist.models.networks.core.network import Sample


class _Tree(NamedTuple):
    fitted: FittedNetwork
    sample: "Sample"
    children_first: list[int]


class TreeAugmented(Unconstrained, NetworkLearner):
    """Naive Bayes in which each column also depends on one other."""

    use_sensitive: bool = Field(True, description="read the sensitive attributes as features")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        return self._tree(train, threads).fitted

    def _tree(self, train: FitCache, threads: int) -> _Tree:
        key = "tan", self.bins, self.binning, self.alpha, self.use_sensitive
        return train.derive(key, lambda: self._grow(train, threads))

    def _grow(self, train: FitCache, threads: int) -> _Tree:
        from forseti_dist.models.augmented.spanning import conditional_information, maximum_tree
        from forseti_dist.models.networks.core.network import Graph, Sample

        bins, codes = self._encode(train, self.use_sensitive, threads)
        sizes, label, weight = [rule.size for rule in bins], train.table.label, train.table.weight
        parents = maximum_tree(conditional_information(codes, np.array(sizes), label, weight))
        sample = Sample(Graph(sizes, [parents[node] for node in range(len(bins))], [True] * len(bins)), codes, weight)
        return _Tree(FittedNetwork(bins, sample.estimate(label.astype(float), self.alpha)), sample, [*parents][::-1])


class _Schedule(NamedTuple):
    learning_rate: float
    epochs: int
    stop_metric: str


_NEVER = "none"
_USUAL = {"paper": _Schedule(0.001, 50, "mcc"), "pooled": _Schedule(0.1, 30, _NEVER)}


class DebiasedNetwork(TreeAugmented):
    """3D-BN: a TAN whose tables are nudged towards equal true positive and true negative rates in each cell."""

    variant: Literal["paper", "pooled"] = Field("paper", description="the paper's update, or one that is not")
    learning_rate: Number | None = Field(None, gt=0, le=1, description="null for 0.001, or if pooled 0.1")
    epochs: Whole | None = Field(None, ge=0, le=100_000, description="most epochs; null for 50, or if pooled 30")
    stop_metric: str | None = Field(
        None, description="stop when this no longer improves, or none; null for mcc, or if pooled none"
    )

    @property
    def is_unconstrained(self) -> bool:
        return False

    @property
    def trains_on_sensitive(self) -> bool:
        return self.use_sensitive or self._stops_on_groups

    @property
    def _schedule(self) -> _Schedule:
        chosen = {name: value for name in _Schedule._fields if (value := getattr(self, name)) is not None}
        return _USUAL[self.variant]._replace(**chosen)

    @property
    def _stops_on_groups(self) -> bool:
        name = self._schedule.stop_metric
        return name != _NEVER and (name not in PERFORMANCE or PERFORMANCE[name].needs_groups)

    def check(self, sensitive: Sequence[str]) -> None:
        declared = catalogue_for(sensitive).among(metric_names(sensitive) if sensitive else PERFORMANCE)
        valid = [_NEVER, *(name for name, metric in declared.items() if metric.better)]
        if self._schedule.stop_metric not in valid:
            raise InputError(f"stop_metric: {unknown_name('metric', self.stop_metric, valid)}")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        from forseti_dist.models.augmented.tuning import epochs, last_gain

        table, schedule = train.table, self._schedule
        self.check([column.name for column in table.sensitive])
        tan, sample, children_first = self._tree(train, threads)
        candidates = epochs(tan.network, sample, table.label, schedule.learning_rate, self.variant == "pooled")
        network, best = last_gain(islice(candidates, schedule.epochs + 1), self._merit(table))
        return replace(tan, network=network.normalised(children_first), best_epoch=best) if best else tan

    def _merit(self, table: Table) -> Callable[[Floats], float] | None:
        """The stop metric of the training rows' log-odds, such that higher is better."""
        name = self._schedule.stop_metric
        if name == _NEVER:
            return None
        evaluation = EvaluationSet(table.label, table.sensitive if self._stops_on_groups else (), weight=table.weight)
        metric = catalogue_for(column.name for column in table.sensitive)[name]
        sign = 1 if metric.better == "higher" else -1
        if metric.needs_probabilities:
            return lambda log_odds: sign * evaluation.measure(sigmoid(log_odds), only=[name]).metrics[name]
        return lambda log_odds: sign * evaluation.measure(log_odds, threshold=0, only=[name]).metrics[name]
