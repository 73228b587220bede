"""Studies in object storage, against the S3 server that `.ci/run` starts (see `.ci/s3-server`)."""

import math
import os
import uuid
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import run_here, untimed
from pyarrow import fs

import forseti_dist
from forseti_dist import InputError
from forseti_dist.api.submission import studies
from forseti_dist.store import bucket, look_into, open_store
from forseti_dist.store.places import Url, locate

SAVING_COMMANDS = {
    "study": ["run", "small.yaml", "--workers", "0", "--set", "repetitions=2"],
    "comparison": ["compare", "results.csv"],
    "audit": ["audit", "loans.csv", "--label=approved", "--positive=yes", "--sensitive=sex", "--score=score"],
}


@pytest.fixture
def url(monkeypatch):
    if not (endpoint := os.environ.get("FORSETI_TEST_S3")):
        pytest.skip("needs an S3 server: run the tests through .ci/s3-server")
    # With a region, keys and this switch, the AWS library asks no other host.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "forseti")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", os.environ["FORSETI_TEST_S3_SECRET"])
    return f"s3://studies/{uuid.uuid4().hex}?endpoint_override={endpoint}&scheme=http&region=us-east-1"


def test_a_study_in_a_bucket_grows_reopens_and_equals_a_local_one(job, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_here(job, url, repetitions=4)
    assert forseti_dist.run(job, url, workers=0, dry_run=True).stored == 12
    grown = run_here(job, url)
    assert list(tmp_path.iterdir()) == []
    pd.testing.assert_frame_equal(untimed(grown.results), untimed(run_here(job, tmp_path).results), check_exact=True)
    store = look_into(url, "study")
    assert sum(len(part.keys) for part in store.parts.sound().values()) == 18
    assert store.read_bytes("tests.csv") == (tmp_path / "tests.csv").read_bytes()
    pd.testing.assert_frame_equal(forseti_dist.open_study(Path(url)).results, grown.results)


def test_a_damaged_part_in_a_bucket_is_computed_again(job, url):
    first = run_here(job, url)
    with open_store(url, "study") as store:
        part = store.place.names("parts")[0]
        store.write_bytes(part, store.read_bytes(part)[:-100])
    with pytest.warns(UserWarning, match="is damaged"):
        pd.testing.assert_frame_equal(untimed(run_here(job, url).results), untimed(first.results))


def test_files_come_whole_or_not_at_all_and_go_by_folder(url):
    with open_store(url, "study") as store:
        store.write_text("figures/a/b.svg.gz", "kept as it is")
        store.write_text("figures.csv", "")
        with pytest.raises(ZeroDivisionError):
            store.place.write("half", lambda file: file.write(b"half") / 0)
        assert store.read_bytes("figures/a/b.svg.gz") == b"kept as it is"
        store.remove("figures")
        assert store.read_bytes("figures/a/b.svg.gz") is None
        assert store.place.names() == ["figures.csv", "study.json"]


def test_a_second_run_is_refused_until_the_first_ends_or_its_lease_runs_out(job, url, monkeypatch):
    with open_store(url, "study"), pytest.raises(InputError, match="another run"):
        run_here(job, url)
    with open_store(url, "study") as store:
        store.write_text(".leases/killed", "")
    with pytest.raises(InputError, match="try again in 60 seconds"):
        run_here(job, url)
    monkeypatch.setattr(bucket, "LEASE_SECONDS", 0)
    assert len(run_here(job, url).results) == 18


def test_foreign_files_and_wrong_keys_are_refused(job, url, monkeypatch):
    locate(url).write("mine.txt", lambda file: file.write(b"mine"))
    with pytest.raises(InputError, match="is not a study"):
        run_here(job, url)
    assert locate(url).names() == ["mine.txt"]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(InputError, match="cannot write"):
        run_here(job, url)


def test_every_command_takes_a_bucket_in_capitals_too(forseti, url, loans, tmp_path):
    loans.assign(score=loans["age"] / 100).to_csv("loans.csv")
    (tmp_path / "results.csv").write_text("repetition,model,accuracy\n0,a,0.5\n1,a,0.6\n")
    before = set(tmp_path.iterdir())
    for name, command in SAVING_COMMANDS.items():
        place = Url(url) / name
        shouted = place.replace("s3://", "S3://")
        assert f"Saved in {place}" in forseti(*command, "--out", shouted).stdout
        assert forseti("report", shouted).exit_code == 0
        assert "report.html" in locate(place).names()
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("place", ["S4://studies/a", "my-store://studies/a", "mock://a"])
def test_no_command_takes_an_unknown_scheme_for_a_folder(forseti, loans, tmp_path, place):
    loans.assign(score=loans["age"] / 100).to_csv("loans.csv")
    (tmp_path / "results.csv").write_text("repetition,model,accuracy\n0,a,0.5\n1,a,0.6\n")
    before = set(tmp_path.iterdir())
    for command in [
        *([*command, "--out"] for command in SAVING_COMMANDS.values()),
        ["run", "small.yaml", "--dry-run", "--out"],
        ["init", "loans.csv", "--out"],
        ["submit", "small.yaml", "--address", "127.0.0.1:9", "--wait", "--out"],
        ["report"],
    ]:
        result = forseti(*command, place)
        assert result.exit_code == 2
        assert f"cannot open a folder at {place.partition(':')[0]}://" in result.stderr
    with pytest.raises(InputError, match="cannot open a folder"):
        studies._checked_store(place)
    assert "no URL" in forseti("init", "loans.csv", "--out", "S3://studies/a.yaml").stderr
    assert set(tmp_path.iterdir()) == before


class EmptiedOnOpening(fs.LocalFileSystem):
    """As on Azure. From the `doomed` upload on, nothing more reaches it, as if the run had been killed."""

    doomed = math.inf

    def open_output_stream(self, path, **options):
        self._require_alive()
        self.create_dir(str(Path(path).parent))
        stream = super().open_output_stream(path, **options)
        self.doomed -= 1
        self._require_alive()
        return stream

    def copy_file(self, source, target):
        self._require_alive()
        self.create_dir(str(Path(target).parent))
        super().copy_file(source, target)

    def _require_alive(self):
        if self.doomed <= 0:
            raise SystemExit


@pytest.mark.parametrize("upload", [2, 3, 4, 5, 6])  # the first is the lease
def test_a_kill_during_an_upload_loses_nothing(job, tmp_path, monkeypatch, upload):
    def killed(**changes):
        files.doomed = upload
        with pytest.raises(SystemExit):
            run_here(job, "abfs://study", **changes)
        files.doomed = math.inf

    files, job = EmptiedOnOpening(), job | {"models": {"nb": {"kind": "naive_bayes"}}, "hypotheses": []}
    opened = SimpleNamespace(from_uri=lambda _: (files, tmp_path.as_posix()))
    monkeypatch.setattr(bucket, "fs", SimpleNamespace(FileSystem=opened, FileSelector=fs.FileSelector))
    killed()
    first = run_here(job, "abfs://study").results
    killed(repetitions=7)
    assert all((tmp_path / name).stat().st_size for name in locate("abfs://study").names())
    reopened = forseti_dist.open_study("abfs://study", report=False).results
    pd.testing.assert_frame_equal(reopened[: len(first)], first)


def test_an_address_with_a_secret_or_an_unknown_scheme_is_refused(job, tmp_path):
    with pytest.raises(InputError, match="environment variables") as refusal:
        run_here(job, "s3://key:hush@studies/a?endpoint_override=127.0.0.1:9&region=us-east-1")
    assert "hush" not in str(refusal.value)
    with pytest.raises(InputError, match="cannot open"):
        run_here(job, "nowhere://studies/a")
    assert run_here(job, (tmp_path / "a b").as_uri()).path == tmp_path / "a b"
