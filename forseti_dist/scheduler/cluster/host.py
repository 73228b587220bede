"""The process that is Ray's driver for a run, and serves `HostedPool` until its pipe closes."""

import gc
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, NoReturn

from forseti_dist.base.errors import ClusterError
from forseti_dist.scheduler.cluster.cleanup import clean_up
from forseti_dist.scheduler.cluster.joining import join
from forseti_dist.scheduler.cluster.ray_pool import RayPool
from forseti_dist.scheduler.cluster.start import start_ray
from forseti_dist.scheduler.pools import private_pipes


def serve(pool: RayPool, calls: SimpleQueue, replies: BinaryIO) -> NoReturn:
    while True:
        method, arguments = calls.get()
        try:
            result = getattr(pool, method)(*arguments) if method else None
        except ClusterError as error:
            result = error  # for the caller to raise
        del arguments  # Ray holds the tables now
        pickle.dump((result, pool.workers, pool.capacity), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def listen(requests: BinaryIO, calls: SimpleQueue, folder: Path) -> NoReturn:
    """On a thread of its own, so that the caller's end is noticed while the pool waits."""
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
    except Exception:
        traceback.print_exc()
    finally:
        # Nothing of a private Ray is kept, and a cluster ends a vanished driver's tasks: no orderly shutdown.
        clean_up(os.getpid(), folder)
        os._exit(0)


def main(workers: int, folder: Path, address: str) -> None:
    requests, replies = private_pipes()
    calls: SimpleQueue = SimpleQueue()
    listener = threading.Thread(target=listen, args=(requests, calls, folder))
    try:
        if address:
            listener.start()
            join(address)
        else:
            start_ray(workers, folder)
            listener.start()  # not before: cleaning up must not race with starting
        gc.freeze()  # or each batch's many small objects would have Ray's looked through again
        serve(RayPool(workers, is_shared=bool(address)), calls, replies)
    except BaseException:
        # The caller reads the log, and then closes the pipe.
        traceback.print_exc()
        sys.stderr.flush()
        with suppress(OSError):
            replies.close()
        if listener.ident is None:
            listener.start()
        listener.join()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
