"""The learner that runs an outside classifier."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import Spec
from forseti_dist.interop.code.libraries import distributions
from forseti_dist.interop.code.prototype import Prototype
from forseti_dist.models.learner import FitCache, Fitted, Learner, check_attribute


class Options(Spec):
    """Any scikit-learn classifier, such as sklearn.svm.SVC or my_model.MyClassifier. Other keys are its parameters."""

    encode: bool = Field(True, description="give it a matrix of numbers; false gives it the DataFrame")
    use_sensitive: bool = Field(False, description="add the sensitive attributes to its features")
    attribute: str | None = Field(None, description="the one to pass as sensitive_features, or null for all")


class External(Learner):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    version: ClassVar = 2
    slow_imports: ClassVar = ("forseti_dist.data.compact",)

    prototype: Prototype
    options: Options
    description: str  # the estimator as a job would spell it, in JSON
    fits_with_groups: bool
    predicts_with_groups: bool
    is_plain: bool
    keeps_its_threads: bool = False  # outside a study

    @property
    def trains_on_sensitive(self) -> bool:
        return self.fits_with_groups or self.predicts_from_sensitive

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.predicts_with_groups or self.options.use_sensitive

    @property
    def is_unconstrained(self) -> bool:
        return self.is_plain

    @property
    def only_attribute(self) -> str | None:
        return None if self.options.use_sensitive else self.options.attribute

    @property
    def is_built_in(self) -> bool:
        return False

    @property
    def takes_weights(self) -> bool:
        return self.weights_obstacle is None

    @property
    def weights_obstacle(self) -> str | None:
        from forseti_dist.interop.weighing import weights_obstacle

        return weights_obstacle(self.prototype.fresh())

    def settings(self) -> dict[str, Any]:
        return json.loads(self.description)

    def code_identity(self) -> list[Any]:
        return [self.prototype.fingerprint]

    def own_sources(self) -> Sequence[Any]:
        return self.prototype.sources

    def libraries(self) -> dict[str, str]:
        return distributions([self.prototype.libraries])

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.options.attribute, sensitive)

    def load(self) -> None:
        import forseti_dist.models.external.calls  # noqa: F401

        super().load()
        self.prototype.fresh()

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> Fitted:
        from forseti_dist.models.external.calls import FittedExternal
        from forseti_dist.models.external.cores import keep_to_one_core

        if train.table.weight is not None and (obstacle := self.weights_obstacle):
            raise InputError(f"this model cannot take weights: {obstacle}")
        estimator = self.prototype.fresh() if self.keeps_its_threads else keep_to_one_core(self.prototype.fresh())
        return FittedExternal.of(estimator, train.table, seed, **dict(self.options))
