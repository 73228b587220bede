import shutil
from pathlib import Path

import pandas as pd
from helpers import run_here

from forseti_dist.analysis import results
from forseti_dist.job.document import parse_yaml

FORMAT_1 = Path(__file__).parents[1] / "studies" / "format-1"


def test_a_study_of_0_2_0_derives_what_counts_give_and_refits_only_for_what_is_asked(tmp_path):
    shutil.copytree(FORMAT_1, folder := tmp_path / "study")

    job = parse_yaml((FORMAT_1 / "resolved-job.yaml").read_text(), "job")
    del job["explain"]

    def asking(metric):
        hypotheses = [{"metric": metric, "better": "fair_bn", "than": "nb"}]
        return run_here(job, folder, hypotheses=hypotheses).results.query("model == 'fair_bn'")

    derived = asking("pp_gender")
    assert derived["brier"].isna().all()
    refitted = asking("brier")
    assert refitted["brier"].notna().all()
    columns = ["precision", "pp_gender", "fpr_race", "squared_gap_precision_gender"]
    assert derived[columns].notna().all(axis=None)
    pd.testing.assert_frame_equal(derived[columns], refitted[columns])


def test_a_very_long_study_saves_memory_on_no_column_that_a_conclusion_takes(job, tmp_path, monkeypatch):
    asked = [{"metric": name, "better": "a", "than": "b"} for name in ("kl_gender", "ece", "brier_race")]
    job = job | {"models": {"a": {"kind": "logistic"}, "b": {"kind": "naive_bayes"}}, "hypotheses": asked}
    full = run_here(job, tmp_path)
    monkeypatch.setattr(results, "_MOST_RESULTS_IN_FULL", 0)
    lean = run_here(job, tmp_path)
    assert lean.results.memory_usage().sum() < 0.8 * full.results.memory_usage().sum()
    pd.testing.assert_frame_equal(lean.results, full.results, check_dtype=False)
    for name in ("tests", "verdicts", "fronts"):
        pd.testing.assert_frame_equal(getattr(lean, name), getattr(full, name), check_exact=True)
