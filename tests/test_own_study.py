"""The manual's page on one's own study, as it stands."""

import subprocess
import sys
import time

import pandas as pd
from helpers import run_here, untimed
from manual import OWN_STUDY, write_files

import forseti_dist

FIRST = 40


def test_it_reaches_a_report_after_a_kill_and_gives_the_same_on_any_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reading = write_files(OWN_STUDY, tmp_path)
    command = [sys.executable, "-m", "forseti_dist", "run", "mine.yaml", "--workers"]
    with subprocess.Popen([*command, "1"], stderr=subprocess.DEVNULL) as killed:
        while not any((tmp_path / "runs/mine/parts").glob("*.parquet")):
            assert killed.poll() is None
            time.sleep(0.05)
        killed.kill()
    assert 0 < forseti_dist.run("mine.yaml", dry_run=True, progress=False).stored < 3000
    printed = subprocess.run([*command, "2"], check=True, capture_output=True, text=True).stdout
    assert "2 shown" in printed
    assert "worst_recall" in (tmp_path / "runs/mine/report.html").read_text("utf-8")

    exec(reading, names := {})
    study = names["study"]
    assert len(study.results) == 3000
    assert len(names["rows"]) == len(names["same"]) == 1000 * 150
    # The first repetitions ran on one worker, and the last on two.
    here = run_here("mine.yaml", "here", repetitions=FIRST)
    pd.testing.assert_frame_equal(untimed(study.results[: 3 * FIRST]), untimed(here.results), check_exact=True)
    pd.testing.assert_frame_equal(names["rows"][: 150 * FIRST], here.predictions("centred"))
    for part in (tmp_path / "runs/mine/parts").iterdir():
        if pd.read_parquet(part, columns=["repetition"])["repetition"].max() == 999:
            part.unlink()
            break
    pd.testing.assert_frame_equal(
        untimed(run_here("mine.yaml", "runs/mine").results), untimed(study.results), check_exact=True
    )
