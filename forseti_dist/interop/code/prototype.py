"""An unfitted estimator or a function that survives plain `pickle`, together with the code that workers lack."""

import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from types import ModuleType
from typing import Any

import cloudpickle

from forseti_dist.interop.code.fingerprint import Fingerprint
from forseti_dist.interop.code.paths import sources_of, was_edited
from forseti_dist.interop.code.sources import Sources


class Prototype:
    def __init__(self, estimator: Any, sources: Sequence[Sources]) -> None:
        found = Fingerprint(estimator)
        self.fingerprint = found.text
        self._carried, self.sources = sources, [*sources, *found.elsewhere, *sources_of(_as_on_disk(found.own_modules))]
        self.libraries = found.libraries | {
            name: version for each in sources for name, version in each.versions.items()
        }
        self.has_own_code = found.has_own_code
        self._pickled = _pickled_with(estimator, found.own_modules)
        # Unpickling a class in the process that defined it would rewrite that class, so keep the original.
        self._estimator = estimator

    def fresh(self) -> Any:
        return deepcopy(self.loaded())

    def loaded(self) -> Any:
        if self._estimator is None:
            for sources in self._carried:
                sources.install()
            self._estimator = pickle.loads(self._pickled)
        return self._estimator

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_estimator": None, "sources": ()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prototype) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def _as_on_disk(modules: Iterable[ModuleType]) -> Iterator[ModuleType]:
    for module in modules:
        if was_edited(module):
            warnings.warn(
                f"{module.__name__} was edited after it was imported. The imported code runs, and the study keeps "
                "no copy of it. To run the file as it is now, reload it or name the function by its import path.",
                stacklevel=2,
            )
        else:
            yield module


def _pickled_with(estimator: Any, modules: Iterable[ModuleType]) -> bytes:
    added = [module for module in modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(estimator)
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
