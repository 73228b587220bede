"""The versions that a result was made with."""

import platform
from importlib.metadata import version

_LIBRARIES = ("forseti-dist", "numpy", "numba", "pandas", "scipy", "scikit-learn", "pyarrow", "ray")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
