import threading

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from forseti_dist import InputError, explain, models
from forseti_dist.base.errors import ClusterError
from forseti_dist.explain.api import fanout
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier, NaiveBayes
from forseti_dist.scheduler import dispatch
from forseti_dist.scheduler.pools import Lost

pytestmark = pytest.mark.filterwarnings("error", "ignore:the outcome is already", "ignore:no counterfactual")
OBJECTIVES = ["o1", "o2", "o3", "o4"]


def search(model, rows, reference, **options):
    return explain.counterfactuals(model, rows, reference, **{"generations": 8, "progress": False} | options)


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(18, 70, 500),
            "income": random.uniform(10_000, 90_000, 500).round(2),
            "risk": random.random(500),
            "job": random.choice(["clerk", "nurse", "pilot"], 500),
            "sex": random.choice(["f", "m"], 500),
        }
    )


def bank(frame):
    merit = frame["income"].fillna(0) / 1e4 + frame["age"] / 20 - 2 * frame["risk"] + 2 * (frame["job"] == "pilot")
    return 1 / (1 + np.exp(8 - merit.astype(float)))


def pipeline(last):
    text = OneHotEncoder(handle_unknown="ignore"), ["job", "sex"]
    return make_pipeline(
        make_column_transformer(text, remainder=make_pipeline(SimpleImputer(), StandardScaler())), last
    )


def shares(a, b, reference):
    """Gower's, by column: [row of a, row of b, column]."""
    found = []
    for name, values in reference.items():
        x, y = a[name].to_numpy()[:, None], b[name].to_numpy()[None]
        share = np.fmin(np.abs(x - y) / (values.max() - values.min()), 1) if values.dtype.kind in "if" else x != y
        found.append(np.where(pd.isna(x) & pd.isna(y), 0, share))
    return np.stack(found, axis=-1).astype(float)


def assert_sound(found, rows, reference, score):
    columns = list(reference)
    assert len(found)
    np.testing.assert_allclose(found["score"], score(found[columns]), atol=1e-12)
    assert (found["score"] >= 0.5).all()
    assert (found["o1"] == 0).all()
    assert not found.duplicated([*columns, "row"]).any()
    np.testing.assert_allclose(found["o4"], shares(found, reference, reference).mean(axis=2).min(axis=1), atol=1e-9)
    for label, front in found.groupby("row"):
        moved = shares(front, rows.loc[[label]], reference)[:, 0]
        np.testing.assert_allclose(front["o2"], moved.mean(axis=1), atol=1e-9)
        np.testing.assert_array_equal(front["o3"], (moved > 0).sum(axis=1))
        a, b = front[OBJECTIVES].to_numpy()[:, None], front[OBJECTIVES].to_numpy()[None]
        assert not ((a <= b).all(axis=2) & (a < b).any(axis=2)).any()
        assert front["o3"].is_monotonic_increasing


@pytest.mark.parametrize(
    "model",
    [
        NaiveBayes(sensitive="sex", use_sensitive=True),
        FairBayesianNetwork(sensitive="sex"),
        FairForestClassifier(10, sensitive="sex", random_state=0),
        pipeline(LogisticRegression()),
        pipeline(RandomForestClassifier(2, random_state=0)),  # whose scores are often exactly one half
    ],
)
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_mixed_batch_gets_sound_counterfactuals_that_the_model_accepts(loans, model, positive):
    noisy = bank(loans) + np.random.default_rng(1).normal(0, 0.2, 500)
    model.fit(loans, np.where(noisy >= 0.5, "yes", "no"))
    rows = loans[:12]
    with pytest.warns(UserWarning, match="already the wanted one"):
        found = search(model, rows, loans, fixed=["sex"], positive=positive)
    assert_sound(found, rows, loans, lambda frame: model.predict_proba(frame)[:, int(positive == "yes")])
    assert (model.predict(found[list(loans)]) == positive).all()
    has_it = model.predict(rows) == positive
    assert found.attrs == {"already_wanted": rows.index[has_it].tolist(), "not_found": []}
    assert found["row"].unique().tolist() == rows.index[~has_it].tolist()
    assert list(found) == [*loans, "row", "score", *OBJECTIVES]
    assert found[list(loans)].dtypes.equals(loans.dtypes)
    assert found["sex"].tolist() == loans["sex"][found["row"]].tolist()


@pytest.mark.parametrize("name", models.__all__)
def test_every_estimator_is_explained_as_it_predicts(loans, name):
    untidy = loans.assign(job=loans["job"].mask(loans.index % 7 == 0, " PILOT").mask(loans.index % 11 == 0, ""))
    untidy["sex"] = untidy["sex"].mask(loans.index % 5 == 0, "F").mask(loans.index % 13 == 0)
    model = getattr(models, name)(sensitive="sex").fit(untidy, bank(loans) >= 0.5)
    found = search(model, untidy[:14], untidy, generations=2)
    assert len(found)
    tidy = found[list(loans)].replace({"F": "f"})
    np.testing.assert_allclose(found["score"], model.predict_proba(tidy)[:, 1], atol=1e-12)
    curves = explain.ice(model, untidy, "age").individual
    np.testing.assert_allclose(curves[18], model.predict_proba(untidy.assign(age=18))[:, 1], atol=1e-12)


def test_a_classifier_without_probabilities_and_one_fitted_to_an_array(loans):
    y, numbers = bank(loans) >= 0.5, loans[["age", "risk"]].to_numpy()
    machine = pipeline(LinearSVC()).fit(loans, y)
    assert not machine.predict(search(machine, loans[y][:3], loans, positive=False)[list(loans)]).any()
    model = LogisticRegression().fit(numbers, loans["age"] > 40)
    assert model.predict(search(model, numbers[:6], numbers)[[0, 1]].to_numpy()).all()


def test_a_threshold_is_met_closely(loans):
    found = search(lambda f: f["income"] >= 61_234.5, loans.nsmallest(1, "income"), loans, generations=50)
    assert found["o3"][0] == 1
    assert 61_234.5 <= found["income"][0] < 61_300


def test_constraints_hold_and_whole_numbers_stay_whole(loans):
    loans = loans.assign(age=loans["age"].astype(float))
    rows = loans[bank(loans) < 0.5][:25]
    limits = {"bounds": {"income": (30_000, 120_000), "age": (None, 60)}, "allowed": {"job": ["clerk", "nurse"]}}
    found = search(bank, rows, loans, fixed="risk", directions={"age": "up"}, **limits)
    assert_sound(found, rows, loans, bank)
    before = rows.loc[found["row"]].reset_index()
    assert found["risk"].to_numpy().tobytes() == before["risk"].to_numpy().tobytes()
    assert found["age"].between(before["age"], 60).all()
    assert found["income"].between(30_000, 120_000).all()
    assert set(found["job"]) == {"clerk", "nurse"}
    assert found.round({"age": 0, "income": 2}).equals(found)
    assert found.attrs["not_found"] == rows.index[rows["age"] > 60].tolist() != []


@pytest.mark.parametrize("model", [NaiveBayes(), FairForestClassifier(5, theta=0), pipeline(LogisticRegression())])
def test_numbers_that_are_codes_take_only_values_that_occur(loans, model):
    loans = loans.assign(income=(loans["income"] // 20_000 * 20_000).where(loans.index % 9 > 0))
    model.fit(loans, bank(loans) >= 0.5)
    found = search(model, loans[:12], loans, categorical="income")
    assert set(found["income"].dropna()) <= set(loans["income"])
    np.testing.assert_allclose(found["score"], model.predict_proba(found[list(loans)])[:, 1], atol=1e-12)


def test_an_ordered_category_moves_one_way():
    grades = pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True)
    people = pd.DataFrame({"grade": pd.Series(["mid", "low", "top", "high"], dtype=grades)})
    for way, expected in (("up", {"high", "top"}), ("down", {"low"})):
        found = search(lambda f: f["grade"] != "mid", people[:1], people, directions={"grade": way})
        assert (set(found["grade"]), found["grade"].dtype) == (expected, grades)


def test_an_outcome_that_depends_on_a_fixed_column_ends_within_the_budget(loans):
    asked = []

    def men_only(frame):
        asked.append(len(frame))
        return frame["sex"] == "m"

    row = loans[loans["sex"] == "f"][:1]
    with pytest.warns(UserWarning, match="no counterfactual was found"):
        found = search(men_only, row, loans, fixed=["sex"], generations=50)
    assert found.empty
    assert found.attrs["not_found"] == row.index.tolist()
    assert found[list(loans)].dtypes.equals(loans.dtypes)
    assert len(asked) <= 60
    assert sum(asked) < 30_000
    assert search(men_only, row, loans, fixed=list(loans)).empty


def test_an_all_categorical_table_gives_the_whole_true_front():
    every = pd.MultiIndex.from_product([list("abc")] * 4, names=list("wxyz")).to_frame(index=False)
    reference, row = every.sample(12, random_state=0), every[:1]

    def model(frame):
        return (frame["w"] == "c") & (frame["x"] != "a")

    valid = every[model(every)]
    o3, o4 = shares(valid, row, every).sum(axis=2)[:, 0], shares(valid, reference, every).sum(axis=2).min(axis=1)
    dominated = ((o3[:, None] <= o3) & (o4[:, None] <= o4) & (o3[:, None] + o4[:, None] < o3 + o4)).any(axis=0)
    found = search(model, row, reference)
    assert sorted(found[list(every)].sum(axis=1)) == sorted(valid[~dominated].sum(axis=1))


@pytest.mark.parametrize("model", [NaiveBayes(), pipeline(LogisticRegression())])
def test_missing_values_and_unseen_categories(loans, model):
    model.fit(loans, bank(loans) >= 0.5)
    reference = loans.mask(np.random.default_rng(0).random(loans.shape) < 0.05)
    rows = loans.nsmallest(3, "income").assign(risk=[np.nan, 0.9, np.nan], job=[None, "diver", "clerk"])
    found = search(model, rows, reference)
    assert_sound(found, rows, reference, lambda frame: model.predict_proba(frame)[:, 1])
    was_missing = rows.loc[found["row"]].isna().to_numpy()
    assert (found[list(loans)].isna().to_numpy() <= was_missing).all()
    assert found["risk"].isna().any()
    assert "diver" in set(found["job"])

    blank = rows[:1].assign(job=np.nan)
    assert set(search(lambda frame: frame["job"] == "pilot", blank, loans)["job"]) == {"pilot"}


def test_every_dtype_reaches_the_model_and_comes_back():
    random = np.random.default_rng(0)
    whole = random.integers(0, 100, 200)
    people = pd.DataFrame(
        {
            "tiny": whole.astype(np.uint8),
            "single": random.random(200, np.float32),
            "nullable": pd.array(np.where(whole < 10, None, whole), "Int64"),
            "arrow": pd.array(random.random(200), "float64[pyarrow]"),
            "flag": whole % 2 == 0,
            "objects": pd.Series(random.choice(np.array(["A", "a ", None]), 200), dtype=object),
            "category": pd.Categorical(random.choice([3, 1, 2], 200)),
            "date": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(whole, "D"),
            "id": 2**60 + np.arange(200),
            7: random.choice([10, 20, 40], 200),
        }
    )

    def model(frame):
        assert frame.dtypes.equals(people.dtypes)
        assert set(frame["id"]) <= set(people["id"])
        assert set(frame["objects"]) <= {"A", "a ", None}
        assert set(frame[7]) <= {10, 20, 40}
        return (frame["single"] > 0.7) & (frame["objects"] == "a ") & frame["flag"] & (frame["tiny"] > 200)

    found = search(model, people[:8], people, bounds={"tiny": (0, 1000)}, categorical=[7], fixed=["id"])
    assert found["row"].nunique() == 8
    assert model(found[list(people)]).all()
    assert found["id"].tolist() == people["id"][found["row"]].tolist()


def test_rows_need_not_share_the_references_dtypes(loans):
    row = loans[:1].assign(income=11_000, job=pd.Categorical(["clerk"]))
    found = search(lambda f: (f["job"] == "pilot") & (f["income"] > 50_000), row, loans)
    assert (found["income"].dtype, found["job"].dtype, found["job"][0]) == (np.int64, "category", "pilot")
    one = loans[bank(loans) < 0.5][:1]
    pd.testing.assert_frame_equal(search(bank, one.iloc[0], loans), search(bank, one, loans))


def test_names_that_collide_and_odd_indexes(loans):
    names = {"age": "row", "income": "score", "risk": "o1", "job": "o1_"}
    renamed = loans.rename(columns=names)
    rows = renamed.nsmallest(2, "score").set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 1)]))
    found = search(lambda f: f["score"] > 5e4, rows, renamed, most=1)
    assert list(found) == [*renamed, "row_", "score_", "o1__", "o2", "o3", "o4"]
    assert found["row_"].tolist() == [("a", 1), ("b", 1)]
    assert (found["score"] > 5e4).all()
    with pytest.warns(UserWarning, match="positions"):
        found = search(lambda f: f["score"] > 5e4, rows.set_axis(["x", "x"]), renamed, most=1)
    assert found["row_"].tolist() == [0, 1]


def test_columns_that_the_model_ignores_never_change(loans):
    model = NaiveBayes(sensitive="sex").fit(loans, bank(loans) >= 0.5)
    rows = loans[:10].assign(note=[[n] for n in range(10)]).iloc[:, ::-1]
    found = search(model, rows, loans, fixed=["note"])
    assert found[["sex", "note"]].equals(rows.loc[found["row"], ["sex", "note"]].reset_index(drop=True))


def test_sensitive_attributes_may_come_apart_or_as_columns(people):
    X, y, S = people
    model = FairBayesianNetwork().fit(X, y, sensitive_features=S)
    apart = search(model, X[:6], X, sensitive_features=S[:6].to_numpy())
    joined = search(model, X.join(S)[:6], X.join(S), fixed=list(S))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = search(make_pipeline(model), X[:6], X, sensitive_features=S[:6])
    pd.testing.assert_frame_equal(routed, apart)
    for found in (apart, joined):
        assert found[list(S)].equals(S.loc[found["row"]].reset_index(drop=True))
        assert model.predict(found[list(X)], sensitive_features=found[list(S)]).all()
    with pytest.raises(InputError, match="pass sensitive_features"):
        search(model, X[:6], X)


def test_a_rows_result_does_not_depend_on_its_company(loans):
    model = NaiveBayes().fit(loans, bank(loans) >= 0.5)
    rows = loans.nsmallest(3, "income").assign(job=["actor", "clerk", "diver"])
    together, alone = search(model, rows, loans), search(model, rows[2:], loans)
    pd.testing.assert_frame_equal(together[together["row"] == rows.index[2]].reset_index(drop=True), alone)
    assert not alone.equals(search(model, rows[2:], loans, random_state=1))


def test_more_populations_only_improve_the_front_and_most_thins_it(loans):
    row = loans.loc[[bank(loans).idxmin()]]
    one, several = search(bank, row, loans), search(bank, row, loans, populations=4)
    assert_sound(several, row, loans, bank)
    assert (several[OBJECTIVES].to_numpy()[:, None] <= one[OBJECTIVES].to_numpy()).all(axis=2).any(axis=0).all()
    assert not several.equals(one)
    few = search(bank, row, loans, most=3)
    assert len(few) == len(few.merge(one)) == 3
    assert few.iloc[0].equals(one.iloc[0])


@pytest.mark.long
def test_workers_give_the_same_output_and_show_progress(loans, capsys):
    model = pipeline(LogisticRegression()).fit(loans, bank(loans) >= 0.5)
    options = {"populations": 2, "generations": 2, "population": 10}
    here = search(lambda f: model.predict_proba(f)[:, 1], loans[:60], loans, workers=0, **options)
    on_ray = search(lambda f: model.predict_proba(f)[:, 1], loans[:60], loans, workers=2, progress=True, **options)
    pd.testing.assert_frame_equal(on_ray, here, check_exact=True)
    assert f"Starting {2 * here['row'].nunique()}" in capsys.readouterr().err


def test_ray_starts_only_for_long_work_that_can_be_sent(loans, monkeypatch):
    opened, open_pool, lock = [], dispatch.open_pool, threading.Lock()
    monkeypatch.setattr(dispatch, "open_pool", lambda workers, _: opened.append(workers) or open_pool(0))
    monkeypatch.setattr(fanout, "cores", lambda: 2)
    monkeypatch.setattr(dispatch, "_MOST_SECONDS_HERE", 0)
    quick = search(bank, loans[:12], loans, generations=0)
    monkeypatch.setattr(fanout, "_SECONDS_WORTH_RAY", 0)
    assert search(bank, loans[:12], loans, generations=0).equals(quick)
    assert search(lambda f: lock and bank(f), loans[:12], loans, generations=0).equals(quick)
    assert opened == [None]
    with pytest.raises(InputError, match="cannot be sent"):
        search(lambda f: lock and bank(f), loans[:12], loans, workers=1)
    monkeypatch.setattr(dispatch, "work", lambda *_: Lost("KeyError: 'age'"))
    with pytest.raises(ClusterError, match="KeyError"):
        search(bank, loans[:12], loans, workers=1)


def test_what_a_search_raises_in_this_process_reaches_the_caller(loans, monkeypatch):
    monkeypatch.setattr(fanout.Searcher, "search", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        search(bank, loans[:12], loans)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["sx"]}, "Did you mean 'sex'"),
        ({"bounds": {"job": (0, 1)}}, "holds categories"),
        ({"bounds": {"age": (50, 20)}}, "above the most"),
        ({"bounds": [("age", 1, 2)]}, "dict by column"),
        ({"bounds": {"age": (1, 2)}, "fixed": "age"}, "both fixed"),
        ({"allowed": {"job": ["pilt"]}}, "Did you mean 'pilot'"),
        ({"allowed": {"age": [30]}}, "holds numbers"),
        ({"directions": {"job": "up"}}, "no order"),
        ({"directions": {"age": "higher"}}, "'up' or 'down'"),
        ({"wanted": (0.9, 0.1)}, "lowest and a highest"),
        ({"population": 1}, "population"),
        ({"workers": -1}, "workers"),
        ({"random_state": "x"}, "random_state"),
        ({"model": 3}, "fitted classifier or a function"),
        ({"model": LogisticRegression()}, "not been fitted"),
        ({"model": lambda f: f["age"]}, "from 0 to 1"),
        ({"model": lambda f: f["age"] * np.nan}, "from 0 to 1"),
        ({"model": lambda f: f["job"]}, "numbers as scores"),
        ({"model": lambda f: np.ones((len(f), 2))}, "one score per row"),
        ({"rows": pd.DataFrame({"age": []})}, "no rows"),
        ({"rows": "loans.csv"}, "should be a DataFrame"),
        ({"reference": pd.DataFrame({"age": [1]})}, "reference should have"),
    ],
)
def test_bad_input_is_named(loans, options, message):
    with pytest.raises(InputError, match=message):
        search(**{"model": bank, "rows": loans[:3], "reference": loans} | options)


def test_the_favourable_class_must_be_clear(loans):
    model = NaiveBayes().fit(loans, loans["job"].where(loans["job"] == "pilot", "other"))
    for positive in (None, "nurse"):
        with pytest.raises(InputError, match="favourable one"):
            search(model, loans[:1], loans, positive=positive)


def test_the_audit_finds_a_planted_difference_and_no_other(loans):
    loans = loans.assign(side=np.arange(500) % 2)

    def model(frame):
        """Men need an income. Women need to be pilots too, and young."""
        return (frame["income"] > 7e4) & ((frame["sex"] == "m") | ((frame["job"] == "pilot") & (frame["age"] < 50)))

    rows = loans[:150].set_axis(range(1000, 1150))
    audit = explain.recourse_audit(model, rows, loans, sensitive=["sex", "side"], fixed=["age"], generations=0)
    rejected, is_woman = ~model(rows), rows["sex"] == "f"
    helped = rejected & ~(is_woman & (rows["age"] >= 50))
    changes = ((rows["income"] <= 7e4).astype(int) + (is_woman & (rows["job"] != "pilot"))).where(helped)
    flips = model(rows.assign(sex="f")) != model(rows.assign(sex="m"))
    pd.testing.assert_series_equal(audit.rows["changes"], changes, check_names=False)
    assert audit.rows["status"].value_counts()["not_found"] == (rejected & ~helped).sum()

    groups, tests = audit.groups.set_index(["attribute", "group"]), audit.tests.set_index(["attribute", "measure"])
    women = groups.loc["sex", "f"]
    assert women["share_found"] == pytest.approx(helped[rejected & is_woman].mean())
    assert women["mean_changes"] == pytest.approx(changes[is_woman].mean())
    assert women["flip_rate"] == pytest.approx(flips[is_woman].mean())
    assert women["rejected_flip_rate"] == pytest.approx(flips[rejected & is_woman].mean())
    assert groups.loc["sex", "m"][["share_found", "mean_changes", "rejected_flip_rate"]].tolist() == [1, 1, 0]
    assert (groups.loc["side", "flip_rate"] == 0).all()
    expected = stats.kruskal(changes[is_woman].dropna(), changes[~is_woman].dropna()).pvalue
    assert tests.loc[("sex", "changes"), "p_value"] == pytest.approx(expected)
    assert tests.loc[("sex", "changes"), "highest"] == tests.loc[("sex", "share_found"), "lowest"] == "f"
    assert (tests.loc["sex", "p_adjusted"] < 0.01).all()
    assert (tests.loc["side", "p_adjusted"] > 0.05).all()


def test_the_audit_of_a_model_that_never_sees_the_groups(people):
    X, y, S = people
    model = FairForestClassifier(5, random_state=0).fit(X, y, sensitive_features=S)
    groups = S[:40].assign(race=S["race"][:40].where(S.index[:40] > 2))
    audit = explain.recourse_audit(model, X[:40], X, sensitive_features=groups, generations=0)
    assert (audit.groups["flip_rate"] == 0).all()
    assert audit.groups.groupby("attribute")["rejected"].sum().tolist() == [(model.predict(X[:40]) == 0).sum()] * 2
    assert "(missing)" in set(audit.groups["group"])
    nobody = explain.recourse_audit(model, X[:40], X, sensitive_features=groups, wanted=(0, 1))
    assert nobody.tests["p_value"].isna().all()
    with pytest.raises(InputError, match="sensitive="):
        explain.recourse_audit(model, X[:40], X)
