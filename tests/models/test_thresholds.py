import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tables import as_table, fitted, parsed

from forseti_dist import InputError, explain
from forseti_dist.models import GroupThresholdClassifier, NaiveBayes
from forseti_dist.models.kinds import model_identity, model_settings


def biased(rows, seed=0):
    random = np.random.default_rng(seed)
    S = pd.DataFrame({"sex": random.integers(0, 2, rows), "age": random.integers(0, 2, rows)})
    X = pd.DataFrame({"a": random.normal(S["sex"]), "b": random.normal(S["age"] / 2)})
    return X, (X["a"] + X["b"] + random.logistic(size=rows) > 1).to_numpy(int), S


def gap(score, groups):
    return np.ptp(groups.assign(accepted=score >= 0.5).groupby(list(groups))["accepted"].mean())


def test_equal_opportunity_thresholds_have_the_published_form():
    X, y, S = biased(20_000)
    model = GroupThresholdClassifier(criterion="equal_opportunity").fit(X, y, sensitive_features=S["sex"])
    q0, q1 = (((S["sex"] == sex) & (y == 1)).mean() for sex in (0, 1))
    t = 2 * q1 - q1 / model.thresholds_["1",]
    assert t > 0.01
    assert model.thresholds_["0",] == pytest.approx(q0 / (2 * q0 + t), abs=0.02)  # ours counts labels, not scores
    X, y, S = biased(40_000, seed=1)
    assert gap(model.predict(X, sensitive_features=S["sex"])[y == 1], S[y == 1][["sex"]]) < 0.03


@pytest.mark.parametrize(
    "base",
    [
        {"kind": "logistic"},
        {"kind": "decision_tree", "max_depth": 2},
        {"kind": "naive_bayes", "bins": 2},
        ExtraTreesClassifier(10, min_samples_leaf=3),
    ],
    ids=["smooth", "coarse", "tied", "overfitted"],
)
def test_parity_holds_on_new_rows_and_order_within_groups_is_kept(base):
    _, _, S = new = biased(20_000, seed=1)
    model = fitted({"kind": "group_threshold", "base": base}, as_table(*biased(12_000)))
    before, after = (each.score(as_table(*new)) for each in (model.base, model))
    assert gap(after, S) < 0.05 < 0.2 < gap(before, S)
    for rows in S.groupby(list(S)).indices.values():
        assert (np.diff(after[rows][np.lexsort((after[rows], before[rows]))]) >= 0).all()
    assert model.score(as_table(*new).take(np.arange(50)[::-1])) == pytest.approx(after[:50][::-1])


def test_tolerance_attribute_and_unseen_groups():
    X, y, S = people = biased(6000)
    table = as_table(*people)
    model = fitted({"kind": "group_threshold", "attribute": "sex", "tolerance": 0.1}, table)
    assert gap(model.score(table), S[["sex"]]) == pytest.approx(0.1, abs=0.01)
    assert gap(model.score(table), S[["age"]]) > 0.1
    assert model.score(as_table(X, y, S.assign(sex=7))) == pytest.approx(model.base.score(table))
    loose = fitted({"kind": "group_threshold", "tolerance": 1}, table)
    assert loose.score(table) == pytest.approx(model.base.score(table))


def test_the_bases_file_is_part_of_the_identity(tmp_path):
    given, identities = {"kind": "group_threshold", "base": {"kind": "own.Model"}}, []
    for parent in ("SVC", "LinearSVC"):
        (tmp_path / "own.py").write_text(f"from sklearn import svm\nclass Model(svm.{parent}): pass")
        learner = parsed(given, tmp_path)
        assert parsed(model_settings(learner), tmp_path) == learner
        identities.append(model_identity(learner))
    assert identities[0] != identities[1]


def test_the_estimator_wraps_ours_and_names_mistakes():
    X, y, S = biased(500)
    found = GroupThresholdClassifier(NaiveBayes(bins=3)).fit(X, y, sensitive_features=S)
    expected = fitted({"kind": "group_threshold", "base": {"kind": "naive_bayes", "bins": 3}}, as_table(X, y, S))
    assert found.predict_proba(X, sensitive_features=S)[:, 1] == pytest.approx(expected.score(as_table(X, y, S)))
    with pytest.raises(InputError, match="estimator: StandardScaler is no classifier"):
        GroupThresholdClassifier(StandardScaler()).fit(X, y, sensitive_features=S)
    with pytest.raises(InputError, match="two training rows of each class"):
        GroupThresholdClassifier().fit(X, np.arange(500) == 0, sensitive_features=S)


def test_the_favourable_label_decides_whose_rates_agree_however_it_is_spelled():
    X, y, S = biased(2000)
    model = GroupThresholdClassifier(criterion="equal_opportunity", random_state=0)
    expected = model.fit(X, y, sensitive_features=S).predict(X, sensitive_features=S)
    named = np.where(y, "approved", "denied")
    with pytest.warns(UserWarning, match="'denied' is predicted.*positive="):
        model.fit(X, named, sensitive_features=S)
    model.set_params(positive="approved").fit(X, named, sensitive_features=S)
    assert ((model.predict(X, sensitive_features=S) == "approved") == expected).all()
    in_job = fitted({"kind": model}, table := as_table(X, y, S))
    assert ((in_job.score(table) >= 0.5) == expected).all()
    with pytest.raises(InputError, match="one of the labels"):
        model.fit(X, y, sensitive_features=S)


@pytest.mark.parametrize("labels", [("approved", "denied"), ("yes", "no"), (0, 1)])
def test_probabilities_and_explanations_agree_with_predict_whichever_class_is_favourable(people, labels):
    X, y, S = people
    X, y = X.join(S["gender"]), np.where(y, *labels)
    tree = DecisionTreeClassifier(max_depth=2)  # few scores, so that many rows tie at a threshold
    model = GroupThresholdClassifier(tree, sensitive="gender", positive=labels[0], random_state=0).fit(X, y)
    accepted = model.predict(X) == labels[0]
    assert ((model.predict_proba(X)[:, model.classes_.tolist().index(labels[0])] >= 0.5) == accepted).all()
    found = explain.permutation_importance(model, X, y, metric="sp_gender", repeats=1)
    assert found["baseline"][0] == pytest.approx(np.ptp(pd.Series(accepted).groupby(X["gender"]).mean()))


def test_outside_a_study_the_base_keeps_its_threads(people):
    X, y, S = people
    model = GroupThresholdClassifier(RandomForestClassifier(4, n_jobs=2), folds=1).fit(X, y, sensitive_features=S)
    assert model.model_.base.estimator.n_jobs == 2
