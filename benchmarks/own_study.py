"""What the runner adds to users' own code, and what keeping predictions costs.

python benchmarks/own_study.py [function] [tune] [generator] [keep] [many]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from loopback_cluster import loopback_cluster
from timing import duration

import forseti_dist

WORKERS, SECONDS, TRIALS, TUNED_TRIALS = 2, 0.005, 20_000, 1000
FILE = f"""
import functools, time
import numpy as np
import pandas as pd

def spin(seed, rate=0):
    end = time.process_time() + {SECONDS}
    while time.process_time() < end:
        pass
    return {{"loss": seed % 100 + rate}}

def timed(function):
    @functools.wraps(function)
    def counted(*arguments):
        started, found = time.process_time(), function(*arguments)
        time.in_own_code = getattr(time, "in_own_code", 0) + time.process_time() - started
        return found
    return counted

@timed
def draw(rng, rows=1000):
    male, race = rng.random(rows) < 0.5, rng.integers(0, 5, rows)
    x = rng.normal(size=(4, rows)) + [male, male, race, race]
    columns = {{f"x{{n}}": values for n, values in enumerate(x)}}
    groups = {{"gender": np.where(male, "m", "f"), "race": np.array(list("abcde"))[race]}}
    return pd.DataFrame(columns | groups | {{"y": x.sum(axis=0) > np.median(x.sum(axis=0))}})

@timed
def gap(rows):
    rates = rows.groupby("gender").decision.mean()
    return rates.max() - rates.min()
"""
TUNE = f"""
import os, sys, time, ray, mine
from ray import tune
ray.cloudpickle.register_pickle_by_value(mine)
ray.init(address=sys.argv[1])
started = time.perf_counter()
tune.Tuner(
    lambda config: mine.spin(config["seed"]), param_space={{"seed": tune.randint(0, 2**31)}},
    tune_config=tune.TuneConfig(num_samples={TUNED_TRIALS}, reuse_actors=True),
    run_config=tune.RunConfig(verbose=0, storage_path=os.getcwd()),
).fit()
print(time.perf_counter() - started)
"""


def command(folder: Path, job: str, *options: str, watches_memory: bool = False) -> tuple[float, float]:
    """Its wall time, and the peak memory of the driver with Ray's host process."""
    started, peak = time.perf_counter(), 0
    arguments = [sys.executable, "-m", "forseti_dist", "run", job, "--workers", str(WORKERS), *options]
    with psutil.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        while watches_memory and running.poll() is None:
            try:
                hosts = [each for each in running.children() if "figure_files" not in " ".join(each.cmdline())]
                peak = max(peak, sum(each.memory_info().rss for each in (running, *hosts)))
            except psutil.Error:
                pass
            time.sleep(0.2)
    assert running.returncode == 0
    return time.perf_counter() - started, peak


def function(folder: Path) -> None:
    job = {"models": {"a": {"function": "mine.spin", "rate": [0, 1]}}, "metrics": {"loss": {"better": "lower"}}}
    (folder / "spin.yaml").write_text(str(job | {"repetitions": TRIALS // 2}))
    seconds, _ = command(folder, "spin.yaml")
    print(f"{TRIALS:,} trials of 5 ms, the whole command with its report: {duration(seconds)}")
    print(f"  in the function: {TRIALS * SECONDS / WORKERS / seconds:.1%} of the cores' time (target 85%)")
    print(f"  overhead: {duration(seconds / TRIALS - SECONDS / WORKERS)} a trial (target: a fiftieth of Ray Tune's)")


def tune(folder: Path) -> None:
    with loopback_cluster(WORKERS) as cluster:
        script = [sys.executable, "-c", TUNE, cluster.address]
        printed = subprocess.run(
            script, cwd=folder, env=cluster.environment, check=True, capture_output=True, text=True
        )
    seconds = float(printed.stdout.split()[-1])
    print(f"Ray Tune, once Ray is up: overhead {duration(seconds / TUNED_TRIALS - SECONDS / WORKERS)} a trial")


def generator(folder: Path, repetitions: int = 200) -> None:
    """Against the built-in generator, with as many rows, columns and groups. Each run is timed less a short one."""
    models = {"nb": {"kind": "naive_bayes"}, "bn": {"kind": "fair_bn"}, "tan": {"kind": "tan"}}
    ours = {"data": {"synthetic": {}}, "models": models}
    data = {"generator": "mine.draw", "label": "y", "sensitive": ["gender", "race"]}
    theirs = {"code": str(folder), "data": data, "metrics": {"gap": "mine.gap"}, "models": models}

    def seconds(job: dict, count: int) -> np.ndarray:
        started, time.in_own_code = time.process_time(), 0
        job = job | {"repetitions": count}
        forseti_dist.run(job, tempfile.mkdtemp(dir=folder), workers=0, progress=False, report=False)
        return np.array([time.process_time() - started, time.in_own_code])

    seconds(ours, 5), seconds(theirs, 5)
    rounds = [
        [(seconds(job, 5 + repetitions) - seconds(job, 5)) / repetitions for job in (ours, theirs)] for _ in range(5)
    ]
    (built_in, _), (with_own, alone) = np.median(rounds, axis=0)
    print(f"A repetition of 3 models: {duration(built_in)} built in, {duration(with_own)} with a generator and metric")
    print(f"  less their own {duration(alone)}, the runner adds {duration(with_own - built_in - alone)} (target 2 ms)")


def kept_bytes(study: Path) -> float:
    import pyarrow.dataset

    size = sum(file.stat().st_size for file in study.glob("*predictions/*"))
    return size / pyarrow.dataset.dataset(study / "predictions").count_rows()


def keep(folder: Path, rounds: int = 2) -> None:
    options = {"without": (), "with": ("--set", "keep=predictions")}
    runs = [
        {name: command(folder, "adult", f"--out={name}{at}", *more)[0] for name, more in options.items()}
        for at in range(rounds)
    ]
    plain, kept = (statistics.median(each[name] for each in runs) for name in options)
    print(f"adult: {duration(plain)}, and keeping predictions {duration(kept)}: {kept / plain - 1:+.1%} (target 15%)")
    print(f"  {kept_bytes(folder / 'with0'):.2f} bytes a prediction (target 6)")


def many(folder: Path) -> None:
    data = {"synthetic": {"rows": 250_000}}
    models = {"logistic": {"kind": "logistic", "C": [10.0**-power for power in range(10)]}}
    job = {"data": data, "split": {"test_size": 0.8}, "repetitions": 50, "keep": "predictions", "models": models}
    (folder / "many.yaml").write_text(str(job))
    seconds, peak = command(folder, "many.yaml", watches_memory=True)
    print(f"100,000,000 predictions: {duration(seconds)}, {kept_bytes(folder / 'runs/many'):.2f} bytes each")
    print(f"  the driver's peak: {peak / 1e9:.2f} GB (target 1)")
    study, started = forseti_dist.open_study(folder / "runs/many", report=False), time.perf_counter()
    rows = study.predictions("logistic[C=0.1]")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"  one model's {len(rows):,} are read in {duration(time.perf_counter() - started)}, within {peak / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "mine.py").write_text(FILE)
        for part in (function, tune, generator, keep, many):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(scratch))
