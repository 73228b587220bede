"""Splits by condition, and the columns `id`, `weight` and `true_label` of a table."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from sklearn.linear_model import LogisticRegression

from forseti_dist import InputError, datasets


@pytest.fixture
def table():
    random, rows = np.random.default_rng(3), 900
    state, x, zip_code = random.choice(["CA", "TX", "NY", "WA"], rows), *random.normal(size=(2, rows))
    sex = np.where(zip_code + random.normal(0, 0.5, rows) > 0, "m", "f")
    y = np.where(state == "NY", -x, x) + (sex == "m") + random.normal(0, 0.5, rows) > 0.5
    return pd.DataFrame({"x": x, "area": zip_code, "state": state, "sex": sex, "y": y})


@pytest.fixture
def job(table):
    return {
        "data": {"frame": table, "label": "y", "sensitive": "sex"},
        "repetitions": 3,
        "keep": "predictions",
        "models": {"sk": LogisticRegression(C=1e6), "ours": {"kind": "logistic"}},
    }


@pytest.mark.parametrize(("train", "states"), [({"state": "CA"}, ["CA"]), ({}, ["CA", "WA"])])
def test_each_test_value_is_a_dataset_of_one_model_as_fitted_by_hand(job, table, tmp_path, train, states):
    study = run_here(job, tmp_path, split={"train": train, "test": {"state": ["TX", "NY"]}})
    assert study.results.groupby("dataset")["state"].first().to_dict() == {
        "table[state=TX]": "TX",
        "table[state=NY]": "NY",
    }
    assert set(study.tests["test"]) == {"bootstrap"}
    rows = table[table["state"].isin(states)]
    by_hand = LogisticRegression(C=1e6).fit(rows[["x", "area"]], rows["y"])
    for state in ("TX", "NY"):
        found, rows = study.predictions("sk", f"table[state={state}]", 0), table[table["state"] == state]
        assert found["row"].tolist() == rows.index.tolist()
        np.testing.assert_allclose(found["score"], by_hand.predict_proba(rows[["x", "area"]])[:, 1], atol=5e-3)
    again = run_here(job | {"split": {"train": train, "test": {"state": ["TX", "NY"]}}}, tmp_path)
    assert again.blueprint.trial_keys == study.blueprint.trial_keys


def test_rows_that_meet_both_conditions_never_train_and_test(job, table, tmp_path):
    job["data"]["frame"] = table.assign(y=np.random.default_rng(1).random(len(table)) < 0.5)
    job["models"] = {"memory": {"kind": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1}}
    study = run_here(job, tmp_path, split={"train": {"state": ["CA", "WA"]}, "test": {"state": ["CA", "TX"]}})
    at_home = study.results.query("model == 'memory' and state == 'CA' and repetition == 0").iloc[0]
    assert at_home["accuracy"] < 0.7
    assert 0.2 < at_home["test_rows"] / (table["state"] == "CA").sum() < 0.4


def test_ranges_part_the_rows_and_their_column_stays_a_feature(job, table, tmp_path):
    split = {"train": {"x": {"below": 0}}, "test": {"x": [{"at_least": 0, "below": 1}, {"at_least": 1}]}}
    study = run_here(job, tmp_path, split=split)
    assert [each.name for each in study.blueprint.datasets] == [
        "table[x=at least 0 and below 1]",
        "table[x=at least 1]",
    ]
    assert study.blueprint.datasets[0].numbers == ["area", "x"]


@pytest.mark.parametrize(
    ("split", "said"),
    [
        ({"test": {"state": "TK"}}, r"split.test.state: 'TK' matches no row.*Did you mean 'TX'"),
        ({"train": {"stat": "CA"}}, "split.train.stat: unknown column"),
        ({"train": {"x": {"above": 99}}}, "no row is left to train on"),
        ({"test": {"state": "TX"}, "folds": 3}, "either folds or test"),
    ],
)
def test_mistakes_in_conditions(job, tmp_path, split, said):
    with pytest.raises(InputError, match=said):
        run_here(job, tmp_path, split=split)


def test_a_person_s_rows_stay_together_and_an_id_is_no_feature(job, table, tmp_path):
    job["data"] |= {"frame": table.assign(person=np.arange(len(table)) // 3 + 1000), "id": "person"}
    study = run_here(job, tmp_path)
    assert "person" not in study.blueprint.datasets[0].numbers
    assert set(study.predictions("ours").groupby(["repetition", "person"]).size()) == {3}


def test_people_on_both_sides_of_a_split_by_conditions_are_told_of(job, table, tmp_path):
    job["data"] |= {"frame": table.assign(person=np.arange(len(table)) // 3), "id": "person"}
    with pytest.warns(UserWarning, match="among the training rows too"):
        run_here(job, tmp_path, split={"train": {"state": "CA"}}, repetitions=1)


def test_survey_weights_fit_as_their_shares_do(job, table, tmp_path):
    weight, job["models"] = 1 + np.arange(len(table)) % 5, {"bn": {"kind": "fair_bn"}}
    job["data"]["weight"] = "w"
    shares, people = (
        run_here(job, tmp_path / str(scale), **{"data.frame": table.assign(w=weight * scale)}).results["auc"]
        for scale in (1e-3, 100)
    )
    np.testing.assert_allclose(shares, people)


def test_without_takes_columns_from_one_model_as_drop_takes_them_from_all(job, tmp_path):
    job["models"] = {
        "both": {"kind": "logistic", "without": ["area", "state"]},
        "swept": {"kind": "logistic", "without": [[], ["area"], ["area", "state"]]},
        "around": {"kind": "group_threshold", "base": {"kind": "naive_bayes", "without": "Area"}},
    }
    study = run_here(job, tmp_path / "a")
    gaps = study.results.groupby(["model", "setting"], sort=False)["sp_sex"].mean()
    assert gaps["swept"].index.tolist() == ["without=nothing", "without=area", "without=area+state"]
    assert gaps["swept", "without=nothing"] > gaps["swept", "without=area"] + 0.1
    dropped = run_here(job, tmp_path / "b", models={"both": {"kind": "logistic"}}, **{"data.drop": ["area", "state"]})
    np.testing.assert_allclose(study.predictions("both")["score"], dropped.predictions()["score"])


@pytest.mark.parametrize(
    ("without", "said"),
    [("aera", "Did you mean 'area'"), ("sex", "is sensitive"), (["x", "area", "state"], "no feature")],
)
def test_mistakes_in_without(job, tmp_path, without, said):
    with pytest.raises(InputError, match=f"models.ours.without: .*{said}"):
        run_here(job, tmp_path, **{"models.ours.without": without})


@pytest.mark.parametrize(("weight", "said"), [(-1, "negative in 1 row"), (None, "missing in 1 row"), ("x", "numbers")])
def test_bad_weights_are_named(job, table, tmp_path, weight, said):
    job["data"] |= {"frame": table.assign(w=[weight, *range(1, len(table))]), "weight": "w"}
    with pytest.raises(InputError, match=said):
        run_here(job, tmp_path)


def test_acs_income_has_its_published_groups(needs):
    needs("acs_income")
    X, y, groups, _ = datasets.load("acs_income")
    assert X.shape == (332_900, 8)
    assert y.mean() == pytest.approx(0.368, abs=1e-3)
    assert groups["RAC1P"].value_counts().index.tolist() == ["White", "Black", "Other", "Asian"]
