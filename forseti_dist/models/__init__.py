"""The models. A family has a folder, with its `learner` for jobs, its scikit-learn `estimator` and its kernels.

The estimators are imported on first use: scikit-learn and Numba would cost a job's check, and every worker, a second.
"""

from typing import TYPE_CHECKING

from forseti_dist.base.lazy import lazy_exports

if TYPE_CHECKING:
    from forseti_dist.models.augmented.estimator import DebiasedBayesianNetwork, TreeAugmentedNaiveBayes
    from forseti_dist.models.boosting.estimator import BoostingClassifier
    from forseti_dist.models.forest.estimator import FairForestClassifier, FairTreeClassifier
    from forseti_dist.models.linear.estimator import FairLogisticRegression
    from forseti_dist.models.networks.estimator import FairBayesianNetwork, NaiveBayes
    from forseti_dist.models.per_group.estimator import NNaiveBayes, TwoNaiveBayes
    from forseti_dist.models.preprocessing.estimator import RepairClassifier, ReweighingClassifier
    from forseti_dist.models.thresholds.estimator import GroupThresholdClassifier

__all__ = [
    "BoostingClassifier", "DebiasedBayesianNetwork", "FairBayesianNetwork", "FairForestClassifier",
    "FairLogisticRegression", "FairTreeClassifier", "GroupThresholdClassifier", "NNaiveBayes", "NaiveBayes",
    "RepairClassifier", "ReweighingClassifier", "TreeAugmentedNaiveBayes", "TwoNaiveBayes",
]  # fmt: skip
__getattr__ = lazy_exports(
    __name__,
    {
        "BoostingClassifier": "boosting.estimator",
        "DebiasedBayesianNetwork": "augmented.estimator",
        "FairBayesianNetwork": "networks.estimator",
        "FairForestClassifier": "forest.estimator",
        "FairLogisticRegression": "linear.estimator",
        "FairTreeClassifier": "forest.estimator",
        "GroupThresholdClassifier": "thresholds.estimator",
        "NNaiveBayes": "per_group.estimator",
        "NaiveBayes": "networks.estimator",
        "RepairClassifier": "preprocessing.estimator",
        "ReweighingClassifier": "preprocessing.estimator",
        "TreeAugmentedNaiveBayes": "augmented.estimator",
        "TwoNaiveBayes": "per_group.estimator",
    },
)
