"""What a submitted job runs on the head node, in its unpacked bundle. At first it needs no library but Ray's."""

import json
import os
import runpy
import sys
from pathlib import Path

from forseti_dist.api.submission.requirements import what_is_lacking
from forseti_dist.data.download import FOLDER_VARIABLE

REQUEST = "request.json"
JOB_FOLDER, PUBLIC_FOLDER = "job", "public"
JOB_FILE = f"{JOB_FOLDER}/job.yaml"
READY = "The head node has the libraries that it needs."


def run(store: str, workers: int | None) -> None:
    print(READY, flush=True)
    if Path(PUBLIC_FOLDER).is_dir():
        os.environ[FOLDER_VARIABLE] = str(Path(PUBLIC_FOLDER).absolute())
    options = [
        f"--out={store}",
        f"--address={os.environ['RAY_ADDRESS']}",
        *([f"--workers={workers}"] if workers else []),
    ]
    sys.argv[1:] = ["run", JOB_FILE, *options]
    runpy.run_module("forseti_dist", run_name="__main__")


def main(action: str) -> None:
    if lacking := what_is_lacking():
        print(lacking, file=sys.stderr)
        sys.exit(2)
    request = json.loads(Path(REQUEST).read_bytes())
    if action == "run":
        run(**request)
    else:
        from forseti_dist.api.submission.transfer import send

        send(**request)


if __name__ == "__main__":
    main(sys.argv[1])
