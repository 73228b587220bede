"""An outside model runs on one core: more would crowd out other workers, and change some libraries' numbers."""

from typing import Any

from forseti_dist.asking.parts import parameters_of
from forseti_dist.one_core import hold_catboost

_THREAD_COUNTS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count")


def keep_to_one_core(estimator: Any) -> Any:
    """The unfitted estimator without the threads that it asks for. Its defaults are held by `one_core`."""
    hold_catboost()
    greedy = [
        name
        for name, value in parameters_of(estimator, deep=True).items()
        if name.rpartition("__")[2] in _THREAD_COUNTS and value not in (None, 1)
    ]
    if greedy and hasattr(estimator, "set_params"):
        estimator.set_params(**dict.fromkeys(greedy, 1))
    return estimator
