"""Keys and seeds, hashed from what a thing is and never from its place in a plan."""

import hashlib
import json

import numpy as np


def digest(*coordinates: object) -> str:
    """Sixteen hex digits that identify plain, JSON-like values."""
    return hashlib.sha256(json.dumps(coordinates, sort_keys=True).encode()).hexdigest()[:16]


def seed_of(*coordinates: object) -> int:
    return int(digest(*coordinates), 16)


def random_stream(seed: int | None) -> np.random.RandomState:
    # RandomState, because NumPy may change Generator's streams between releases, and a stored
    # repetition must stay paired with one that is added later.
    return np.random.RandomState(np.random.PCG64(seed))
