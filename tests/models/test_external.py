import json
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from helpers import run_here
from own_data import job_for
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from tables import as_table, fitted, parsed, scores

from forseti_dist import InputError, models
from forseti_dist.data import matrix
from forseti_dist.data.matrix import Design
from forseti_dist.models.kinds import model_identity, model_settings

pytestmark = pytest.mark.filterwarnings("ignore:::fairlearn")

LOGISTIC = {"kind": "sklearn.linear_model.LogisticRegression"}
REDUCTION = {
    "kind": "fairlearn.reductions.ExponentiatedGradient",
    "estimator": LOGISTIC,
    "constraints": {"kind": "fairlearn.reductions.DemographicParity"},
    "max_iter": 5,
    "attribute": "gender",
}
OPTIMIZER = {"kind": "fairlearn.postprocessing.ThresholdOptimizer", "estimator": LOGISTIC, "attribute": "gender"}
PIPELINE = {
    "kind": "sklearn.pipeline.Pipeline",
    "steps": {"scale": {"kind": "sklearn.preprocessing.MinMaxScaler"}, "model": LOGISTIC | {"class_weight": {"0": 2}}},
}

OWN_MODEL = """
import numpy as np
from parts.cut import CUT

class Rule:
    def __init__(self, column=0):
        self.column = column
    def fit(self, X, y):
        return self
    def predict(self, X):
        import late
        return late.sign(X[:, self.column] - CUT)
"""


@pytest.fixture
def table(people):
    return as_table(*people)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "job" / "parts").mkdir(parents=True)
    for name, text in {
        "my_model.py": OWN_MODEL,
        "late.py": "def sign(x): return x > 0",
        "parts/cut.py": "from .value import CUT",
        "parts/value.py": "CUT = 0",
        "broken.py": "import absent_library",
    }.items():
        (tmp_path / "job" / name).write_text(text)
    return tmp_path / "job"


def encoder():
    return make_column_transformer((StandardScaler(), ["x1", "x2", "x3", "x4"]), (OneHotEncoder(), ["grade"]))


def python(code, cwd, **environment):
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def scores_in_a_worker(pickled, table, empty_folder):
    (empty_folder / "task").write_bytes(pickle.dumps((pickled, table)))
    code = """
import pickle
from forseti_dist.models.learner import FitCache
pickled, table = pickle.load(open("task", "rb"))
learner = pickle.loads(pickled)
learner.load()
print(learner.fit(FitCache(table), 0).score(table).tolist())
"""
    return json.loads(python(code, empty_folder))


def test_the_matrix_is_that_of_scikit_learns_encoders(people, table):
    assert Design(table.features).matrix(table.features) == pytest.approx(encoder().fit_transform(people[0]))


def test_the_matrix_fills_gaps_by_the_training_rows():
    def columns(numbers, texts):
        return as_table(pd.DataFrame({"n": numbers, "t": texts}), [], pd.DataFrame()).features

    design = Design(columns([1, 3, np.nan, np.inf], ["b", "c", None, "b"]), standardise=False)
    assert design.names == ["n", "n = (missing)", "t = (missing)", "t = b", "t = c"]
    found = design.matrix(columns([np.nan, -np.inf, np.inf, 9], ["a", "c", None, "b"]))
    assert found.tolist() == [[2, 1, 0, 0, 0], [1, 0, 0, 0, 1], [3, 0, 1, 0, 0], [9, 0, 0, 1, 0]]


def test_a_large_matrix_is_single_precision_and_has_a_limit(table, monkeypatch):
    whole = Design(table.features).matrix(table.features)
    monkeypatch.setattr(matrix, "_MOST_DOUBLE_CELLS", 1000)
    single = Design(table.features).matrix(table.features)
    assert single.dtype == np.float32
    assert single == pytest.approx(whole, abs=1e-6)
    monkeypatch.setattr(matrix, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        scores(LOGISTIC, table)


def test_awkward_columns_stay_finite_and_narrow():
    rows = np.arange(50_000)
    X = pd.DataFrame({"name": rows.astype(str), "huge": np.where(rows % 2, 1e308, -1e308), "empty": np.nan, "one": 1})
    model = fitted(LOGISTIC, table := as_table(X, rows % 2, X[["one"]]))
    assert len(model.design.names) == matrix.MOST_INDICATORS + 4
    assert ((model.score(table) >= 0.5) == rows % 2).all()


def test_paths_objects_and_pipelines_score_as_scikit_learn_does(people, table):
    X, y, S = people
    pipeline = make_pipeline(encoder(), LogisticRegression(C=0.1))
    expected = pytest.approx(pipeline.fit(X, y).predict_proba(X)[:, 1])
    assert scores(LOGISTIC | {"C": 0.1}, table) == expected
    assert scores(LogisticRegression(C=0.1), table) == expected
    assert scores({"kind": LogisticRegression, "C": 0.1}, table) == expected
    assert scores({"kind": (untouched := LogisticRegression()), "C": 0.1}, table) == expected
    assert scores(pipeline, table) == expected
    with pytest.raises(InputError, match="set `encode` to false"):
        scores({"kind": pipeline, "encode": True}, table)
    assert scores({"kind": pipeline, "encode": False, "logisticregression__C": 9}, table) != expected
    assert vars(untouched) == vars(LogisticRegression())
    aware = fitted(LOGISTIC | {"use_sensitive": True}, table)
    assert {name.split(" = ")[0] for name in aware.design.names} == {*X, *S}


@pytest.mark.parametrize("model", [SVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.8)], ids=str)
def test_scores_rank_and_keep_the_classifiers_own_decisions(model, people, table):
    X, y, _ = people
    found = scores(model, table)
    assert ((found >= 0.5) == make_pipeline(encoder(), model).fit(X, y).predict(X)).all()
    assert len(set(found)) > 500


@pytest.mark.parametrize("given", [REDUCTION, OPTIMIZER], ids=["reduction", "optimizer"])
def test_fairlearn_gets_the_groups_and_a_seed(given, people, table):
    def gap(score):
        return np.ptp(pd.Series(score >= 0.5).groupby(people[2]["gender"]).mean())

    assert gap(found := scores(given, table)) < 0.1 < gap(scores(LOGISTIC, table))
    assert (scores(given, table) == found).all()
    assert not parsed(given).is_unconstrained
    assert parsed(given).predicts_from_sensitive == (given is OPTIMIZER)
    with pytest.raises(InputError, match="Did you mean 'Gender'"):
        parsed(given).check(["Gender", "race"])


def test_groups_reach_a_step_of_a_pipeline(table):
    pipeline = {"kind": "sklearn.pipeline.Pipeline", "attribute": "gender"}
    step = {key: value for key, value in OPTIMIZER.items() if key != "attribute"}
    assert 0.2 < scores(pipeline | {"steps": {"skip": "passthrough", "fair": step}}, table).mean() < 0.8


def test_unset_seeds_follow_the_trial_and_set_ones_stay(table):
    unset = make_pipeline(StandardScaler(), RandomForestClassifier(3))
    assert (scores(unset, table, 1) == scores(unset, table, 1)).all()
    assert (scores(unset, table, 1) != scores(unset, table, 2)).any()
    fixed = RandomForestClassifier(3, random_state=5)
    assert (scores(fixed, table, 1) == scores(fixed, table, 2)).all()


def test_our_estimators_get_the_real_columns(table):
    assert parsed(models.FairTreeClassifier(theta=0.2)) == parsed({"kind": "fair_tree", "theta": 0.2})
    by_path = {"kind": "forseti_dist.models.NaiveBayes", "use_sensitive": True}
    assert parsed(by_path) == parsed({"kind": "naive_bayes", "use_sensitive": True})
    expected = pytest.approx(scores({"kind": "fair_bn"}, table))
    assert scores(make_pipeline(FunctionTransformer(), models.FairBayesianNetwork()), table) == expected
    assert scores(models.FairBayesianNetwork(sensitive=["gender", "race"]), table) == expected


@pytest.mark.parametrize(
    "given",
    [
        REDUCTION,
        PIPELINE,
        LOGISTIC | {"encode": False, "use_sensitive": True},
        HistGradientBoostingClassifier(max_iter=np.int64(5)),
        {"kind": make_pipeline(StandardScaler(), SVC(C=2)), "svc__gamma": 0.5},
        {"kind": "sklearn.neural_network.MLPClassifier", "hidden_layer_sizes": [3, 3]},
    ],
)
def test_settings_are_plain_and_parse_back(given):
    learner = parsed(given)
    again = parsed(json.loads(json.dumps(model_settings(learner), allow_nan=False)))
    assert again == learner == pickle.loads(pickle.dumps(learner))
    assert model_identity(again) == model_identity(learner)


def test_an_object_that_words_cannot_give_is_told_apart_and_never_guessed():
    loose, tight = (
        parsed(ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=bound)))
        for bound in (0.1, 0.01)
    )
    assert model_identity(loose) != model_identity(tight)
    with pytest.raises(InputError, match="constraints: stands for a Python object"):
        parsed(model_settings(loose))


def test_a_file_beside_the_job_travels_with_its_siblings(folder, table, people, tmp_path):
    given, path_before = {"kind": "my_model.Rule", "column": 1}, list(sys.path)
    learner = parsed(given, folder)
    assert parsed(model_settings(learner), folder) == learner
    assert sys.path == path_before
    assert not {"my_model", "late", "parts"} & set(sys.modules)
    (folder / "parts" / "value.py").write_text("CUT = 1")
    assert model_identity(parsed(given, folder)) != model_identity(learner)
    folder.rename(tmp_path / "gone")
    x2 = people[0]["x2"]
    assert scores_in_a_worker(pickle.dumps(learner), table, tmp_path) == (x2 > x2.mean()).tolist()


def test_a_class_of_a_script_has_one_identity_until_its_code_changes(folder, table, tmp_path):
    script = """
import pickle, pathlib, late
from sklearn.base import BaseEstimator
from forseti_dist.models.kinds import model_identity, parse_learner
def cut(): return {cut} if "a" in {{"a", "b", "c"}} else 0
class Rule(BaseEstimator):
    def __init__(self, column=0, tags=frozenset("abc")): self.column, self.tags = column, tags
    @property
    def cut(self): return cut()
    def fit(self, X, y): return self
    def predict(self, X): return late.sign(X[:, self.column] - self.cut)
for column in (0, 1, 0):
    learner = parse_learner(Rule(column), pathlib.Path())
    print(model_identity(learner))
pathlib.Path("learner").write_bytes(pickle.dumps(learner))
"""
    first, again, edited = (
        python(script.format(cut=cut), folder, PYTHONHASHSEED=seed).splitlines()
        for cut, seed in ((0, "1"), (0, "2"), (99, "1"))
    )
    assert first == again
    assert first[0] == first[2] != first[1]
    assert edited[0] != first[0]
    assert not any(scores_in_a_worker((folder / "learner").read_bytes(), table, tmp_path))


def test_a_librarys_version_is_part_of_the_identity(monkeypatch):
    before = model_identity(parsed(LOGISTIC))
    monkeypatch.setattr("forseti_dist.interop.code.fingerprint.library_version", lambda module: "0")
    assert model_identity(parsed(LOGISTIC)) != before


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "sklearn.svm.SVCC"}, "kind: in sklearn.svm: unknown class 'SVCC'. Did you mean 'SVC'"),
        ({"kind": "sklearn.ensembel.X"}, "kind: in sklearn: unknown module 'ensembel'. Did you mean 'ensemble'"),
        ({"kind": "my_modle.Rule"}, "Did you mean 'my_model'"),
        ({"kind": "my_model.Rul"}, "Did you mean 'Rule'"),
        ({"kind": "./my_model.py"}, "no import path"),
        ({"kind": "broken.Rule"}, "importing broken failed: .*absent_library"),
        ({"kind": "sklearn.linear_model.Ridge"}, "kind: Ridge is no classifier"),
        ({"kind": "sklearn.cluster.KMeans"}, "no classifier"),
        ({"kind": "sklearn.pipeline.make_pipeline"}, "make_pipeline is no classifier"),
        (StandardScaler(), "no classifier"),
        (LOGISTIC | {"max_itr": 5}, "max_itr: unknown parameter 'max_itr'. Did you mean 'max_iter'"),
        ({"kind": SVC(), "gama": 1}, "gama: .*Did you mean 'gamma'"),
        (LOGISTIC | {"C": -1}, "The 'C' parameter"),
        (LOGISTIC | {"encode": "maybe"}, "encode: should be true or false"),
        (LOGISTIC | {"attribute": "sex"}, "attribute: has no effect"),
        (REDUCTION | {"estimator": LOGISTIC | {"c": 1}}, "estimator.c: .*Did you mean 'C'"),
        ({"kind": REDUCTION["kind"], "estimator": LOGISTIC}, "missing .* 'constraints'"),
        ({"kind": "my_model.Rule", "column": threading.Lock()}, "cannot be pickled"),
        ({"kind": "forseti_dist.models.FairTreeClassifier", "theta": 2}, "theta: should be less"),
    ],
)
def test_mistakes_are_located_and_named(given, message, folder):
    with pytest.raises(InputError, match=message):
        parsed(given, folder)


class Answers(BaseEstimator):
    def __init__(self, answer=None):
        self.answer = answer

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.answer(X)


@pytest.mark.parametrize(("answer", "message"), [(lambda X: X[:, 0], "labels 0 and 1"), (lambda X: X, "the shape")])
def test_answers_that_are_no_decisions_are_refused(answer, message, table):
    with pytest.raises(InputError, match=message):
        scores(Answers(answer), table)


def test_outside_classifiers_run_in_a_study(job, tmp_path):
    job["models"] |= {"hgb": HistGradientBoostingClassifier(max_iter=5), "pipeline": PIPELINE, "fair": OPTIMIZER}
    results = run_here(job, tmp_path, repetitions=2).results
    assert (results.groupby("model")["accuracy"].mean()[["hgb", "pipeline", "fair"]] > 0.6).all()


def test_a_step_that_names_the_matrixs_columns_still_gets_the_matrix(loans, tmp_path):
    steps = StandardScaler().set_output(transform="pandas"), make_column_transformer(("passthrough", ["x0"]))
    job = job_for(loans) | {"repetitions": 1, "models": {"own": make_pipeline(*steps, LogisticRegression())}}
    assert run_here(job, tmp_path).failures.empty
