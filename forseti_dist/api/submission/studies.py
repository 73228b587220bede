"""Submitting a study, following it, and fetching it."""

import re
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from forseti_dist.api.running import prepare
from forseti_dist.api.submission.bundle import job_files, pack
from forseti_dist.api.submission.on_head import READY
from forseti_dist.api.submission.transfer import receive
from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.execution.provenance import read_manifest
from forseti_dist.job.document import JobDocument
from forseti_dist.job.schema import checked_job
from forseti_dist.scheduler.cluster.jobs_server import JobsServer, Submission
from forseti_dist.store import look_into, open_store
from forseti_dist.store.places import as_url

if TYPE_CHECKING:
    from forseti_dist.analysis.study import Study

_STUDIES = "~/forseti-studies"  # on the head node
_MOST_SECONDS_TO_START = 30


def submit(
    server: JobsServer,
    job: str,
    *,
    name: str | None = None,
    store: str | None = None,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    with_data: bool = True,
) -> str:
    """Start the study, or what its store lacks of it, and return its name."""
    server.require_same_ray()
    document = JobDocument.read(job, overrides)
    name = _checked_name(name or re.sub(r"[^\w.-]+", "-", document.name).lstrip(".-"))
    checked = prepare(document)[0] if with_data else checked_job(document)
    earlier = server.studies().get(name)
    if earlier and not earlier.has_ended:
        raise InputError(f"{name} is still {earlier.state}. Wait for it, stop it, or choose another --name.")
    store = _checked_store(store) if store else earlier.store if earlier else f"{_STUDIES}/{name}"
    with TemporaryDirectory() as scratch:
        bundle = pack({"store": store, "workers": workers}, job_files(document, checked, with_data), Path(scratch))
        started = server.start("run", bundle, name, store)
    _require_start(server, started)
    return name


def _require_start(server: JobsServer, job: str) -> None:
    """Wait for the head's check of its libraries. If the job has to queue, `status` tells later how that went."""
    deadline = time.monotonic() + _MOST_SECONDS_TO_START
    for found in server.watch(job):
        if READY in (log := server.log(job)) or time.monotonic() > deadline:
            return
        if found.state == "failed":
            raise _failure("cannot start", found, log)


def _failure(what: str, ended: Submission, log: str) -> Exception:
    reason = (log.strip() if ended.exit_code else ended.message.strip()).rpartition("\n")[2]
    return (InputError if ended.exit_code == 2 else ClusterError)(f"{what}: {reason or ended.state}")


def follow(server: JobsServer, submission: Submission) -> Iterator[str]:
    """Its log, piece by piece, until it has ended."""
    seen = 0
    for _ in server.watch(submission.id):
        log = server.log(submission.id)
        yield log[seen:]
        seen = max(seen, len(log))


def fetch(server: JobsServer, name: str, out: str | Path, store: str | None = None, report: bool = True) -> "Study":
    """Bring over the parts that `out` lacks, and analyse them here. The study may still be running."""
    from forseti_dist.api.reopening import open_study

    studies = server.studies()
    # A cluster that was restarted has forgotten its jobs, but not their folders.
    store = _checked_store(store) if store else studies[name].store if name in studies else None
    have, has_more = list(look_into(out, "study").parts.sound()), True
    earlier = _extent(out)
    while has_more:
        files, has_more = _next_files(server, store or f"{_STUDIES}/{_checked_name(name)}", have)
        with open_store(out, "study") as local:
            for file, content in files.items():
                local.write_bytes(file, content)
        have += files
    now = _extent(out)
    if any(now.get(key, 0) < times for key, times in earlier.items()):
        advice = "Its trials are kept: running it again brings them back at once."
        warnings.warn(f"This replaces the results of another job in {out}. {advice}", stacklevel=2)
    return open_study(out, report=report)


def _extent(folder: str | Path) -> dict[str, int]:
    """The repetitions that the folder's latest job has of each trial."""
    with suppress(InputError):  # it has no job
        manifest = read_manifest(look_into(folder, "study"))
        return {key: manifest.repetitions for dataset in manifest.datasets for key in dataset.keys.values()}
    return {}


def _next_files(server: JobsServer, store: str, have: list[str]) -> tuple[dict[str, bytes], bool]:
    with TemporaryDirectory() as scratch:
        job = server.start("send", pack({"store": store, "have": have}, {}, Path(scratch)))
    ended = server.wait(job)
    if ended.state != "succeeded":
        raise _failure("cannot fetch", ended, server.log(job))
    return receive(server.log(job))


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"a study's --name is made of letters, digits, dots and dashes, unlike {name!r}")
    return name


def _checked_store(store: str) -> str:
    if not (as_url(store) or store.startswith(("/", "~"))):
        raise InputError("--store takes a URL or an absolute path: a job's own folder on the cluster is temporary")
    return store
