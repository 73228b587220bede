"""What a submitted job takes along: itself, and the data and code that it names. Nothing else."""

import io
import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from forseti_dist.api.submission.on_head import JOB_FILE, JOB_FOLDER, PUBLIC_FOLDER, REQUEST
from forseti_dist.api.submission.requirements import record
from forseti_dist.base.errors import InputError
from forseti_dist.data.download import fetch
from forseti_dist.data.formats import files_of
from forseti_dist.data.public import DATASETS
from forseti_dist.interop.code.sources import laid_out
from forseti_dist.job.document import JobDocument
from forseti_dist.job.functions import FunctionJob
from forseti_dist.job.schema import Job

MOST_BYTES = 100 * 2**20  # that Ray's Jobs server accepts
_BYTES_AT_ONCE = 2**22

Files = Mapping[str, Path | str]  # by their name in the bundle: a file, or a text


def job_files(document: JobDocument, job: Job | FunctionJob, with_data: bool) -> Files:
    content, files = deepcopy(document.content), dict[str, Path | str]()
    content.pop("code", None)  # its files go beside the job
    carried: dict[str, str] = {}
    for holder, key, path in _data_files(content, job) if isinstance(job, Job) else ():
        if with_data:
            # Under its own name, which is its dataset's and tells its format.
            holder[key] = carried.setdefault(path, f"data-{len(carried)}/{Path(path).name}")
            folder = f"{JOB_FOLDER}/{holder[key].partition('/')[0]}"
            files |= {
                f"{folder}/{each.relative_to(Path(path).parent).as_posix()}": each for each in files_of(Path(path))
            }
    for dataset in {each.source.dataset for _, each in job.variants} if with_data and isinstance(job, Job) else ():
        files |= {f"{PUBLIC_FOLDER}/{path.name}": path for path in (fetch(DATASETS[dataset].files) if dataset else ())}
    files |= {f"{JOB_FOLDER}/{name}": text for name, text in laid_out(job.own_sources).items()}
    return files | {JOB_FILE: json.dumps(content, indent=2, ensure_ascii=False, default=str)}


def pack(request: dict[str, Any], files: Files, folder: Path) -> Path:
    """As a zip file, which Ray takes whole: from a folder it would drop what .gitignore names."""
    bundle = folder / "bundle.zip"
    with ZipFile(bundle, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {REQUEST: json.dumps(request), **record(), **files}.items():
            with (
                content.open("rb") if isinstance(content, Path) else io.BytesIO(content.encode()) as source,
                archive.open(name, "w", force_zip64=True) as packed,
            ):
                while task := source.read(_BYTES_AT_ONCE):
                    packed.write(task)
                    _require_room(bundle)
    _require_room(bundle)
    return bundle


def _require_room(bundle: Path) -> None:
    if bundle.stat().st_size >= MOST_BYTES:
        raise InputError(
            f"the job's files take more than the {MOST_BYTES / 2**20:.0f} MiB that Ray accepts, even when packed. "
            "Copy the data to the head node, give its paths there in the job, and add --data-on-cluster."
        )


def _data_files(content: dict[str, Any], job: Job) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each mapping of the written job that names a file, with the key and the file."""
    written = content["data"] if isinstance(content["data"], list) else [content["data"]]
    for entry, given in zip(job.data, written, strict=True):
        source = entry.variants[0].source
        if source.path:
            yield given, "path", source.path
        if test_file := job.split_of(source).test_file:
            yield (given if source.split else content)["split"], "test_file", test_file
