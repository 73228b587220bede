"""Running a job: the plan, less what is stored, goes to the workers and back to the aggregator."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forseti_dist.cluster.batching import stream
from forseti_dist.cluster.pools import Lost, Pool, open_pool
from forseti_dist.errors import InputError, Unsettled
from forseti_dist.job.document import JobDocument, JobSource
from forseti_dist.job.schema import Job
from forseti_dist.kinds.evaluate import Outcome, evaluate
from forseti_dist.plan import Pending, PlannedData, plan
from forseti_dist.provenance import record_job, versions
from forseti_dist.report.progress import announce, progress_bar
from forseti_dist.store import open_store

if TYPE_CHECKING:
    from forseti_dist.study import Study


def run(
    job: JobSource = "synthetic",
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    report: bool = True,
) -> "Study":
    """Run a study, or the part of it that its folder does not hold yet.

    Args:
        job: A YAML file, the name of a shipped job, or a dict.
        out: The study's folder. The default is `runs/<the job's name>`.
        workers: Ray workers; the default is one per core. With 0 the trials run in this process.
            If this process has started Ray, that Ray is used and left running.
        overrides: Values by dotted path, such as `{"models.fair_forest.theta": 0.7}`.
        progress: Show progress on standard error.
        report: Write `report.html`, with its figures and tables.

    Raises:
        InputError: The job, its data or the folder is at fault. Nothing has been started.
    """
    if workers is not None and (not isinstance(workers, Integral) or workers < 0):
        raise InputError(f"workers should be a whole number from 0 up, not {workers!r}")
    document = JobDocument.read(job, overrides)
    checked = document.validate(Job)
    try:
        blueprint, planned = plan(checked)
    except Unsettled as error:
        raise document.error([(error.place, str(error))]) from None
    blueprint.versions = versions()
    folder = Path("runs", document.name) if out is None else Path(out).expanduser()

    with open_store(folder, "study") as store, ExitStack() as running:
        announce(blueprint.datasets, progress)
        pending = Pending(planned, checked.repetitions, store.stored_repetitions())
        advance = running.enter_context(progress_bar(pending.stored, pending.trials, shown=progress))
        pool = running.enter_context(open_pool(workers if pending.trials else 0))
        # Only now: pandas and SciPy take a second to load, and Ray is starting meanwhile.
        from forseti_dist.aggregator import Aggregator
        from forseti_dist.report.writing import write_report

        record_job(checked, blueprint, store)
        aggregator = Aggregator(blueprint, store)
        for outcome in _outcomes(pool, planned, pending):
            aggregator.add(outcome)
            advance(len(outcome.rows) + len(outcome.failures))
        write_report(study := aggregator.finish(), store, report)
        return study


def _outcomes(pool: Pool, planned: list[PlannedData], pending: Pending) -> Iterator[Outcome]:
    def seconds(result: Outcome | Lost) -> float:
        return 0.0 if isinstance(result, Lost) else sum(row["trial_seconds"] for row in result.rows)

    pool.begin(evaluate, planned.copy())
    planned.clear()  # the pool holds the tables now, once for each node
    for units, result in stream(pool, *pending.units(pool.workers), seconds):
        yield Outcome().fail(units, result.cause) if isinstance(result, Lost) else result
