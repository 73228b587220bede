"""The table of kinds, and the way between a job's words for a model and its `Learner`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from forseti_dist.base.spec import mistake, require_known
from forseti_dist.models.augmented.learner import DebiasedNetwork, TreeAugmented
from forseti_dist.models.baselines.dummies import Coin, Constant, Labels
from forseti_dist.models.baselines.gaussian import GaussianNaiveBayes
from forseti_dist.models.baselines.tree import DecisionTree
from forseti_dist.models.boosting.learner import Boosting
from forseti_dist.models.forest.learner import FairForest, FairTree
from forseti_dist.models.learner import Learner
from forseti_dist.models.linear.learner import FairLogistic, Logistic
from forseti_dist.models.networks.learner import ComplementNaiveBayes, FairNetwork, NaiveBayes
from forseti_dist.models.per_group.learner import NNaiveBayes, TwoNaiveBayes
from forseti_dist.models.preprocessing.repair import Repair
from forseti_dist.models.preprocessing.reweighing import Reweighing
from forseti_dist.models.thresholds.learner import GroupThreshold
from forseti_dist.models.without import WITHOUT, Without

KINDS: dict[str, type[Learner]] = {
    "naive_bayes": NaiveBayes,
    "fair_bn": FairNetwork,
    "fair_tree": FairTree,
    "fair_forest": FairForest,
    "tan": TreeAugmented,
    "3dbn": DebiasedNetwork,
    "two_nb": TwoNaiveBayes,
    "n_nb": NNaiveBayes,
    "complement_nb": ComplementNaiveBayes,
    "gaussian_nb": GaussianNaiveBayes,
    "logistic": Logistic,
    "fair_logistic": FairLogistic,
    "decision_tree": DecisionTree,
    "boosting": Boosting,
    "group_threshold": GroupThreshold,
    "reweighing": Reweighing,
    "repair": Repair,
    "labels": Labels,
    "constant": Constant,
    "coin": Coin,
}


def parse_learner(given: Any, folder: Path) -> Learner:
    """One setting of a model, for a pydantic validator to call. `folder` is the job's."""
    if isinstance(given, Learner):
        return given
    if hasattr(given, "fit"):
        given = {"kind": given}
    if not isinstance(given, Mapping):
        raise mistake("should be a mapping, such as {kind: naive_bayes}, or a classifier")
    if "kind" not in given:
        raise mistake(f"needs a `kind`: {', '.join(KINDS)}, or a classifier's import path")
    if WITHOUT in given:
        base = parse_learner({key: value for key, value in given.items() if key != WITHOUT}, folder)
        if base.is_dummy:
            raise mistake("has no effect: this model reads no feature", WITHOUT)
        return base if given[WITHOUT] in (None, [], ()) else Without(base=base, without=given[WITHOUT])
    kind = given["kind"]
    if hasattr(kind, "fit") or (isinstance(kind, str) and "." in kind):
        from forseti_dist.models.external.parsing import parse_external

        return parse_external(given, folder)
    require_known("model kind", kind, KINDS, "kind")
    parameters = {key: value for key, value in given.items() if key != "kind"}
    return KINDS[kind].model_validate(parameters, context={"parse": partial(parse_learner, folder=folder)})


def model_settings(learner: Learner) -> dict[str, Any]:
    """A model as a job would spell it out in full."""
    if isinstance(learner, Without):
        return model_settings(learner.base) | {WITHOUT: list(learner.without)}
    settings = {
        name: model_settings(value) if isinstance(value, Learner) else value
        for name, value in learner.settings().items()
    }
    if "kind" in settings:
        return settings
    return {"kind": next(name for name, kind in KINDS.items() if kind is type(learner)), **settings}


def model_identity(learner: Learner) -> Any:
    """Plain values that differ whenever the model's scores could: its settings, and the code behind them."""
    return model_settings(learner), learner.version, *learner.code_identity()
