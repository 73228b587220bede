"""Which pool a run gets."""

from collections.abc import Iterator
from contextlib import contextmanager

from forseti_dist.base.errors import InputError
from forseti_dist.base.threads import cores
from forseti_dist.scheduler.pools import InProcessPool, Pool, caller_has_ray

_MOST_WORKERS_PER_CORE = 8


@contextmanager
def open_pool(workers: int | None, address: str | None = None) -> Iterator[Pool]:
    """A private Ray may still be starting when this yields; the pool's first use waits for it."""
    if workers == 0:
        yield InProcessPool()
    elif address:
        from forseti_dist.scheduler.cluster.hosted import cluster_pool

        with cluster_pool(address, workers) as joined:
            yield joined
    elif caller_has_ray():
        from forseti_dist.scheduler.cluster.ray_pool import RayPool

        pool = RayPool(workers)
        try:
            yield pool
        finally:
            pool.cancel()
    else:
        from forseti_dist.scheduler.cluster.private import private_pool

        available = cores()
        if workers and workers > _MOST_WORKERS_PER_CORE * available:
            raise InputError(f"{workers:,} workers are too many for {available} cores")
        with private_pool(workers or available) as private:
            yield private
