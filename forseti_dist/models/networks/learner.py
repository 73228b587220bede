"""What the networks share, naive Bayes, and the latent-label network."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from forseti_dist.base.odds import sigmoid
from forseti_dist.base.seeds import random_stream
from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.binning import MOST_BINS, Bins, encode, network_bins
from forseti_dist.data.table import Bytes, Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, Weighted, inputs

if TYPE_CHECKING:
    from forseti_dist.models.networks.core.network import Network

LABEL_NODE, FAIR_NODE = "(label)", "(fair label)"  # in a network's stored edges


@dataclass(frozen=True)
class FittedNetwork:
    """Its nodes are the features, then the sensitive attributes if it reads them, then any label."""

    bins: list[Bins]
    network: "Network"
    scores_label_node: bool = False
    log_likelihoods: list[float] = field(default_factory=list)
    best_epoch: int = 0

    def score(self, table: Table, threads: int = 1) -> Floats:
        return self._score(self.network, self._codes(table, threads))

    def posterior_scores(self, table: Table, draws: int, seed: int) -> Iterator[Floats]:
        """The rows' scores under each draw of the tables from their posterior. Graph and bins stay as fitted."""
        codes, random = self._codes(table), random_stream(seed)
        for _ in range(draws):
            yield self._score(self.network.draw(random), codes)

    def edges(self, table: Table) -> list[tuple[str, str]]:
        graph, columns = self.network.graph, inputs(table, use_sensitive=True)[: len(self.bins)]
        nodes = [*(column.name for column in columns), LABEL_NODE]
        hub = FAIR_NODE if len(graph.families) > len(self.bins) else LABEL_NODE
        edges = [(hub, nodes[node]) for node, is_child in enumerate(graph.under_class) if is_child]
        return edges + [(nodes[parent], nodes[family[-1]]) for family in graph.families for parent in family[:-1]]

    def _codes(self, table: Table, threads: int = 1) -> Bytes:
        return encode(self.bins, inputs(table, use_sensitive=True)[: len(self.bins)], threads)

    def _score(self, network: "Network", codes: Bytes) -> Floats:
        if not self.scores_label_node:
            return network.posterior(codes)
        with_negative, with_positive = (
            network.log_evidence(np.vstack([codes, np.full_like(codes[0], label)])) for label in (0, 1)
        )
        return sigmoid(with_positive - with_negative)


class NetworkLearner(Weighted):
    slow_imports: ClassVar = ("forseti_dist.models.networks.core.network",)
    has_posterior: ClassVar[bool] = True

    bins: Whole = Field(5, ge=2, le=MOST_BINS, description="bins per number column")
    binning: Literal["quantile", "uniform"] = Field("quantile", description="equal counts or equal widths")
    alpha: Number = Field(1.0, ge=1e-10, le=1e10, description="count added to every cell of a table")

    @property
    def uses_seed(self) -> bool:
        return False

    def _encode(self, train: FitCache, use_sensitive: bool, threads: int) -> tuple[list[Bins], Bytes]:
        def binned(table: Table) -> tuple[list[Bins], Bytes]:
            bins = network_bins(table, self.bins, self.binning == "uniform", threads)
            return bins, encode(bins, (*table.features, *table.sensitive), threads)

        def with_sensitive() -> tuple[list[Bins], Bytes]:
            bins, codes = self._encode(train, use_sensitive=False, threads=threads)
            more_bins, more_codes = binned(replace(train.table, features=()))
            return bins + more_bins, np.vstack([codes, more_codes])

        if use_sensitive and train.table.sensitive:
            return train.derive(("network", self.bins, self.binning, "sensitive"), with_sensitive)
        return train.derive(("network", self.bins, self.binning), lambda: binned(replace(train.table, sensitive=())))


class NaiveBayes(Unconstrained, NetworkLearner):
    """Categorical naive Bayes with Laplace smoothing."""

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        from forseti_dist.models.networks.core.network import Graph, Sample

        bins, codes = self._encode(train, self.use_sensitive, threads)
        graph = Graph([rule.size for rule in bins], [()] * len(bins), [True] * len(bins))
        sample = Sample(graph, codes, train.table.weight)
        return FittedNetwork(bins, sample.estimate(train.table.label.astype(float), self.alpha))


class ComplementNaiveBayes(NaiveBayes):
    """Complement naive Bayes on indicators of the bins, which ignores how common each outcome is."""

    has_posterior: ClassVar[bool] = False

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        # With two classes each is the other's complement: one multinomial over all cells, and no prior.
        fitted = super().fit(train, seed, threads)
        counts = fitted.network.counts
        shares = counts / counts.sum(axis=1, keepdims=True)
        return replace(fitted, network=replace(fitted.network, prior=np.full(2, 0.5), probabilities=shares))


class FairNetwork(NetworkLearner):
    """A Bayesian network with a hidden fair label that is independent of the sensitive attributes."""

    target: Literal["fair", "label"] = Field("fair", description="score the fair label or the observed one")
    structure_score: Literal["bic", "k2", "bdeu"] = Field("bic", description="what the hill climb maximises")
    equivalent_sample_size: Number = Field(10.0, ge=1e-10, le=1e10, description="weight of BDeu's prior")
    max_parents: Whole | None = Field(None, ge=0, description="most observed parents of a feature")
    restarts: Whole = Field(0, ge=0, description="further climbs on perturbed rows")
    tol: Number = Field(1e-3, ge=0, description="EM stops at this gain in mean log-likelihood")
    max_iter: Whole = Field(100, ge=1, description="most EM steps")

    @property
    def predicts_from_sensitive(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return self.restarts > 0

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedNetwork:
        either_target = self.model_copy(update={"target": "fair"}), seed if self.uses_seed else None
        fitted = train.derive(either_target, lambda: self._fit(train, seed, threads))
        return replace(fitted, scores_label_node=self.target == "label")

    def _fit(self, train: FitCache, seed: int, threads: int) -> FittedNetwork:
        from forseti_dist.models.networks.core.latent import fit_latent
        from forseti_dist.models.networks.core.network import MOST_CELLS, Graph, Sample
        from forseti_dist.models.networks.core.structure import Scorer, search

        bins, codes = self._encode(train, use_sensitive=True, threads=threads)
        label, weight = train.table.label, train.table.weight
        sizes = np.array([rule.size for rule in bins])
        is_feature = np.arange(len(bins)) < len(train.table.features)
        counts = np.ones(len(label)) if weight is None else weight
        scorer = Scorer(codes, sizes, counts, self.structure_score, self.equivalent_sample_size, threads)
        allowed = is_feature & ~np.eye(len(bins), dtype=bool)
        edges = search(scorer, allowed, self.max_parents, self.restarts, random_stream(seed))
        if sizes @ np.where(edges, sizes[:, None], 1).prod(axis=0) > MOST_CELLS:  # large weights pay for any edge
            scorer = replace(scorer, most_family_cells=MOST_CELLS // (2 * len(bins)))
            edges = search(scorer, allowed, self.max_parents, self.restarts, random_stream(seed))

        parents = [np.flatnonzero(above).tolist() for above in (*edges.T, ~is_feature)]
        graph = Graph([*sizes, 2], parents, [*is_feature.tolist(), True])
        sample = Sample(graph, np.vstack([codes, label]), weight)
        network, history = fit_latent(sample, label, self.alpha, self.tol, self.max_iter)
        return FittedNetwork(bins, network, log_likelihoods=history)
