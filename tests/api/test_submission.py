"""What goes to a cluster and what comes back, without a cluster."""

import json
from types import SimpleNamespace
from zipfile import ZipFile

import pandas as pd
import pytest
from helpers import run_here, untimed
from manual import OWN_STUDY, write_files

from forseti_dist import InputError, datasets
from forseti_dist.api.submission import bundle, studies, transfer
from forseti_dist.base.errors import ClusterError
from forseti_dist.job.document import JobDocument
from forseti_dist.job.schema import checked_job
from forseti_dist.scheduler.cluster.joining import why_not_joined
from forseti_dist.store import look_into


def packed(job, folder, with_data=True):
    document = JobDocument.read(job)
    return ZipFile(bundle.pack({}, bundle.job_files(document, checked_job(document), with_data), folder))


@pytest.fixture
def two_tables(tmp_path):
    for seed, name in enumerate(["a/t.csv", "b/t.csv", "b/test.csv"]):
        X, y, S, _ = datasets.make_synthetic(200, random_state=seed)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pd.concat([X, S], axis=1).assign(y=y).to_csv(tmp_path / name, index=False)
    columns = {"label": "y", "positive": 1, "sensitive": ["gender"]}
    own_split = {"name": "på lån", "split": {"test_file": str(tmp_path / "b/test.csv")}}
    return {
        "data": [
            {"path": str(tmp_path / "a/t.csv"), **columns},
            {"path": str(tmp_path / "b/t.csv"), **columns, **own_split},
        ],
        "repetitions": 2,
        "models": {"nb": {"kind": "naive_bayes", "bins": [3, 4]}},
    }


def test_a_bundle_runs_elsewhere_to_the_same_results(two_tables, tmp_path):
    expected = run_here(two_tables, tmp_path / "here")
    packed(two_tables, tmp_path).extractall(tmp_path / "head")
    for table in tmp_path.glob("[ab]/*.csv"):
        table.unlink()
    found = run_here(tmp_path / "head/job/job.yaml", tmp_path / "there")
    pd.testing.assert_frame_equal(untimed(found.results), untimed(expected.results), check_exact=True)


def test_a_bundle_of_functions_runs_elsewhere_to_the_same_results(tmp_path):
    write_files(OWN_STUDY, tmp_path)
    expected = run_here(tmp_path / "my_sim.yaml", tmp_path / "here")
    packed(tmp_path / "my_sim.yaml", tmp_path).extractall(tmp_path / "head")
    (tmp_path / "my_sim.py").unlink()
    found = run_here(tmp_path / "head/job/job.yaml", tmp_path / "there")
    pd.testing.assert_frame_equal(untimed(found.results), untimed(expected.results), check_exact=True)


def test_too_much_data_is_refused_with_a_way_out(two_tables, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "MOST_BYTES", 5000)
    with pytest.raises(InputError, match="--data-on-cluster"):
        packed(two_tables, tmp_path)
    assert not any(name.endswith(".csv") for name in packed(two_tables, tmp_path, with_data=False).namelist())


def test_a_public_dataset_goes_along(needs, tmp_path):
    needs("compas")
    assert any(name.startswith("public/compas") for name in packed("compas", tmp_path).namelist())


def test_a_study_travels_in_pieces(job, tmp_path, capsys):
    run_here(job, tmp_path)
    arrived, has_more, pieces = {}, True, 0
    while has_more:
        transfer.send(str(tmp_path), list(arrived), most_bytes=5000)
        log = f"Ray says something\n{capsys.readouterr().out}"
        files, has_more = transfer.receive(log)
        arrived, pieces = arrived | files, pieces + 1
    names = set(look_into(tmp_path, "study").place.names()) - {"study.json", "results.parquet"}
    assert arrived == {name: (tmp_path / name).read_bytes() for name in names}
    assert pieces > 2
    with pytest.raises(ClusterError, match="arrived damaged"):
        transfer.receive(log[:-100])


def test_only_a_study_is_sent(tmp_path):
    (tmp_path / "mine.txt").touch()
    for folder, message in ((tmp_path, "is not a study"), (tmp_path / "absent", "has no study")):
        with pytest.raises(SystemExit, match=message):
            transfer.send(str(folder), [])


@pytest.mark.parametrize("name", ["../a", "/a", "parts/../../a", "C:a", ".lock"])
def test_a_fetched_file_stays_inside_the_folder(name):
    with pytest.raises(ClusterError, match="no part of a study"):
        transfer._inside(name)


def test_rays_version_mismatch_becomes_one_line():
    from ray._private.utils import check_version_info

    with pytest.raises(RuntimeError) as mismatch:
        check_version_info({"ray_version": "2.40.0", "python_version": "3.9.1"}, "node 127.0.0.1")
    (line,) = why_not_joined("auto", str(mismatch.value).splitlines()).splitlines()
    assert line.startswith("this machine and the cluster need the same Ray and Python.")
    assert "2.40.0" in line


def test_own_code_inside_another_model_is_found_by_a_bundle_and_by_the_resolved_job(job, tmp_path):
    (code := tmp_path / "code").mkdir()
    (code / "mine.py").write_text("from sklearn.naive_bayes import GaussianNB\n\nclass Mine(GaussianNB): pass\n")
    job |= {"models": {"even": {"kind": "group_threshold", "attribute": "gender", "base": {"kind": "mine.Mine"}}}}
    (code / "job.yaml").write_text(json.dumps(job | {"hypotheses": [], "repetitions": 2}))
    expected = untimed(run_here(code / "job.yaml", tmp_path / "first").results)
    resolved = tmp_path / "first/resolved-job.yaml"
    assert untimed(run_here(resolved, tmp_path / "again").results).equals(expected)
    packed(resolved, tmp_path).extractall(tmp_path / "head")
    (code / "mine.py").unlink()
    assert untimed(run_here(tmp_path / "head" / bundle.JOB_FILE, tmp_path / "there").results).equals(expected)


def test_fetching_a_smaller_job_over_a_larger_one_says_so(job, tmp_path, monkeypatch):
    run_here(job, tmp_path / "here")
    run_here(job, tmp_path / "head", repetitions=2)
    sent = {"blueprint.json": (tmp_path / "head/blueprint.json").read_bytes()}
    monkeypatch.setattr(studies, "_next_files", lambda *_: (sent, False))
    with pytest.warns(UserWarning, match="replaces the results of another job"):
        assert len(studies.fetch(SimpleNamespace(studies=dict), "small", tmp_path / "here").results) == 6
