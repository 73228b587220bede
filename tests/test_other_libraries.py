"""The manual's page on other fairness libraries, as it stands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from manual import OTHER_LIBRARIES, write_files

from forseti_dist.job.document import parse_yaml


@pytest.mark.parametrize("library", ["oxonfair", "error_parity", "aif360"])
def test_it_runs_as_a_model_of_a_study_and_narrows_the_gap(library, tmp_path, monkeypatch):
    pytest.importorskip(library, reason=f"needs {library}: see docs/other-libraries.md")
    monkeypatch.chdir(tmp_path)
    write_files(OTHER_LIBRARIES, tmp_path)
    random = np.random.default_rng(0)
    is_man, skill = random.random(2000) < 0.5, random.normal(size=2000)
    approved = np.where(2 * skill + 2 * is_man + random.logistic(size=2000) > 1, "yes", "no")
    columns = {"skill": skill, "hobby": random.normal(3 * is_man), "sex": np.where(is_man, "m", "f")}
    pd.DataFrame(columns | {"approved": approved}).to_csv("loans.csv", index=False)
    job = parse_yaml(Path("peers.yaml").read_text("utf-8"), "peers.yaml")
    study = run_here(job | {"models": {name: job["models"][name] for name in ("plain", library)}}, "out", repetitions=2)
    assert study.failures.empty
    means = study.results.groupby("model")[["sp_sex", "accuracy"]].mean()
    assert means["sp_sex"][library] < means["sp_sex"]["plain"] / 2
    assert means["accuracy"][library] > 0.7
