"""Sharing one trial's work among cores. The compiled loops and most of NumPy let go of Python's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray


def cores() -> int:
    """Those that this process may use, which Ray does not check."""
    import joblib

    return joblib.cpu_count()


def in_threads[Result](threads: int, work: Callable[..., Result], *arguments: Iterable) -> list[Result]:
    """As `map`, so the result does not depend on the number of threads."""
    if threads <= 1:
        return list(map(work, *arguments, strict=False))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, *arguments))


def parts(items: NDArray, most: int) -> list[NDArray]:
    """Slices of the last axis."""
    return [items] if most <= 1 else np.array_split(items, min(most, items.shape[-1]), axis=-1)
