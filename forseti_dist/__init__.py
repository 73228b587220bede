"""A distributed runner for fairness experiments."""

from typing import TYPE_CHECKING

from forseti_dist.base.errors import InputError
from forseti_dist.base.lazy import lazy_exports

if TYPE_CHECKING:
    from forseti_dist import datasets, explain, metrics, models
    from forseti_dist.api.auditing import audit
    from forseti_dist.api.comparing import compare
    from forseti_dist.api.reopening import open_study
    from forseti_dist.api.results import Audit, Study
    from forseti_dist.api.running import run

__all__ = [
    "Audit", "InputError", "Study", "audit", "compare", "datasets", "explain", "metrics", "models", "open_study", "run",
]  # fmt: skip
__getattr__ = lazy_exports(
    __name__,
    {
        "Audit": "api.results",
        "Study": "api.results",
        "audit": "api.auditing",
        "compare": "api.comparing",
        "datasets": "datasets",
        "explain": "explain",
        "metrics": "metrics",
        "models": "models",
        "open_study": "api.reopening",
        "run": "api.running",
    },
)
