import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from forseti_dist import InputError
from forseti_dist.metrics import fairness_report, make_scorer
from forseti_dist.models import (
    BoostingClassifier,
    DebiasedBayesianNetwork,
    FairBayesianNetwork,
    FairForestClassifier,
    FairLogisticRegression,
    FairTreeClassifier,
    GroupThresholdClassifier,
    NaiveBayes,
    NNaiveBayes,
    RepairClassifier,
    ReweighingClassifier,
    TreeAugmentedNaiveBayes,
    TwoNaiveBayes,
)

MODELS = [
    NaiveBayes(),
    NaiveBayes(use_sensitive=True),
    FairBayesianNetwork(),
    FairBayesianNetwork(target="label"),
    FairTreeClassifier(),
    FairForestClassifier(10, random_state=0),
    TreeAugmentedNaiveBayes(),
    DebiasedBayesianNetwork(),
    NNaiveBayes(),
    TwoNaiveBayes(),
    FairLogisticRegression(),
    GroupThresholdClassifier(LogisticRegression(), folds=2),
    BoostingClassifier(3),
    ReweighingClassifier(),
    RepairClassifier(),
]
SEARCHED = {"bins": [3, 6], "theta": [0.1, 0.5], "C": [0.01, 1.0], "tolerance": [0.0, 0.2]}
SEARCHED |= {"learning_rate": [0.1, 0.5], "encode": [True]}
each_model = pytest.mark.parametrize("model", MODELS, ids=str)


def excused(model):
    """As for scikit-learn's own forests."""
    is_forest = isinstance(model, FairForestClassifier)
    return {"check_sample_weight_equivalence_on_dense_data": "a bootstrap draws other rows"} if is_forest else {}


def scores(model, X, y, S):
    return clone(model).fit(X, y, sensitive_features=S).predict_proba(X, sensitive_features=S)


@pytest.mark.filterwarnings("ignore:.*got no sensitive attributes")
@parametrize_with_checks(MODELS, expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
def test_defaults_are_those_of_jobs(model):
    assert type(model)().as_learner() == model._learner()


@each_model
def test_the_form_of_the_input_does_not_matter(model, people):
    X, y, S = people
    expected = pytest.approx(scores(model, X, y, S))
    assert scores(model, X.astype({"grade": "category"}), y.map({0: "no", 1: "yes"}), S.astype("category")) == expected
    assert scores(model, X.convert_dtypes(), y.astype("boolean"), S.to_dict("list")) == expected
    assert scores(model, X.to_numpy(), y.to_numpy(), S.to_numpy()) == expected
    assert scores(model, X.to_numpy().tolist(), y.tolist(), S.to_numpy().tolist()) == expected
    assert scores(model, X.join(S), y, S) == expected
    assert scores(clone(model).set_params(sensitive=list(S)), S.join(X), y, None) == expected
    repeated = np.arange(len(y)) // 2
    assert scores(model, X.set_axis(repeated), y.set_axis(repeated), S.set_axis(repeated)) == expected


@each_model
def test_columns_may_come_in_another_order_and_rows_one_by_one(model, people):
    X, y, S = people
    model = pickle.loads(pickle.dumps(clone(model).fit(X, y, sensitive_features=S)))
    expected = model.predict_proba(X, sensitive_features=S)
    assert (model.predict_proba(X.iloc[:, ::-1], sensitive_features=S.iloc[:, ::-1]) == expected).all()
    assert model.predict_proba(X[5:6], sensitive_features=S[5:6]) == pytest.approx(expected[5:6])


@each_model
def test_awkward_columns_give_finite_scores(model, people):
    X, y, S = people
    X = X.assign(
        x1=X["x1"].mask(X.index % 7 == 0), x2=X["x2"].mask(X.index % 9 == 0, np.inf), constant=1.0, empty=np.nan,
        no_text=None, name=[f"person {i}" for i in X.index], huge=np.where(X.index % 2, 1e308, -1e308),
    )  # fmt: skip
    S = S.mask(X["x3"] > 3)
    for binning in ("quantile", "uniform") if hasattr(model, "binning") else ("",):
        found = scores(clone(model).set_params(binning=binning) if binning else model, X, y, S)
        assert np.isfinite(found).all()
        assert found[y == 1, 1].mean() > found[y == 0, 1].mean()


def test_integer_codes_match_after_a_blank_made_them_floats(people):
    X, y, S = people
    codes = pd.Series(pd.factorize(S["race"])[0])
    model = FairBayesianNetwork().fit(X, y, sensitive_features=codes)
    with_blank = model.predict_proba(X, sensitive_features=codes.mask(codes.index == 0))
    assert with_blank[1:] == pytest.approx(model.predict_proba(X, sensitive_features=codes)[1:])


def test_a_model_that_reads_the_groups_refuses_to_go_without(people):
    X, y, S = people
    with pytest.raises(InputError, match="pass sensitive_features"):
        FairBayesianNetwork().fit(X, y, sensitive_features=S).predict(X)
    with pytest.raises(InputError, match="pass sensitive_features"):
        FairBayesianNetwork().fit(X, y, sensitive_features=X["x1"] > 1).predict(X)
    with pytest.raises(InputError, match="should have the columns"):
        FairBayesianNetwork().fit(X, y, sensitive_features=S["race"]).predict(X, sensitive_features=S["gender"])


def test_mistakes_are_named(people):
    X, y, S = people
    for model, arguments, message in [
        (FairForestClassifier(theta=1.5), (X, y, S), "theta: should be less than or equal to 1"),
        (FairForestClassifier(max_features=1.5), (X, y, S), "max_features: should be sqrt"),
        (FairBayesianNetwork(target="fiar"), (X, y, S), "Did you mean 'fair'"),
        (NaiveBayes(sensitive="gendre"), (X.join(S), y, None), "Did you mean 'gender'"),
        (NaiveBayes(sensitive="gender"), (X.join(S), y, S), "not both"),
        (NaiveBayes(), (X, y, "gender"), "the values themselves"),
        (NaiveBayes(), (X, y[::-1], S), "different pandas indexes"),
        (NaiveBayes(), (X, y, S[::-1]), "different pandas indexes"),
        (NaiveBayes(), (X, y, S[:5]), "inconsistent numbers"),
        (NaiveBayes(), (X, y.mask(y.index < 3), S), "in 3 of its rows"),
        (NaiveBayes(), (X, 0 * y, S), "only one class"),
        (NaiveBayes(), (X, X["grade"], S), "5 classes"),
        (NaiveBayes(), (X[["x1", "x1"]], y, S), "more than one column called 'x1'"),
        (NaiveBayes(), (X.assign(day=pd.Timestamp(0)), y, S), "'day' holds datetime"),
        (NaiveBayes(), (S, y, S), "no column besides"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(*arguments[:2], sensitive_features=arguments[2])
    with pytest.raises(InputError, match="'x1' should hold numbers"):
        NaiveBayes().fit(X, y).predict(X.assign(x1="high"))


def test_likely_mistakes_are_warned_of(people):
    X, y, _ = people
    with pytest.warns(UserWarning, match="no sensitive attributes"):
        FairForestClassifier(3).fit(X, y)
    with pytest.warns(UserWarning, match="no value of 'grade'"):
        NaiveBayes().fit(X, y).predict(X.assign(grade=X["grade"] + "+"))


def by_hand(model, people, metric, positive):
    X, y, S = people
    found = []
    for train, test in KFold(2).split(X):
        fitted = clone(model).fit(X.iloc[train], y.iloc[train], sensitive_features=S.iloc[train])
        score = fitted.predict(X.iloc[test], sensitive_features=S.iloc[test]) == positive
        found.append(fairness_report(y.iloc[test] == positive, score, sensitive_features=S.iloc[test])[metric])
    return np.mean(found)


@each_model
@pytest.mark.parametrize("routed", [False, True])
def test_a_search_over_a_pipeline_scores_as_by_hand(model, people, routed):
    X, y, S = people
    model = clone(model).set_params(sensitive=None if routed else list(S))
    pipeline = make_pipeline(FunctionTransformer(), model)
    parameter, values = next((name, values) for name, values in SEARCHED.items() if hasattr(model, name))
    named = {} if routed else {"sensitive": list(S)}
    scoring = {"f1": make_scorer("f1", positive=0), "kl": make_scorer("kl_race", **named)}
    grid = {f"{pipeline.steps[-1][0]}__{parameter}": np.array(values)}
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="kl", cv=KFold(2), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=routed):
        search.fit(X, y, sensitive_features=S) if routed else search.fit(X.join(S), y)
    settings = [clone(model).set_params(sensitive=None, **{parameter: value}) for value in values]
    assert search.cv_results_["mean_test_f1"] == pytest.approx([by_hand(m, people, "f1", 0) for m in settings])
    assert -search.cv_results_["mean_test_kl"] == pytest.approx([by_hand(m, people, "kl_race", 1) for m in settings])


def test_routing_reaches_the_default_score_and_spares_other_models(people):
    X, y, S = people
    options = {"cv": KFold(2), "params": {"sensitive_features": S}, "error_score": "raise"}
    with sklearn.config_context(enable_metadata_routing=True):
        ours = cross_val_score(FairBayesianNetwork(), X, y, **options)
        other = cross_val_score(LogisticRegression(), X.iloc[:, :4], y, scoring=make_scorer("parity_race"), **options)
    assert ours.mean() == pytest.approx(by_hand(FairBayesianNetwork(), people, "accuracy", 1))
    assert 0 < other.mean() < 0.9


def test_a_fairness_scorer_refuses_to_go_without_groups(people):
    X, y, _ = people
    with pytest.raises(InputError, match="needs the sensitive attributes"):
        make_scorer("intersectional_parity")(NaiveBayes().fit(X, y), X, y)
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        make_scorer("acuracy")


@pytest.mark.parametrize(
    "model", [TreeAugmentedNaiveBayes(), FairForestClassifier(20), FairLogisticRegression()], ids=str
)
def test_a_row_scores_the_same_alone_among_few_and_among_many(model, people):
    X, y, S = people
    X = X.assign(flag=X["x1"] > 1, whole=pd.array(X["x2"].round(), "Int64"), code=pd.Categorical(X.index % 3))
    model.fit(X, y, sensitive_features=S)
    X.loc[0, "grade"], X.loc[1, "grade"], X.loc[2, "grade"], X.loc[3, "whole"] = " A", None, "unseen", pd.NA
    X.loc[4, "x1"], X.loc[5, "x1"] = np.nan, np.inf
    many = model.predict_proba(X, sensitive_features=S)
    for rows in (slice(40), slice(6, 40), *(slice(row, row + 1) for row in (0, 1, 3, 4, 5, 6))):
        assert model.predict_proba(X[rows], sensitive_features=S[rows]) == pytest.approx(many[rows], abs=1e-12)
