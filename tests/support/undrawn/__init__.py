import os
from pathlib import Path


def with_undrawn_figures():
    """A new process's PYTHONPATH."""
    return os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
