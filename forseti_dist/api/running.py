"""Running a job: the plan, less what is stored, goes to the workers and back to the aggregator."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from forseti_dist.base.console import console, printable
from forseti_dist.base.errors import DataValidationError, InputError, TrialsFailed, some_of
from forseti_dist.base.pipes import outlasting_readers
from forseti_dist.execution.compiling import compile_ahead
from forseti_dist.execution.estimate import Estimate, estimate
from forseti_dist.execution.explanations.compute import forget
from forseti_dist.execution.explanations.pending import PendingExplanations
from forseti_dist.execution.explanations.tasks import ExplanationTask, plan_explanations
from forseti_dist.execution.provenance import record_job
from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.document import JobDocument, JobSource
from forseti_dist.job.functions import FunctionJob
from forseti_dist.job.keeping import layout_of
from forseti_dist.job.manifest import DatasetRecord, Manifest
from forseti_dist.job.plan import details_needed, plan
from forseti_dist.job.planned import Planned
from forseti_dist.job.schema import Job, checked_job
from forseti_dist.scheduler.dispatch import Scheduler
from forseti_dist.scheduler.pools import caller_has_ray
from forseti_dist.scheduler.tasks import Round
from forseti_dist.store import look_into, open_store

if TYPE_CHECKING:
    from forseti_dist.api.results import Study

_MOST_DATASETS_DESCRIBED = 3
_Out = str | Path | None


class _Options(TypedDict, total=False):
    workers: int | None
    address: str | None
    overrides: Mapping[str, Any] | None
    progress: bool
    report: bool


@overload
def run(job: JobSource = ..., out: _Out = ..., *, dry_run: Literal[False] = ..., **_: Unpack[_Options]) -> "Study": ...
@overload
def run(job: JobSource = ..., out: _Out = ..., *, dry_run: Literal[True], **_: Unpack[_Options]) -> Estimate: ...
def run(
    job: JobSource = "synthetic",
    out: _Out = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    report: bool = True,
    dry_run: bool = False,
) -> "Study | Estimate":
    """Run a study, or the part of it that its folder does not hold yet.

    Args:
        job: A YAML file, the name of a shipped job, or a dict.
        out: The study's folder, or a URL such as `s3://bucket/study`. The default is `runs/<the job's name>`.
        workers: Ray workers; the default is one per core, and none for a job that is over before Ray would
            have started. With 0 the trials run in this process.
            If this process has started Ray, that Ray is used and left running.
        address: A running Ray cluster to use: `auto` or `HOST:PORT` on one of its nodes, or `ray://HOST:PORT`.
        overrides: Values by dotted path, such as `{"models.fair_forest.theta": 0.7}`.
        progress: Show progress on standard error.
        report: Write `report.html`, with its figures and tables.
        dry_run: Store nothing, and return the number of trials and an estimate of their time.

    Raises:
        InputError: The job, its data, the folder or the address is at fault. No trial has been started.
    """
    _check_workers(workers, address)
    document = JobDocument.read(job, overrides)
    checked, manifest, planned, tasks = prepare(document)
    folder = Path("runs", document.name) if out is None else out
    if dry_run:
        with outlasting_readers():
            _announce(manifest.datasets, progress)
            return estimate(
                checked, planned, look_into(folder, "study").expect(manifest.metrics_by_key), workers, address
            )

    with outlasting_readers(), open_store(folder, "study") as store, ExitStack() as running:
        _announce(manifest.datasets, progress)
        stored = store.expect(manifest.metrics_by_key).stored_repetitions(details_needed(planned))
        pending, unexplained = PendingTrials(planned, checked.repetitions, stored), PendingExplanations(tasks, stored)
        has_work, owns_cores = pending.trials or unexplained.entries, not address and not caller_has_ray()
        may_wait = owns_cores and workers is None and not unexplained.entries and not checked.time_limit
        repays_ray = (lambda _: True) if may_wait and pending.is_light(planned) else None
        scheduler = Scheduler(planned, workers if has_work else 0, address, checked.time_limit, repays_ray)
        running.enter_context(scheduler)
        running.callback(forget)
        planned.clear()  # so that only Ray holds the tables, once it has them
        if has_work and not address and checked.slow_imports is not None:
            compile_ahead(bool(unexplained.entries), checked.slow_imports)
        # Only now: pandas and SciPy take a second to load, and Ray is starting meanwhile.
        from forseti_dist.api.results import Study
        from forseti_dist.execution.aggregator import Aggregator
        from forseti_dist.report.writing import write_report

        def rounds() -> Iterator[Round]:
            yield pending.round(scheduler.workers, owns_cores, store.predictions)
            store.flush()  # selections choose from the stored trials, whose parts have no explanation's columns
            yield unexplained.round(manifest, store)

        record_job(checked, manifest, store)
        store.predictions.arrange(layout_of(manifest))
        aggregator = Aggregator(manifest, store, is_new_run=True)
        scheduler.run(rounds(), aggregator.add, progress)
        write_report(study := Study.of(aggregator.finish(), checked), store, report)
    if failed := study.failures["model"].unique().tolist():
        first = study.failures["error"].iloc[0].partition("\n")[0]
        warnings.warn(f"Trials of {some_of(failed)} failed, first with {first}. See `failures`.", TrialsFailed, 2)
    return study


def prepare(document: JobDocument) -> tuple[Job | FunctionJob, Manifest, list[Planned], list[ExplanationTask]]:
    """Check a job and load its data."""
    checked = checked_job(document)
    if isinstance(checked, FunctionJob):
        manifest, calls = checked.plan()
        return checked, manifest, [calls], []
    try:
        manifest, planned = plan(checked)
        tasks = plan_explanations(checked, manifest, planned)
    except DataValidationError as error:
        raise document.error([(error.place, str(error))]) from None
    return checked, manifest, list(planned), tasks


def _announce(datasets: list[DatasetRecord], shown: bool) -> None:
    """What was read, and what is suspect about it. Warnings are given even where nothing else is shown."""
    out = console(stderr=True)
    for dataset in datasets:
        prefix = f"{dataset.name}: " * (len(datasets) > 1)
        for note in dataset.notes if shown and len(datasets) <= _MOST_DATASETS_DESCRIBED else ():
            out.print(printable(prefix + note))
        for message in dataset.warnings:
            warnings.warn(prefix + message, stacklevel=3)


def _check_workers(workers: int | None, address: str | None) -> None:
    if workers is not None and (not isinstance(workers, Integral) or workers < 0):
        raise InputError(f"workers should be a whole number from 0 up, not {workers!r}")
    if address and workers == 0:
        raise InputError("with 0 workers the trials run in this process, so leave out the address")
