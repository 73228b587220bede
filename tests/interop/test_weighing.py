"""Weights reach an outside classifier as they would by hand, or it is refused."""

from dataclasses import replace

import numpy as np
import pytest
from catboost import CatBoostClassifier
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier, RUSBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_samplers
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tables import as_table, fitted, parsed
from xgboost import XGBClassifier

import forseti_dist
from forseti_dist import InputError, models
from forseti_dist.data.matrix import Design
from forseti_dist.interop.answers import on_their_side


class Own(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.model_, self.classes_ = GaussianNB().fit(X, y, sample_weight), np.unique(y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


class Swallowing(Own):
    def fit(self, X, y, **kwargs):
        return super().fit(X, y)


class SwallowingSearch(GridSearchCV):
    def fit(self, X, y, **kwargs):
        return super().fit(X, y)


@pytest.fixture
def table(people):
    X, y, S = people
    weight = 1 + np.random.default_rng(0).poisson(4 * y * (X["x1"] < X["x1"].median()) + (S["gender"] == "male"))
    return replace(as_table(X, y, S), weight=weight.astype(float))


def ridge():
    return LogisticRegression(C=0.01, tol=1e-10)


def matrix_of(table):
    return Design(table.features, weight=table.weight).matrix(table.features)


def scores_of(model, X):
    return on_their_side(model.predict_proba(X)[:, 1], model.predict(X) == 1)


# Each around a classifier, which may be in a pipeline.
AROUND = {
    "search": lambda inner: GridSearchCV(inner, [{}], cv=2),
    "calibrated": lambda inner: CalibratedClassifierCV(inner, cv=2),
    "voting": lambda inner: VotingClassifier([("a", inner), ("b", Own()), ("c", "drop")], voting="soft"),
    "stacking": lambda inner: StackingClassifier([("a", inner), ("b", Own())], clone(inner), cv=2),
    "boosting": lambda inner: AdaBoostClassifier(inner, n_estimators=3, random_state=0),
    "nested": lambda inner: GridSearchCV(CalibratedClassifierCV(inner, cv=2), {"ensemble": [True, False]}, cv=2),
}
DIRECT = [
    ridge(),
    Own(),
    LGBMClassifier(n_estimators=5, random_state=0, verbose=-1, n_jobs=1),
    XGBClassifier(n_estimators=5, random_state=0, n_jobs=1),
    CatBoostClassifier(iterations=5, random_seed=0, verbose=False, allow_writing_files=False, thread_count=1),
    BalancedRandomForestClassifier(3, random_state=0),
    RUSBoostClassifier(n_estimators=3, random_state=0),
    BaggingClassifier(KNeighborsClassifier(), 2, random_state=0),  # it draws rows by their weights
    RFE(ridge(), step=3),
]


@pytest.mark.parametrize("model", DIRECT, ids=lambda model: type(model).__name__)
def test_a_classifier_gets_them(model, table):
    X = matrix_of(table)
    expected = scores_of(clone(model).fit(X, table.label.astype(int), sample_weight=table.weight), X)
    assert fitted(model, table).score(table) == pytest.approx(expected)


@pytest.mark.parametrize("around", AROUND)
def test_meta_estimators_hand_them_on_even_to_pipelines(around, table):
    X = matrix_of(table)
    expected = scores_of(AROUND[around](ridge()).fit(X, table.label, sample_weight=table.weight), X)
    for inner in (ridge(), make_pipeline(FunctionTransformer(), ridge())):
        assert fitted(AROUND[around](inner), table).score(table) == pytest.approx(expected)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_a_search_chooses_by_weighted_scores(scoring, table):
    X, values = matrix_of(table), [0.001, 1.0]
    by_hand = GridSearchCV(ridge(), {"C": values}, scoring=scoring, cv=2).fit(
        X, table.label, sample_weight=table.weight
    )
    pipeline = Pipeline([("last", KNeighborsClassifier())])
    search = fitted(GridSearchCV(pipeline, {"last": [ridge()], "last__C": values}, scoring=scoring, cv=2), table)
    assert search.estimator.cv_results_["mean_test_score"] == pytest.approx(by_hand.cv_results_["mean_test_score"])


def test_those_that_need_routing_get_it(table):
    X = matrix_of(table)
    with config_context(enable_metadata_routing=True):
        asking, scorer = (
            ridge().set_fit_request(sample_weight=True),
            get_scorer("f1").set_score_request(sample_weight=True),
        )
    for make in (
        lambda inner, _: FixedThresholdClassifier(inner, threshold=0.3),
        lambda inner, scoring: TunedThresholdClassifierCV(inner, scoring=scoring, cv=2, thresholds=10, random_state=0),
        lambda inner, _: OneVsRestClassifier(inner),
    ):
        with config_context(enable_metadata_routing=True):
            by_hand = make(asking, scorer).fit(X, table.label, sample_weight=table.weight)
        for inner in (ridge(), make_pipeline(ridge())):
            assert fitted(make(inner, "f1"), table).score(table) == pytest.approx(scores_of(by_hand, X))


@pytest.mark.parametrize(
    "first",
    [
        StandardScaler(),
        make_pipeline(FunctionTransformer(np.tanh), StandardScaler()),
        make_union(StandardScaler(), FunctionTransformer(np.tanh)),
        make_column_transformer((make_pipeline(StandardScaler()), ["x1"]), (StandardScaler(), ["x2", "x3"])),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_pipeline_whose_steps_all_take_them_fits_as_on_repeated_rows(first, table):
    repeated = replace(table, weight=None).take(np.repeat(np.arange(600), table.weight.astype(int)))
    model = make_pipeline(first, ridge())
    assert fitted(model, table).score(table) == pytest.approx(fitted(model, repeated).score(table), abs=1e-6)


def test_a_step_that_takes_none_goes_without(table):
    X = matrix_of(table)
    model = with_samplers(make_union(PCA(2), SelectFromModel(ridge())), ridge())
    expected = scores_of(clone(model).fit(X, table.label, logisticregression__sample_weight=table.weight), X)
    assert fitted(model, table).score(table) == pytest.approx(expected)


def test_weights_and_groups_arrive_together(table, people):
    X, y, S = people
    ours = models.FairLogisticRegression()
    expected = clone(ours).fit(X, y, table.weight, sensitive_features=S).predict_proba(X)[:, 1]
    pipeline = make_pipeline(FunctionTransformer(), ours)
    for model in (pipeline, GridSearchCV(pipeline, [{}], cv=2), FixedThresholdClassifier(ours)):
        assert fitted(model, table).answer("probability", table) == pytest.approx(expected)

    X, S, table = matrix_of(table), S["gender"], replace(table, sensitive=table.sensitive[:1])
    by_hand = ThresholdOptimizer(estimator=ridge()).fit(X, y, sensitive_features=S, sample_weight=table.weight)
    for inner in (ridge(), make_pipeline(ridge())):
        found = fitted(ThresholdOptimizer(estimator=inner), table).answer("probability", table)
        assert found == pytest.approx(by_hand._pmf_predict(X, sensitive_features=S)[:, 1])


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (Swallowing(), "Swallowing"),
        (SwallowingSearch(ridge(), {}), "SwallowingSearch"),
        (make_pipeline(StandardScaler(), Swallowing()), "Swallowing"),
        (with_samplers(SMOTE(), ridge()), "SMOTE"),
        (BalancedBaggingClassifier(), "BalancedBaggingClassifier"),
        (ExponentiatedGradient(ridge(), DemographicParity()), "ExponentiatedGradient"),
        (StackingClassifier([("a", ridge())], KNeighborsClassifier()), "KNeighborsClassifier"),
        (GridSearchCV(Pipeline([("last", ridge())]), {"last": [ridge(), Swallowing()]}), "Swallowing"),
        (GridSearchCV(Pipeline([("a", None), ("b", ridge())]), {"a": [None, SMOTE()]}), "SMOTE"),
        (GridSearchCV(ridge(), {}, scoring=lambda model, X, y: 0), "scoring of GridSearchCV"),
        *((around(make_pipeline(KNeighborsClassifier())), "KNeighborsClassifier") for around in AROUND.values()),
    ],
)
def test_what_would_ignore_them_is_refused(model, culprit, table):
    assert not parsed(model).takes_weights
    with pytest.raises(InputError, match=culprit):
        fitted(model, table)


def test_a_job_is_refused_before_any_trial(people, tmp_path):
    X, y, S = people
    data = {"frame": X.join(S).assign(y=y, w=1 + X.index % 3), "label": "y", "sensitive": "gender", "weight": "w"}
    with pytest.raises(InputError, match=r"near: .*KNeighborsClassifier.* cannot take"):
        forseti_dist.run({"data": data, "models": {"near": KNeighborsClassifier()}}, tmp_path / "out", workers=0)
    assert not (tmp_path / "out").exists()
