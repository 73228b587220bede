"""How hot loops are compiled and cached.

Numba saves its cache without a lock, and two processes that save different signatures at once can
leave a later one with wrong code. So a kernel has one signature, and compiles under a file lock:
the first process on a node compiles and the others load its work.

Numba notices edits to a kernel's own file only, so a kernel's helpers stay in that file.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

INT = numba.int64
FLOAT = numba.float64
BOOL = numba.boolean

_jit: Any = numba.njit
# Helpers are only called from kernels. They allocate nothing, so they skip reference counting.
helper = _jit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


def array(dtype: DTypeLike, dimensions: int = 1) -> numba.types.Array:
    """A contiguous input. Read-only, as Ray delivers them; the type accepts writable arrays too."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def kernel(*argument_types: numba.types.Type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a function for these types, or load it from the cache, when its module is imported."""

    def compile_once(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = _jit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
        # Numba's own slow set-up comes first, so that processes do not queue for it.
        compiled.targetctx.refresh()
        with FileLock(Path(compiled.stats.cache_path) / "compile.lock"):
            compiled.compile(argument_types)
        compiled.disable_compile()
        return compiled

    return compile_once
