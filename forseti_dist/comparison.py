"""The aggregator's summary and tests alone, on a table of results that was made anywhere."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from forseti_dist.analysis.hypotheses import run_tests
from forseti_dist.analysis.summary import summarise
from forseti_dist.data.results_table import KEYS, read_results
from forseti_dist.errors import InputError, unknown_name
from forseti_dist.job.document import JobDocument, JobSource
from forseti_dist.job.schema import Comparison, Design, Job, hypothesis_problems
from forseti_dist.store import open_store
from forseti_dist.study import Study, save

_UNNAMED_DATASET = "table"


def compare(
    table: str | Path | pd.DataFrame,
    job: JobSource | None = None,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
) -> Study:
    """Summarise a table with the columns `repetition`, `model` and metrics, and test a job's hypotheses on it.

    Args:
        table: A CSV, TSV or Parquet file, or a DataFrame. It may have a `dataset` column.
        job: A study's job, or one with only `design`, `hypotheses` and, for resplits, `split`.
            Without one there is a summary and no test.
        out: A folder to save to. Without one nothing is written.
        overrides: Values for the job, by dotted path.
    """
    if job is None and not overrides:
        job = {"design": "independent"}
    document = JobDocument.read({} if job is None else job, overrides)
    is_whole_job = not {"data", "models"}.isdisjoint(document.content)
    asked = document.validate(Job) if is_whole_job else document.validate(Comparison)
    results = read_results(table)
    if "dataset" not in results:
        results.insert(0, "dataset", _only_dataset(asked))

    metrics = [name for name in results.columns if name not in KEYS]
    if problems := list(hypothesis_problems(asked.hypotheses, results["model"].unique().tolist(), metrics)):
        raise document.error((place, f"in the table: {message}") for place, message in problems)
    summary = summarise(results)
    questions = {
        str(dataset): [hypothesis for hypothesis in asked.hypotheses if hypothesis.metric in set(its_metrics)]
        for dataset, its_metrics in summary.groupby("dataset", sort=False)["metric"]
    }
    tests = run_tests(results, questions, _designs(asked, list(questions)), asked.split.test_size)
    study = Study(results, summary, tests, path=None if out is None else Path(out).expanduser())
    if study.path is not None:
        with open_store(study.path, "comparison") as store:
            save(study, store)
    return study


def _only_dataset(asked: Job | Comparison) -> str:
    if isinstance(asked, Comparison):
        return _UNNAMED_DATASET
    if len(asked.data) > 1:
        raise InputError("the job has several datasets, so the table needs a dataset column")
    return asked.data[0].title


def _designs(asked: Job | Comparison, datasets: list[str]) -> dict[str, Design]:
    if isinstance(asked, Comparison):
        return dict.fromkeys(datasets, asked.design)
    designs = asked.designs()
    for dataset in datasets:
        if dataset not in designs:
            raise InputError(f"the table does not fit the job: {unknown_name('dataset', dataset, designs)}")
    return designs
