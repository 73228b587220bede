"""The `explain` section of a job."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from forseti_dist.base.errors import unknown_name
from forseti_dist.base.spec import Spec, Whole, mistake
from forseti_dist.data.recipe import Names
from forseti_dist.explain.core.curves import POINTS
from forseti_dist.explain.core.settings import SearchSettings
from forseti_dist.explain.core.tree import DEPTH
from forseti_dist.job.questions import Labels, Problems, Selection, meant, model_problems
from forseti_dist.metrics.definitions import CONSISTENCY, metric_names

_BY_COLUMN = ("bounds", "allowed", "directions")


class OfModels(Spec):
    models: Names | None = Field(
        None, min_length=1, description="models, settings or selections; by default every setting"
    )


class Importance(OfModels):
    metrics: Names = Field(("balanced_accuracy",), min_length=1, description="what shuffling a column is judged by")
    repeats: Whole = Field(10, ge=1, le=10_000, description="shuffles of each column")


class OfRows(Spec):
    row_numbers: tuple[Annotated[Whole, Field(ge=0)], ...] | None = Field(
        None,
        min_length=1,
        description="particular rows in place of `rows`, counted from 0 among those that the job keeps",
    )

    ids: Names | None = Field(
        None, min_length=1, description="particular people in place of `rows`, by the data's `id`"
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        # A resolved job writes the default out.
        is_counted = getattr(self, "rows", None) != type(self).model_fields["rows"].default
        for key in ("row_numbers", "ids"):
            if is_counted and getattr(self, key):
                raise mistake(f"give either rows or {key}", key)
        return self


class Ice(OfModels, OfRows):
    columns: Names | None = Field(None, min_length=1, description="by default the sensitive attributes")
    rows: Whole = Field(200, ge=1, description="test rows that get a curve")
    points: Whole = Field(POINTS, ge=2, le=1000, description="the most values to try")


class Search(OfModels, SearchSettings):
    rows: Whole = Field(1000, ge=1, description="rejected test rows to search for")
    fixed: Names = Field((), description="columns that never change")
    allowed: dict[str, Names] = Field({}, description="the categories that a column may hold")

    def settings_for(self, columns: Collection[str]) -> SearchSettings:
        """Without the constraints on other datasets' columns."""
        given: dict[str, Any] = {key: getattr(self, key) for key in SearchSettings.model_fields}
        for key in _BY_COLUMN:
            given[key] = {name: value for name, value in given[key].items() if name in columns}
        return SearchSettings(**given | {"fixed": sorted(set(self.fixed) & set(columns))})


class Counterfactuals(Search, OfRows):
    rows: Whole = Field(20, ge=1, description="rejected test rows to search for")
    most: Whole = Field(5, ge=1, description="counterfactuals shown for a row")


class Tree(Spec):
    max_depth: Whole = Field(DEPTH, ge=1, le=30, description="most splits on a path")


class Explain(Spec):
    importance: Importance | None = Field(None, description="what shuffling each column does to a metric")
    ice: Ice | None = Field(None, description="each row's score as one column varies")
    counterfactuals: Counterfactuals | None = Field(None, description="small changes that get a rejected row accepted")
    recourse: Search | None = Field(None, description="what such changes cost each group")
    tree: Tree | None = Field(None, description="a decision tree's rules for the label")

    @field_validator("*", mode="before")
    @classmethod
    def _named_is_wanted(cls, given: Any) -> Any:
        """A bare `tree:` asks for the defaults, and only `false` for nothing."""
        return {} if given is None or given is True else None if given is False else given

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def problems(
        self,
        labels: Labels,
        fitted: Collection[str],
        selections: Mapping[str, Selection],
        sensitive: Sequence[Sequence[str]],
    ) -> Problems:
        """Those that show without the data. `sensitive` has each dataset's attributes."""
        for part, asked in self:
            if isinstance(asked, OfModels):
                yield from _unexplainable(asked.models or (), labels, fitted, selections, "explain", part, "models")
        known = dict.fromkeys(name for attributes in sensitive for name in importance_metrics(attributes))
        for index, metric in enumerate(self.importance.metrics if self.importance else ()):
            if metric not in known:
                yield ("explain", "importance", "metrics", index), unknown_name("metric", metric, known)
        for key in _BY_COLUMN if self.recourse else ():
            for name in getattr(self.recourse, key):
                if any(name in attributes for attributes in sensitive):
                    yield ("explain", "recourse", key, name), "is sensitive, so the audit holds it fixed"

    def unknown_columns(self, known: Collection[str]) -> Problems:
        """`known` has the columns of all datasets: a name applies wherever there is such a column."""
        for part, asked in self:
            for key in ("columns", "fixed", *_BY_COLUMN):
                names = getattr(asked, key, None) or ()
                for index, name in enumerate(names):
                    if name not in known:
                        place = "explain", part, key, name if key in _BY_COLUMN else index
                        yield place, unknown_name("column", name, known)


def importance_metrics(sensitive: Sequence[str]) -> list[str]:
    return [*metric_names(sensitive), CONSISTENCY]


def _unexplainable(
    names: Sequence[str], labels: Labels, fitted: Collection[str], selections: Mapping[str, Selection], *place: str
) -> Problems:
    for index, name in enumerate(names):
        yield from model_problems(name, labels, *place, index)
        among = selections[name].select if name in selections else [name]
        if not {label for each in among for label in meant(each, labels)} <= set(fitted):
            yield (*place, index), f"{name!r} is or selects a dummy model, which does not decide by a row's values"
