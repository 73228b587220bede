"""A distributed runner for fairness experiments."""

from typing import TYPE_CHECKING

from forseti_dist.errors import InputError
from forseti_dist.lazy import lazy_exports

if TYPE_CHECKING:
    from forseti_dist import datasets, explain, metrics, models
    from forseti_dist.audit_result import Audit
    from forseti_dist.auditing import audit
    from forseti_dist.comparison import compare
    from forseti_dist.reopening import open_study
    from forseti_dist.runner import run
    from forseti_dist.study import Study

__all__ = [
    "Audit", "InputError", "Study", "audit", "compare", "datasets", "explain", "metrics", "models", "open_study", "run",
]  # fmt: skip
__getattr__ = lazy_exports(
    __name__,
    {
        "Audit": "audit_result",
        "Study": "study",
        "audit": "auditing",
        "compare": "comparison",
        "datasets": "datasets",
        "explain": "explain",
        "metrics": "metrics",
        "models": "models",
        "open_study": "reopening",
        "run": "runner",
    },
)
