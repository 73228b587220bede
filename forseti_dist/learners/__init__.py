"""The kinds of model: their settings, and how each is fitted to a `Table`.

Jobs and the scikit-learn estimators both come here. Importing this loads neither scikit-learn nor
Numba, which would cost a job's check, and every worker, more than a second.
"""

from forseti_dist.learners.base import Learner
from forseti_dist.learners.forest import FairForest, FairTree
from forseti_dist.learners.networks import FairNetwork, NaiveBayes
from forseti_dist.learners.references import Labels

KINDS: dict[str, type[Learner]] = {
    "naive_bayes": NaiveBayes,
    "fair_bn": FairNetwork,
    "fair_tree": FairTree,
    "fair_forest": FairForest,
    "labels": Labels,
}
