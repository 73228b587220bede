"""Trials that are calls of a user's function."""

import json
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from forseti_dist.base.errors import some_of
from forseti_dist.execution.failures import described
from forseti_dist.execution.trials.packing import packed
from forseti_dist.interop.code.function import kind_of
from forseti_dist.job.manifest import WITH_GAPS
from forseti_dist.job.own_metrics import RESERVED
from forseti_dist.job.planned import Call, PlannedCalls
from forseti_dist.scheduler.limits import Limit
from forseti_dist.scheduler.tasks import Failure, Keys, TaskKind
from forseti_dist.store import RETURNED, RETURNED_PREFIX

_MOST_NUMBERS = 1000


class Calls(TaskKind):
    """An item is a repetition."""

    describe, pack = staticmethod(described), staticmethod(packed)

    def load(self, data: PlannedCalls, keys: Keys) -> None:
        for key in keys:
            data.trials[key].function.load()

    def run(self, data: PlannedCalls, keys: Keys, item: int, limit: Limit) -> Iterator[Any]:
        seed = data.seed_for(item)
        for key in keys:
            try:
                with limit():
                    started = perf_counter()
                    result = data.trials[key].function(seed, seed)
                    seconds = perf_counter() - started
                row = _as_row(data.trials[key], result)
            except Exception as error:
                yield Failure(key, item, described(error))
            else:
                yield {"key": key, "repetition": item, "detail": WITH_GAPS, "trial_seconds": seconds} | row


def _as_row(call: Call, result: Any) -> dict[str, Any]:
    function = call.function
    if not hasattr(result, "items"):
        raise function.misfit(f"should return a dict of numbers, such as {{'loss': 0.3}}, not {kind_of(result)}")
    numbers = dict(result.items())
    if not 0 < len(numbers) <= _MOST_NUMBERS or not all(isinstance(name, str) and name for name in numbers):
        raise function.misfit(f"should return 1 to {_MOST_NUMBERS:,} numbers, each under a name")
    if taken := sorted(numbers.keys() & RESERVED):
        raise function.misfit(f"returned {some_of(taken)}, which the results have a column of. Choose another name")
    if lacking := sorted(call.needed - numbers.keys()):
        raise function.misfit(f"returned no {some_of(lacking)}, but {some_of(numbers)}")
    row = {RETURNED_PREFIX + name: function.as_number(value, f" as {name!r}") for name, value in numbers.items()}
    return row | {RETURNED: json.dumps(list(numbers))}
