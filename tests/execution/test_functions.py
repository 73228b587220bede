"""Any function as the trial."""

import random
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed
from own_code import line_of, write
from scipy import stats

import forseti_dist
from forseti_dist import InputError
from forseti_dist.base.seeds import global_seed

SIMULATION = """
import numpy as np


def run(seed, rate=0.1):
    return {"loss": 1e-6 * (np.random.default_rng(seed).normal() + rate), "seed": seed, "balanced_accuracy": 0.3}


def other(seed):
    return {"loss": 1e-6 * (np.random.default_rng(seed).normal() + np.random.normal() + 1), "seed": seed}
"""


@pytest.fixture
def job(tmp_path):
    write(tmp_path, text=SIMULATION)
    return {
        "code": str(tmp_path),
        "repetitions": 30,
        "models": {"ours": {"function": "mine.run", "rate": [0.1, 0.3]}, "theirs": {"function": "mine.other"}},
        "metrics": {"loss": {"better": "lower"}},
        "hypotheses": [{"metric": "loss", "better": "ours", "than": "theirs"}],
    }


def test_functions_are_paired_swept_tested_and_reported(job, tmp_path):
    study = forseti_dist.run(job, tmp_path / "out", workers=0, progress=False)
    seeds = study.results.groupby("repetition")["seed"]
    assert (seeds.nunique() == 1).all()
    assert seeds.first().nunique() == 30
    assert seeds.max().max() < 2**31
    losses = study.results.pivot(index="repetition", columns="setting", values="loss")
    for test, rate in zip(study.tests.itertuples(), (0.1, 0.3), strict=True):
        assert test.p_value == pytest.approx(
            stats.wilcoxon(losses[f"rate={rate}"], losses[""], alternative="less").pvalue
        )
        assert test.outcome == "better"
    page = (tmp_path / "out/report.html").read_text()
    assert "Which model is better?" in page
    assert "could not be" not in page
    assert "coin" not in page
    assert f"ours[rate=0.1], with {losses['rate=0.1'].mean():.9f}"[:-1] in page
    assert "sweep-rate" in study.plot_names()
    compared = forseti_dist.compare(tmp_path / "out/results.parquet", job)
    np.testing.assert_allclose(compared.tests["p_value"], study.tests["p_value"])


def test_they_grow_reopen_and_run_again_only_when_they_change(job, tmp_path):
    run_here(job, tmp_path / "out", repetitions=9)
    assert forseti_dist.run(job, tmp_path / "out", dry_run=True, progress=False).stored == 27
    grown = run_here(job, tmp_path / "out").results
    pd.testing.assert_frame_equal(untimed(grown), untimed(run_here(job, tmp_path / "new").results))
    pd.testing.assert_frame_equal(forseti_dist.open_study(tmp_path / "out", report=False).results, grown)
    write(tmp_path, text=SIMULATION.replace("+ 1)", "+ 2)"))
    assert forseti_dist.run(job, tmp_path / "out", dry_run=True, progress=False).stored == 60


def test_without_hypotheses_all_pairs_are_tested_on_what_has_a_direction(job, tmp_path):
    job["models"]["theirs"] = lambda seed: pd.Series({"loss": 1.0 + seed % 7, "fit_seconds": 2})
    study = run_here(job, tmp_path / "out", hypotheses=[])
    assert study.tests["metric"].tolist() == ["loss"] * 3
    assert set(study.tests["outcome"]) == {"better"}
    assert study.results["fit_seconds"].max() == 2


def test_the_global_generators_are_seeded_for_each_call_and_given_back(job, tmp_path):
    def draw(seed, seen):
        seen.append(seed)
        with global_seed(0):  # as our wrappers of outside models do
            pass
        return {"loss": random.random(), "seen": len(seen)}

    before = random.getstate()
    job["models"] = {name: {"function": partial(draw, seen=[])} for name in ("ours", "theirs")}
    results = run_here(job, tmp_path / "out").results
    assert (results["loss"].nunique(), set(results["seen"])) == (30, {1})
    assert random.getstate() == before


def test_resplits_get_the_corrected_test(job, tmp_path):
    assert set(run_here(job, tmp_path / "out", design="resplits", test_size=0.2).tests["test"]) == {"corrected_t"}


@pytest.mark.parametrize(
    ("body", "said", "at"),
    [
        ("return 0.3", "should return a dict of numbers", "def bad"),
        ("return {'los': 1}", "returned no 'loss', but 'los'", "def bad"),
        ("return {'loss': [1, 2]}", "one number as 'loss', not list", "def bad"),
        ("return {'loss': 1, 'model': 2}", "returned 'model'", "def bad"),
        ("return {}['x']", "KeyError", "{}['x']"),
    ],
)
def test_a_failing_function_is_named_with_its_line_and_the_rest_is_kept(job, tmp_path, body, said, at):
    write(tmp_path, f"def bad(seed):\n    {body}", SIMULATION)
    with pytest.warns(UserWarning, match="theirs"):
        study = run_here(job, tmp_path / "out", repetitions=3, **{"models.theirs.function": "mine.bad"})
    assert len(study.results) == 6
    assert len(study.failures) == 3
    assert said in study.failures["error"][0]
    assert f"(mine.py, line {line_of(tmp_path, at)})" in study.failures["error"][0]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"data": {"synthetic": {}}}, "makes its own data"),
        ({"models.theirs": {"kind": "logistic"}}, "takes a job with `data`"),
        ({"models.theirs.rate": 1}, "unknown setting of mine.other 'rate'"),
        ({"metrics": {}}, "List what the functions return"),
        ({"keep": "predictions"}, "unknown key 'keep'"),
        ({"design": "resplits"}, "test_size"),
        ({"reference": "theirs"}, "only to a job with `data`"),
    ],
)
def test_mistakes_are_refused_before_any_trial(job, tmp_path, change, said):
    with pytest.raises(InputError, match=said):
        run_here(job, tmp_path / "out", **change)


def test_the_headline_ranks_on_the_repetitions_that_all_have(job, tmp_path):
    def luck(seed):
        return np.random.default_rng(seed).normal()

    job["models"] = {
        "ours": lambda seed: {"loss": luck(seed) - 0.2},
        "theirs": lambda seed: {"loss": luck(seed) if luck(seed) < -0.3 else pd.NA},
    }
    shown = run_here(job, tmp_path / "out")._repr_html_()
    assert "in which all have one, is that of ours" in shown
    assert "The difference is shown" in shown


def test_a_setting_that_both_sweep_is_compared_at_equal_values(job, tmp_path):
    job["models"] = {name: {"function": "mine.run", "rate": [0, 1, 2]} for name in ("ours", "theirs")}
    tests = run_here(job, tmp_path / "out", repetitions=3).tests
    assert tests[["better", "than"]].to_numpy().tolist() == [[f"ours[rate={n}]", f"theirs[rate={n}]"] for n in range(3)]


@pytest.fixture
def helper(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/far_helper.py").write_text("def value(seed):\n    return {'loss': 1}\n")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield tmp_path / "lib/far_helper.py"
    del sys.modules["far_helper"]


def test_a_helper_in_another_folder_is_followed_and_copied(job, tmp_path, helper):
    write(tmp_path, text="import far_helper\ndef run(seed):\n    return far_helper.value(seed)")
    job |= {"models": {"ours": {"function": "mine.run"}}, "hypotheses": [], "repetitions": 2}
    run_here(job, tmp_path / "out")
    assert [file.read_text() for file in tmp_path.glob("out/code/*/far_helper.py")] == [helper.read_text()]
    helper.write_text(helper.read_text().replace("1", "22"))
    assert forseti_dist.run(job, tmp_path / "out", dry_run=True, progress=False).stored == 0


def test_a_file_that_was_edited_after_its_import_is_not_kept_as_what_ran(job, tmp_path, helper):
    job |= {"models": {"ours": __import__("far_helper").value}, "hypotheses": [], "repetitions": 2}
    helper.write_text(helper.read_text().replace("1", "22"))
    with pytest.warns(UserWarning, match="edited after it was imported"):
        assert set(run_here(job, tmp_path / "out").results["loss"]) == {1}
    assert not (tmp_path / "out/code").exists()
