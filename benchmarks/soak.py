"""Kill a study's driver, workers and nodes at random, fill its disk and cut its files. It must end as if undisturbed.

python benchmarks/soak.py [--kills 50] [--seed 0]        (Linux, with the `cluster` extra)
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from loopback_cluster import LoopbackCluster, loopback_cluster

from forseti_dist.store.folder import UNFINISHED

NODES = 2
MOST_SECONDS = 180
KILLS = ("worker", "driver", "driver in mid-write", "node")
WEIGHTS = (5, 2, 2, 1)
MISHAPS = ("full disk", "truncated part")
JOB = """
data: {synthetic: {rows: 200}}
models:
  nb: {kind: naive_bayes}
  patient: {kind: patient.Patient}
"""
# It waits on a worker, so that a study lasts without keeping the machine busy.
MODEL = """
import sys, time
import numpy as np

class Patient:
    def fit(self, X, y):
        time.sleep(0.03 * ("ray" in sys.modules))
        self.classes_, self.cut_ = np.unique(y), np.median(X[:, 0])
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > self.cut_).astype(int)]
"""


class Study:
    """One folder, and the command that is run on it again whenever it has been stopped."""

    def __init__(self, cluster: LoopbackCluster, folder: Path, chance: random.Random) -> None:
        self.cluster, self.folder, self.chance = cluster, folder, chance
        self.job, self.log = folder.parent / "job.yaml", folder.parent / "driver.log"
        self.job.write_text(JOB)
        self.job.with_name("patient.py").write_text(MODEL)
        self.driver: subprocess.Popen | None = None
        self.truncated: set[Path] = set()

    def start(self, repetitions: int, *options: str) -> subprocess.Popen:
        command = [sys.executable, "-m", "forseti_dist", "run", self.job, "--out", self.folder]
        command += ["--set", f"repetitions={repetitions}", *(options or ("--address", self.cluster.address))]
        with self.log.open("w") as log:
            self.driver = subprocess.Popen(command, env=self.cluster.environment, stdout=log, stderr=log)
        return self.driver

    def finish(self, repetitions: int, *options: str) -> None:
        assert self.start(repetitions, *options).wait(20 * MOST_SECONDS) == 0, self.log.read_text()

    def stop(self) -> None:
        if self.driver:
            self.driver.kill()
            self.driver.wait()
        self.driver = None

    def suffer(self, event: str) -> None:
        if self.driver is None and not (event == "truncated part" and self.parts()):
            self.start(1_000_000)  # more than it will get through, so that every blow lands
            self.await_progress()
        time.sleep(self.chance.uniform(0, 0.5))
        getattr(self, "_" + event.replace(" ", "_").replace("-", "_"))()

    def await_progress(self) -> None:
        before = self.parts()
        self._await(lambda: self.parts() - before)

    def parts(self) -> set[Path]:
        return set(self.folder.glob("parts/*.parquet")) - self.truncated

    def stored(self) -> pd.DataFrame:
        return pd.concat(pd.read_parquet(part, columns=["key", "repetition"]) for part in self.parts())

    def _worker(self) -> None:
        self._await(self._kill_a_busy_worker)
        self.await_progress()

    def _node(self) -> None:
        self.cluster.kill_node(self.chance.randrange(NODES))
        self.cluster.add_node()
        self.await_progress()

    def _driver(self) -> None:
        self.stop()

    def _driver_in_mid_write(self) -> None:
        driver, unfinished = psutil.Process(self.driver.pid), self.folder / UNFINISHED
        while True:
            self._await(unfinished.exists, pause=0.0002)
            driver.suspend()
            self._await(lambda: driver.status() == psutil.STATUS_STOPPED)
            if unfinished.exists():
                return self.stop()
            driver.resume()

    def _full_disk(self) -> None:
        """The next write goes to the device that is always full."""
        while not (self.folder / UNFINISHED).is_symlink() and self.driver.poll() is None:
            with suppress(FileExistsError):
                (self.folder / UNFINISHED).symlink_to("/dev/full")
        assert self.driver.wait(MOST_SECONDS) == 1
        assert "No space left on device" in self.log.read_text()
        self.stop()

    def _truncated_part(self) -> None:
        self.stop()
        part = self.chance.choice(sorted(self.parts()))
        os.truncate(part, self.chance.randrange(part.stat().st_size))
        self.truncated.add(part)

    def _kill_a_busy_worker(self) -> bool:
        processes = self.cluster.processes()
        for process in self.chance.sample(processes, len(processes)):
            with suppress(psutil.Error):
                if process.name().startswith("ray::work"):
                    process.kill()
                    return True
        return False

    def _await(self, condition: Callable[[], object], pause: float = 0.05) -> None:
        deadline = time.monotonic() + MOST_SECONDS
        while not condition():
            assert self.driver.poll() is None and time.monotonic() < deadline, self.log.read_text()  # noqa: PT018
            time.sleep(pause)


def endure(cluster: LoopbackCluster, scratch: Path, events: list[str], chance: random.Random) -> int:
    """One study through these events, finished and compared with an undisturbed one. Returns its trials."""
    shaken, calm = (Study(cluster, scratch / name, chance) for name in ("shaken", "calm"))
    try:
        for event in events:
            shaken.suffer(event)
        shaken.stop()
        repetitions = int(shaken.stored()["repetition"].max()) + 10 if shaken.parts() else 10
        shaken.finish(repetitions)
        calm.finish(repetitions, "--workers", "0")
    finally:
        shaken.stop()
        calm.stop()
    found, expected = (pd.read_parquet(study.folder / "results.parquet") for study in (shaken, calm))
    untimed = [name for name in expected if not name.endswith("_seconds")]
    pd.testing.assert_frame_equal(found[untimed], expected[untimed], check_exact=True)
    stored = shaken.stored()
    assert len(found) == len(stored) == len(stored.drop_duplicates()) == 2 * repetitions, "rows lost or doubled"
    return len(found)


def main(kills: int, seed: int, studies: int) -> None:
    chance = random.Random(seed)
    blows = [*KILLS, *chance.choices(KILLS, WEIGHTS, k=max(kills - len(KILLS), 0))]
    print(", ".join(f"{times} × {name}" for name, times in Counter([*blows, *MISHAPS * studies]).items()), flush=True)
    with loopback_cluster(NODES) as cluster:
        for number in range(studies):
            events = [*blows[number::studies], *MISHAPS]
            chance.shuffle(events)
            with tempfile.TemporaryDirectory() as scratch:
                trials = endure(cluster, Path(scratch), events, chance)
            print(f"After {len(events)} events: {trials:,} trials, each stored once, equal to undisturbed.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--studies", type=int, default=2, help="that share the kills")
    main(**vars(parser.parse_args()))
