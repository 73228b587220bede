"""The most accurate decision that meets a criterion of fairness, around any model."""

from collections.abc import Hashable, Sequence
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from forseti_dist.base.spec import Number, Whole, mistake
from forseti_dist.models.boosting.learner import Boosting
from forseti_dist.models.learner import Base, FitCache, Learner, Wrapper, check_attribute
from forseti_dist.models.linear.learner import Logistic

if TYPE_CHECKING:
    from forseti_dist.models.thresholds.fitted import FittedBase

# The rates that a criterion bounds, each by the labels of the rows that it counts.
_RATES = {
    "parity": ((0, 1),),
    "equal_opportunity": ((1,),),
    "false_positive_rate": ((0,),),
    "equalized_odds": ((0,), (1,)),
}


def _share(given: Any) -> Any:
    if given is None or (isinstance(given, str) and given == "base"):
        return given
    if isinstance(given, Real) and 0 < float(given) < 1:
        return float(given)
    raise mistake("should be a share between 0 and 1, or `base` for the share that the base accepts")


class GroupThreshold(Wrapper):
    """Any model, with its decisions moved at the least cost in accuracy until the groups' rates agree."""

    version: ClassVar[int] = 2
    slow_imports: ClassVar = (*Logistic.slow_imports, "forseti_dist.models.thresholds.search")

    base: Base = Field(Logistic(), description="the model, of any kind")
    criterion: Literal["parity", "equal_opportunity", "false_positive_rate", "equalized_odds"] = Field(
        "parity", description="equalise positive rates, true positive rates, false positive rates, or both of those"
    )
    tolerance: Number = Field(0.0, ge=0, le=1, description="gap that may remain between the groups' rates")
    ratio: Number | None = Field(None, gt=0, le=1, description="in place of a gap: least ratio of two groups' rates")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for the intersections")
    use_sensitive: bool = Field(True, description="read the group when deciding; false needs it only to fit")
    group_model: Base | None = Field(None, description="estimates the groups if they are not read; null is boosting")
    positive_rate: Annotated[float | Literal["base"] | None, PlainValidator(_share)] = Field(
        None, description="share of rows to accept, or `base` for as many as the base does"
    )
    level_up: bool = Field(False, description="refuse nobody whom the base accepts")
    confidence: Number | None = Field(None, ge=0.5, lt=1, description="chance that the bound holds on new rows")
    folds: Whole = Field(5, ge=1, le=100, description="folds that give held-out scores; 1 holds none out")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.ratio is not None and self.tolerance:
            raise mistake("takes the place of `tolerance`: give one of them", "ratio")
        if self.use_sensitive and self.group_model is not None:
            raise mistake("has no effect while the group is read: set `use_sensitive` to false", "group_model")
        if not self.use_sensitive and self.base.predicts_from_sensitive:
            raise mistake("reads the sensitive attributes when it predicts, but `use_sensitive` is false", "base")
        if self.group_model is not None and self.group_model.trains_on_sensitive:
            raise mistake("should be a plain model that does not read the sensitive attributes", "group_model")
        if self.confidence is not None and self.folds == 1:
            raise mistake("needs rows that are held out: set `folds` to 2 or more", "confidence")
        if self.confidence is not None and not self.tolerance and self.ratio in (None, 1):
            raise mistake("needs a `tolerance` above 0 or a `ratio` below 1: no data promise equal rates", "confidence")
        return self

    @property
    def rates(self) -> tuple[tuple[int, ...], ...]:
        return _RATES[self.criterion]

    @property
    def model_of_groups(self) -> Learner:
        return self.group_model or Boosting()

    @property
    def parts(self) -> Sequence[Learner]:
        return [self.base] if self.use_sensitive else [self.base, self.model_of_groups]

    @property
    def trains_on_sensitive(self) -> bool:
        return True

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.use_sensitive

    @property
    def only_attribute(self) -> str | None:
        return self.attribute_beside_base(self.attribute) if self.use_sensitive else None

    @property
    def shared_fits(self) -> Hashable:
        return self.base, self.folds, self.confidence is None

    def load(self) -> None:
        super().load()
        if not self.use_sensitive:
            import_module("forseti_dist.models.thresholds.multipliers")

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)
        super().check(sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> "FittedBase":
        from forseti_dist.models.thresholds.evidence import Evidence
        from forseti_dist.models.thresholds.search import Search

        evidence = Evidence(train, self.base, self.attribute, self.folds, self.confidence is not None, seed, threads)
        return Search(self, evidence).run()
