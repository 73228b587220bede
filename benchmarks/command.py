"""The wall time of `forseti run` in a new folder, against its trials plus a bare start and stop of Ray.

python benchmarks/command.py [JOB]...
"""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from forseti_dist.base.threads import cores

ROUNDS = 5
BARE_RAY = f"""
import ray, sys
ray.init(address="local", num_cpus={cores()}, include_dashboard=False, _temp_dir=sys.argv[1])
ray.shutdown()
"""
OUR_RAY = """
from forseti_dist.scheduler.opening import open_pool
with open_pool(None) as pool:
    pool.collect()
"""


def wall_seconds(*arguments: str, environment: dict[str, str] | None = None) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def bare_ray_seconds() -> float:
    """Stock Ray, kept on loopback. The file in its home folder stops it from asking which cloud this is."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        private = {
            "HOME": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        return wall_seconds("-c", BARE_RAY, home, environment=os.environ | private)


def command_and_trial_seconds(job: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        whole = wall_seconds("-m", "forseti_dist", "run", job, "--out", folder)
        return whole, pd.read_parquet(Path(folder, "results.parquet"))["trial_seconds"].sum() / cores()


if __name__ == "__main__":
    command_and_trial_seconds("synthetic")  # the first run compiles
    print("| job | command | trials | bare Ray | above the two | our start of Ray | above that and the trials |")
    print("|---|---|---|---|---|---|---|")
    for job in sys.argv[1:] or ["synthetic"]:
        rounds = [
            (*command_and_trial_seconds(job), bare_ray_seconds(), wall_seconds("-c", OUR_RAY)) for _ in range(ROUNDS)
        ]
        whole, trials, bare, ours = map(statistics.median, zip(*rounds, strict=True))
        figures = whole, trials, bare, whole - trials - bare, ours, whole - trials - ours
        print(f"| `{job}` | {' | '.join(f'{seconds:.1f} s' for seconds in figures)} |", flush=True)
