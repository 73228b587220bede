"""The `data` section of a job."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from forseti_dist.data import synthetic as generator
from forseti_dist.data.public import DATASETS
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.spec import Spec, mistake, require_known


class Source(Spec):
    """A public dataset or the generator, and the roles of its columns."""

    name: str | None = Field(None, min_length=1)
    dataset: str | None = None
    synthetic: Synthetic | None = None
    features: tuple[str, ...] | None = Field(None, min_length=1)
    sensitive: tuple[str, ...] | None = Field(None, min_length=1)

    @field_validator("features", "sensitive", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.dataset is None) == (self.synthetic is None):
            raise mistake("needs exactly one of `dataset: NAME` and `synthetic: {}`")
        numbers: tuple[str, ...] = generator.FEATURES
        categories: tuple[str, ...] = generator.SENSITIVE
        if self.dataset is not None:
            require_known("dataset", self.dataset, DATASETS, "dataset")
            numbers, categories = DATASETS[self.dataset].numbers, DATASETS[self.dataset].categories
        for role, columns in (("features", self.features or ()), ("sensitive", self.sensitive or ())):
            for index, column in enumerate(columns):
                require_known("column", column, (*numbers, *categories), role, index)
                if column in columns[:index]:
                    raise mistake(f"{column!r} is listed twice", role, index)
                if role == "features" and column in self.sensitive_columns:
                    raise mistake(f"{column!r} is sensitive, so it cannot be a feature too", role, index)
                if role == "sensitive" and column in numbers:
                    groups = ", ".join(categories)
                    raise mistake(f"{column!r} holds numbers, not groups. Valid: {groups}.", role, index)
        return self

    @property
    def title(self) -> str:
        """The `dataset` of its results."""
        is_informative = self.synthetic is None or self.synthetic.informative
        return self.name or self.dataset or ("synthetic" if is_informative else "synthetic-non-informative")

    @property
    def sensitive_columns(self) -> tuple[str, ...]:
        return self.sensitive or (DATASETS[self.dataset].sensitive if self.dataset else generator.SENSITIVE)

    @property
    def feature_columns(self) -> tuple[str, ...]:
        usual = DATASETS[self.dataset].features if self.dataset else generator.FEATURES
        return self.features or tuple(name for name in usual if name not in self.sensitive_columns)

    def origin(self) -> dict[str, Any]:
        """Where the rows come from, whatever is done with their columns."""
        return {"synthetic": self.synthetic.model_dump()} if self.synthetic else {"dataset": self.dataset}

    def resolved(self) -> dict[str, Any]:
        return {
            **self.origin(),
            "features": list(self.feature_columns),
            "sensitive": list(self.sensitive_columns),
        }
