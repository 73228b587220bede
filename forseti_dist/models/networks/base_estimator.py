"""What every network estimator offers: credible intervals, and export to pgmpy."""

from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.utils.validation import check_is_fitted

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import Number, Spec, Whole, validated
from forseti_dist.data import frames
from forseti_dist.data.matrix import row_count
from forseti_dist.data.spelling import level_name
from forseti_dist.data.table import Column
from forseti_dist.metrics.measure import SMALLEST_SHARE, EvaluationSet
from forseti_dist.metrics.weighting import kept_weights
from forseti_dist.models.estimator.base import Classifier, draw_seed
from forseti_dist.models.estimator.inputs import as_frame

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
        sample_weight: Any = None,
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
        groups, weight = self._groups(X, sensitive_features), None
        if sample_weight is not None:
            kept, weight = kept_weights(sample_weight, y)
            table, groups = replace(table, label=label).take(kept), tuple(column.take(kept) for column in groups)
            label = table.label
        evaluation = EvaluationSet(label, groups, smallest_share=SMALLEST_SHARE, weight=weight)
        drawn = self.model_.posterior_scores(table, interval.draws, draw_seed(random_state))
        scores = chain([self.model_.score(table)], drawn)
        found = evaluation.metrics(
            [evaluation.group_counts(s if positive == self.classes_[1] else 1 - s) for s in scores]
        )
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
