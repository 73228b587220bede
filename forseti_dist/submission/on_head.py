"""What a submitted job runs on the head node, in its unpacked bundle."""

import json
import os
import sys
from pathlib import Path

from forseti_dist.data.download import FOLDER_VARIABLE

REQUEST = "request.json"
JOB_FOLDER, PUBLIC_FOLDER = "job", "public"
JOB_FILE = f"{JOB_FOLDER}/job.yaml"


def run(store: str, workers: int | None) -> None:
    if Path(PUBLIC_FOLDER).is_dir():
        os.environ[FOLDER_VARIABLE] = str(Path(PUBLIC_FOLDER).absolute())
    options = [
        f"--out={store}",
        f"--address={os.environ['RAY_ADDRESS']}",
        *([f"--workers={workers}"] if workers else []),
    ]
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, "-m", "forseti_dist", "run", JOB_FILE, *options])


def main(action: str) -> None:
    request = json.loads(Path(REQUEST).read_bytes())
    if action == "run":
        run(**request)
    else:
        from forseti_dist.submission.transfer import send

        send(**request)


if __name__ == "__main__":
    main(sys.argv[1])
