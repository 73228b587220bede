"""scikit-learn estimators for DataFrames with number and text columns."""

from forseti_dist.models.augmented import DebiasedBayesianNetwork, TreeAugmentedNaiveBayes
from forseti_dist.models.forest import FairForestClassifier, FairTreeClassifier
from forseti_dist.models.linear import FairLogisticRegression
from forseti_dist.models.networks import FairBayesianNetwork, NaiveBayes
from forseti_dist.models.per_group import NNaiveBayes, TwoNaiveBayes
from forseti_dist.models.thresholds import GroupThresholdClassifier

__all__ = [
    "DebiasedBayesianNetwork", "FairBayesianNetwork", "FairForestClassifier", "FairLogisticRegression",
    "FairTreeClassifier", "GroupThresholdClassifier", "NNaiveBayes", "NaiveBayes", "TreeAugmentedNaiveBayes",
    "TwoNaiveBayes",
]  # fmt: skip
