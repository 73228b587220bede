import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import inspection
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from forseti_dist import InputError, datasets, explain
from forseti_dist.metrics import fairness_report, make_scorer
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier, NaiveBayes

GROUPS, TEXTS = ["gender", "race"], ["grade", "gender", "race"]


@pytest.fixture
def joined(people):
    X, y, S = people
    return X.join(S), y.map({0: "no", 1: "yes"})


def logistic():
    first = make_column_transformer((OneHotEncoder(), TEXTS), remainder=StandardScaler())
    return make_pipeline(first, LogisticRegression())


@pytest.mark.parametrize("model", [NaiveBayes(sensitive=GROUPS, use_sensitive=True), logistic()])
@pytest.mark.parametrize(("metric", "positive"), [("balanced_accuracy", "yes"), ("f1", "no")])
def test_importance_agrees_with_scikit_learn(joined, model, metric, positive):
    X, y = joined
    model.fit(X, y)
    ours = explain.permutation_importance(model, X, y, metric=metric, positive=positive, repeats=100)
    scoring = make_scorer(metric, positive=positive)
    theirs = inspection.permutation_importance(model, X, y, scoring=scoring, n_repeats=12, random_state=0)
    summary = ours.groupby("column", sort=False)["importance"].agg(["mean", "std", "size"])
    assert summary.index.tolist() == list(X)
    assert (summary["size"] == 100).all()
    assert (abs(summary["mean"] - theirs.importances_mean) <= 4 * summary["std"] * np.sqrt(1 / 100 + 1 / 12)).all()
    assert ours["baseline"][0] == pytest.approx(scoring(model, X, y))


def test_importance_by_fairness_shows_the_proxy():
    random = np.random.default_rng(0)
    sex = pd.Series(random.choice(["f", "m"], 2000), name="sex")
    X = pd.DataFrame({"height": random.normal(sex == "m", 0.3), "skill": random.normal(size=2000), "unused": 1})

    def model(frame):
        return frame["height"] + frame["skill"] > 0.5

    y, metrics = model(X), ["parity_sex", "sp_sex", "auc_sex", "consistency"]
    found = explain.permutation_importance(model, X, y, metric=metrics, sensitive_features=sex)
    means = found.groupby(["metric", "column"])["importance"].mean().unstack()
    assert (means["height"][metrics[:3]] < -0.1).all()
    assert (means["skill"][metrics[:3]].abs() < 0.05).all()
    assert (means["unused"] == 0).all()
    assert means["skill"]["consistency"] > 0.2
    assert found["baseline"][0] == fairness_report(y, model(X), sensitive_features=sex)["parity_sex"]


def test_shuffling_a_sensitive_column_is_judged_on_the_true_groups(joined):
    X, y = joined
    options = {"metric": "sp_gender", "sensitive": "gender", "columns": "gender", "positive": "yes"}
    found = explain.permutation_importance(lambda f: f["gender"] == X["gender"][0], X, y, **options)
    assert (found["baseline"] == 1).all()
    assert (found["shuffled"] < 0.2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "kl_gender"}, "needs the sensitive attributes"),
        ({"metric": []}, "at least one"),
        ({"repeats": 0}, "repeats"),
        ({"columns": ["x9"]}, "unknown column"),
        ({"sensitive": "gendre"}, "Did you mean 'gender'"),
        ({"positive": None}, "favourable one"),
        ({"y": ["yes", "no"]}, "inconsistent numbers"),
        ({"y": ["yes", "maybe"] * 300}, "'maybe'"),
        ({"X": pd.DataFrame({"x1": [1.0]})}, "the model's columns"),
    ],
)
def test_bad_input_to_importance_is_named(joined, options, message):
    X, y = joined
    with pytest.raises(InputError, match=message):
        explain.permutation_importance(NaiveBayes().fit(X, y), **{"X": X, "y": y, "positive": "yes"} | options)


@pytest.mark.parametrize(
    "model", [FairBayesianNetwork(sensitive=GROUPS), FairForestClassifier(5, sensitive=GROUPS), logistic()]
)
@pytest.mark.parametrize("column", ["x1", "grade", "gender"])
def test_ice_is_scikit_learns(joined, model, column):
    X, y = joined
    X = X.set_axis(X.index[::-1])
    model.fit(X, y.to_numpy())
    individual, mean = explain.ice(model, X, column, positive="yes", points=7)
    grid = {"custom_values": {column: individual.columns.to_numpy()}, "categorical_features": TEXTS}
    theirs = inspection.partial_dependence(model, X, [column], kind="both", **grid)
    np.testing.assert_allclose(individual, theirs["individual"][0], atol=1e-12)
    np.testing.assert_allclose(mean, theirs["average"][0], atol=1e-12)
    assert individual.index.equals(X.index)
    assert len(mean) == min(7, X[column].nunique())
    assert (mean.index[0], mean.index[-1]) == (X[column].min(), X[column].max())


def test_ice_over_given_values_and_attributes_that_come_apart(people):
    X, y, S = people
    X = X.assign(x1=X["x1"].round().astype(int), x2=X["x2"].where(X["x3"] > 0))
    network = FairBayesianNetwork().fit(X, y, sensitive_features=S)
    for column, values in (
        ("x1", [2.5, -1, np.nan]),
        ("grade", ["e", "unseen", "a"]),
        ("gender", S["gender"].unique()),
    ):
        curves = explain.ice(network, X, column, values=values, positive=0, sensitive_features=S).individual
        for position, value in enumerate(values):
            varied = X.join(S).assign(**{column: value})
            varied.loc[-1] = X.join(S).iloc[0]  # so that no column is all unseen
            expected = network.predict_proba(varied[list(X)], sensitive_features=varied[list(S)])[:-1, 0]
            np.testing.assert_allclose(curves.iloc[:, position], expected, atol=1e-12)
    coded = X.astype({"grade": "category"})
    assert explain.ice(lambda f: f["grade"].cat.codes / 4, coded, "grade", values=["e", "a"])[1].tolist() == [1, 0]
    unaware = NaiveBayes().fit(X, y)
    assert (explain.ice(unaware, X, "race", sensitive_features=S).individual.nunique(axis=1) == 1).all()
    with pytest.raises(InputError, match="Did you mean 'grade'"):
        explain.ice(unaware, X, "grad")


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_pipeline_is_asked_about_gaps_and_unseen_categories(joined, positive):
    X, y = joined
    X = X.assign(grade=X["grade"].where(X["x2"] > 0), x1=X["x1"].where(X["x3"] > 0), x4=X["x4"].round().astype("int8"))
    first = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), TEXTS), remainder=SimpleImputer())
    model = make_pipeline(first, LogisticRegression(max_iter=1000)).fit(X, y)
    X = X.assign(race=X["race"].where(X.index < 500, "unseen"))
    for column, values in (("x2", [-7, 60, np.nan]), ("x1", [np.nan]), ("grade", ["a", "new"])):
        curves = explain.ice(model, X, column, values=values, positive=positive).individual
        for position, value in enumerate(values):
            expected = model.predict_proba(X.assign(**{column: value}))[:, int(positive == "yes")]
            np.testing.assert_allclose(curves.iloc[:, position], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("positive", "other"), [("yes", "no"), ("no", "yes")])
def test_kl_weights_follow_from_the_smoothed_counts(joined, positive, other):
    X, y = joined
    counts = {name: pd.crosstab(X[name], y) + 1 for name in TEXTS}
    expected = pd.Series({name: stats.entropy(table[other], table[positive]) for name, table in counts.items()})
    codes = OrdinalEncoder().set_output(transform="pandas").fit_transform(X[TEXTS])
    for model in (NaiveBayes(sensitive=GROUPS, use_sensitive=True).fit(X, y), CategoricalNB().fit(codes, y)):
        weights = explain.kl_weights(model, positive=positive)
        np.testing.assert_allclose(weights[TEXTS], expected)
        assert weights.is_monotonic_decreasing
    for model in (FairBayesianNetwork(sensitive=GROUPS), FairForestClassifier(1, sensitive=GROUPS), logistic()):
        with pytest.raises(InputError, match="KL weights need"):
            explain.kl_weights(model.fit(X, y), positive=positive)


def test_correlations_are_those_of_pandas_dummies(people):
    X, y, S = people
    X = X.assign(x1=X["x1"].where(X["x2"] > 0), grade=X["grade"].where(X["x3"] > 0), flat=1.0, same="a")
    found = explain.correlations(X, y, positive=0, sensitive_features=S)
    with np.errstate(invalid="ignore"):
        expected = pd.get_dummies(X.fillna({"grade": "(missing)"}).join(S), dtype=float).corrwith(1 - y)
    names = found["column"] + ("_" + found["category"]).fillna("")
    assert sorted(names) == sorted(expected.index)
    np.testing.assert_allclose(found["correlation"], expected[names])


def test_the_trees_rules_read_as_the_truth():
    X = pd.MultiIndex.from_product([[20, 30, 40, np.nan], list("abc")], names=["age", "job"]).to_frame(index=False)
    importances, rules = explain.decision_tree(X, (X["age"] == 30) | (X["age"].isna() & (X["job"] == "b")))
    assert set(importances["column"]) == {"age", "job"}
    assert importances["importance"].sum() == pytest.approx(1)
    assert rules["rows"].sum() == 12
    accepted = rules[rules["positive_rate"] == 1]
    assert accepted["rows"].sum() == 4
    assert any(rule.startswith("25 < age <= 35") for rule in accepted["rule"])
    assert any("missing" in rule and "job is b" in rule for rule in accepted["rule"])
    assert explain.decision_tree(X, np.ones(12, int)).rules.to_numpy().tolist() == [["always", 12, 1]]


def test_adult_gives_the_thesis_tables(needs):
    needs("adult")
    X, y, S, positive = datasets.load("adult")
    first, second = explain.decision_tree(X, y, positive=positive, sensitive_features=S).importances[:2].itertuples()
    assert (first.category, second.column) == ("Married-civ-spouse", "capital-gain")
    found = explain.correlations(X, y, positive=positive, sensitive_features=S).set_index("category")["correlation"]
    assert found[["Married-civ-spouse", "Male", "Never-married"]].round(6).tolist() == [0.445853, 0.214628, -0.318782]


@pytest.mark.filterwarnings("ignore:the outcome is already")
def test_the_manuals_examples_run():
    examples = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/explanations.md").read_text("utf-8"), re.S
    )
    names = {}
    exec("\n".join(examples), names)
    assert len(names["found"])
