"""Sharing one trial's work among cores. The compiled loops and most of NumPy let go of Python's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


def in_threads(threads: int, work: Callable[..., _Result], *arguments: Iterable) -> list[_Result]:
    """As `map`, so the result does not depend on the number of threads."""
    if threads <= 1:
        return list(map(work, *arguments))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, *arguments))
