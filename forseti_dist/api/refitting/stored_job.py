"""As much of a stored job as one model on one dataset needs, since the rest may be code that was never kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from forseti_dist.base.errors import InputError
from forseti_dist.data.splits import Split
from forseti_dist.execution.provenance import RESOLVED_JOB, read_manifest
from forseti_dist.job.document import JobDocument, parse_yaml
from forseti_dist.job.manifest import ArmRecord, DatasetRecord
from forseti_dist.job.schema import Job
from forseti_dist.store import Store

NO_FILE = "table"  # the path that stands in for a DataFrame, and gives its dataset the same name
_ADVICE = (
    "What was defined in a notebook or a script is not in the folder. Run the job from there again, which repeats no "
    "stored trial, and use the study that `run` returns."
)


def stored_job(store: Store, dataset: DatasetRecord, arm: ArmRecord) -> Job:
    origin = str(store.folder / RESOLVED_JOB)
    if not any(each.keys.get(arm.label) == dataset.keys[arm.label] for each in read_manifest(store).datasets):
        raise InputError(f"another job has run in {store.folder} since. Open the study again.")
    content = parse_yaml((store.read_bytes(RESOLVED_JOB) or b"").decode(errors="replace"), origin)
    if not (isinstance(content, dict) and isinstance(content.get("data"), list) and content.get("models")):
        raise InputError(f"{origin} is missing or damaged. Running the job again writes it anew.")
    shared = {key: content[key] for key in ("seed", "repetitions", "code") if key in content}
    model = {"kind": arm.kind} if arm.is_added else content["models"].get(arm.model)
    shared |= {"models": {arm.model: model}, "split": _for_one_model(content.get("split", {}))}
    problems = []
    with _code_at_hand(store, content.get("code")) as folder:
        for entry in content["data"]:
            written = JobDocument.read(shared | {"data": _with_a_path(entry)}).content
            try:
                job = JobDocument("study", origin, written, written, (), folder).validate(Job)
            except InputError as error:
                problems.append(str(error))
                continue
            if any(variant.title == dataset.name for _, variant in job.variants):
                return job.model_copy(update={"posterior_draws": content.get("posterior_draws", 0)})
    raise InputError(f"{problems[0]}\n{_ADVICE}" if problems else f"{origin} has no dataset {dataset.name}")


def _with_a_path(entry: dict[str, Any]) -> dict[str, Any]:
    found = {key: _for_one_model(value) if key == "split" else value for key, value in entry.items() if key != "frame"}
    return found | {"path": NO_FILE} if "frame" in entry else found


def _for_one_model(split: dict[str, Any]) -> dict[str, Any]:
    return {**split, "validation_size": Split().validation_size}


@contextmanager
def _code_at_hand(store: Store, code: str | None) -> Iterator[Path]:
    """A folder on this machine that has the study's copy of its code."""
    if isinstance(store.folder, Path):
        yield store.folder
        return
    with TemporaryDirectory() as scratch:
        for name in store.place.names(code) if code else ():
            if (path := Path(scratch, name)).resolve().is_relative_to(Path(scratch).resolve()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(store.read_bytes(name) or b"")
        yield Path(scratch)
