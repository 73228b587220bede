"""How hot loops are compiled and cached.

Numba saves its cache without a lock, and two processes that save different signatures at once can
leave a later one with wrong code. So a kernel has one signature, and compiles under a file lock:
the first process on a node compiles and the others load its work.

Numba notices edits to a kernel's own file only, so a kernel's helpers stay in that file.

Kernels ignore NUMBA_DISABLE_JIT: as plain Python their numbers would overflow and round otherwise, under the same keys.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core import config, event
from numba.core.caching import UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import DTypeLike

from forseti_dist.base.kernel_cache import announce_compiling, folder_for

INT = numba.int64
FLOAT = numba.float64
BOOL = numba.boolean

_jit: Any = numba.njit


@contextmanager
def _settings(**ours: Any) -> Iterator[None]:
    """Numba has one set for the whole process, which is the user's."""
    settings = vars(config)
    with global_compiler_lock:
        theirs = {name: settings[name] for name in ours}
        settings.update(ours)
        try:
            yield
        finally:
            settings.update(theirs)


@_settings(DISABLE_JIT=False)
def helper(function: Callable[..., Any]) -> Any:
    """Only called from kernels. It allocates nothing, so it skips reference counting."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return _jit(error_model="numpy", **options)(function)


def array(dtype: DTypeLike, dimensions: int = 1) -> numba.types.Array:
    """A contiguous input. Read-only, as Ray delivers them; the type accepts writable arrays too."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def kernel(*argument_types: numba.types.Type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a function for these types, or load it from the cache, when its module is imported."""

    @_settings(DISABLE_JIT=False)
    def compile_once(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = _jit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
        folder = folder_for(Path(inspect.getfile(function)))
        with _settings(CACHE_DIR=str(folder), CACHE_LOCATOR_CLASSES=f"{__name__}.{_Locator.__name__}"):
            compiled.enable_caching()
        # Numba's own slow set-up comes first, so that processes do not queue for it.
        compiled.targetctx.refresh()
        with FileLock(folder / "compile.lock"), event.install_listener("numba:compile", _Announcer()):
            try:
                compiled.compile(argument_types)
            except EOFError, UnpicklingError:  # a power cut or a full disk has left half a file
                compiled.recompile()  # forgets what is cached
                compiled.compile(argument_types)
        compiled.disable_compile()
        return compiled

    return compile_once


class _Locator(UserProvidedCacheLocator):
    """Numba's own would add a folder that is named after the source's path."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""


class _Announcer(event.Listener):
    """Hears only of what the cache lacks."""

    def on_start(self, _: event.Event) -> None:
        announce_compiling()

    def on_end(self, _: event.Event) -> None:
        pass
