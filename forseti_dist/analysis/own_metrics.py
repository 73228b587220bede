"""Users' metrics and functions' numbers, which are stored apart, as columns beside each trial's."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd

from forseti_dist.analysis.migration import read_trials
from forseti_dist.job.manifest import Manifest, OwnMetricRecord
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX, TIMINGS
from forseti_dist.store import MOST_REPETITIONS_COUNTED, RETURNED, RETURNED_PREFIX, VALUE, Store

_VIEWS = ("", FILE_PREFIX, REFIT_PREFIX)


def with_returned_metrics(manifest: Manifest, store: Store) -> Manifest:
    """A function's numbers are reported whether or not the job lists them."""
    if manifest.has_rows:
        return manifest
    (dataset,) = manifest.datasets
    first = store.trials([RETURNED], min(manifest.repetitions, MOST_REPETITIONS_COUNTED), dataset.keys.values())
    returned = {name for text in set(first.get(RETURNED, ())) for name in json.loads(text)}
    more = sorted(returned - {*dataset.metrics, *TIMINGS})
    own = dict.fromkeys(more, OwnMetricRecord()) | dataset.own_metrics
    dataset = dataset.model_copy(update={"metrics": [*dataset.metrics, *more], "own_metrics": own})
    return Manifest(**dict(manifest) | {"datasets": [dataset]})


def whole_trials(manifest: Manifest, store: Store, repetitions: int, keys: Collection[str]) -> pd.DataFrame:
    """All that `assemble` needs."""
    if not manifest.has_rows:
        names = {RETURNED_PREFIX + name: name for name in (*manifest.datasets[0].metrics, *TIMINGS[:-1])}
        return store.trials([*names, TIMINGS[-1]], repetitions, keys).rename(columns=names)
    trials = read_trials(manifest, store, repetitions, keys)
    for name, metric in manifest.datasets[0].own_metrics.items():
        trial_of = {metric.key_of(key): code for code, key in enumerate(trials["key"].cat.categories) if key in keys}
        found = store.trials([view + VALUE for view in _VIEWS], repetitions, trial_of)
        codes = np.array([trial_of.get(key, -1) for key in found["key"].cat.categories], int)[found["key"].cat.codes]
        wanted = trials["key"].cat.codes.to_numpy(np.int64) * repetitions + trials["repetition"]
        row = pd.Index(codes * repetitions + found["repetition"]).get_indexer(wanted)
        for view in (view for view in _VIEWS if not view or view + VALUE in found):
            values = found[view + VALUE].to_numpy(float) if view + VALUE in found else np.empty(0)
            trials = pd.DataFrame(dict(trials.items()) | {view + name: np.append(values, np.nan)[row]}, copy=False)
    return trials
