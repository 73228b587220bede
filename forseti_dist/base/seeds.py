"""Keys and seeds, hashed from what a thing is and never from its place in a plan."""

import hashlib
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

import numpy as np

_ARE_LENT = ContextVar("are_lent", default=False)


def digest(*coordinates: object) -> str:
    """Sixteen hex digits that identify plain, JSON-like values."""
    return hashlib.sha256(json.dumps(coordinates, sort_keys=True).encode()).hexdigest()[:16]


def seed_of(*coordinates: object) -> int:
    return int(digest(*coordinates), 16)


def random_stream(seed: int | None) -> np.random.RandomState:
    # RandomState, because NumPy may change Generator's streams between releases, and a stored
    # repetition must stay paired with one that is added later.
    return np.random.RandomState(np.random.PCG64(seed))


@contextmanager
def global_generators_lent() -> Iterator[None]:
    """They get their states back afterwards. Around a batch, that spares each call in it the time."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with _ARE_LENT.set(True):
            yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """For code that has no seed of its own."""
    with nullcontext() if _ARE_LENT.get() else global_generators_lent(), _ARE_LENT.set(False):
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        yield
