"""Sweeps, selection on validation rows, and fronts."""

import moocore
import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed
from own_data import job_for

import forseti_dist
from forseti_dist import InputError
from forseti_dist.analysis.fronts import staircase
from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import plan
from forseti_dist.job.schema import Job


def arms(job, **model):
    checked = JobDocument.read(job | {"hypotheses": []}, {"models.forest": {"kind": "fair_forest", **model}}).validate(
        Job
    )
    return [arm for arm in checked.arms if arm.model == "forest"]


def test_each_setting_of_a_grid_equals_that_model_run_alone(job, tmp_path):
    grid = {"models.forest.theta": np.array([0.2, 0.6]), "models.forest.max_depth": [2, None]}
    swept = run_here(job, tmp_path / "swept", **grid, **{"hypotheses.0.better": "forest"})
    alone = run_here(job, tmp_path / "alone", **{"models.forest.theta": 0.6, "models.forest.max_depth": 2})
    found = swept.results.query("theta == 0.6 and max_depth == 2")
    assert set(found["setting"]) == {"theta=0.6, max_depth=2"}
    assert found["auc"].tolist() == alone.results.query("model == 'forest'")["auc"].tolist()
    assert len(swept.tests) == 4
    one = run_here(job, swept.path, **grid, **{"hypotheses.0.better": "forest[theta=0.6,max_depth=2]"})
    assert one.tests["better"].tolist() == ["forest[theta=0.6, max_depth=2]"]
    again = run_here(swept.path / "resolved-job.yaml", tmp_path / "again")
    pd.testing.assert_frame_equal(untimed(again.results), untimed(swept.results))
    compared = forseti_dist.compare(one.path / "results.parquet", one.path / "resolved-job.yaml")
    pd.testing.assert_frame_equal(compared.tests, one.tests)
    assert "theta" not in set(compared.summary["metric"])


def test_random_search_is_seeded_spread_as_asked_and_grows_with_its_budget(job):
    space = {
        "theta": {"uniform": [0.2, 0.4]},
        "max_features": {"log_uniform": [0.01, 1.0]},
        "max_depth": {"integers": [2, 4]},
        "bootstrap": [True, False],
    }
    drawn = pd.DataFrame([arm.parameters for arm in arms(job, **space, budget=600)])
    assert len(drawn.drop_duplicates()) == 600
    assert drawn["theta"].quantile([0, 0.5, 1]).tolist() == pytest.approx([0.2, 0.3, 0.4], abs=0.015)
    assert np.log10(drawn["max_features"]).mean() == pytest.approx(-1, abs=0.08)
    assert drawn["max_depth"].value_counts().to_dict() == pytest.approx({2: 200, 3: 200, 4: 200}, abs=45)
    assert [arm.parameters for arm in arms(job, **space, budget=5)] == drawn[:5].to_dict("records")
    assert arms(job | {"seed": 1}, **space, budget=5) != arms(job, **space, budget=5)
    assert len(arms(job, max_depth=[1, 2, 3], budget=9)) == 3


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"theta": [0.5, 2]}, "models.forest.theta: should be less than or equal to 1, not 2"),
        ({"theta": []}, "no values"),
        ({"theta": {"uniform": [0, 1]}}, "Add a `budget`"),
        ({"theta": {"log_uniform": [0, 1]}, "budget": 3}, "start above 0"),
        ({"theta": {"uniform": [1, 0]}, "budget": 3}, r"should be \[low, high\]"),
        ({"budget": 3}, "beside lists or ranges"),
        (
            dict.fromkeys(["max_depth", "max_bins", "n_estimators", "min_samples_leaf"], range(2, 202)),
            "1,600,000,000 settings",
        ),
    ],
)
def test_a_faulty_sweep_is_refused(job, model, message):
    with pytest.raises(InputError, match=message):
        arms(job, **model)


def test_a_list_valued_parameter_is_a_tuple_or_a_list_in_a_list(job):
    for sizes in ((4, 2), [[4, 2]]):
        model = {"kind": "sklearn.neural_network.MLPClassifier", "hidden_layer_sizes": sizes}
        checked = JobDocument.read(job, {"models.forest": model}).validate(Job)
        assert len(checked.arms) == len(JobDocument.read(checked.resolved()).validate(Job).arms) == 3


def test_a_sweep_of_the_data_draws_the_same_people_at_each_setting(job, loans, tmp_path):
    study = run_here(job, tmp_path, **{"data.synthetic.separability": [0, 1, 3]})
    assert study.results.query("model == 'nb'").groupby("separability")["parity_gender"].mean().idxmax() == 0
    assert study.ranks.empty
    groups = study.groups.query("model == 'nb' and group == 'male'")
    assert groups["rows"].to_numpy() == pytest.approx(45, abs=5)
    alone = run_here(job, tmp_path).results
    assert study.results.query("separability == 1")["fit_seconds"].tolist() == alone["fit_seconds"].tolist()
    sizes = run_here(job_for(loans, rows=[100, 200]), tmp_path).results
    assert sizes.groupby("rows")["test_rows"].first().to_dict() == {100: 30, 200: 60}


@pytest.mark.parametrize(("repetitions", "workers"), [(1, 2), (3, 2), (4, 2), (5, 16)])
def test_a_sweep_is_dealt_out_whole_and_evenly(job, repetitions, workers):
    checked = JobDocument.read(job, {"models.nb.bins": range(2, 200)}).validate(Job)
    groups = PendingTrials(plan(checked)[1], repetitions, {}).round(workers).groups
    trials = [[(repetition, key) for key in group.keys] for group in groups for repetition in group.items]
    count = len(trials)
    assert sum(map(len, trials)) == len({trial for unit in trials for trial in unit}) == 200 * repetitions
    assert count % workers == 0 or count >= 8 * workers


def test_a_selection_takes_the_best_setting_on_validation_rows(job, tmp_path):
    job["models"]["forest"]["theta"] = [0, 0.4, 0.55, 0.7]
    job["models"]["best"] = {"select": ["forest", "bn"], "subject_to": {"sp_gender": {"at_most": 0.1}}}
    job["models"]["never"] = {"select": "forest", "minimize": "auc_race", "subject_to": {"accuracy": {"above": 1}}}
    study = run_here(job, tmp_path, **{"hypotheses.0.better": "best"})
    dataset = study.blueprint.datasets[0]
    stored = pd.concat(map(pd.read_parquet, tmp_path.glob("parts/*.parquet"))).set_index(["repetition", "key"])
    for row in study.results.dropna(subset="chosen").itertuples():
        candidates = {
            key: label for label, key in dataset.validation_keys.items() if row.model == "best" or label != "bn"
        }
        validated = stored.loc[row.repetition].loc[list(candidates)].rename(candidates)
        assert set(validated["test_rows"]) == {63}
        allowed = validated.query("sp_gender <= 0.1" if row.model == "best" else "accuracy > 1")
        assert row.feasible == (len(allowed) > 0)
        if row.feasible or row.model == "never":
            assert validated["accuracy"][row.chosen] == (allowed if row.feasible else validated)["accuracy"].max()
        assert row.auc == stored.loc[(row.repetition, dataset.keys[row.chosen]), "auc"]
    assert study.tests.loc[0, ["better", "pairs"]].tolist() == ["best", 6]
    assert "best" in set(study.verdicts["model"])


@pytest.mark.long
def test_on_pure_noise_selecting_among_100_settings_gains_nothing(tmp_path):
    gains = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        noise = pd.DataFrame(random.normal(size=(200, 6))).assign(
            sex=random.choice(2, 200), approved=["yes", "no"] * 100
        )
        grid = {"max_bins": range(2, 22), "min_samples_leaf": range(1, 6)}
        models = {
            "tree": {"kind": "fair_tree", "theta": 0, "max_features": 1, **grid},
            "best": {"select": "tree"},
        }
        results = run_here(job_for(noise), tmp_path / str(seed), models=models, repetitions=5).results
        tree = results.query("model == 'tree'").groupby("repetition")["accuracy"]
        gains.append([results.query("model == 'best'")["accuracy"].mean() - 0.5, tree.max().mean() - 0.5])
    honest, peeking = np.mean(gains, axis=0)
    assert abs(honest) < 0.03
    assert peeking > 0.1


def test_fronts_and_hypervolume_by_hand():
    points = {
        ("a", "k=1"): (0.9, 0.4),
        ("a", "k=2"): (0.7, 0.1),
        ("a", "k=3"): (0.6, 0.2),
        ("b", ""): (0.8, 0.5),
        ("same", ""): (0.75, 0),
    }
    rows = [(0, *name, *point, 0.5 * (name[0] != "same")) for name, point in points.items()]
    study = forseti_dist.compare(
        pd.DataFrame(rows, columns=["repetition", "model", "setting", "accuracy", "sp", "positive_rate"])
    )
    front = study.front("accuracy", "sp")
    assert front["on_front"].tolist() == [True, True, False, False, False]
    assert front["on_model_front"].tolist() == [True, True, False, True, False]
    assert front["hypervolume"].tolist() == pytest.approx([0.9 * 0.6 + 0.7 * 0.3] * 3 + [0.8 * 0.5, 0])
    pd.testing.assert_frame_equal(study.fronts, front)


@pytest.mark.parametrize("seed", range(10))
def test_fronts_and_hypervolumes_are_those_of_moocore(seed):
    losses, worst = np.random.default_rng(seed).random((3 * seed + 1, 2)).round(1), np.array([0.7, 0.9])
    on_front, area = staircase(losses, worst)
    assert on_front == moocore.is_nondominated(losses, keep_weakly=True).tolist()
    assert area == pytest.approx(moocore.hypervolume(losses, ref=worst))


def test_settings_from_linspace_have_tidy_names(job, tmp_path):
    job["models"]["forest"]["theta"] = np.linspace(0, 0.6, 4)
    job["reference"] = "forest[theta=0.19999999999999998]"
    settings = run_here(job, tmp_path, repetitions=1).results.query("model == 'forest'")["setting"]
    assert settings.tolist() == ["theta=0.0", "theta=0.2", "theta=0.4", "theta=0.6"]
