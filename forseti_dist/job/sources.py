"""The `data` section of a job."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from forseti_dist.base.spec import JobPath, Whole, code_folder, mistake, require_known
from forseti_dist.data import synthetic as generator
from forseti_dist.data.public import DATASETS
from forseti_dist.data.recipe import Name, Recipe
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.splits import Split
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.job.sweeps import Plain, expand, label_of, setting_name

_ORIGINS = ("path", "frame", "dataset", "synthetic", "generator")
SWEPT = ("synthetic", "generator", "rows", "budget")
_FOR_SYNTHETIC = {"name", "synthetic", "features", "sensitive", "drop", "split"}
_FOR_GENERATORS = {*_FOR_SYNTHETIC, "generator", "label", "true_label", "positive", "weight", "id", "categories"}
_RECIPE_KEYS = set(Recipe.model_fields)


def _generator(given: Any, info: ValidationInfo) -> OwnFunction | None:
    settings = dict(given) if isinstance(given, Mapping) else {"kind": given}
    if "kind" not in settings:
        raise mistake("needs a `kind`: a function that draws a DataFrame, such as my_file.draw")
    return None if given is None else OwnFunction.of(settings.pop("kind"), "kind", settings, "rng", code_folder(info))


class Source(Recipe):
    """Where a dataset's rows come from, and what is done with them."""

    name: Name | None = Field(None, min_length=1, description="the `dataset` of its results")
    path: JobPath | None = Field(None, description="a table's file, or a folder of Parquet files")
    frame: Any = Field(None, description="from Python, a pandas, polars or Arrow table", exclude=True)
    dataset: str | None = Field(None, description="a public dataset")
    synthetic: Synthetic | None = Field(None, description="fresh data for each repetition")
    generator: Annotated[OwnFunction | None, PlainValidator(_generator)] = Field(
        None, description="your own fresh data: a function as `kind`, with its settings", exclude=True
    )
    rows: Whole | None = Field(None, ge=10, description="use a random sample of this many rows")
    split: Split | None = Field(None, description="in place of the job's")

    @field_validator("frame")
    @classmethod
    def _is_a_frame(cls, given: Any) -> Any:
        from forseti_dist.data.foreign import is_table

        if not is_table(given):
            raise mistake("takes a pandas, polars or Arrow table, from Python. For a file, use `path`.")
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, key) is not None for key in _ORIGINS) != 1:
            raise mistake(
                "needs exactly one of `path: FILE`, `dataset: NAME`, `synthetic: {}`, `generator` and `frame`"
            )
        if self.dataset is not None:
            require_known("dataset", self.dataset, DATASETS, "dataset")
        if self.synthetic is not None:
            self._check_synthetic()
        for key in sorted(self.model_fields_set - _FOR_GENERATORS) if self.generator else ():
            raise mistake("does not apply to generated data. Let the generator do it.", key)
        for key in ("label", "sensitive") if self.path or self.generator or self.frame is not None else ():
            if getattr(self, key) is None:
                raise mistake(f"needs `{key}`: {Recipe.model_fields[key].description}")
        _ = self.recipe
        return self

    def _check_synthetic(self) -> None:
        for key in sorted(self.model_fields_set - _FOR_SYNTHETIC):
            raise mistake("does not apply to synthetic data", key)
        for key, valid in (
            ("features", generator.FEATURES + generator.SENSITIVE),
            ("drop", generator.FEATURES),
            ("sensitive", generator.SENSITIVE),
        ):
            for index, column in enumerate(getattr(self, key) or ()):
                require_known("column", column, valid, key, index)
        if not self.recipe.features:
            raise mistake("leaves no feature", "drop")

    @cached_property
    def recipe(self) -> Recipe:
        """The job's words over a public or synthetic dataset's usual ones."""
        given = {key: getattr(self, key) for key in self.model_fields_set & _RECIPE_KEYS}
        usual: dict[str, Any] = dict(DATASETS[self.dataset].recipe) if self.dataset else {}
        if self.synthetic:
            usual = {"features": generator.FEATURES, "sensitive": generator.SENSITIVE}
        if self.label and "label" in usual and not spelled_as(self.label, [usual["label"]]):
            del usual["positive"]
        sensitive = self.sensitive or usual["sensitive"]
        taken = [*sensitive, *self.drop, *self.single_roles.values()]
        features = [name for name in usual.get("features", ()) if not spelled_as(name, taken)]
        chosen = [*taken, *(self.features or ())]
        usual |= {
            "features": features or None,
            "groups": {name: cuts for name, cuts in usual.get("groups", {}).items() if spelled_as(name, sensitive)},
        }
        given["groups"] = usual["groups"] | self.groups
        given["drop"] = (*(name for name in usual.get("drop", ()) if not spelled_as(name, chosen)), *self.drop)
        given["categories"] = (*usual.get("categories", ()), *self.categories)
        return Recipe.model_validate(usual | {key: value for key, value in given.items() if value is not None})

    @property
    def sensitive_columns(self) -> tuple[str, ...]:
        return self.recipe.sensitive or ()

    @property
    def is_fresh(self) -> bool:
        return bool(self.synthetic or self.generator)

    def table_identity(self) -> Hashable:
        """The same for all sources that take their rows from one table."""
        if self.synthetic:
            return self.synthetic.rows  # which, with the seed, decides the people that are drawn
        if self.generator:
            return "generator", self.generator.path
        return self.dataset or (Path(self.path).resolve() if self.path else ("frame", id(self.frame)))

    def by_test_value(self, split: Split) -> list[Source]:
        return [self.model_copy(update={"split": each}) for each in split.by_test_value()] if split.test else [self]

    def origin(self) -> dict[str, Any]:
        """Where the rows come from, whatever a file is called and whatever is done with the columns."""
        if self.generator:  # every setting of it draws from the same stream
            return {"generator": self.generator.path.rpartition(".")[2]}
        return {"synthetic": self.synthetic.model_dump()} if self.synthetic else {"dataset": self.dataset}


class Variant(NamedTuple):
    """A source at one setting of its swept parameters, and with one of its test values."""

    name: str
    parameters: dict[str, Plain]
    source: Source

    @property
    def title(self) -> str:
        return label_of(self.name, setting_name(self.parameters))

    def by_test_value(self, split: Split) -> Iterator[Variant]:
        for source in self.source.by_test_value(split):
            tested = {name: str(value) for name, value in (source.split or split).tested.items()}
            yield Variant(self.name, self.parameters | tested, source)


class Entry(NamedTuple):
    written: Mapping[str, Any]
    variants: list[Variant]

    def resolved(self) -> dict[str, Any]:
        source = self.variants[0].source
        content = source.model_dump(mode="json", exclude_defaults=True)
        if source.synthetic:
            content["synthetic"] = source.synthetic.model_dump() | dict(self.written["synthetic"])
        if source.frame is not None:
            content["frame"] = "a DataFrame"
        return content | {key: self.written[key] for key in SWEPT[1:] if key in self.written}


def parse_entry(given: Any, info: ValidationInfo) -> Entry:
    if not isinstance(given, Mapping):
        raise mistake("should be a mapping, such as {dataset: adult} or {path: loans.csv, label: …, sensitive: …}")
    settings = expand({key: given[key] for key in SWEPT if key in given}, info.data.get("seed", 0))
    fixed = {key: value for key, value in given.items() if key not in SWEPT}
    variants = []
    for swept, content in settings:
        source = Source.model_validate(fixed | content, context={**(info.context or {}), "code": code_folder(info)})
        parameters = {key.partition(".")[2] or key: value for key, value in swept.items()}
        variants.append(Variant(_title(source, parameters), parameters, source))
    return Entry(given, variants)


def _title(source: Source, swept: Mapping[str, Plain]) -> str:
    if source.synthetic and not source.name:
        return "synthetic" if source.synthetic.informative or "informative" in swept else "synthetic-non-informative"
    if source.generator and not source.name:
        return "generated" if "kind" in swept else source.generator.path.rpartition(".")[2]
    return source.name or source.dataset or Path(source.path or "table").name.partition(".")[0] or "table"
