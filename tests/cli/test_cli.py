import re
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

from forseti_dist.api import running
from forseti_dist.models.forest.learner import FairForest
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.networks.learner import FairNetwork, NaiveBayes


def test_run_prints_the_summary_and_the_outcomes(forseti, tmp_path):
    result = forseti("run", "small.yaml", "--workers", "0", "--set", "repetitions=12", "--set", "models.forest.theta=1")
    assert result.exit_code == 0
    for part in (
        "12 repetitions",
        "noise floor",
        "Wilcoxon",
        "bn nb better",
        "forest gave everyone the same",
    ):
        assert part in " ".join(result.stdout.split())
    assert max(map(len, result.stdout.splitlines())) <= 80
    compared = forseti("compare", "runs/small/results.parquet", "--job", "runs/small/resolved-job.yaml")
    assert compared.stdout[compared.stdout.index("Hypotheses on") : compared.stdout.index("By: ")] in result.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("small.yaml", "--set", "models.forest.theta=2"),
        ("small.yaml", "--set", "data.sensitive=[gendre]"),
        ("small.yaml", "--set", "repetitions"),
        ("small.yaml", "--set", "seed=[1"),
        ("small.yaml", "--workers", "-1"),
        ("smal.yaml",),
    ],
)
def test_a_mistake_exits_with_2_before_ray_starts(forseti, tmp_path, monkeypatch, arguments):
    monkeypatch.setattr(running, "Scheduler", None)
    result = forseti("run", *arguments)
    assert result.exit_code == 2
    assert "Error: " in result.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(("broken", "finished"), [([FairForest], 12), ([FairForest, FairNetwork, NaiveBayes], 0)])
def test_failed_trials_exit_with_1(forseti, monkeypatch, broken, finished):
    for learner in broken:
        monkeypatch.setattr(learner, "fit", lambda *_: 1 / 0)
    result = forseti("run", "small.yaml", "--workers", "0")
    assert result.exit_code == 1
    assert f"{18 - finished} of 18 trials failed" in result.stdout
    assert re.search(r"forest +ZeroDivisionError.* 6\n", result.stdout)


def test_names_stay_text_in_the_terminal(forseti, tmp_path):
    (tmp_path / "t.csv").write_text("repetition,model,[red]\n0,[/b]:smile:\x1b[2J,1\n")
    result = forseti("compare", "t.csv")
    assert r"[/b]:smile:\x1b[2J" in result.stdout
    assert "[red]" in result.stdout


def test_a_large_table_prints_briefly_and_a_sweep_without_a_front_still_shows(forseti):
    index = pd.MultiIndex.from_product([range(3), ["m"], map("k={}".format, range(200))])
    table = pd.DataFrame(0.5, index.set_names(["repetition", "model", "setting"]), [f"c{n}" for n in range(300)])
    table.reset_index().to_parquet("t.parquet")
    printed = forseti("compare", "t.parquet").stdout
    assert all(f"Shown are {some}" in " ".join(printed.split()) for some in ("12 of 200 models", "24 of 300 metrics"))
    assert "m[k=17]" in printed
    assert len(printed.splitlines()) < 100


def test_list_names_every_model_and_parameter(forseti):
    listed = forseti("list").stdout
    for name in (
        "synthetic-non-informative",
        "compas",
        "kl_A",
        *KINDS,
        *FairNetwork.model_fields,
        *FairForest.model_fields,
    ):
        assert name in listed


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli", "numpy pydantic"),
        ("api.running", "numba pandas ray scipy sklearn"),
        ("execution.trials.evaluate", "pandas sklearn"),
        ("api.comparing", "scipy statsmodels sklearn"),
        ("execution.aggregator", "scipy.stats statsmodels sklearn pgmpy"),
        ("api.auditing", "scipy.stats statsmodels sklearn pgmpy"),
    ],
)
def test_slow_libraries_load_only_when_needed(module, unwanted):
    code = f"import sys, forseti_dist.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not set(loaded) & set(unwanted.split())


def test_a_table_in_place_of_a_job_points_to_init(forseti, tmp_path, loans):
    loans.to_csv(tmp_path / "loans.csv")
    assert "`forseti init loans.csv`" in forseti("run", "loans.csv").stderr


def test_a_mistake_in_the_only_source_is_told_once(forseti):
    assert len(forseti("run", "small.yaml", "--set", "data.drop=[gender]").stderr.splitlines()) == 1


def test_version(forseti):
    assert forseti("--version").stdout == f"forseti-dist {version('forseti-dist')}\n"


def test_named_rows_with_the_outcome_are_not_counted_as_rejected(forseti, tmp_path):
    named = "explain.counterfactuals={models: [nb], row_numbers: [0, 1, 2, 3, 4, 5, 6, 7], generations: 3}"
    printed = forseti("run", "small.yaml", "--workers", "0", "--set", "repetitions=1", "--set", named).stdout
    fewest = pd.read_csv(tmp_path / "runs/small/explanations/counterfactuals.csv").groupby("row")["o3"].min()
    rejected = fewest[fewest > 0]
    assert 1 < len(rejected) < 7
    assert f"{8 - len(rejected)} named rows with the outcome already" in printed
    assert f"for {len(rejected)} of {len(rejected)} rejected rows, with {rejected.mean():.2f} changes" in printed
