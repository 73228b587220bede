"""What the estimators around another classifier share."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import validated
from forseti_dist.data.table import Table
from forseti_dist.models.estimator.base import Classifier
from forseti_dist.models.external.learner import External
from forseti_dist.models.external.parsing import parse_external
from forseti_dist.models.learner import Fitted, Learner


class WrappingClassifier(Classifier):
    _models: ClassVar = {"base": "estimator"}  # the learner's keys that hold a model, and their names here
    encode: bool

    def _fitted(self, learner: Learner, table: Table, classes: np.ndarray, seed: int) -> Fitted:
        outside = {key: part for key, part in learner if isinstance(part, External)}
        free = {key: part.model_copy(update={"keeps_its_threads": True}) for key, part in outside.items()}
        return super()._fitted(learner.model_copy(update=free), table, classes, seed)

    def as_learner(self) -> Learner:
        parameters = {key: getattr(self, key) for key in self._learner.model_fields if key not in self._models}
        for key, name in self._models.items():
            if (given := getattr(self, name)) is not None:
                parameters[key] = self._parsed(name, given)
        return validated(self._learner, parameters, type(self).__name__)

    def _parsed(self, name: str, estimator: Any) -> Learner:
        try:
            return parse_external({"kind": estimator} | ({} if self.encode else {"encode": False}), Path())
        except (PydanticCustomError, ValidationError) as error:
            raise InputError(f"{type(self).__name__}: {name}: {error}") from None
