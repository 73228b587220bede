"""The kinds of model: their settings, and how each is fitted to a `Table`.

Jobs and the scikit-learn estimators both come here. Importing this loads neither scikit-learn nor
Numba, which would cost a job's check, and every worker, more than a second.
"""

from forseti_dist.learners.augmented import DebiasedNetwork, TreeAugmented
from forseti_dist.learners.base import Learner
from forseti_dist.learners.forest import FairForest, FairTree
from forseti_dist.learners.kinds import KINDS, model_identity, model_settings, parse_learner
from forseti_dist.learners.linear import FairLogistic
from forseti_dist.learners.networks import FairNetwork, NaiveBayes
from forseti_dist.learners.per_group import NNaiveBayes, TwoNaiveBayes
from forseti_dist.learners.thresholds import GroupThreshold

__all__ = [
    "KINDS", "DebiasedNetwork", "FairForest", "FairLogistic", "FairNetwork", "FairTree", "GroupThreshold", "Learner",
    "NNaiveBayes", "NaiveBayes", "TreeAugmented", "TwoNaiveBayes",
    "model_identity", "model_settings", "parse_learner",
]  # fmt: skip
