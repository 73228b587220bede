"""`keep: predictions`."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from sklearn.metrics import accuracy_score, roc_auc_score

import forseti_dist
from forseti_dist import InputError
from forseti_dist.store.folder import Folder
from forseti_dist.store.predictions import as_kept

ORDER = ["dataset", "model", "setting", "repetition", "row"]


@pytest.fixture
def table(loans):
    loans.loc[[3, 50], "approved"] = None
    return loans.assign(case=[f"{number:04}" for number in range(len(loans))])


@pytest.fixture
def job(table, tmp_path):
    table.to_csv(tmp_path / "loans.csv", index=False)
    roles = {"label": "approved", "positive": "yes", "sensitive": ["sex", "region"], "id": "case"}
    return {
        "data": {"path": str(tmp_path / "loans.csv"), **roles},
        "repetitions": 3,
        "keep": "predictions",
        "models": {
            "nb": {"kind": "naive_bayes", "bins": [2, 5]},
            "logistic": {"kind": "logistic"},
            "best": {"select": "nb"},
        },
    }


def as_text(frame):
    return frame.astype(object).astype(str).sort_values(ORDER, ignore_index=True)


def assert_folder_holds(study):
    plain = study.predictions().query("model != 'best'")
    pd.testing.assert_frame_equal(as_text(pd.read_parquet(study.path / "predictions")), as_text(plain), check_like=True)


def test_they_give_the_results_and_name_the_file_s_rows(job, table, tmp_path):
    study = run_here(job, tmp_path / "out")
    rows, results = study.predictions(), study.results.set_index(["repetition", "model", "setting"])
    assert rows.groupby(["repetition", "model", "setting"], observed=True).ngroups == len(results) == 12
    for trial, found in rows.groupby(["repetition", "model", "setting"], observed=True):
        assert accuracy_score(found["label"], found["decision"]) == pytest.approx(results.loc[trial, "accuracy"])
        assert roc_auc_score(found["label"], found["score"]) == pytest.approx(results.loc[trial, "auc"], abs=1e-3)
    theirs = table.iloc[rows["row"]]
    for name in ("case", "sex", "region"):
        assert rows[name].tolist() == theirs[name].tolist()
    assert rows["label"].tolist() == (theirs["approved"] == "yes").tolist()
    assert set(study.predictions("nb[bins=5]", repetition=2)[["setting", "repetition"]].itertuples(False)) == {
        ("bins=5", 2)
    }


def test_other_libraries_read_the_folder_as_one_table(job, tmp_path):
    job["data"] = [job["data"], {"synthetic": {"rows": 100}}]
    study = run_here(job, tmp_path / "out")
    assert_folder_holds(study)
    polars = pytest.importorskip("polars")
    found = (
        polars.scan_parquet(study.path / "predictions/*.parquet").filter(model="logistic", dataset="loans").collect()
    )
    assert sorted(found["score"]) == sorted(study.predictions("logistic", "loans")["score"])


def test_they_are_off_by_default_and_can_be_added_later(job, tmp_path):
    study = run_here(job, tmp_path / "out", keep=None)
    assert not list((tmp_path / "out").glob("*predictions*"))
    with pytest.raises(InputError, match="keep: predictions"):
        study.predictions()
    later = run_here(job, tmp_path / "out")
    pd.testing.assert_frame_equal(later.results, study.results)
    pd.testing.assert_frame_equal(later.predictions(), run_here(job, tmp_path / "new").predictions())
    with pytest.raises(InputError, match="kept for 3 of its 5"):
        run_here(job, tmp_path / "out", keep=None, repetitions=5).predictions()


def test_the_folder_follows_a_changed_job_and_loses_nothing_even_if_interrupted(job, tmp_path):
    first = run_here(job, tmp_path / "out").predictions()
    changed = job | {"models": {"renamed": {"kind": "logistic"}, "nb": {"kind": "naive_bayes", "bins": 3}}}
    changed["data"] = [job["data"], {"synthetic": {"rows": 100}}]
    write = Folder.write

    def interrupted(self, name, content):
        write(self, name, content)
        if name.startswith("predictions/"):
            raise KeyboardInterrupt

    with patch.object(Folder, "write", interrupted), pytest.raises(KeyboardInterrupt):
        run_here(changed, tmp_path / "out")
    assert_folder_holds(run_here(changed, tmp_path / "out"))
    assert forseti_dist.run(job, tmp_path / "out", dry_run=True, progress=False).worker_seconds == 0
    assert_folder_holds(again := run_here(job, tmp_path / "out"))
    pd.testing.assert_frame_equal(as_text(again.predictions()), as_text(first))


def test_a_fixed_test_file_s_rows_are_kept_once_each_under_their_own_numbers(job, table, tmp_path):
    table[:150].to_csv(tmp_path / "loans.csv", index=False)
    table[150:].to_csv(tmp_path / "test.csv", index=False)
    study = run_here(job, tmp_path / "out", split={"test_file": str(tmp_path / "test.csv")})
    rows = study.predictions("logistic", repetition=2)
    assert rows["row"].tolist() == list(range(90))
    assert rows["case"].tolist() == table["case"][150:].tolist()
    assert_folder_holds(study)


def test_a_damaged_file_is_named_and_its_predictions_are_made_again(job, tmp_path):
    before = run_here(job, tmp_path / "out").predictions()
    damaged = next((tmp_path / "out/predictions").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-20])
    with pytest.warns(UserWarning, match=damaged.name):
        pd.testing.assert_frame_equal(run_here(job, tmp_path / "out").predictions(), before)


def test_rounding_keeps_nine_digits_and_every_decision():
    scores = np.array([0, 1e-300, np.nextafter(0.5, 0), 0.5, 1, *np.random.default_rng(0).random(1000)])
    np.testing.assert_allclose(as_kept(scores), scores, rtol=1e-9)
    assert ((as_kept(scores) >= 0.5) == (scores >= 0.5)).all()
