"""The record of what a run did, and with what."""

import io
import json
import platform
from importlib.metadata import version

from ruamel.yaml import YAML

from forseti_dist.job.schema import Job
from forseti_dist.plan import PlannedData
from forseti_dist.seeds import digest
from forseti_dist.store import Store

_LIBRARIES = ("forseti-dist", "numpy", "numba", "pandas", "scipy", "pyarrow", "ray")


def record_plan(job: Job, planned: list[PlannedData], store: Store) -> None:
    """Say what the stored trials' keys stand for. A later job in the same folder adds its own record."""
    record = {
        "job": job.resolved(),
        "data_sha256": {data.source.title: data.content_hash for data in planned},
        "keys": {data.source.title: data.key_of_model for data in planned},
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}},
    }
    store.write_text(f"plans/{digest(record)}.json", json.dumps(record, indent=2) + "\n")


def record_job(job: Job, store: Store) -> None:
    """The job behind the folder's results, ready to run again."""
    text = io.StringIO()
    # Through JSON, which drops the quoting and anchors that values keep from the parser.
    YAML().dump(json.loads(json.dumps(job.resolved())), text)
    store.write_text("resolved-job.yaml", text.getvalue())
