"""polars and Arrow tables give what a DataFrame gives, with their names."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import run_here, untimed
from own_data import job_for

import forseti_dist
from forseti_dist import InputError, explain, models
from forseti_dist.metrics import fairness_report, group_rates, make_scorer


class Streams:
    """Another library's table, which has only Arrow's interface."""

    def __init__(self, frame):
        self.__arrow_c_stream__ = pa.table(frame).__arrow_c_stream__


TABLES = {
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.table,
    "batch": pa.record_batch,
    "stream": Streams,
}
COLUMNS = {"polars": pl.from_pandas, "array": pa.array, "chunked": lambda values: pa.chunked_array([values])}
each_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
each_column = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)


@pytest.fixture
def scored(loans):
    return loans.assign(p=np.random.default_rng(0).random(len(loans)), area=loans["insurance"].astype("category"))


@each_table
def test_audits_comparisons_and_studies(scored, table, tmp_path):
    roles = {"label": "approved", "positive": "yes", "sensitive": ["sex", "area"], "score": "p", "draws": 0}
    pd.testing.assert_frame_equal(*(forseti_dist.audit(each, **roles).groups for each in (table(scored), scored)))
    results = scored[["p"]].assign(repetition=scored.index // 2, model=["a", "b"] * 120)
    pd.testing.assert_frame_equal(*(forseti_dist.compare(each).summary for each in (table(results), results)))
    job = job_for(scored) | {"repetitions": 2}
    expected = run_here(job, tmp_path / "pandas").results
    job["data"]["frame"] = table(scored)
    pd.testing.assert_frame_equal(untimed(run_here(job, tmp_path / "other").results), untimed(expected))


@each_table
@each_column
def test_metrics_keep_the_names(scored, table, column):
    y, p, groups, features = scored["approved"], scored["p"], scored[["sex", "area"]], scored[["age", "insurance"]]
    found = fairness_report(
        column(y), column(p), sensitive_features=table(groups), positive="yes", features=table(features)
    )
    assert found == fairness_report(y, p, sensitive_features=groups, positive="yes", features=features)
    assert {"sp_sex", "sp_area", "consistency"} <= found.keys()
    pd.testing.assert_frame_equal(
        group_rates(table(y.to_frame()), column(p), sensitive_features=table(groups), positive="yes"),
        group_rates(y, p, sensitive_features=groups, positive="yes"),
    )


@each_column
def test_a_column_pairs_by_position_with_any_index(scored, column):
    rows = scored.sample(frac=1, random_state=0)
    y, p, sex = rows["approved"] == "yes", rows["p"], rows["sex"]
    both = {"area": rows["area"], "sex": column(sex)}
    expected = fairness_report(y, p, sensitive_features=rows[["area", "sex"]])
    assert fairness_report(y, column(p), sensitive_features=both) == expected
    name = "sp_sex" if column is pl.from_pandas else "sp_sensitive"
    assert fairness_report(y, p, sensitive_features=column(sex))[name] == expected["sp_sex"]


@each_table
@pytest.mark.parametrize("apart", [False, True])
def test_estimators_and_scorers(scored, table, apart):
    X, y, S = scored[["income", "age", "area", "sex"]], scored["approved"], scored[["sex"]]
    named = {} if apart else {"sensitive": "sex"}
    scorer = make_scorer("sp_sex", positive="yes", **named)

    def results(table, column):
        passed = {"sensitive_features": table(S)} if apart else {}
        model = models.TreeAugmentedNaiveBayes(**named).fit(table(X), column(y), **passed)
        assert model.feature_names_in_.tolist() == list(X)
        return [
            model.predict_proba(table(X[X.columns[::-1]]), **passed).tolist(),
            model.predict(table(X), **passed).tolist(),
            model.score(table(X), column(y), **passed),
            model.fairness_interval(table(X), column(y), positive="yes", draws=5, **passed).to_dict(),
            scorer(model, table(X), column(y), **passed),
        ]

    assert results(table, pl.from_pandas) == results(pd.DataFrame, pd.Series)


def test_what_is_no_table_is_refused(scored, tmp_path):
    with pytest.raises(InputError, match="polars or Arrow table, not a dict"):
        forseti_dist.compare({"model": ["a"]})
    job = job_for(scored)
    job["data"]["frame"] = pl.from_pandas(scored["p"])
    with pytest.raises(InputError, match="takes a pandas, polars or Arrow table"):
        run_here(job, tmp_path)


@pytest.mark.filterwarnings("ignore:the outcome is already")
def test_explanations_take_polars_tables(people):
    X, y, S = people
    model = models.NaiveBayes().fit(X, y)

    def explained(X, y, S):
        yield explain.permutation_importance(model, X, y, metric="sp_gender", sensitive_features=S, repeats=2)
        yield explain.counterfactuals(model, X[:4], X, generations=2, workers=0)
        yield explain.ice(model, X, "x1").individual
        yield explain.correlations(X, y, sensitive_features=S)

    for ours, theirs in zip(explained(X, y, S), explained(*map(pl.from_pandas, people)), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
