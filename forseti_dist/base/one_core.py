"""Holding other libraries to one core, however deep in a model they are called."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from types import ModuleType
from typing import Any

from threadpoolctl import threadpool_limits

# Libraries read these as they load, so a worker is started with them.
WORKER_VARIABLES = {
    **{f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "OMP_THREAD_LIMIT": "1",  # also binds code that names its own number of threads
    "JOBLIB_MULTIPROCESSING": "0",  # any `n_jobs` runs in turn, and LightGBM counts one core
}
_CORES_FOR_JOBLIB = "LOKY_MAX_CPU_COUNT"


@contextmanager
def as_in_a_worker() -> Iterator[None]:
    """For trials in the user's own process, so that no number depends on where they ran."""
    theirs, os.environ[_CORES_FOR_JOBLIB] = os.environ.get(_CORES_FOR_JOBLIB), "1"
    try:
        with threadpool_limits(1):
            yield
    finally:
        if theirs is None:
            os.environ.pop(_CORES_FOR_JOBLIB, None)
        else:
            os.environ[_CORES_FOR_JOBLIB] = theirs


def hold_catboost() -> None:
    """It reads no variable, and predicts on every core unless each call says otherwise. Only a worker's is altered."""
    if "catboost" in sys.modules and WORKER_VARIABLES.items() <= os.environ.items():
        _hold(sys.modules["catboost"])


@cache
def _hold(catboost: ModuleType) -> None:
    catboost.Pool.__init__ = _called_with_one_thread(catboost.Pool.__init__)
    for model in (catboost.CatBoost, catboost.CatBoostClassifier, catboost.CatBoostRegressor):
        model.fit = _fitted_with_one_thread(model.fit)
        for name in {"predict", "predict_proba", "predict_log_proba"} & vars(model).keys():
            setattr(model, name, _called_with_one_thread(getattr(model, name)))


def _called_with_one_thread(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @wraps(method)
    def held(*arguments: Any, **named: Any) -> Any:
        call = signature.bind(*arguments, **named)
        call.arguments["thread_count"] = 1
        return method(*call.args, **call.kwargs)

    return held


def _fitted_with_one_thread(fit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fit)
    def held(model: Any, *arguments: Any, **named: Any) -> Any:
        return fit(model if model.is_fitted() else model.set_params(thread_count=1), *arguments, **named)

    return held
