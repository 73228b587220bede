"""Where batches run."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

Work = Callable[[Any, Any], Any]


class Lost(NamedTuple):
    """In place of the result of a batch whose task failed."""

    cause: str
    lacked_memory: bool = False


class Pool(Protocol):
    workers: int
    capacity: int  # batches to keep in flight

    def begin(self, work: Work, shared: Any) -> None:
        """Each batch from now on is run as `work(shared, batch)`."""

    def submit(self, ticket: int, batch: Any) -> None: ...

    def collect(self) -> list[tuple[int, Any]]:
        """Finished batches' tickets and results. Waits for one, but may give up and return none."""


class InProcessPool:
    workers = capacity = 1

    def begin(self, work: Work, shared: Any) -> None:
        self._work, self._shared = work, shared

    def submit(self, ticket: int, batch: Any) -> None:
        self._submitted = ticket, batch

    def collect(self) -> list[tuple[int, Any]]:
        ticket, batch = self._submitted
        return [(ticket, self._work(self._shared, batch))]


def caller_has_ray() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def child_environment() -> dict[str, str]:
    """In which a new process imports what this one does, whatever its folder."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """For a child: its standard input and output, kept from its own children and from whatever prints."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
