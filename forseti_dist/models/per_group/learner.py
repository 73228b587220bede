"""One naive Bayes per group, with class counts shifted to parity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.binning import Bins, CategoryBins
from forseti_dist.data.table import Bytes, Floats, Table
from forseti_dist.models.learner import FitCache, check_attribute, chosen_attributes, split_by_group
from forseti_dist.models.networks.learner import FittedNetwork, NetworkLearner

if TYPE_CHECKING:
    from forseti_dist.models.networks.core.network import Network, Sample


class NNaiveBayes(NetworkLearner):
    """One naive Bayes per group, whose class counts are shifted until the groups' positive rates agree."""

    attribute: str | None = Field(None, description="the sensitive attribute, or null for the intersections")
    tolerance: Number = Field(0.01, ge=0, le=1, description="stop at this gap in positive rate")
    max_steps: Whole = Field(1000, ge=0, le=50_000, description="most shifts")

    @property
    def predicts_from_sensitive(self) -> bool:
        return True

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        from forseti_dist.models.networks.core.network import Graph, Sample

        table = train.table
        grouping = self._grouping_nodes(table)
        bins, codes = self._regroup(*self._encode(train, use_sensitive=True, threads=threads), grouping, table.weight)
        features = len(table.features)
        # The grouping attributes form a chain, so the last one's table counts whole groups by class.
        parents = [grouping] * features + [[]] * len(table.sensitive)
        for position, node in enumerate(grouping):
            parents[node] = grouping[:position]
        under_class = [node < features or node in grouping for node in range(len(bins))]
        sample = Sample(Graph([rule.size for rule in bins], parents, under_class), codes, table.weight)
        network = sample.estimate(table.label.astype(float), self.alpha)
        return FittedNetwork(bins, self._balanced(network, sample, table, grouping) if grouping else network)

    def _grouping_nodes(self, table: Table) -> list[int]:
        chosen = {column.name for column in chosen_attributes(table, self.attribute)}
        return [node for node, column in enumerate(table.sensitive, len(table.features)) if column.name in chosen]

    def _regroup(
        self, bins: list[Bins], codes: Bytes, grouping: list[int], weight: Floats | None
    ) -> tuple[list[Bins], Bytes]:
        return bins, codes

    def _balanced(self, network: "Network", sample: "Sample", table: Table, grouping: list[int]) -> "Network":
        from forseti_dist.models.per_group.balancing import balance

        graph, cell = network.graph, sample.cells[grouping[-1]]
        network = replace(network, prior=np.ones(2), probabilities=network.probabilities.copy())
        evidence = network.log_odds(sample.cells[: len(table.features)])
        groups, by_group = split_by_group(evidence, cell)
        weights = None if table.weight is None else split_by_group(table.weight, cell)[1]
        positives = float(table.label.sum() if table.weight is None else table.weight[table.label == 1].sum())
        for node in grouping:
            network.table(node)[:] = graph.table(network.counts, node) if node == grouping[-1] else 1
        network.probabilities[:, groups] = balance(
            network.counts[:, groups], by_group, weights, positives, self.tolerance, self.max_steps
        )
        return network.normalised(reversed(grouping))


class TwoNaiveBayes(NNaiveBayes):
    """N-naive-Bayes for two groups: an attribute's commonest value, and the rest."""

    attribute: str | None = Field(None, description="the sensitive attribute, or null for the first")

    def _grouping_nodes(self, table: Table) -> list[int]:
        return super()._grouping_nodes(table)[:1]

    def _regroup(
        self, bins: list[Bins], codes: Bytes, grouping: list[int], weight: Floats | None
    ) -> tuple[list[Bins], Bytes]:
        if not grouping or (rule := bins[grouping[0]]).size <= 2:
            return bins, codes
        assert isinstance(rule, CategoryBins)
        node, bins, codes = grouping[0], list(bins), codes.copy()
        commonest = int(np.bincount(codes[node], weight).argmax())
        bins[node] = CategoryBins({level: int(code != commonest) for level, code in rule.code_of.items()}, 2)
        codes[node] = codes[node] != commonest
        return bins, codes
