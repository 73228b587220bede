"""An outside model's share of the cores."""

from typing import Any

from forseti_dist.asking.parts import parameters_of


def keep_to_share(estimator: Any, threads: int) -> Any:
    """The unfitted estimator, set so that it uses no more than `threads` cores."""
    parameters = parameters_of(estimator, deep=True)
    if greedy := [name for name, value in parameters.items() if name.endswith("n_jobs") and value == -1]:
        estimator.set_params(**dict.fromkeys(greedy, threads))
    return estimator
