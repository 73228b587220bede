"""The record of what a run did, and with what."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError
from ruamel.yaml import YAML

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import digest
from forseti_dist.interop.code.function import spelled
from forseti_dist.interop.code.sources import laid_out
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.manifest import Manifest
from forseti_dist.store import Store

MANIFEST, RESOLVED_JOB = "blueprint.json", "resolved-job.yaml"


def record_job(job: Experiment, manifest: Manifest, store: Store) -> None:
    """The job with its code, ready to run again, and what its keys stand for. Earlier jobs' records stay."""
    # Through JSON, which drops the quoting and anchors that values keep from the parser.
    resolved = json.loads(json.dumps(job.resolved(), default=spelled))
    if texts := laid_out(job.own_sources):
        resolved["code"] = f"code/{digest(texts)[:8]}"
        for name, content in texts.items():
            store.write_text(f"{resolved['code']}/{name}", content)
    record = {"job": resolved, "blueprint": manifest.model_dump(mode="json", by_alias=True, exclude_none=True)}
    store.write_text(f"plans/{digest(record)}.json", json.dumps(record, indent=2) + "\n")
    store.write_text(MANIFEST, json.dumps(record["blueprint"], indent=2) + "\n")
    text = io.StringIO()
    YAML().dump(resolved, text)
    store.write_text(RESOLVED_JOB, text.getvalue())


def recorded_manifests(store: Store) -> Iterator[Manifest]:
    """Of every job that has run here, as far as they can be read."""
    for name in store.place.names("plans"):
        with suppress(ValueError, KeyError, TypeError):
            yield Manifest.model_validate(json.loads(store.read_bytes(name) or b"")["blueprint"])


def read_manifest(store: Store) -> Manifest:
    try:
        return Manifest.model_validate_json(store.read_bytes(MANIFEST) or b"")
    except ValidationError:
        raise InputError(
            f"{store.folder / MANIFEST} is damaged, or is from a later version. Running the job again writes it anew."
        ) from None
