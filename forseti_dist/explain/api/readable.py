"""Explanations that are read off a simple model or the data: KL weights, a small tree, and correlations."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from forseti_dist.base.errors import InputError
from forseti_dist.data import frames
from forseti_dist.data.table import Table
from forseti_dist.explain.api import inputs
from forseti_dist.explain.api.scoring import favourable_class, is_classifier
from forseti_dist.explain.core import tree, weights
from forseti_dist.explain.tabulation import correlation_frame, rule_frame, tree_importance_frame
from forseti_dist.models.estimator.base import Classifier


def kl_weights(model: Any, *, positive: Any = None) -> pd.Series:
    """How far each column's distribution among the unfavourable is from that among the favourable, in nats.

    Args:
        model: Our `NaiveBayes`, or scikit-learn's `CategoricalNB` with two classes.
        positive: The favourable class. Only 0/1, -1/1 and boolean classes imply it.
    """
    if not (isinstance(model, Classifier | CategoricalNB) and is_classifier(model) and len(model.classes_) == 2):
        raise InputError(f"KL weights need a NaiveBayes or a two-class CategoricalNB, not this {type(model).__name__}")
    if isinstance(model, Classifier):
        tables = weights.likelihoods(model.model_)
        names: list[Any] = [*model.layout_.feature_names, *model.layout_.sensitive][: len(tables)]
    else:
        tables = [np.exp(table) for table in model.feature_log_prob_]
        names = list(model.feature_names_in_ if hasattr(model, "feature_names_in_") else range(len(tables)))
    if favourable_class(model, positive) == 0:
        tables = [table[::-1] for table in tables]
    found = pd.Series(weights.kl_weights(tables), pd.Index(names, name="column"), name="kl_weight")
    return found.sort_values(ascending=False, kind="stable")


class TreeExplanation(NamedTuple):
    importances: pd.DataFrame  # `column`, `category` (missing for numbers) and `importance`, largest first
    rules: pd.DataFrame  # a line per leaf: `rule`, `rows` and `positive_rate`


@inputs.taking_any_table
def decision_tree(
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    sensitive_features: Any = None,
    max_depth: int = tree.DEPTH,
    random_state: Any = 0,
) -> TreeExplanation:
    """Fit a small entropy tree to dummy columns, and read off its importances and rules.

    With a model's predictions as `y`, the tree describes that model.

    Args:
        positive: The favourable label. Only 0/1, -1/1 and boolean labels imply it.
        sensitive_features: Further columns that the tree may use.
    """
    inputs.require_count("max_depth", max_depth)
    table = _labelled(X, y, positive, sensitive_features)
    importances, rules = tree.summarise_tree(table, inputs.seed_from(random_state), max_depth)
    return TreeExplanation(tree_importance_frame(importances.items()), rule_frame(rules))


@inputs.taking_any_table
def correlations(X: Any, y: Any, *, positive: Any = None, sensitive_features: Any = None) -> pd.DataFrame:
    """Pearson's correlation of each number column, and of each category's dummy, with the favourable label.

    Returns:
        `column`, `category` (missing for numbers) and `correlation`, from the highest down.
    """
    return correlation_frame(weights.correlations(_labelled(X, y, positive, sensitive_features)))


def _labelled(X: Any, y: Any, positive: Any, sensitive_features: Any) -> Table:
    frame = inputs.as_frame(X, "X")
    frames.require_same_rows(X=X, sensitive_features=sensitive_features)
    groups = inputs.groups_of(frame, None, sensitive_features, None)
    names = {column.name for column in groups}
    features = [frames.feature_column(str(name), values) for name, values in frame.items() if str(name) not in names]
    return Table(tuple(features), groups, inputs.label_of(X, y, positive))
