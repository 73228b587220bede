"""Connecting to a cluster that is already running."""

import os
import socket
import sys
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from forseti_dist.base.errors import InputError

WRONG_TOKEN = (
    "the cluster refused the token. Put the cluster's in RAY_AUTH_TOKEN or ~/.ray/auth_token, "
    "or set RAY_AUTH_MODE=disabled if it has none."
)
_SECONDS_TO_ANSWER = 10
_SECONDS_TO_JOIN = 60


def package_environment() -> dict[str, Any]:
    """The Ray runtime environment that brings this very code to every node."""
    return {"py_modules": [str(Path(__file__).parents[2])], "excludes": ["__pycache__"]}


def require_listening(address: str, usual_port: int | None = None) -> None:
    """Ray would keep trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port or usual_port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError(f"{address!r} is no address: it needs a host and a port")
    try:
        socket.create_connection((host, port), _SECONDS_TO_ANSWER).close()
    except OSError as error:
        raise InputError(f"no cluster answers at {address}: {error.strerror or error}") from None


def check_address(address: str) -> None:
    if address.startswith(("http://", "https://")):
        raise InputError(f"{address} is an address for `forseti submit`. To run from a node, give HOST:6379 or auto.")
    if address != "auto":
        require_listening(address)


def join(address: str) -> None:
    import ray

    is_submitted = "py_modules" in os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "")
    # Ray would keep trying for many minutes if something else listens there.
    deadline = threading.Timer(_SECONDS_TO_JOIN, _give_up)
    deadline.start()
    try:
        ray.init(address, runtime_env=None if is_submitted else package_environment(), log_to_driver=False)
    finally:
        deadline.cancel()


def _give_up() -> None:
    print(f"no Ray head answered within {_SECONDS_TO_JOIN} s. Its port is usually 6379.", file=sys.stderr, flush=True)
    os._exit(1)


def why_not_joined(address: str, log: list[str]) -> str:
    """One line, from what Ray printed."""
    text = "\n".join(log)
    if "AuthenticationError" in text or "authentication token" in text.lower():
        return WRONG_TOKEN
    if "Version mismatch" in text:
        versions = " ".join(text.rpartition("Version mismatch:")[2].split())
        return f"this machine and the cluster need the same Ray and Python. {versions}"
    return f"cannot join the cluster at {address}: {log[-1] if log else 'Ray gave no reason'}"
