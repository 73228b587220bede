"""The table of kinds, and the way between a job's words for a model and its `Learner`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forseti_dist.learners.base import Learner
from forseti_dist.learners.forest import FairForest, FairTree
from forseti_dist.learners.networks import FairNetwork, NaiveBayes
from forseti_dist.learners.references import Labels
from forseti_dist.spec import mistake, require_known

KINDS: dict[str, type[Learner]] = {
    "naive_bayes": NaiveBayes,
    "fair_bn": FairNetwork,
    "fair_tree": FairTree,
    "fair_forest": FairForest,
    "labels": Labels,
}


def parse_learner(given: Any, folder: Path) -> Learner:
    """One setting of a model, for a pydantic validator to call. `folder` is the job's."""
    if not isinstance(given, Mapping):
        raise mistake("should be a mapping, such as {kind: naive_bayes}")
    if "kind" not in given:
        raise mistake(f"needs a `kind`: {', '.join(KINDS)}")
    require_known("model kind", given["kind"], KINDS, "kind")
    return KINDS[given["kind"]].model_validate({key: value for key, value in given.items() if key != "kind"})


def model_settings(learner: Learner) -> dict[str, Any]:
    """A model as a job would spell it out in full."""
    kind = next(name for name, settings in KINDS.items() if settings is type(learner))
    return {"kind": kind, **dict(learner)}


def model_identity(learner: Learner) -> Any:
    """Plain values that differ whenever the model's scores could: its settings, and the code behind them."""
    return model_settings(learner), learner.version
