"""The 100,000-repetition study: the driver's memory and CPU, two workers against one, a rerun, and a projection.

python benchmarks/long_study.py [--repetitions N] [--scaling-repetitions N]
python benchmarks/long_study.py --fabricated     only the rerun, on made-up stored trials
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

JOB = "synthetic-100k"
REPETITIONS = 100_000
CORES = (16, 64, 256, 1000)
REPETITIONS_PER_FABRICATED_PART = 500


def usage() -> dict[str, float]:
    """Of this process with Ray's host process, and of the workers."""
    driver = [psutil.Process(), *psutil.Process().children()]
    workers = [process for process in driver[0].children(recursive=True) if process.name().startswith("ray::")]
    return {
        "time": time.time(),
        "driver_cpu": sum(sum(process.cpu_times()[:2]) for process in driver),
        "workers_cpu": sum(sum(process.cpu_times()[:2]) for process in workers),
        "host_memory": sum(process.memory_info().rss for process in driver[1:]),
    }


def observe(folder: str, workers: str, repetitions: str) -> None:
    """The command, in this process, with readings once every worker has delivered and after the last trial."""
    from forseti_dist.cli import app
    from forseti_dist.scheduler.dispatch import Scheduler

    finished, readings = Scheduler._finished, {}

    def observed(scheduler: Scheduler) -> Iterator[Any]:
        trials = 0
        for count, (batch, result) in enumerate(finished(scheduler)):
            trials += batch.size
            if count == 2 * int(workers):
                readings["first"] = usage() | {"trials": trials}
            yield batch, result
        readings.setdefault("last", usage() | {"trials": trials})  # of the first round

    Scheduler._finished = observed
    options = ["--out", folder, "--workers", workers, "--set", f"repetitions={repetitions}"]
    assert not app(["run", JOB, *options], standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    started_ray = any(name in sys.modules for name in ("ray", "forseti_dist.scheduler.cluster.hosted"))
    print(json.dumps(readings | {"peak": peak, "started_ray": started_ray, "cpu": time.process_time()}))


def measure(folder: Path, workers: int, repetitions: int) -> dict[str, Any]:
    started = time.time()
    command = [sys.executable, __file__, "--observe", str(folder), str(workers), str(repetitions)]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    first, last = found.get("first", found["last"]), found["last"]
    return found | {
        "seconds": time.time() - started,
        "memory": found["peak"] + last["host_memory"],
        "during": {name: last[name] - first[name] for name in last},
    }


def fabricate(folder: Path, repetitions: int) -> None:
    """Ten real repetitions, repeated with noise so that they compress no better than real ones."""
    import numpy as np
    import pandas as pd

    import forseti_dist
    from forseti_dist.store import open_store

    forseti_dist.run(JOB, folder, workers=0, overrides={"repetitions": 10}, progress=False)
    real = pd.read_parquet(folder / "parts").drop(columns=["roc", "edges"]).sort_values("repetition")
    models, numbers, random = len(real) // 10, real.select_dtypes(float).columns, np.random.default_rng(0)
    with open_store(folder, "study") as store:
        for start in range(10, repetitions, REPETITIONS_PER_FABRICATED_PART):
            repetition = np.arange(start, min(start + REPETITIONS_PER_FABRICATED_PART, repetitions)).repeat(models)
            part = real.iloc[np.arange(len(repetition)) % len(real)].assign(repetition=repetition)
            part[numbers] *= random.uniform(0.99, 1, part[numbers].shape)
            store.write_parquet(f"parts/fabricated-{start}.parquet", part)


def row(figure: str, measured: str, target: str = "", is_met: bool = True) -> None:
    print(f"| {figure} | {measured} | {target}{'' if is_met else ', **missed**'} |", flush=True)


def report_run(run: dict[str, Any]) -> None:
    during = run["during"]
    share = during["driver_cpu"] / during["workers_cpu"]
    row(f"{run['last']['trials']:,} trials on two workers", f"{run['seconds']:,.0f} s")
    row("driver's peak memory, with Ray's host process", f"{run['memory'] / 1e9:.2f} GB", "1 GB", run["memory"] < 1e9)
    cpu = f"{share:.3%} ({during['driver_cpu']:.2f} s of {during['workers_cpu']:,.0f} s)"
    row("driver's CPU against the workers', while trials run", cpu, "0.1%", share <= 0.001)


def report_rerun(rerun: dict[str, Any]) -> None:
    seconds = f"{rerun['seconds']:.1f} s ({rerun['cpu']:.1f} s of CPU)"
    row("running it again when finished", seconds, "10 s", rerun["seconds"] < 10)
    row("its peak memory", f"{rerun['memory'] / 1e9:.2f} GB", "1 GB", rerun["memory"] < 1e9)
    row("it starts Ray", "yes" if rerun["started_ray"] else "no", "no", not rerun["started_ray"])


def report_scaling(scratch: Path, repetitions: int) -> None:
    one, two = (measure(scratch / f"on-{workers}", workers, repetitions)["during"] for workers in (1, 2))
    ratio = (two["trials"] / two["time"]) / (one["trials"] / one["time"])
    row(f"two workers against one, once started ({repetitions:,} repetitions)", f"{ratio:.2f}×", "1.9×", ratio >= 1.9)


def report_projection(run: dict[str, Any]) -> None:
    during = run["during"]
    work, driver, serial = during["workers_cpu"], during["driver_cpu"], run["seconds"] - during["time"]
    print(
        f"\nA projection, not a measurement. The trials take {work:,.0f} s of CPU, which cores share. The driver's "
        f"{driver:.1f} s beside them, and {serial:.0f} s to start and analyse, are counted as not shared at all.\n"
    )
    print("| cores | trials | their speed-up | whole command | its speed-up |\n|---|---|---|---|---|")
    for cores in CORES:
        trials = work / cores + driver
        whole = (work + driver + serial) / (trials + serial)
        print(
            f"| {cores:,} | {trials:.1f} s | {(work + driver) / trials:.0f}× | {trials + serial:.0f} s | {whole:.0f}× |"
        )


def main(options: argparse.Namespace, scratch: Path) -> None:
    print("| figure | measured | target |\n|---|---|---|")
    study = scratch / "study"
    if options.fabricated:
        fabricate(study, options.repetitions)
        report_rerun(measure(study, 2, options.repetitions))
        return
    measure(scratch / "compiling", 2, 4)
    report_run(run := measure(study, 2, options.repetitions))
    report_rerun(measure(study, 2, options.repetitions))
    if options.scaling_repetitions:
        report_scaling(scratch, options.scaling_repetitions)
    report_projection(run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repetitions", type=int, default=REPETITIONS)
    parser.add_argument("--scaling-repetitions", type=int, default=2000, help="0 leaves that comparison out")
    parser.add_argument("--fabricated", action="store_true")
    parser.add_argument("--observe", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.observe:
        observe(*options.observe)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(options, Path(scratch))
