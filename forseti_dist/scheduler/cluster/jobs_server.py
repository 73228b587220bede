"""A cluster's Jobs server, with one clear line for whatever goes wrong."""

import logging
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
import requests
from ray.job_submission import JobSubmissionClient

from forseti_dist.base.errors import ClusterError, InputError, unknown_name
from forseti_dist.scheduler.cluster.joining import WRONG_TOKEN, package_environment, require_listening

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_SECONDS_BETWEEN_LOOKS = 5.0
_SECONDS_OF_SILENCE = 120.0
_STUDY, _STORE = "forseti_study", "forseti_store"


class _Client(JobSubmissionClient):
    def _do_request(self, *arguments: Any, **options: Any) -> Any:
        """Ray's would wait for ever on a tunnel whose far end has gone."""
        options.setdefault("timeout", _SECONDS_OF_SILENCE)
        return super()._do_request(*arguments, **options)


class JobsServer:
    def __init__(self, address: str) -> None:
        self.address = address if "://" in address else f"http://{address}"
        if not self.address.startswith(("http://", "https://")) or "@" in self.address:
            raise InputError("the address should be the cluster's dashboard, such as http://127.0.0.1:8265")
        if find_spec("aiohttp") is None:
            raise InputError('this needs the `cluster` extra: pip install ".[cluster]" in the checkout')
        require_listening(self.address, 443 if self.address.startswith("https") else 80)
        for talker in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
            logging.getLogger(talker).setLevel(logging.WARNING)
        # Ray lets these two override the address that it is given.
        with patch.dict(os.environ, RAY_ADDRESS="", RAY_API_SERVER_ADDRESS=""), self._explained(is_first=True):
            self._client = _Client(self.address)

    def require_same_ray(self) -> None:
        theirs = str(self._client._server_ray_version)
        if theirs.split(".")[:2] != ray.__version__.split(".")[:2]:
            raise InputError(f"the cluster runs Ray {theirs}, and this needs {ray.__version__}")

    def start(self, action: str, bundle: Path, study: str = "", store: str = "") -> str:
        """Run `on_head` in the unpacked bundle. All that users wrote is in there, and none in the command."""
        with self._explained():
            return self._client.submit_job(
                entrypoint=f"python -m forseti_dist.api.submission.on_head {action}",
                submission_id=f"forseti-{action}-{secrets.token_hex(4)}",
                runtime_env=package_environment()
                | {"working_dir": str(bundle), "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "20"}},
                metadata={_STUDY: study, _STORE: store} if study else {},
            )

    def studies(self) -> dict[str, Submission]:
        """Each study's latest submission."""
        with self._explained():
            jobs = sorted(self._client.list_jobs(), key=lambda job: job.start_time or 0)
        return {job.metadata[_STUDY]: Submission(job) for job in jobs if job.metadata and _STUDY in job.metadata}

    def latest(self, study: str) -> Submission:
        studies = self.studies()
        if study not in studies:
            raise InputError(f"on {self.address}: {unknown_name('study', study, studies)}")
        return studies[study]

    def look(self, job: str) -> Submission:
        with self._explained():
            return Submission(self._client.get_job_info(job))

    def log(self, job: str) -> str:
        with self._explained():
            return self._client.get_job_logs(job)

    def stop(self, job: str) -> None:
        with self._explained():
            self._client.stop_job(job)

    def watch(self, job: str) -> Iterator[Submission]:
        """Now and then, and last when it has ended."""
        started = time.monotonic()
        while not (found := self.look(job)).has_ended:
            yield found
            time.sleep(min(max((time.monotonic() - started) / 20, _SECONDS_BETWEEN_LOOKS), _MOST_SECONDS_BETWEEN_LOOKS))
        yield found

    def wait(self, job: str) -> Submission:
        return list(self.watch(job))[-1]

    @contextmanager
    def _explained(self, is_first: bool = False) -> Iterator[None]:
        try:
            yield
        except ray.exceptions.AuthenticationError:
            raise InputError(WRONG_TOKEN) from None
        except requests.Timeout:
            raise ClusterError(f"{self.address} has been silent for {_SECONDS_OF_SILENCE:g} s") from None
        except (OSError, RuntimeError, KeyError, requests.RequestException) as error:
            if is_first:
                raise InputError(f"{self.address} is no Ray Jobs server. That is usually on port 8265.") from None
            reason = str(error).strip().rpartition("\n")[2]
            raise ClusterError(f"{self.address} failed to answer: {reason}") from None


class Submission:
    def __init__(self, details: Any) -> None:
        self.id: str = details.submission_id
        self.store: str = (details.metadata or {}).get(_STORE, "")
        self.has_ended: bool = details.status.is_terminal()
        self.state: str = details.status.value.lower()
        self.exit_code: int | None = details.driver_exit_code
        self.message: str = details.message or ""
