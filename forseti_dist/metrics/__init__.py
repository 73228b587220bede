"""Performance and fairness metrics."""

from typing import TYPE_CHECKING

from forseti_dist.base.lazy import lazy_exports

if TYPE_CHECKING:
    from forseti_dist.metrics.report import fairness_report, group_rates
    from forseti_dist.metrics.scorers import make_scorer

__all__ = ["fairness_report", "group_rates", "make_scorer"]
__getattr__ = lazy_exports(__name__, {"fairness_report": "report", "group_rates": "report", "make_scorer": "scorers"})
