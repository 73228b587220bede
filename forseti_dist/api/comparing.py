"""The aggregator's summary and tests alone, on a table of results that was made anywhere."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from forseti_dist.analysis.analyse import analyse
from forseti_dist.analysis.results import KEYS
from forseti_dist.analysis.study import save_comparison
from forseti_dist.api.results import Study
from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.spec import validated
from forseti_dist.data.foreign import TableSource
from forseti_dist.data.recipe import Reading
from forseti_dist.data.results_table import read_results
from forseti_dist.data.splits import Split
from forseti_dist.job.comparison import Comparison, Declared
from forseti_dist.job.document import JobDocument, JobSource
from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest, OwnMetricRecord
from forseti_dist.job.questions import Questions
from forseti_dist.metrics.catalogue import Catalogue, recognised
from forseti_dist.metrics.definitions import (
    FILE_PREFIX,
    FLOOR_PREFIX,
    HIGH_PREFIX,
    LOW_PREFIX,
    REFIT_PREFIX,
    SIZES,
    SLOPES,
    TIMINGS,
    WEIGHTED_SIZES,
    metric_names,
)
from forseti_dist.metrics.gaps import GAP_PREFIXES, MEAN_RATE, squared_gap_column
from forseti_dist.store.places import locate

if TYPE_CHECKING:
    from forseti_dist.job.schema import Job

_UNNAMED_DATASET = "table"


def compare(
    table: TableSource,
    job: JobSource | None = None,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    report: bool = True,
) -> Study:
    """Summarise a table with the columns `repetition`, `model` and metrics, and test a job's hypotheses on it.

    Args:
        table: A file, or a pandas, polars or Arrow table. It may have the columns `dataset` and `setting`.
        job: A study's job, or one with only `design`, any `hypotheses` and, for resplits, `split`.
            Without one the design is unknown, so there is a summary and no test.
        out: A folder to save to. Without one nothing is written.
        overrides: Values for the job, by dotted path; and keys for reading the file, such as `decimal`.
        report: With `out`, write `report.html`, with its figures and tables.
    """
    changes = dict(overrides or {})
    reading = validated(Reading, {key: changes.pop(key) for key in Reading.model_fields if key in changes}, "--set")
    is_tested = job is not None or bool(changes)
    document = JobDocument.read(job or ({} if is_tested else {"design": "independent"}), changes)
    asked = _checked(document)
    results = read_results(table, reading)
    results, questions = _with_plain_names(results, asked)
    if "dataset" not in results:
        results.insert(0, "dataset", _only_dataset(asked))

    manifest = Manifest(
        questions=questions,
        datasets=[_dataset(str(name), rows, results, asked) for name, rows in results.groupby("dataset", sort=False)],
        arms=_arms(results, asked),
        repetitions=results["repetition"].nunique(),
    )
    columns = Catalogue(recognised(name for name in results if name not in KEYS) | manifest.catalogue).among(
        name for name in results if name not in KEYS
    )
    for name in (name for name in asked.metrics if name not in columns and isinstance(asked, Comparison)):
        raise document.error([(("metrics", name), f"in the table: {unknown_name('metric', name, columns)}")])
    if problems := list(questions.problems(manifest.labels, columns)):
        raise document.error((place, f"in the table: {message}") for place, message in problems)
    path = None if out is None else locate(out).location
    study = Study(results=results, blueprint=manifest, path=path, **analyse(manifest, results, tested=is_tested))
    if path is not None:
        _save(study, path, report)
    return study


def _checked(document: JobDocument) -> "Job | Comparison":
    if {"data", "models"}.isdisjoint(document.content):
        return document.validate(Comparison)
    # Here and in `_save`, only what is needed is loaded: imports are most of a comparison's time.
    from forseti_dist.job.functions import FunctionJob
    from forseti_dist.job.schema import checked_job

    if not isinstance(job := checked_job(document), FunctionJob):
        return job
    metrics = {name: Declared(better=each.better) for name, each in job.metrics.items() if each.better}
    split = Split(test_size=job.test_size)
    return Comparison(**dict(job.questions()), design=job.design, metrics=metrics, sensitive=(), split=split)


def _save(study: Study, path: str | Path, report: bool) -> None:
    from forseti_dist.report.writing import write_report
    from forseti_dist.store import open_store

    with open_store(path, "comparison") as store:
        save_comparison(study, store)
        write_report(study, store, report)


def _with_plain_names(results: pd.DataFrame, asked: "Job | Comparison") -> tuple[pd.DataFrame, Questions]:
    """A column such as `auc_roc` or `eo_ratio` only looks like a metric of ours, which would lend it a direction."""
    sensitive = (
        asked.sensitive
        if isinstance(asked, Comparison)
        else [n for _, v in asked.variants for n in v.source.sensitive_columns]
    )
    ours = metric_names({name.lower() for name in sensitive})
    seeming = recognised(results)
    plain = {
        name: name.replace("_", " ")
        for name in results
        if seeming[name].rates and name not in (*ours, *asked.metrics) and FLOOR_PREFIX + name not in results
    }
    hypotheses = []
    for each in asked.hypotheses:
        names = {key: name.lower() for key in ("metric", "front") if (name := getattr(each, key))}
        hypotheses.append(each.model_copy(update={key: plain.get(name, name) for key, name in names.items()}))
    if "positive_rate" in results and results["positive_rate"].max() > 1:
        plain["positive_rate"] = "positive rate"
    return results.rename(columns=plain), asked.questions().model_copy(update={"hypotheses": tuple(hypotheses)})


def _only_dataset(asked: "Job | Comparison") -> str:
    if isinstance(asked, Comparison):
        return _UNNAMED_DATASET
    if len(asked.variants) > 1:
        raise InputError("the job has several datasets, so the table needs a dataset column")
    return asked.variants[0][1].title


def _dataset(name: str, rows: pd.DataFrame, results: pd.DataFrame, asked: "Job | Comparison") -> DatasetRecord:
    # A study's own results bring their gaps without noise.
    sensitive = [name.removeprefix(MEAN_RATE) for name in rows if name.startswith(MEAN_RATE) and _has_gaps(rows, name)]
    prefixes = FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX, FILE_PREFIX, REFIT_PREFIX
    companions = {prefix + metric for metric in rows for prefix in prefixes}
    companions.update(name for name in rows if sensitive and name.startswith(GAP_PREFIXES))
    # Datasets differ in their sensitive attributes, and so in their metrics.
    metrics = [
        metric
        for metric in rows
        if metric not in (*KEYS, *SIZES, *WEIGHTED_SIZES, *SLOPES.values(), *TIMINGS, *companions)
        and (rows[metric].notna().any() or results[metric].isna().all())
    ]
    own = {
        key: OwnMetricRecord(better=each.better, is_fairness=key == asked.fairness)
        for key, each in asked.metrics.items()
    }
    record = partial(DatasetRecord, name=name, metrics=metrics, sensitive=sensitive, own_metrics=own)
    if isinstance(asked, Comparison):
        return record(design=asked.design, test_share=asked.split.test_share)
    variants = {variant.title: variant for _, variant in asked.variants}
    if name not in variants:
        raise InputError(f"the table does not fit the job: {unknown_name('dataset', name, variants)}")
    entry, parameters, source = variants[name]
    table = next(title for title, each in variants.items() if each.source.table_identity() == source.table_identity())
    share = asked.split_of(source).test_share
    return record(design=asked.design_of(source), test_share=share, parameters=parameters, table=table, entry=entry)


def _has_gaps(rows: pd.DataFrame, mean_rate: str) -> bool:
    return squared_gap_column("", None) in rows and bool(rows[mean_rate].notna().any())


def _arms(results: pd.DataFrame, asked: "Job | Comparison") -> list[ArmRecord]:
    references = () if isinstance(asked, Comparison) else {arm.model for arm in asked.arms if arm.learner.is_dummy}
    return [
        ArmRecord(model=model, setting=setting, is_dummy=model in references)
        for model, setting in results[["model", "setting"]].drop_duplicates().itertuples(index=False)
    ]
