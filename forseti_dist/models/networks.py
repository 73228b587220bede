"""The Bayesian-network estimators."""

from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.utils.validation import check_is_fitted

from forseti_dist import learners
from forseti_dist.data import frames
from forseti_dist.data.matrix import row_count
from forseti_dist.data.spelling import level_name
from forseti_dist.data.table import Column
from forseti_dist.errors import InputError
from forseti_dist.metrics.measure import Audience
from forseti_dist.models.base import Classifier, Names, draw_seed
from forseti_dist.models.inputs import as_frame
from forseti_dist.spec import Number, Spec, Whole, validated

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

_MOST_SCORES_HELD = 2**24


class _Interval(Spec):
    level: Number = Field(gt=0, lt=1)
    draws: Whole = Field(ge=2, le=100_000)

    def of(self, drawn: np.ndarray) -> np.ndarray:
        """The low and high ends, on the last axis in place of the draws."""
        return np.quantile(drawn, [(1 - self.level) / 2, (1 + self.level) / 2], axis=-1).T


class NetworkClassifier(Classifier):
    def predict_interval(
        self, X: Any, *, sensitive_features: Any = None, level: float = 0.95, draws: int = 1000, random_state: Any = 0
    ) -> np.ndarray:
        """For each row, the ends of a credible interval for its probability of the second of `classes_`."""
        interval = validated(_Interval, {"level": level, "draws": draws}, "predict_interval")
        table, seed = self._table(X, sensitive_features), draw_seed(random_state)
        rows = row_count(table.features)
        table = replace(table, label=np.zeros(rows, np.uint8))
        # Every block of rows meets the same draws.
        blocks = np.array_split(np.arange(rows), -(-rows * interval.draws // _MOST_SCORES_HELD))
        drawn = (self.model_.posterior_scores(table.take(block), interval.draws, seed) for block in blocks)
        return np.vstack([interval.of(np.column_stack(list(scores))) for scores in drawn])

    def fairness_interval(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        positive: Any = None,
        level: float = 0.95,
        draws: int = 1000,
        random_state: Any = 0,
    ) -> pd.DataFrame:
        """Each metric's `estimate` on these rows, and the `low` and `high` end of its credible interval.

        The interval is the doubt about the tables. It leaves out the chance in which rows these are.
        `positive` is the favourable label, which only 0/1, -1/1 and boolean labels imply.
        """
        interval = validated(_Interval, {"level": level, "draws": draws}, "fairness_interval")
        table, labels = self._table(X, sensitive_features), frames.one_column(y, "y")
        frames.require_same_rows(X=X, y=y, sensitive_features=sensitive_features)
        label, positive = frames.favourable(labels, positive)
        if not {positive, *labels.unique().tolist()} <= set(self.classes_.tolist()):
            raise InputError(f"y should hold the labels that the model was fitted to, {self.classes_.tolist()}")
        audience = Audience(label, self._groups(X, sensitive_features))
        drawn = self.model_.posterior_scores(table, interval.draws, draw_seed(random_state))
        scores = chain([self.model_.score(table)], drawn)
        found = audience.metrics([audience.tally(s if positive == self.classes_[1] else 1 - s) for s in scores])
        values = np.array(list(found.values()))
        return pd.DataFrame(np.c_[values[:, 0], interval.of(values[:, 1:])], list(found), ["estimate", "low", "high"])

    def to_pgmpy(self, label: str = "label") -> "DiscreteBayesianNetwork":
        """The fitted network, with columns as nodes and categories or intervals as states."""
        return self._export(label)

    def _groups(self, X: Any, sensitive_features: Any) -> tuple[Column, ...]:
        if sensitive_features is not None:
            return frames.group_columns(frames.sensitive_frame(sensitive_features)[0])
        if not self.layout_.sensitive_in_x:
            raise InputError("fairness is measured between groups: pass sensitive_features")
        return self.layout_.groups_of(self.layout_.in_fitted_order(as_frame(X)), None)

    def _export(self, label: str, fair: str | None = None) -> "DiscreteBayesianNetwork":
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        check_is_fitted(self, "model_")
        bins, network = self.model_.bins, self.model_.network
        nodes = [*self.layout_.feature_names, *self.layout_.sensitive][: len(bins)]
        states: dict[str, list] = {name: rule.names() for name, rule in zip(nodes, bins, strict=True)}
        states[label], class_node = [level_name(value) for value in self.classes_], label
        if fair is not None:
            # pgmpy's EM takes only positions as a latent node's states.
            nodes, states[fair], class_node = [*nodes, label], [0, 1], fair
        if len(states) <= len(nodes):
            raise InputError("pass to_pgmpy node names that differ from each other and from every column")

        exported = DiscreteBayesianNetwork()
        exported.add_nodes_from([class_node, *nodes])
        exported.latents = set() if fair is None else {fair}
        exported.add_cpds(
            TabularCPD(class_node, 2, network.prior[:, None], state_names={class_node: states[class_node]})
        )
        for node, name in enumerate(nodes):
            table = network.table(node)
            parents = [class_node, *(nodes[parent] for parent in network.graph.families[node][:-1])]
            if not network.graph.under_class[node]:
                table, parents = table[0], parents[1:]
            exported.add_edges_from([(parent, name) for parent in parents])
            values = table.reshape(-1, table.shape[-1]).T
            family_states = {member: states[member] for member in (name, *parents)}
            exported.add_cpds(TabularCPD(name, len(values), values, parents, table.shape[:-1], family_states))
        return exported


class NaiveBayes(NetworkClassifier):
    """Categorical naive Bayes with Laplace smoothing.

    Args:
        use_sensitive: Read the sensitive attributes as features.
        bins: Bins per number column.
        binning: "quantile" for equal counts, or "uniform" for equal widths.
        alpha: The count added to every cell of a table.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
    """

    _learner = learners.NaiveBayes

    def __init__(
        self,
        *,
        use_sensitive: bool = False,
        bins: int = 5,
        binning: str = "quantile",
        alpha: float = 1.0,
        sensitive: Names = None,
    ) -> None:
        self.use_sensitive = use_sensitive
        self.bins = bins
        self.binning = binning
        self.alpha = alpha
        self.sensitive = sensitive


class FairBayesianNetwork(NetworkClassifier):
    """A network with a hidden fair label, independent of the sensitive attributes.

    After Choi, Dang and Van den Broeck (2021) and Weinbach (2022). It reads the sensitive attributes
    when it predicts, to discount their influence on the features.

    Args:
        target: Score the hidden "fair" label, or the observed "label".
        structure_score: What the hill climb maximises: "bic", "k2" or "bdeu".
        equivalent_sample_size: The weight of BDeu's prior.
        max_parents: The most observed parents of a feature.
        restarts: Further climbs on perturbed rows, drawn by `random_state`.
        tol: EM stops at this gain in mean log-likelihood. Much less lets it drift off the label.
        max_iter: The most EM steps.
        bins, binning, alpha, sensitive: As in `NaiveBayes`.
    """

    _learner = learners.FairNetwork

    def __init__(
        self,
        *,
        target: str = "fair",
        structure_score: str = "bic",
        equivalent_sample_size: float = 10.0,
        max_parents: int | None = None,
        restarts: int = 0,
        tol: float = 1e-3,
        max_iter: int = 100,
        bins: int = 5,
        binning: str = "quantile",
        alpha: float = 1.0,
        sensitive: Names = None,
        random_state: Any = None,
    ) -> None:
        self.target = target
        self.structure_score = structure_score
        self.equivalent_sample_size = equivalent_sample_size
        self.max_parents = max_parents
        self.restarts = restarts
        self.tol = tol
        self.max_iter = max_iter
        self.bins = bins
        self.binning = binning
        self.alpha = alpha
        self.sensitive = sensitive
        self.random_state = random_state

    @property
    def log_likelihoods_(self) -> list[float]:
        """The training rows' mean log-likelihood at the start of EM and after each step."""
        return self.model_.log_likelihoods

    @property
    def n_iter_(self) -> int:
        return len(self.log_likelihoods_) - 1

    def to_pgmpy(self, label: str = "label", fair: str = "fair") -> "DiscreteBayesianNetwork":
        """As `NaiveBayes.to_pgmpy`, with the latent node `fair`, whose states are positions in `classes_`."""
        return self._export(label, fair)
