"""The process that starts a private Ray and serves `PrivatePool` until its pipe closes."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from forseti_dist.cluster.cleanup import clean_up
from forseti_dist.cluster.ray_pool import RayPool
from forseti_dist.cluster.start import start_ray


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    pool = RayPool()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            method, arguments = pickle.load(requests)
            pickle.dump(getattr(pool, method)(*arguments), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
            del arguments  # Ray holds the tables now


def main(workers: int, folder: Path) -> None:
    # Keep the pipes from Ray's processes, and from whatever prints.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        start_ray(workers, folder)
        serve(requests, replies)

    except BaseException:
        # The caller reads the log, and cleans up.
        traceback.print_exc()
        sys.stderr.flush()
        with suppress(OSError):
            replies.close()
        requests.read()
    # Nothing of this Ray is kept, so its orderly shutdown would only cost a second or two.
    clean_up(os.getpid(), folder)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
