"""Studies in object storage, against the S3 server that `.ci/run` starts (see `.ci/s3-server`)."""

import os
import uuid
from pathlib import Path

import pandas as pd
import pytest
from helpers import run_here, untimed

import forseti_dist
from forseti_dist import InputError
from forseti_dist.store import bucket, look_into, open_store
from forseti_dist.store.places import locate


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


def test_an_address_with_a_secret_or_an_unknown_scheme_is_refused(job, tmp_path):
    with pytest.raises(InputError, match="environment variables") as refusal:
        run_here(job, "s3://key:hush@studies/a?endpoint_override=127.0.0.1:9&region=us-east-1")
    assert "hush" not in str(refusal.value)
    with pytest.raises(InputError, match="cannot open"):
        run_here(job, "nowhere://studies/a")
    assert run_here(job, (tmp_path / "a b").as_uri()).path == tmp_path / "a b"
