"""The shipped jobs, and what a study's numbers depend on."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed

from forseti_dist import InputError
from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import plan
from forseti_dist.job.schema import Job
from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairBayesianNetwork, NaiveBayes
from forseti_dist.models.forest.learner import FairForest


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_synthetic_study_upholds_the_thesis(tmp_path, seed):
    study = run_here("synthetic", tmp_path, seed=seed)
    assert study.tests["outcome"].tolist() == ["better"] * 4
    assert study.tests["test"].tolist() == ["wilcoxon"] * 4
    assert len(study.results) == 600
    network = study.results[study.results["model"] == "fair_bn"]
    assert network["accuracy"].mean() >= 0.65
    assert network["intersectional_parity"].mean() >= 0.72
    assert network["positive_rate"].between(0, 1, inclusive="neither").all()


def test_without_bias_every_model_is_at_its_noise_floor(tmp_path):
    study = run_here("synthetic-non-informative", tmp_path)
    parity = study.summary[study.summary["metric"] == "intersectional_parity"]
    assert parity["mean"].to_numpy() == pytest.approx(parity["floor"].to_numpy(), abs=0.03)
    assert set(study.tests["outcome"]) == {"not shown"}


@pytest.mark.parametrize("name", ["adult", "compas"])
def test_the_real_jobs_run_seven_models_and_the_labels_under_the_corrected_test(needs, tmp_path, name):
    needs(name)
    study = run_here(name, tmp_path, repetitions=3)
    assert study.results.groupby("model").size().tolist() == [3] * 8
    assert study.results[["accuracy", "intersectional_parity", "eodd", "consistency"]].notna().all(axis=None)
    assert set(study.tests["test"]) == {"corrected_t"}


def test_on_the_adult_job_the_fair_network_is_accurate_and_fair(needs, tmp_path):
    needs("adult")
    network = JobDocument.read("adult").content["models"]["fair_bn"]
    results = run_here("adult", tmp_path, models={"fair_bn": network}, hypotheses=[], repetitions=20).results
    results = results.query("model == 'fair_bn'")
    assert results["auc"].mean() >= 0.85
    assert results["intersectional_parity"].mean() >= 0.83


def test_datasets_in_a_list_keep_their_own_metrics_and_tests(needs, job, tmp_path):
    needs("compas")
    alone = run_here(job, tmp_path / "alone")
    hypotheses = [*job["hypotheses"], {"metric": "kl_sex", "better": "bn", "than": "nb"}]
    both = run_here(job, tmp_path / "both", data=[{"dataset": "compas"}, job["data"]], hypotheses=hypotheses)
    assert both.tests[["dataset", "test"]].to_numpy().tolist() == [
        *[["compas", "corrected_t"]] * 2,
        ["synthetic", "wilcoxon"],
    ]
    assert "kl_sex" not in set(both.summary.query("dataset == 'synthetic'")["metric"])
    synthetic = both.results.query("dataset == 'synthetic'").reset_index(drop=True)
    pd.testing.assert_frame_equal(untimed(synthetic[alone.results.columns]), untimed(alone.results))


def test_a_trial_depends_on_what_it_is_and_not_on_its_neighbours(job, tmp_path):
    whole = run_here(job, tmp_path / "whole").results
    part = run_here(job, tmp_path / "part", repetitions=2, models={"x": job["models"]["forest"]}, hypotheses=[]).results
    part = part.query("model == 'x'").reset_index(drop=True)
    expected = whole.query("model == 'forest' and repetition < 2").assign(model="x").reset_index(drop=True)
    pd.testing.assert_frame_equal(untimed(part), untimed(expected))
    assert whole.query("model == 'nb'")["auc"].nunique() == 6
    assert (whole["auc"] != run_here(job, tmp_path / "other", seed=1).results["auc"]).all()


def frames_of(table):
    def frame(columns):
        return pd.DataFrame({c.name: c.values if c.levels is None else np.array(c.levels)[c.values] for c in columns})

    return frame(table.features), table.label, frame(table.sensitive)


def test_a_trial_equals_the_estimator_with_fairness_report(job, tmp_path):
    job["models"] = {
        "nb": {"kind": "naive_bayes"},
        "bn": {"kind": "fair_bn"},
        "bl": {"kind": "fair_bn", "target": "label"},
    }
    study = run_here(job, tmp_path)
    (X, y, S), (X_test, y_test, S_test) = map(frames_of, plan(JobDocument.read(job).validate(Job))[1][0].split(4)[:2])
    for name, model in {
        "nb": NaiveBayes(),
        "bn": FairBayesianNetwork(),
        "bl": FairBayesianNetwork(target="label"),
    }.items():
        score = model.fit(X, y, sensitive_features=S).predict_proba(X_test, sensitive_features=S_test)[:, 1]
        report = fairness_report(y_test, score, sensitive_features=S_test)
        assert study.results.set_index(["model", "repetition"]).loc[(name, 4), list(report)].to_dict() == pytest.approx(
            report
        )


def test_each_trial_keeps_its_confusion_counts_by_group(job, tmp_path):
    run_here(job, tmp_path)
    for trial in pd.read_parquet(tmp_path / "parts").itertuples():
        counts, groups = trial.counts.reshape(-1, 4), pd.DataFrame(json.loads(trial.groups))
        assert counts.sum() == 90
        assert counts[:, [0, 3]].sum() / 90 == pytest.approx(trial.accuracy)
        rates = [
            counts[members][:, [1, 3]].sum() / counts[members].sum()
            for members in groups.groupby("gender").indices.values()
        ]
        assert 1 - abs(rates[0] - rates[1]) == pytest.approx(trial.parity_gender)


def test_a_failed_trial_is_recorded_spares_the_rest_and_is_retried(job, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(FairForest, "fit", lambda *_: 1 / 0)
        study = run_here(job, tmp_path, **{"hypotheses.0.better": "forest"})
    assert set(study.results["model"]) == {"nb", "bn"}
    assert study.failures["error"].tolist() == ["ZeroDivisionError: division by zero"] * 6
    assert study.tests.loc[0, ["pairs", "pairs_left_out", "outcome"]].tolist() == [0, 6, "not shown"]
    again = run_here(job, tmp_path)
    assert len(again.results) == 18
    assert pd.read_csv(tmp_path / "failures.csv").empty


def test_an_impossible_split_stops_before_anything_is_written(job, tmp_path):
    with pytest.raises(InputError, match="without one of the two outcomes"):
        run_here(job, tmp_path / "study", split={"test_size": 0.001})
    assert not (tmp_path / "study").exists()
