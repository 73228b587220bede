"""A fitted classifier's answers for its favourable class. Decisions come from its `predict`, and from nothing else."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from forseti_dist.base.errors import InputError
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats
from forseti_dist.interop.delivery import CHANCES, Delivery, answering_part
from forseti_dist.interop.parts import arguments_of

# A decision is 0 or 1. A score is the probability, moved just across one half wherever `predict` decides otherwise.
Answer = Literal["decision", "probability", "score"]
ANSWERS: tuple[Answer, ...] = ("score", "probability", "decision")

_MOVED_WITHIN = 2.0**-20
_GRADED = ("predict_proba", "decision_function")


def classes_of(model: Any) -> list:
    """Fairlearn's models have no `classes_`, and take only 0 and 1."""
    return np.asarray(getattr(answering_part(model), "classes_", (0, 1))).tolist()


def gives_scores(model: Any) -> bool:
    return any(hasattr(model, method) for method in _GRADED)


def draws_decisions(model: Any) -> bool:
    part = answering_part(model)
    return hasattr(part, CHANCES) or "random_state" in arguments_of(part, "predict")


@dataclass(frozen=True)
class Asked:
    model: Any
    favourable: int  # its position among the classes
    seed: int = 0

    def __call__(self, answer: Answer, X: Any, groups: pd.DataFrame | None = None) -> Floats:
        delivery = Delivery(groups, self.seed)
        reply = _Reply(
            delivery,
            *delivery.reach(self.model, X),
            X.shape[0] if hasattr(X, "shape") else len(X),
            classes_of(self.model),
            self.favourable,
        )
        methods = (CHANCES, *_GRADED) if answer == "probability" else _GRADED
        graded = next((method for method in methods if reply.offers(method)), None)
        if graded and (answer == "probability" or not reply.offers("predict")):
            return reply.probabilities(graded)
        if graded and answer == "score":
            return on_their_side(reply.probabilities(graded), reply.decisions())
        return reply.decisions().astype(float)


def on_their_side(probability: Floats, accepted: NDArray[np.bool_]) -> Floats:
    """Row by row, and keeping the order among the accepted and among the refused."""
    lowest, highest = THRESHOLD + _MOVED_WITHIN * probability, THRESHOLD - _MOVED_WITHIN * (2 - probability)
    return np.where(accepted, np.maximum(probability, lowest), np.minimum(probability, highest))


@dataclass(frozen=True)
class _Reply:
    delivery: Delivery
    part: Any
    X: Any
    rows: int
    classes: list
    favourable: int

    def offers(self, method: str) -> bool:
        return hasattr(self.part, method)

    def decisions(self) -> NDArray[np.bool_]:
        labels = self._per_row("predict")
        if labels.dtype.kind in "OU" and not isinstance(self.classes[0], str):  # CatBoost spells its booleans out
            labels, classes = labels.astype(str), list(map(str, self.classes))
        else:
            classes = self.classes
        if not np.isin(labels, classes).all():
            known = " and ".join(map(repr, self.classes))
            raise InputError(f"{self._name('predict')} should give the labels {known} that fit got")
        return labels == classes[self.favourable]

    def probabilities(self, method: str) -> Floats:
        values = self._per_row(method).astype(float)
        if method == "decision_function":
            return expit(values)
        if not (np.abs(values - 0.5) <= 0.5 + 1e-6).all():  # sums of probabilities can round up
            raise InputError(f"{self._name(method)} gave values outside 0 to 1")
        return values.clip(0, 1)

    def _per_row(self, method: str) -> np.ndarray:
        given = np.asarray(self.delivery.call(self.part, method, self.X))
        if method != "predict" and given.shape == (self.rows, len(self.classes)):
            return given[:, self.favourable]
        if given.shape not in ((self.rows,), (self.rows, 1)):
            raise InputError(f"{self._name(method)} gave the shape {given.shape} for {self.rows} rows")
        if method == "predict" or self.favourable:
            return given.ravel()
        return -given.ravel() if method == "decision_function" else 1 - given.ravel()  # one column is the second's

    def _name(self, method: str) -> str:
        return f"{type(self.part).__name__}.{method}"
