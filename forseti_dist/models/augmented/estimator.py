"""The TAN and 3D-BN estimators."""

from forseti_dist.models.augmented import learner
from forseti_dist.models.estimator.base import Names
from forseti_dist.models.networks.base_estimator import NetworkClassifier


class TreeAugmentedNaiveBayes(NetworkClassifier):
    """Naive Bayes in which each column also depends on one other (Friedman, Geiger and Goldszmidt 1997).

    Its parameters are those of `NaiveBayes`, but it reads the sensitive attributes unless told not to.
    """

    _learner = learner.TreeAugmented

    def __init__(
        self,
        *,
        use_sensitive: bool = True,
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


class DebiasedBayesianNetwork(NetworkClassifier):
    """3D-BN (Alenazi and El Hindi 2025): a TAN whose tables are nudged to even out each cell's errors.

    Args:
        variant: "paper", or "pooled" for an update that is not the paper's.
        learning_rate: None for 0.001, or if pooled 0.1.
        epochs: The most epochs. None for 50, or if pooled 30.
        stop_metric: Stop when this metric of the training rows no longer improves, such as "mcc" or
            "eo_sex", or "none" to run all epochs. None for "mcc", or if pooled "none".
        use_sensitive, bins, binning, alpha, sensitive: As in `TreeAugmentedNaiveBayes`.
    """

    _learner = learner.DebiasedNetwork

    def __init__(
        self,
        *,
        variant: str = "paper",
        learning_rate: float | None = None,
        epochs: int | None = None,
        stop_metric: str | None = None,
        use_sensitive: bool = True,
        bins: int = 5,
        binning: str = "quantile",
        alpha: float = 1.0,
        sensitive: Names = None,
    ) -> None:
        self.variant = variant
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.stop_metric = stop_metric
        self.use_sensitive = use_sensitive
        self.bins = bins
        self.binning = binning
        self.alpha = alpha
        self.sensitive = sensitive

    @property
    def best_epoch_(self) -> int:
        """The epoch that was kept. At 0 the model is plain TAN."""
        return self.model_.best_epoch
