"""The process that starts a private Ray and serves `PrivatePool` until its pipe closes."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from forseti_dist.cluster.cleanup import clean_up


def start_ray(workers: int, folder: Path) -> None:
    import ray
    from ray._private.node import Node

    # The API server asks cloud metadata addresses at every start, and no setting stops it. The
    # autoscaler's monitor and the log relay have no job on one machine, and cost two seconds.
    for unwanted in ("start_api_server", "start_monitor", "start_log_monitor"):
        if not hasattr(Node, unwanted):
            raise RuntimeError(f"Ray {ray.__version__} cannot be started privately: it has no {unwanted}")
        setattr(Node, unwanted, lambda *_, **__: None)
    ray.init(
        address="local",
        num_cpus=workers,
        num_gpus=0,
        include_dashboard=False,
        log_to_driver=False,
        _temp_dir=str(folder),
    )


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    from forseti_dist.cluster.ray_pool import RayPool

    pool = RayPool()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            method, arguments = pickle.load(requests)
            pickle.dump(getattr(pool, method)(*arguments), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


def main(workers: int, folder: Path) -> None:
    # Keep the pipes from Ray's processes, and from whatever prints.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        start_ray(workers, folder)
        serve(requests, replies)
        sys.modules["ray"].shutdown(wait_for_processes=True)
    except BaseException:
        # The caller reads the log, and cleans up.
        traceback.print_exc()
        sys.stderr.flush()
        with suppress(OSError):
            replies.close()
        requests.read()
    clean_up(os.getpid(), folder)
    os._exit(0)  # Ray's own exit handler sleeps for half a second


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
