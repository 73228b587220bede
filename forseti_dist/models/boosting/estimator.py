"""The boosting estimator."""

from forseti_dist.models.boosting.learner import Boosting
from forseti_dist.models.estimator.base import Classifier, Names


class BoostingClassifier(Classifier):
    """Gradient-boosted trees on number and text columns: the strong plain baseline.

    Args:
        n_estimators: The number of trees.
        learning_rate: The share of each tree's step that is taken.
        max_leaf_nodes: The leaves of a tree, or None for more with more rows.
        l2_regularization: Shrinks the leaves that hold few rows.
        use_sensitive: Read the sensitive attributes as features.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
    """

    _learner = Boosting

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = None,
        l2_regularization: float = 10.0,
        use_sensitive: bool = False,
        sensitive: Names = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.l2_regularization = l2_regularization
        self.use_sensitive = use_sensitive
        self.sensitive = sensitive
