"""A finished study or comparison, and the files that it is saved as."""

import io
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from forseti_dist.analysis import whole_fronts
from forseti_dist.analysis.analyse import analyse, no_rows
from forseti_dist.analysis.front_tests import COLUMNS as FRONT_TEST_COLUMNS
from forseti_dist.analysis.fronts import front
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.results import KEYS
from forseti_dist.analysis.results_array import arrays_of
from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.questions import meant, model_problems
from forseti_dist.store import look_into

if TYPE_CHECKING:
    from forseti_dist.store import Store
    from forseti_dist.store.places import Url

_COMPARISON = "comparison.json"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """
    Attributes:
        results: One row per dataset, repetition, model and setting.
        summary: One row per dataset, model, setting and metric.
        tests: One row per dataset and hypothesis.
        fronts: Each setting's place on the Pareto fronts, with its model's hypervolume.
        front_results: What each model's front reaches in each repetition, at stated bounds and as a hypervolume.
        front_summary: The means of those, with intervals.
        front_tests: One row per dataset, pair of fronts and bound.
        correlations: Between each two metrics, over a dataset's results.
        ranks: With three or more datasets, each model's mean rank and Friedman's test.
        verdicts: Whether each model and setting is fair, or only trivial.
        groups: Each group's rates under each model.
        baseline: The reference's accuracy and fairness as its decisions are replaced at random.
        roc: Each model's mean ROC curve over the first repetitions.
        networks: The edges that the networks learned in them.
        failures: The trials that gave no result, with their causes.
        blueprint: What was read, run and asked.
        path: The folder, if it was saved.
        explanations: The tables that the job's `explain` asked for, by name.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    tests: pd.DataFrame
    fronts: pd.DataFrame
    correlations: pd.DataFrame
    ranks: pd.DataFrame
    verdicts: pd.DataFrame
    groups: pd.DataFrame
    baseline: pd.DataFrame
    roc: pd.DataFrame
    networks: pd.DataFrame
    blueprint: Manifest
    failures: pd.DataFrame = field(default_factory=lambda: no_rows(*KEYS, "error"))
    path: "Path | Url | None" = None
    explanations: dict[str, pd.DataFrame] = field(default_factory=dict)
    front_results: pd.DataFrame = field(default_factory=lambda: no_rows(*whole_fronts.RESULT_COLUMNS))
    front_summary: pd.DataFrame = field(default_factory=lambda: no_rows(*whole_fronts.SUMMARY_COLUMNS))
    front_tests: pd.DataFrame = field(default_factory=lambda: no_rows(*FRONT_TEST_COLUMNS))

    def front(self, x: str, y: str) -> pd.DataFrame:
        """As `fronts`, for any two metrics."""
        valid = [name for name in self.summary["metric"].unique() if self.blueprint.catalogue[name].better]
        for metric in (x, y):
            if metric not in valid:
                raise InputError(unknown_name("metric", metric, valid))
        arrays = [array for array in arrays_of(self.blueprint, self.results) if {x, y} <= set(array.metrics)]
        return pd.concat([front(GapsByMetric(array), x, y) for array in arrays] or [self.fronts[:0]], ignore_index=True)

    def predictions(
        self, model: str | None = None, dataset: str | None = None, repetition: int | None = None
    ) -> pd.DataFrame:
        """Each test row's score and decision, if the job has `keep: predictions`. Only what is asked for is read."""
        from forseti_dist.analysis.predictions import predictions_of

        results, labels = self.results.filter([*KEYS, "chosen"]), self.blueprint.labels
        if self.path is None or not (self.blueprint.trial_keys and self.blueprint.has_rows):
            raise InputError("only a study of models on data has predictions")
        for _, problem in model_problems(model, labels) if model is not None else ():
            raise InputError(problem)
        if model is not None:
            settings = [(arm.model, arm.setting) for arm in self.blueprint.arms if arm.label in meant(model, labels)]
            results = results[pd.MultiIndex.from_frame(results[["model", "setting"]]).isin(settings)]
        for name, wanted in (("dataset", dataset), ("repetition", repetition)):
            if wanted is not None and not (results[name] == wanted).any():
                raise InputError(unknown_name(name, wanted, map(str, results[name].unique())))
            results = results if wanted is None else results[results[name] == wanted]
        return predictions_of(results, self.blueprint, look_into(self.path, "study").predictions)

    def __repr__(self) -> str:
        return (
            f"<Study: {len(self.results):,} results, {len(self.tests)} tests, {len(self.failures):,} failures"
            f"{f', in {self.path}' if self.path else ''}>"
        )


def save(study: Study, store: "Store") -> None:
    store.write_parquet("results.parquet", study.results)
    for name in (each.name for each in fields(study)[1:]):
        if isinstance(table := getattr(study, name), pd.DataFrame):
            store.write_csv(f"{name}.csv", table)
    store.remove("explanations")
    for name, table in study.explanations.items():
        store.write_csv(f"explanations/{name}.csv", table)


def save_comparison(study: Study, store: "Store") -> None:
    """With what it takes to draw the report again."""
    save(study, store)
    store.write_text(_COMPARISON, study.blueprint.model_dump_json(indent=2, exclude_none=True) + "\n")


def load_comparison(store: "Store") -> Study:
    manifest, results, tests = map(store.read_bytes, (_COMPARISON, "results.parquet", "tests.csv"))
    if manifest is None or results is None or tests is None:
        raise InputError(f"{store.folder} lacks some of its files. Run the comparison again.")
    planned, table = Manifest.model_validate_json(manifest), pd.read_parquet(io.BytesIO(results))
    is_tested = any(len(each.splitlines()) > 1 for each in (tests, store.read_bytes("front_tests.csv") or b""))
    tables = analyse(planned, table, tested=is_tested)
    return Study(results=table, blueprint=planned, path=store.folder, explanations={}, **tables)
