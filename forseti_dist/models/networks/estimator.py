"""The naive Bayes and latent-label estimators."""

from typing import TYPE_CHECKING, Any

from forseti_dist.models.estimator.base import Names
from forseti_dist.models.networks import learner
from forseti_dist.models.networks.base_estimator import NetworkClassifier

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class NaiveBayes(NetworkClassifier):
    """Categorical naive Bayes with Laplace smoothing.

    Args:
        use_sensitive: Read the sensitive attributes as features.
        bins: Bins per number column.
        binning: "quantile" for equal counts, or "uniform" for equal widths.
        alpha: The count added to every cell of a table.
        sensitive: Columns of X that are the sensitive attributes, in place of `sensitive_features`.
    """

    _learner = learner.NaiveBayes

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

    _learner = learner.FairNetwork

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
