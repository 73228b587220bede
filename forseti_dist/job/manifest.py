"""All that an analysis needs besides the stored trials. It is saved with them, so a study opens without its data."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from forseti_dist.base.seeds import digest
from forseti_dist.data.notes import DataNote, from_sentences, texts_of
from forseti_dist.data.splits import Design
from forseti_dist.job.questions import Questions, Selection
from forseti_dist.job.sweeps import Plain, label_of
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for, recognised, required
from forseti_dist.metrics.definitions import TIMINGS, Direction, Metric

# How much a stored trial holds. Those of 0.2.0 have neither gaps without noise nor their scores' bands.
WITH_GAPS, WITH_BANDS = 1, 2
_STORED_BY_ALIAS = ConfigDict(populate_by_name=True)  # the store's format fixes those names


class ArmRecord(BaseModel):
    model_config = _STORED_BY_ALIAS

    model: str
    setting: str = ""
    kind: str = ""
    parameters: dict[str, Plain] = {}
    is_added: bool = False  # by us, for the verdicts
    is_unconstrained: bool = False
    is_dummy: bool = Field(default=False, alias="is_reference")
    only_attribute: str | None = None  # if it predicts from just one of the sensitive attributes
    selection: Selection | None = None  # with `select` written out as labels

    @property
    def label(self) -> str:
        return label_of(self.model, self.setting)

    @property
    def metrics_selected_by(self) -> list[str]:
        return self.selection.metrics if self.selection else []


class OwnMetricRecord(BaseModel):
    better: Direction | None = None
    meaning: str = ""
    identity: str = ""  # of its function
    is_fairness: bool = False

    @property
    def declaration(self) -> Metric:
        return Metric(None, self.better, self.meaning, is_own_fairness=self.is_fairness)

    def key_of(self, trial: str) -> str:
        return digest(trial, self.identity)

    def tricks_key_of(self, trial: str) -> str:
        return digest(trial, self.identity, "tricks")


class DatasetRecord(BaseModel):
    name: str
    design: Design
    test_share: float
    folds: int | None = None
    split_group: str | None = None
    parameters: dict[str, Plain] = {}
    metrics: list[str] = []
    own_metrics: dict[str, OwnMetricRecord] = {}  # among those
    has_rows: bool = True  # or else its trials are the user's functions
    numbers: list[str] = []
    categories: list[str] = []
    sensitive: list[str] = []
    data_notes: list[DataNote] = []
    warnings: list[str] = []
    reference_groups: dict[str, str] = {}  # by attribute; each fresh dataset has its own
    table: str | None = None  # the first dataset that it shares rows with, or its own name
    has_copies: bool = False
    row_names: str = ""  # a hash of the rows' positions and IDs
    row_columns: dict[str, str] = {}  # the types of those that only some predictions have: the ID and the weight
    entry: str | None = None  # its name without its parameters
    sha256: str | None = None
    keys: dict[str, str] = {}  # by label
    validation_keys: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _typed_notes(cls, given: Any) -> Any:
        return {"data_notes": from_sentences(given.get("notes", ()))} | given if isinstance(given, dict) else given

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        return texts_of(self.data_notes)

    @property
    def catalogue(self) -> Catalogue:
        """Its metrics. A table from elsewhere has only their names."""
        ours = catalogue_for(self.sensitive) if self.keys else recognised(self.metrics)
        own = {name: each.declaration for name, each in self.own_metrics.items()}
        return Catalogue(ours | own if self.has_rows else own).among(self.metrics)

    @property
    def built_in_metrics(self) -> Catalogue:
        return self.catalogue.among(name for name in self.metrics if name not in self.own_metrics)

    def stages_of(self, trial: str) -> Iterator[tuple[str, str]]:
        """Each key that may go with a trial, and how its failure is introduced."""
        yield trial, ""
        yield self.predictions_key_of(trial), "keeping predictions: "
        for name, metric in self.own_metrics.items() if self.has_rows else ():
            yield metric.key_of(trial), f"metric {name}: "
            yield metric.tricks_key_of(trial), f"metric {name}, on altered decisions: "

    def predictions_key_of(self, trial: str, view: str = "") -> str:
        return digest(trial, "predictions", self.row_names, view)

    @property
    def has_units(self) -> bool:
        return self.has_copies or self.split_group is not None


class ExplanationRecord(BaseModel):
    """One kind of explanation of one model on one dataset. It is stored as an entry per row and population."""

    kind: str
    dataset: str
    model: str
    setting: str = ""
    key: str
    rows: int = 1
    populations: int = 1
    most: int | None = None
    id_column: str | None = None  # if it lists rows, and the data names them

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.dataset, self.model, self.setting

    @property
    def entries(self) -> int:
        return self.rows * self.populations

    @property
    def keys(self) -> list[str]:
        return list(map(self.key_of, range(self.populations)))

    def key_of(self, population: int) -> str:
        return f"{self.key}-{population}"


class Manifest(BaseModel):
    model_config = _STORED_BY_ALIAS

    questions: Questions
    datasets: list[DatasetRecord]
    arms: list[ArmRecord]
    repetitions: int
    seed: int | None = None
    detail: int = 0  # the least that its run asked of a trial
    versions: dict[str, str] = {}
    explanations: list[ExplanationRecord] = Field(default=[], alias="pieces")

    def __getstate__(self) -> dict[Any, Any]:
        """Without the cached formulas, which do not pickle."""
        return super().__getstate__() | {"__dict__": {name: getattr(self, name) for name in type(self).model_fields}}

    @cached_property
    def catalogue(self) -> Catalogue:
        """All datasets' metrics, and the timings."""
        found = (each for dataset in self.datasets for each in dataset.catalogue.items())
        return Catalogue([*found, *catalogue_for(()).among(TIMINGS).items()])

    @property
    def has_rows(self) -> bool:
        return all(dataset.has_rows for dataset in self.datasets)

    @property
    def trial_keys(self) -> set[str]:
        return {key for data in self.datasets for key in (*data.keys.values(), *data.validation_keys.values())}

    @property
    def metrics_asked(self) -> set[str]:
        return {*self.questions.metrics_asked(), *(name for arm in self.arms for name in arm.metrics_selected_by)}

    @property
    def metrics_by_key(self) -> dict[str, list[str]]:
        """Those that a stored trial must have."""
        needed = ((each, required(each.built_in_metrics, self.metrics_asked)) for each in self.datasets)
        return {key: names for each, names in needed for key in (*each.keys.values(), *each.validation_keys.values())}

    @property
    def labels(self) -> dict[str, list[str]]:
        labels: dict[str, list[str]] = {}
        for arm in self.arms:
            labels.setdefault(arm.model, []).append(arm.label)
        return labels
