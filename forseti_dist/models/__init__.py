"""scikit-learn estimators for DataFrames with number and text columns."""

from forseti_dist.models.forest import FairForestClassifier, FairTreeClassifier
from forseti_dist.models.networks import FairBayesianNetwork, NaiveBayes

__all__ = ["FairBayesianNetwork", "FairForestClassifier", "FairTreeClassifier", "NaiveBayes"]
