"""An outside model's decisions are its own, in studies, scorers and explanations: checked by calling it by hand."""

import json
import os
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.preprocessing import CorrelationRemover, PrototypeRepresentationLearner
from fairlearn.reductions import DemographicParity, ExponentiatedGradient, GridSearch
from helpers import run_here
from imblearn.ensemble import BalancedRandomForestClassifier, RUSBoostClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as with_samplers
from lightgbm import LGBMClassifier
from own_data import job_for
from ruamel.yaml import YAML
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    RandomizedSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from tables import as_table, fitted, parsed
from xgboost import XGBClassifier

import forseti_dist
from forseti_dist import InputError, datasets, explain, metrics, models
from forseti_dist.interop.delivery import small_seed
from forseti_dist.models.external.learner import External

pytestmark = pytest.mark.filterwarnings("ignore:::fairlearn", "ignore:no counterfactual|the outcome is already")

GROUPS = "sensitive_features"
QUICKLY = {"population": 12, "generations": 2, "workers": 0, "progress": False}


@pytest.fixture(scope="module")
def rows():
    """X, y and one attribute, to train on and new."""
    X, y, S, _ = datasets.make_synthetic(700, random_state=3)
    X = X.rename(columns={"x1": "x 1"})
    return [(X[part], y[part].astype(int), S[["gender"]][part]) for part in (slice(400), slice(400, None))]


def in_a_study(model, rows, seed=0):
    train, test = (as_table(*part) for part in rows)
    return fitted({"kind": model, "encode": False}, train, seed).score(test)


class Repair(TransformerMixin, BaseEstimator):
    """Takes each group's mean out."""

    def fit(self, X, y=None, sensitive_features=None):
        if sensitive_features is not None:
            self.means_ = pd.DataFrame(np.asarray(X)).groupby(np.asarray(sensitive_features)).mean()
        return self

    def transform(self, X, sensitive_features=None):
        if sensitive_features is None:
            return np.asarray(X)
        return np.asarray(X) - self.means_.loc[np.asarray(sensitive_features)].to_numpy()


class StrictRepair(Repair):
    def transform(self, X, sensitive_features):
        return super().transform(X, sensitive_features)


class Favours(ClassifierMixin, BaseEstimator):
    """Lowers the threshold for one group."""

    def __init__(self, bonus=0.0):
        self.bonus = bonus

    def fit(self, X, y):
        self.model_, self.classes_ = LogisticRegression().fit(X, y), np.unique(y)
        return self

    def predict(self, X, *, sensitive_features):
        is_favoured = np.asarray(sensitive_features) == min(sensitive_features)
        return (self.model_.predict_proba(X)[:, 1] + self.bonus * is_favoured > 0.5).astype(int)


class Stricter(Pipeline):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.8).astype(int)


class Decides(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (np.asarray(X)[:, 0] > np.asarray(X)[:, 1]).astype(int)


def trees():
    return ExtraTreesClassifier(20, random_state=0)


def boosted():
    return LGBMClassifier(n_estimators=20, random_state=0, verbose=-1, n_jobs=1)


def catboost(**more):
    return CatBoostClassifier(iterations=20, thread_count=1, **more)


LOGISTIC, TREE = LogisticRegression(), DecisionTreeClassifier(random_state=0)
QUIET = {"random_seed": 0, "verbose": False, "allow_writing_files": False}
MODELS = {
    "low threshold": FixedThresholdClassifier(trees(), threshold=0.2),
    "high threshold": FixedThresholdClassifier(trees(), threshold=0.8),
    "threshold on a margin": FixedThresholdClassifier(SVC(), threshold=0.5, response_method="decision_function"),
    "tuned threshold": TunedThresholdClassifierCV(trees(), scoring="f1", cv=2, random_state=0),
    "search": GridSearchCV(FixedThresholdClassifier(trees()), {"threshold": [0.1, 0.9]}, cv=2),
    "random search": RandomizedSearchCV(TREE, {"max_depth": [2, 4, 6]}, n_iter=2, cv=2, random_state=0),
    "calibrated": CalibratedClassifierCV(SVC(), cv=2),
    "hard vote": VotingClassifier([("a", LOGISTIC), ("b", TREE), ("c", KNeighborsClassifier())]),
    "soft vote": VotingClassifier([("a", LOGISTIC), ("b", TREE)], voting="soft"),
    "stack": StackingClassifier([("a", LOGISTIC), ("b", TREE)], FixedThresholdClassifier(LOGISTIC, threshold=0.7)),
    "bagging": BaggingClassifier(n_estimators=4, random_state=0),
    "adaboost": AdaBoostClassifier(n_estimators=5, random_state=0),
    "ties": KNeighborsClassifier(2),
    "ridge": RidgeClassifier(),
    "one against the rest": OneVsRestClassifier(LOGISTIC),
    "elimination": RFE(LOGISTIC),
    "self-training": SelfTrainingClassifier(LOGISTIC),
    "pipeline": make_pipeline(StandardScaler(), "passthrough", FixedThresholdClassifier(trees(), threshold=0.7)),
    "pipeline's subclass": Stricter([("scale", StandardScaler()), ("trees", trees())]),
    "correlation remover": make_pipeline(CorrelationRemover(sensitive_feature_ids=["x2"]), LOGISTIC),
    "smote": with_samplers(SMOTE(random_state=0), FixedThresholdClassifier(trees(), threshold=0.7)),
    "balanced forest": BalancedRandomForestClassifier(10, random_state=0),
    "undersampled boosting": RUSBoostClassifier(n_estimators=5, random_state=0),
    "lightgbm": boosted(),
    "lightgbm's threshold": FixedThresholdClassifier(boosted(), threshold=0.3),
    "xgboost": XGBClassifier(n_estimators=20, random_state=0, n_jobs=1),
    "catboost": catboost(**QUIET),
    "decisions only": Decides(),
}


@pytest.mark.filterwarnings("ignore:y contains no unlabeled")
@pytest.mark.parametrize("name", MODELS)
def test_decisions_are_those_of_predict_on_new_rows(name, rows):
    (X, y, _), (new, truth, groups) = rows
    model = clone(MODELS[name]).fit(X, y)
    by_hand, score = model.predict(new), in_a_study(MODELS[name], rows)
    assert 0 < by_hand.mean() < 1
    assert ((score >= 0.5) == by_hand).all()
    if hasattr(model, "predict_proba"):
        assert roc_auc_score(truth, score) == pytest.approx(roc_auc_score(truth, model.predict_proba(new)[:, 1]))

    accuracy = accuracy_score(truth, by_hand)
    assert metrics.make_scorer("accuracy")(model, new, truth) == pytest.approx(accuracy)
    shuffled = explain.permutation_importance(model, new, truth, metric="accuracy", repeats=1, columns="x2")
    assert shuffled["baseline"].item() == pytest.approx(accuracy)
    audit = explain.recourse_audit(model, new[:12], X, sensitive_features=groups[:12], **QUICKLY)
    assert (audit.rows["status"] == "already_wanted").tolist() == (by_hand[:12] == 1).tolist()
    found = explain.counterfactuals(model, new[by_hand == 0][:3], X, **QUICKLY)
    assert model.predict(found[list(X)]).all()
    if hasattr(model, "predict_proba"):
        assert found["score"].to_numpy() == pytest.approx(model.predict_proba(found[list(X)])[:, 1], abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        ExponentiatedGradient(LOGISTIC, DemographicParity(), max_iter=5),
        GridSearch(LOGISTIC, DemographicParity(), grid_size=4),
        ThresholdOptimizer(estimator=trees()),
        PrototypeRepresentationLearner(max_iter=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fairlearns_decisions_are_its_own(model, rows):
    (X, y, S), (new, _, groups) = rows
    arguments = {GROUPS: groups["gender"]} if isinstance(model, ThresholdOptimizer) else {}
    if isinstance(model, ThresholdOptimizer | ExponentiatedGradient):
        arguments["random_state"] = small_seed(0, "predict")
    by_hand = clone(model).fit(X, y, sensitive_features=S["gender"]).predict(new, **arguments)
    assert ((in_a_study(model, rows) >= 0.5) == by_hand).all()


def repaired(rows):
    (X, y, S), (new, _, groups) = rows
    repair = Repair().fit(X, sensitive_features=S["gender"])
    model = LogisticRegression().fit(repair.transform(X, S["gender"]), y)
    return model.predict_proba(repair.transform(new, groups["gender"]))[:, 1]


def repairing():
    return make_pipeline(StrictRepair(), LOGISTIC)


@pytest.mark.parametrize(
    ("model", "threshold"),
    [
        (make_pipeline(Repair(), LOGISTIC), 0.5),
        (repairing(), 0.5),
        (make_pipeline(make_pipeline("passthrough", StrictRepair()), LOGISTIC), 0.5),
        (make_pipeline(make_union(StrictRepair()), LOGISTIC), 0.5),
        (make_pipeline(make_column_transformer((StrictRepair(), ["x 1", "x2", "x3", "x4"])), LOGISTIC), 0.5),
        (GridSearchCV(repairing(), {"logisticregression__C": [1e-9, 1]}, error_score="raise"), 0.5),
        (GridSearchCV(Pipeline([("r", "passthrough"), ("m", LOGISTIC)]), {"r": [StrictRepair()]}, scoring="f1"), 0.5),
        (FixedThresholdClassifier(repairing(), threshold=0.7), 0.7),
        (VotingClassifier([("a", repairing()), ("b", TREE)], voting="soft", weights=[1, 0]), 0.5),
    ],
)
@pytest.mark.parametrize("encode", [False, True])
def test_groups_reach_a_repair_step_wherever_it_is(model, threshold, encode, rows):
    if encode and "ColumnTransformer" not in repr(model):
        X = rows[0][0]
        rows = [((part - X.mean()) / X.std(ddof=0), *rest) for part, *rest in rows]
    train, test = (as_table(*part) for part in rows)
    given = {"kind": model, "encode": encode and "ColumnTransformer" not in repr(model)}
    assert ((fitted(given, train).score(test) >= 0.5) == (repaired(rows) >= threshold)).all()
    assert parsed(given).predicts_from_sensitive
    assert not parsed(given).is_unconstrained


def test_a_search_tries_each_setting_with_the_groups(rows):
    (X, y, S), (new, _, groups) = rows
    bonuses, sex = [0.45, 0.0, -0.45], S["gender"]

    def accuracy(bonus):
        folds = StratifiedKFold(3).split(X, y)
        models = ((Favours(bonus).fit(X.iloc[train], y.iloc[train]), test) for train, test in folds)
        return np.mean([np.mean(m.predict(X.iloc[t], sensitive_features=sex.iloc[t]) == y.iloc[t]) for m, t in models])

    best = max(bonuses, key=accuracy)
    assert best != bonuses[0]
    by_hand = Favours(best).fit(X, y).predict(new, sensitive_features=groups["gender"])
    for scoring in (None, "accuracy"):
        assert (in_a_study(GridSearchCV(Favours(), {"bonus": bonuses}, cv=3, scoring=scoring), rows) == by_hand).all()


def test_groups_follow_resampled_rows_or_the_model_is_refused(rows):
    X, y, S = rows[0]
    X, y = (sampler := RandomOverSampler(random_state=0)).fit_resample(X, y)
    by_hand = repaired([(X, y, S.iloc[sampler.sample_indices_]), rows[1]])
    assert in_a_study(with_samplers(clone(sampler), Repair(), LOGISTIC), rows) == pytest.approx(by_hand, abs=1e-5)
    with pytest.raises(InputError, match="makes up rows"):
        in_a_study(with_samplers(SMOTE(), Repair(), LOGISTIC), rows)
    with pytest.raises(InputError, match="BaggingClassifier has no way to hand on"):
        in_a_study(BaggingClassifier(make_pipeline(Repair(), LOGISTIC)), rows)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: ThresholdOptimizer(estimator=model),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: TunedThresholdClassifierCV(model, cv=2),
        lambda model: StackingClassifier([("a", model)]),
        lambda model: ExponentiatedGradient(
            model, DemographicParity(), max_iter=2, sample_weight_name="logisticregression__sample_weight"
        ),
    ],
)
def test_a_repair_inside_another_model_equals_repaired_rows(wrap, rows):
    """The repair has nothing to learn here, so that it is the same in every fold."""

    class Shift(StrictRepair):
        def transform(self, X, sensitive_features):
            return X.add(2.0 * (np.asarray(sensitive_features) == rows[0][2]["gender"].iloc[0]), axis=0)

    shifted = [(Shift().transform(X, S["gender"]), y, S) for X, y, S in rows]
    expected = in_a_study(wrap(make_pipeline("passthrough", LOGISTIC)), shifted)
    assert in_a_study(wrap(make_pipeline(Shift(), LOGISTIC)), rows) == pytest.approx(expected, abs=1e-5)


def test_explanations_and_scorers_give_a_fitted_pipeline_its_groups(rows):
    (X, y, S), (new, truth, groups) = rows
    repair = StrictRepair().fit(X, sensitive_features=S["gender"])
    model = make_pipeline(repair, LogisticRegression().fit(repair.transform(X, S["gender"]), y))
    accuracy = pytest.approx(accuracy_score(truth, repaired(rows) > 0.5))
    assert metrics.make_scorer("accuracy")(model, new, truth, sensitive_features=groups) == accuracy
    found = explain.permutation_importance(model, new, truth, metric="accuracy", sensitive_features=groups)
    assert found["baseline"][0] == accuracy


def test_curves_and_other_intervals_are_of_the_models_probabilities(rows):
    (X, y, _), (new, *_) = rows
    model = FixedThresholdClassifier(trees(), threshold=0.8).fit(X, y)
    curves = explain.ice(model, new, "x2", values=[1.0]).individual
    assert curves[1.0].to_numpy() == pytest.approx(model.predict_proba(new.assign(x2=1.0))[:, 1])
    found = explain.counterfactuals(model, new[:9], X, wanted=(0.55, 0.7), **QUICKLY)
    assert pd.Series(model.predict_proba(found[list(X)])[:, 1]).between(0.55, 0.7).all()


class Draws(Decides):
    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-np.asarray(X)[:, 0] + 1))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return (np.random.default_rng(0).random(len(X)) < self.predict_proba(X)[:, 1]).astype(int)


class Quota(Draws):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > np.median(self.predict_proba(X)[:, 1])).astype(int)


@pytest.mark.parametrize("model", [ExponentiatedGradient(LOGISTIC, DemographicParity(), max_iter=9), Draws()])
def test_a_model_that_draws_its_decisions_is_explained_by_their_chances(model, rows, tmp_path):
    (X, y, S), (new, *_) = rows
    ours = clone(model).fit(X, y, **({} if isinstance(model, Draws) else {GROUPS: S}))
    chances = getattr(ours, "_pmf_predict", None) or ours.predict_proba
    found = explain.counterfactuals(ours, new[:20], X, **QUICKLY)
    assert found.attrs["already_wanted"] == new[:20].index[chances(new[:20])[:, 1] >= 0.5].tolist()
    assert (chances(found[list(X)])[:, 1] >= 0.5).all()

    job = {"data": {"synthetic": {"rows": 600}}, "repetitions": 1, "models": {"drawn": model}}
    study = run_here(job, tmp_path, explain={"counterfactuals": {"rows": 15, "generations": 2}})
    lines = study.explanations["counterfactuals"]
    assert lines["row"].nunique() == 15
    assert (lines["o3"] > 0).all()
    assert (lines["score"] >= 0.5).all()


def test_a_model_that_decides_by_the_other_rows_is_not_explained(rows):
    X, y, _ = rows[0]
    with pytest.raises(InputError, match="changes with the other rows"):
        explain.counterfactuals(Quota().fit(X, y), X[:5], X)


def test_thresholds_count_in_a_study_and_its_explanations(loans, forseti):
    loans.to_csv("t.csv", index=False)
    forest = {"kind": "sklearn.ensemble.ExtraTreesClassifier", "n_estimators": 20, "random_state": 0}
    moved = {"kind": "sklearn.model_selection.FixedThresholdClassifier", "estimator": forest, "threshold": [0.2, 0.8]}
    asked = {"counterfactuals": {"generations": 2, "models": ["moved[threshold=0.8]"]}}
    job = job_for("t.csv") | {"repetitions": 2, "models": {"bare": forest, "moved": moved}, "explain": asked}
    YAML().dump(job, Path("job.yaml"))
    assert forseti("run", "job.yaml", "--workers", "0").exit_code == 0
    study = forseti_dist.open_study("runs/job")
    means = study.results.groupby(["model", "setting"])[["positive_rate", "auc"]].mean()
    bare, low, high = (means.loc[arm] for arm in [("bare", ""), ("moved", "threshold=0.2"), ("moved", "threshold=0.8")])
    assert low["positive_rate"] > bare["positive_rate"] > high["positive_rate"]
    assert low["auc"] == bare["auc"] == high["auc"]
    assert study.explanations["counterfactuals"]["score"].min() >= 0.8


@pytest.mark.parametrize(
    ("model", "is_plain"),
    [
        (make_pipeline(StandardScaler(), LOGISTIC), True),
        (GridSearchCV(HistGradientBoostingClassifier(), {"max_iter": np.arange(1, 3)}, scoring="f1"), True),
        (make_pipeline(StandardScaler(), models.NaiveBayes()), True),
        *((MODELS[name], True) for name in ("lightgbm", "xgboost", "catboost", "balanced forest", "ridge")),
        *((MODELS[name], False) for name in ("correlation remover", "low threshold", "stack", "decisions only")),
        (GridSearchCV(make_pipeline(None, LOGISTIC), {"nonetype": [CorrelationRemover()]}), False),
        (GridSearchCV(LOGISTIC, {"C": [1]}, scoring=metrics.make_scorer("sp", sensitive="sex")), False),
        (make_pipeline(FunctionTransformer(lambda X: X), LOGISTIC), False),
        (make_pipeline(StandardScaler(), models.FairTreeClassifier(theta=0.5)), False),
    ],
)
def test_only_a_model_that_is_known_to_be_plain_can_be_the_reference(model, is_plain):
    assert parsed(model).is_unconstrained == is_plain


def test_a_repaired_model_is_the_reference_only_if_it_is_named(job, tmp_path):
    job = job | {"models": {"repaired": make_pipeline(CorrelationRemover(sensitive_feature_ids=[0]), SVC())}}
    del job["hypotheses"]
    assert set(run_here(job, tmp_path).verdicts["reference"]) == {"reference"}
    assert set(run_here(job, tmp_path, reference="repaired").verdicts["reference"]) == {"repaired"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "lightgbm.LGBMClassifier", "drop": "marital"}, "drop: is no parameter of this model.*`data`"),
        ({"kind": "lightgbm.LGBMClassifier", "num_leafs": 3}, "num_leafs: unknown parameter.*Did you mean 'num_lea"),
        ({"kind": "xgboost.XGBClassifier", "max_dept": 3}, "max_dept: unknown parameter.*Did you mean 'max_depth'"),
        ({"kind": "catboost.CatBoostClassifier", "drop": "marital"}, "drop: is no parameter"),
        ({"kind": catboost(), "dept": 3}, "dept: unknown parameter"),
        (make_pipeline(LGBMClassifier(without="zip")), "lgbmclassifier__without: unknown parameter"),
        (
            {"kind": "sklearn.ensemble.BaggingClassifier", "estimator": {"kind": LGBMClassifier, "encode": False}},
            "encode",
        ),
    ],
)
def test_a_keyword_that_a_library_would_ignore_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        parsed(given)


@pytest.mark.parametrize(
    "given",
    [
        {"kind": "lightgbm.LGBMClassifier", "min_data_in_leaf": 5, "verbose": -1, "max_bin": 15},
        {"kind": "xgboost.XGBClassifier", "eta": 0.1, "lambda": 2},
        {"kind": "xgboost.XGBClassifier", "booster": "dart", "rate_drop": 0.1},
        {"kind": boosted(), "max_bin": 15},
        {"kind": catboost(), "depth": 3},
    ],
)
def test_a_librarys_further_keywords_pass(given):
    assert (
        parsed(given).prototype.fresh().get_params().items() >= {k: v for k, v in given.items() if k != "kind"}.items()
    )


class Unseeded(Draws):
    def fit(self, X, y):
        self.column_ = np.random.rand(X.shape[1])  # noqa: NPY002
        return super().fit(X, y)

    def predict_proba(self, X):
        return super().predict_proba(X * self.column_)


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Pipeline([("m", LOGISTIC)]), {"m": [RandomForestClassifier(3)]}, cv=2),
        GridSearchCV(TREE, {"max_depth": range(2, 9)}, cv=StratifiedKFold(2, shuffle=True)),
        catboost(),
        make_pipeline(StandardScaler(), catboost()),
        LGBMClassifier(n_estimators=5, colsample_bytree=0.5, verbose=-1),
        XGBClassifier(n_estimators=5, subsample=0.5),
        Unseeded(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_part_follows_the_trials_seed_and_leaves_nothing_behind(model, rows, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    first, again, *others = (in_a_study(model, rows, seed).tolist() for seed in (1, 1, 2, 3, 4))
    assert first == again
    assert any(other != first for other in others)
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr().out == ""


def test_decisions_alone_have_no_auc(job, tmp_path):
    job["models"] = {
        "rule": Decides(),
        "nb": {"kind": "naive_bayes"},
        "best": {"select": ["rule", "nb"], "maximize": "auc"},
    }
    job["models"]["moved"] = {"kind": "group_threshold", "base": {"kind": Decides()}}
    job |= {"hypotheses": [{"metric": "auc_gender", "better": "rule", "than": "nb"}]}
    study = forseti_dist.run(job, tmp_path, workers=0, progress=False)
    is_defined = study.results.groupby("model")[["auc", "auc_gender", "floor_auc_race", "accuracy"]].count() > 0
    assert is_defined.sum(axis=1).to_dict() == {"rule": 1, "moved": 1, "nb": 4, "best": 4}
    assert set(study.roc["model"]) <= {"nb", "best"}
    assert study.tests["outcome"].tolist() == ["not shown"]


def test_an_audit_of_decisions_has_no_auc(loans):
    table = loans.assign(decided=np.where(loans["income"] > 3000, "yes", "no"))
    roles = {"label": "approved", "positive": "yes", "sensitive": "sex"}
    found = forseti_dist.audit(table, decision="decided", **roles).metrics.set_index("metric")
    assert found.loc[["auc", "auc_sex"]].isna().all(axis=None)
    assert found.loc["balanced_accuracy", ["value", "low", "high"]].notna().all()
    report = metrics.fairness_report(
        table["approved"], table["decided"], sensitive_features=table["sex"], positive="yes"
    )
    assert np.isnan(report["auc"])


def test_a_librarys_version_and_a_failures_line_are_recorded(job, forseti, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import xgboost\nclass Broken:\n  def predict(self, X): pass\n  def fit(self, X, y):\n    X.sum(axis=7)\n"
    )
    job["models"] |= {
        "mine": {"kind": "mine.Broken"},
        "theirs": {"kind": "sklearn.naive_bayes.MultinomialNB"},
        "cut": {
            "kind": "group_threshold",
            "base": {"kind": "lightgbm.LGBMClassifier", "n_estimators": 2, "verbose": -1},
        },
    }
    YAML().dump(job, tmp_path / "small.yaml")
    printed = forseti("run", "small.yaml", "--workers", "0", "--set", "repetitions=1").stdout
    errors = forseti_dist.open_study("runs/small").failures.set_index("model")["error"]
    assert errors["mine"].endswith("(mine.py, line 5)")
    assert "(sklearn/utils/validation.py, line " in errors["theirs"]
    assert "mine.py" in printed
    versions = json.loads((tmp_path / "runs/small/blueprint.json").read_text())["versions"]
    assert {"lightgbm", "xgboost"} <= versions.keys()
    assert f"lightgbm {lightgbm.__version__}" in (tmp_path / "runs/small/methods.txt").read_text("utf-8")


@pytest.mark.long
def test_a_library_that_was_installed_into_a_folder_runs_on_workers(job, tmp_path, monkeypatch):
    """As `pip install --target` leaves it. It imports itself by name, as libraries do."""
    files = {
        "theirs/__init__.py": "import importlib\nRule = importlib.import_module('theirs.' + 'rule').Rule",
        "theirs/rule.py": "import importlib.resources\nclass Rule:\n  def fit(self, X, y): return self\n"
        "  def predict(self, X): return X[:, int(importlib.resources.read_text('theirs', 'column.txt'))] > 0",
        "theirs/column.txt": "1",
        "theirs-1.5.dist-info/METADATA": "Metadata-Version: 2.1\nName: theirs\nVersion: 1.5\n",
    }
    for name, text in (files | {"theirs-1.5.dist-info/RECORD": "".join(f"{name},,\n" for name in files)}).items():
        (path := tmp_path / "target" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    job["models"]["theirs"] = {"kind": "theirs.Rule"}
    YAML().dump(job | {"repetitions": 2}, tmp_path / "job.yaml")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "target"), prepend=os.pathsep)
    command = [sys.executable, "-m", "forseti_dist", "run", "job.yaml", "--workers", "1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    study = forseti_dist.open_study(tmp_path / "runs/job")
    assert study.failures.empty
    assert study.blueprint.versions["theirs"] == "1.5"
    assert "code:" not in (tmp_path / "runs/job/resolved-job.yaml").read_text()


def test_catboost_takes_its_categories_and_weights(people):
    X, y, S = people
    model = catboost(cat_features=["grade"], class_weights=[1, 2], **QUIET)
    score = fitted({"kind": model, "encode": False}, table := as_table(X, y, S)).score(table)
    assert ((score >= 0.5) == model.fit(X, y).predict(X)).all()
    assert model.predict(explain.counterfactuals(model, X[score < 0.5][:2], X, **QUICKLY)[list(X)]).all()


def test_a_frozen_classifier_is_refused(rows):
    frozen = FrozenEstimator(LogisticRegression().fit(*rows[0][:2]))
    for model in (frozen, FixedThresholdClassifier(frozen)):
        with pytest.raises(InputError, match="is frozen"):
            parsed(model)


def test_trials_of_0_2_0_with_an_outside_model_run_again_and_the_others_stay(job, tmp_path, monkeypatch):
    job["models"]["moved"] = MODELS["high threshold"]
    with monkeypatch.context() as then:
        then.setattr(External, "version", 1)
        before = run_here(job, tmp_path).blueprint
    (tmp_path / "blueprint.json").write_text(before.model_dump_json(exclude={"detail"}))
    with pytest.warns(UserWarning, match="Run its job again to take outside models' decisions"):
        forseti_dist.open_study(tmp_path, report=False)
    left = forseti_dist.run(job, tmp_path, dry_run=True, progress=False)
    assert left.trials - left.stored == job["repetitions"]
