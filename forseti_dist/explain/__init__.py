"""Explanations of any fitted model: counterfactuals, recourse by group, importances and ICE."""

from typing import TYPE_CHECKING

from forseti_dist.base.lazy import lazy_exports

if TYPE_CHECKING:
    from forseti_dist.explain.api.audit import recourse_audit
    from forseti_dist.explain.api.counterfactual import counterfactuals
    from forseti_dist.explain.api.inspection import ice, permutation_importance
    from forseti_dist.explain.api.readable import correlations, decision_tree, kl_weights

__all__ = [
    "correlations", "counterfactuals", "decision_tree", "ice", "kl_weights", "permutation_importance", "recourse_audit",
]  # fmt: skip
__getattr__ = lazy_exports(
    __name__,
    {
        "correlations": "api.readable",
        "counterfactuals": "api.counterfactual",
        "decision_tree": "api.readable",
        "ice": "api.inspection",
        "kl_weights": "api.readable",
        "permutation_importance": "api.inspection",
        "recourse_audit": "api.audit",
    },
)
