"""A study's model, fitted on all rows and applied to new ones."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import run_here
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from forseti_dist import InputError, models, open_study
from forseti_dist.api.refitting import stored_job
from forseti_dist.job.plan import load_source
from forseti_dist.store import look_into
from forseti_dist.store.places import Url

pytestmark = [pytest.mark.usefixtures("forseti"), pytest.mark.filterwarnings("error:The code or libraries")]
ROLES = {"label": "approved", "positive": "yes", "sensitive": "sex"}
LOGISTIC = {"kind": "logistic"}
OWN_CODE = """
import pandas as pd
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB): ...

def draw(rng):
    x = rng.normal(size=80)
    told = pd.Series(x + rng.normal(size=80) > 0).map({True: "hired", False: "not"})
    return pd.DataFrame({"x": x, "sex": rng.integers(2, size=80), "told": told, "truth": told[::-1].to_numpy()})
"""


def study_of(table, entries=None, job=None, sep=",", **data):
    if table is not None:
        table.to_csv("train.csv", index=False, sep=sep)
        data = {"path": "train.csv", **ROLES, **data}
    return run_here({"data": data, "repetitions": 1, "models": entries or {"m": LOGISTIC}, **(job or {})}, "study")


def chance(model, rows):
    return model.predict_proba(rows)[:, list(model.classes_).index(model.positive_)]


def written(text, name="new.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def test_scores_equal_those_of_fitting_by_hand(loans):
    table = loans.dropna().assign(
        w=lambda rows: 100.0 * rows["region"], truth=lambda rows: rows["approved"].values[::-1]
    )
    entries = {"m": {"kind": "sklearn.linear_model.LogisticRegression"}, "nb": {"kind": "naive_bayes"}}
    study = study_of(table, entries, features=["age", "income"], weight="w", true_label="truth")
    X, weight = table[["age", "income"]], table["w"] / table["w"].mean()
    scaled = StandardScaler().fit(X, sample_weight=weight).transform(X)
    by_hand = LogisticRegression().fit(scaled, table["approved"], weight)
    for model in (study.estimator("m"), open_study("study", report=False).estimator("m")):
        np.testing.assert_allclose(model.predict_proba(X), by_hand.predict_proba(scaled), atol=1e-9)
        assert model.predict(pl.from_pandas(X)).tolist() == by_hand.predict(scaled).tolist()
        assert model.classes_.tolist() == ["no", "yes"]
    ours = models.NaiveBayes().fit(X, table["approved"], weight * 1.0000000001)
    np.testing.assert_allclose(study.estimator("nb").predict_proba(X), ours.predict_proba(X), atol=1e-8)


@pytest.mark.filterwarnings("ignore:.*is empty in every row")
def test_a_row_alone_is_read_as_in_the_training_table(loans):
    rows = np.arange(len(loans))
    table = loans.assign(
        income=[
            f"{each:,.0f}".replace(",", ".") + ",5" * (at % 7 == 3) for at, each in enumerate(loans["income"].fillna(0))
        ],
        day=(pd.Timestamp("2024-01-02") + pd.to_timedelta(rows, "D")).strftime("%d/%m/%Y"),
        zip=np.take(["007", "7", "1e3"], rows % 3),
        children=np.take(["0", "1", "2+", ""], rows % 4),
        region=np.take(["1", "2.0", "NA ", "99", "2"], rows % 5),
        mark=np.take(["Average", "good", "GOOD "], rows % 3),
    )[["mark", "income", "day", "zip", "children", "region", "age", "insurance", "sex", "approved"]]
    groups = {"age": [30, 50], "insurance": {"private": ["Privé"]}}
    entry = {"m": LOGISTIC | {"use_sensitive": True}}
    study = study_of(table, entry, sep=";", groups=groups, categories=["zip", "region"], missing={"region": [99]})
    model = study.estimator("m")
    data = study._job.variants[0][1].source
    expected = model.predictor.fitted.score(load_source(data, study._job.split).rows.table)
    np.testing.assert_allclose(chance(model, "train.csv"), expected, rtol=1e-12)
    for row in range(12):
        table.iloc[[row], :-1].to_csv("new.csv", sep=";", index=False)
        np.testing.assert_allclose(chance(model, "new.csv"), expected[row], rtol=1e-12)
        np.testing.assert_allclose(chance(model, table.iloc[[row]]), expected[row], rtol=1e-12)
    with pytest.warns(UserWarning, match="'children' is empty in every row"):
        model.predict(table[3:4])


def test_codes_and_unseen_categories(loans):
    table = loans.assign(zip=np.take(["007", "010"], loans.index % 2))
    entries = {
        "m": LOGISTIC,
        "frame": {"kind": "sklearn.ensemble.HistGradientBoostingClassifier", "encode": False, "max_iter": 2},
    }
    study = study_of(table, entries, categories=["zip", "region"])
    model, new = study.estimator("m"), table[:4]
    np.testing.assert_array_equal(chance(model, new.assign(zip=[7, 10, 7, 10])), chance(model, new))
    np.testing.assert_array_equal(chance(model, new.assign(region=new["region"] * 1.0)), chance(model, new))
    for each in (model, study.estimator("frame")):
        first, second = (chance(each, new.assign(region=[word, *new["region"][1:]])) for word in ("north", 17))
        np.testing.assert_array_equal(first, second)
        np.testing.assert_array_equal(first[1:], chance(each, new)[1:])
    with pytest.warns(UserWarning, match="no value to go by in 2 rows"):
        assert len(model.predict(new.reindex(range(6)))) == 6
    with pytest.raises(InputError, match="row 2: 'age' should hold numbers"):
        model.predict(new.assign(age=[1, "old", 2, 3]))
    with pytest.raises(InputError, match="'age' should hold numbers"):
        model.predict(new.assign(age="2024-01-31"))


def test_only_what_the_model_reads_is_needed(loans):
    entries = {
        "blind": {"kind": "naive_bayes"},
        "fair": {"kind": "group_threshold", "attribute": "sex", "base": LOGISTIC | {"without": ["age"]}},
    }
    study = study_of(loans, entries, sensitive=["sex", "region"])
    assert set(study.estimator("fair").feature_names_in_) == {"income", "insurance", "sex"}
    assert set(study.estimator("blind").feature_names_in_) == {"age", "income", "insurance"}
    for name in entries:
        model = study.estimator(name)
        np.testing.assert_array_equal(chance(model, loans[model.feature_names_in_]), chance(model, loans))
    with pytest.raises(InputError, match=r"lacks 1 column that the model reads: 'income'. Is it called 'incom' there"):
        model.predict(loans.rename(columns={"income": "incom"}))


@pytest.mark.filterwarnings("ignore:The model was fitted only where:UserWarning:test_predicting")
def test_every_row_comes_out_as_it_went_in(loans, forseti):
    table = loans.assign(default=(loans.pop("approved") == "no").astype(int))[["age", "income", "sex", "default"]]
    model = study_of(table, label="default", positive=0, where={"age": {"at_least": 21}}).estimator("m")
    lines = ["1,007,18,-1.50,=1+1,x", '2,"a,""b""",30,,+47 1,x', "3,Sum,40,9000,,y"]
    written("\n".join([",who,AGE,income,note,score", *lines[:2], "", lines[2], ",Total,88,,,"]))
    result = forseti("predict", "study", "new.csv", "--model", "m", "--out", "out.csv")
    assert "also scores the 1 row" in result.output
    found = Path("out.csv").read_text().splitlines()
    assert found[0] == ",who,AGE,income,note,score,score_,decision"
    assert [line.rsplit(",", 2)[0] for line in found[1:4]] == [lines[0].replace("=", "'="), *lines[1:3]]
    assert found[4:] == [",Total,88,,,,,"]
    scored = pd.read_csv("out.csv")[:3]
    np.testing.assert_array_equal(scored["score_"], model.predict_proba(scored)[:, 0])
    assert scored["decision"].tolist() == model.predict(scored).tolist() == [1, *(scored["score_"][1:2] < 0.5), 0]
    for out in ("out.csv", "new.csv", "out.xlsx"):
        assert forseti("predict", "study", "new.csv", "--model", "m", "--out", out).exit_code == 2
    assert Path("out.csv").read_text().splitlines() == found

    typed = pa.table({"id": [2**60 + 1, None], "age": [30, None], "income": [1.5, None], "tags": [["=a"], None]})
    pq.write_table(typed, "new.parquet")
    for out in ("out.parquet", "typed.csv"):
        assert forseti("predict", "study", "new.parquet", "--model", "m", "--out", out).exit_code == 0
    assert pq.read_table("out.parquet", columns=typed.column_names).equals(pq.read_table("new.parquet"))
    assert pq.read_table("out.parquet")["decision"].null_count == 0
    assert str(2**60 + 1) in Path("typed.csv").read_text()
    assert not [path for path in Path("study").rglob("*") if path.suffix in (".pkl", ".pickle", ".joblib")]


def test_a_file_without_a_header_may_lack_its_label(loans):
    loans.to_csv("bare.csv", header=False, index=False)
    model = study_of(None, path="bare.csv", columns=list(loans), **ROLES).estimator("m")
    loans.drop(columns="approved").to_csv("new.csv", header=False, index=False)
    for rows in ("bare.csv", "new.csv"):
        np.testing.assert_array_equal(chance(model, rows), chance(model, loans[loans.columns[::-1]]))
    with pytest.raises(InputError, match="lacks 1 column"):
        model.predict(loans.rename(columns={"age": "years"}))


def test_a_selection_goes_by_its_mean_on_validation_rows(loans):
    sweep = {"kind": "fair_tree", "theta": [0.0, 0.3, 0.9]}
    entries = {"tree": sweep, "best": {"select": "tree", "subject_to": {"sp_sex": {"at_most": 0.15}}}}
    entries |= {"none": {"select": "tree", "subject_to": {"accuracy": {"above": 0.99}}}, "coin": {"kind": "coin"}}
    study = study_of(loans, entries, {"repetitions": 4})
    keys = study.blueprint.datasets[0].validation_keys
    trials = look_into("study", "study").trials(["accuracy", "sp_sex"])
    means = pd.DataFrame(
        {name: trials[trials["key"] == key][["accuracy", "sp_sex"]].mean() for name, key in keys.items()}
    ).T
    assert 0 < (feasible := means["sp_sex"] <= 0.15).sum() < 3
    model = study.estimator("best")
    assert model.model_name_ == means[feasible]["accuracy"].idxmax()
    assert model.notes_[0].startswith(f"best is {model.model_name_}")
    np.testing.assert_array_equal(chance(model, loans), chance(study.estimator(model.model_name_), loans))
    with pytest.warns(UserWarning, match="No setting of none"):
        assert study.estimator("none").model_name_ == means["accuracy"].idxmax()
    for name, message in {"tree": "has 3 settings", "coin": "dummy", "bets": "Did you mean 'best'"}.items():
        with pytest.raises(InputError, match=message):
            study.estimator(name)


def test_data_that_has_moved_or_changed(loans):
    loans[200:].to_csv("test.csv", index=False)
    expected = chance(study_of(loans[:200], job={"split": {"test_file": "test.csv"}}).estimator("m"), loans)
    for name in ("study", "train.csv", "test.csv"):
        shutil.move(name, f"moved-{name}")
    study = open_study("moved-study", report=False)
    with pytest.raises(InputError, match=r"no longer at .*train\.csv"):
        study.estimator("m")
    with pytest.raises(InputError, match=r"no longer at .*test\.csv"):
        study.estimator("m", data="moved-train.csv")
    model = study.estimator("m", data="moved-train.csv", test_file="moved-test.csv")
    np.testing.assert_array_equal(chance(model, loans), expected)
    assert "all 240 rows" in model.notes_[0]
    with pytest.raises(InputError, match=r"the DataFrame with moved-test.csv is not the data that the study had"):
        study.estimator("m", data=loans[1:200], test_file="moved-test.csv")


def test_frames_objects_and_several_datasets(loans):
    class Local(GaussianNB): ...

    data = [
        {"frame": loans, **ROLES},
        {"frame": loans, **ROLES, "name": "graded", "label": "age", "positive": {"above": 40}},
    ]
    entries = {"strict": FixedThresholdClassifier(GaussianNB(), threshold=0.9), "local": Local()}
    study = run_here({"data": data, "repetitions": 1, "models": entries}, "study")
    with pytest.raises(InputError, match="name one with `dataset`: table, graded"):
        study.estimator("local")
    graded = pickle.loads(pickle.dumps(study.estimator("local", "graded")))
    assert graded.classes_.tolist() == [False, True]
    assert graded.predict(loans).tolist() == (chance(graded, loans) >= 0.5).tolist()
    opened = open_study("study", report=False)
    with pytest.raises(InputError, match="was a DataFrame"):
        opened.estimator("strict", "table")
    with pytest.raises(InputError, match="use the study that `run` returns"):
        opened.estimator("local", "table", data=loans)
    strict = opened.estimator("strict", "table", data=loans)
    np.testing.assert_array_equal(chance(strict, loans), chance(study.estimator("local", "table"), loans))
    assert (strict.predict(loans) == "yes").tolist() == (chance(strict, loans) >= 0.9).tolist()


def test_own_code_comes_from_the_study_and_goes_into_a_pickle():
    written(OWN_CODE, "mine.py")
    data = {"generator": "mine.draw", "label": "told", "true_label": "truth", "positive": "hired", "sensitive": "sex"}
    YAML().dump({"data": data, "repetitions": 1, "models": {"m": {"kind": "mine.Mine"}}}, Path("job.yaml"))
    study = run_here("job.yaml", "study")
    Path("mine.py").unlink()
    store = look_into("study", "study")
    store.folder = Url("s3://bucket/study")  # whose files are on no disk
    assert stored_job.stored_job(store, study.blueprint.datasets[0], study.blueprint.arms[0]).own_sources
    model = open_study("study", report=False).estimator("m")
    Path("model.pickle").write_bytes(pickle.dumps((model, pd.DataFrame({"x": [2, -2]}))))
    script = "import pickle; model, rows = pickle.load(open('model.pickle', 'rb')); print(*model.predict(rows))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["hired", "not"]


@pytest.mark.filterwarnings("ignore:.*earlier version")
def test_a_study_of_an_earlier_version(forseti):
    shutil.copytree(Path(__file__).parents[1] / "studies/format-1", "old")
    written("x1,x2,x3,x4\n9,9,9,9\n-9,-9,-9,-9\n")
    result = forseti("predict", "old", "new.csv", "--model", "best", "--out", "out.csv")
    assert "best is forest[theta=" in result.output
    assert pd.read_csv("out.csv")["decision"].tolist() == [1, 0]


def test_a_study_of_functions_has_no_model():
    study = run_here({"models": {"f": {"function": lambda seed: {"x": 1}}}, "repetitions": 1}, "study")
    with pytest.raises(InputError, match="trials are functions"):
        study.estimator("f")
