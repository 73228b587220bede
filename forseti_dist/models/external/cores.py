"""An outside model runs on one core: more would crowd out other workers, and change some libraries' numbers."""

from typing import Any

from forseti_dist.base.one_core import hold_catboost
from forseti_dist.interop.parts import is_estimator, parameters_of, parts_of

_THREAD_COUNTS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count")


def keep_to_one_core(estimator: Any) -> Any:
    """The unfitted estimator without the threads that it asks for. Its defaults are held by `one_core`."""
    hold_catboost()
    for part in filter(is_estimator, parts_of(estimator).values()):
        asked = parameters_of(part)
        if greedy := [name for name in _THREAD_COUNTS if asked.get(name) not in (None, 1)]:
            part.set_params(**dict.fromkeys(greedy, 1))
    return estimator
