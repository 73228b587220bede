import shutil
from pathlib import Path

import pandas as pd
from helpers import run_here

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
