"""Tests respect what rows share: one table under several entries, copies, a fixed test file, earlier looks."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from own_data import job_for, planned
from rules import job_of, ruled
from scipy import stats

import forseti_dist
from forseti_dist.analysis.looks import share_of_alpha
from forseti_dist.data.public import DATASETS


def measured(rows, seed=0, columns=5):
    """Continuous columns, and a noisy label."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    merit = table["x0"] + table.iloc[:, -1] + random.normal(0, 1.5, rows)
    return table.assign(sex=random.choice(["f", "m"], rows), approved=np.where(merit > 0, "yes", "no"))


def tables_of(entries, tmp_path):
    job = job_for(measured(20)) | {"repetitions": 1}
    job["data"] = [job["data"] | {"name": f"d{index}"} | entry for index, entry in enumerate(entries)]
    return run_here(job, tmp_path)


WHOLE = measured(1200).assign(part=np.arange(1200) % 4)


@pytest.mark.parametrize(
    ("entries", "tables"),
    [
        ([{"frame": WHOLE, "rows": rows} for rows in (600, 700, 800, 900)], 1),
        ([{"frame": WHOLE, "features": [f"x{index}"]} for index in range(4)], 1),
        ([{"frame": WHOLE.sample(500, random_state=seed)} for seed in range(4)], 1),
        ([{"frame": WHOLE, "where": {"part": [part, (part + 1) % 4]}} for part in range(4)], 1),
        ([{"frame": WHOLE, "where": {"part": part}} for part in range(4)], 4),
        ([{"frame": measured(500, seed).round()} for seed in range(4)], 4),
        ([{"frame": measured(500, seed)} for seed in (0, 0, 1, 2)], 3),
    ],
    ids=["samples", "columns", "cut beforehand", "overlapping", "disjoint", "coarse", "one twice"],
)
def test_entries_that_share_rows_count_once(entries, tables, tmp_path):
    study = tables_of(entries, tmp_path)
    assert len({dataset.table for dataset in study.blueprint.datasets}) == tables
    assert set(study.ranks["datasets"]) == ({tables} if tables > 2 else set())


def test_six_cuts_of_one_table_name_no_winner_across_datasets(tmp_path):
    job = job_of(ruled([1500, 1500], a=0.4, b=0.4), ("accuracy", "a", "b"), ("accuracy", "b", "a"), repetitions=3)
    job["data"] = [job["data"] | {"name": str(rows), "rows": rows} for rows in range(2500, 3001, 100)]
    study = run_here(job, tmp_path)
    assert "(all)" not in set(study.tests["dataset"]) | set(forseti_dist.compare(study.results, job).tests["dataset"])


def test_the_job_of_the_second_paper_has_nine_tables(needs, tmp_path):
    for name in DATASETS:
        needs(name)
    study = run_here("3dbn", tmp_path, repetitions=1, split={}, models={"nb": {"kind": "naive_bayes"}}, hypotheses=[])
    assert set(study.ranks["datasets"]) == {9}
    assert not any(
        dataset.has_copies for dataset in study.blueprint.datasets if dataset.table in ("adult-sex", "compas-sex")
    )


def test_across_tables_a_rule_with_less_noise_is_not_the_fairer(tmp_path):
    job = job_of(ruled([9, 9], a=0.1, b=0.4, c=0.4), ("sp", "a", "b"), ("sp", "b", "c"), repetitions=5)
    tables = (ruled([900, 700, 40, 20, 10], seed, a=0.1, b=0.4, c=[0.6, 0.2, 0.4, 0.4, 0.4]) for seed in range(8))
    job["data"] = [job["data"] | {"name": f"d{index}", "frame": table} for index, table in enumerate(tables)]
    across = run_here(job, tmp_path).tests.query("dataset == '(all)'")
    assert across["p_value"].iloc[0] < 0.01
    assert across["outcome"].tolist() == ["not shown", "better"]


def across(tmp_path, tables, sizes, hypothesis, margin=None, **rates):
    job = job_of(ruled(sizes, **rates), hypothesis, repetitions=8, margin=margin)
    job["data"] = [job["data"] | {"name": f"d{at}", "frame": ruled(sizes, at, **rates)} for at in range(tables)]
    return run_here(job, tmp_path).tests.iloc[-1]


def test_tables_that_are_too_small_to_show_a_gap_do_not_show_equivalence(tmp_path):
    found = across(tmp_path, 12, [200, 100], ("sp", "a", "b"), 0.02, a=0.4, b=[0.44, 0.36])
    assert found["outcome"] != "equivalent"
    assert found["gap_low"] < -0.06 < found["gap_high"] + 0.05


def test_across_tables_one_badly_served_group_is_not_averaged_away(tmp_path):
    found = across(tmp_path, 6, [1100, *[1000] * 11], ("sp", "a", "b"), a=[*[0.5] * 11, 0.2], b=[0.5, 0.3] * 6)
    assert found["gap_better"] < found["gap_than"]
    assert found["outcome"] == "not shown"
    assert "group that decides" in found["note"]


@pytest.mark.parametrize(("columns", "split"), [(5, {}), (1, {}), (5, {"folds": 3}), (5, {"group": "batch"})])
def test_copies_stay_on_one_side(columns, split, tmp_path):
    once = measured(600, columns=columns)
    thrice = pd.concat([once] * 3)
    if "group" in split:
        thrice["batch"] = np.r_[np.arange(600) // 2, 1000 + np.arange(1200)]
    models = {"tree": {"kind": "decision_tree", "max_depth": 30}}
    clean, copied = (
        run_here(job_for(table, how) | {"models": models}, tmp_path).results.query("model == 'tree'")["accuracy"].mean()
        for table, how in ((once, {}), (thrice, split))
    )
    assert copied == pytest.approx(clean, abs=0.04)


@pytest.mark.parametrize("shape", ["a running number", "a batch", "coarse"])
def test_copies_are_found_although_a_column_differs_or_all_are_coarse(shape):
    once = measured(600)
    once = once.assign(**{name: pd.qcut(once[name], 5, labels=False) for name in once.columns[:5] if shape == "coarse"})
    extra = {"a running number": np.random.default_rng(0).permutation(1800), "a batch": np.arange(1800) // 600}
    thrice = pd.concat([once] * 3).assign(**{"extra": extra[shape]} if shape in extra else {})
    first, second, third = planned(thrice)[1].rows.unit.reshape(3, -1)
    assert (first == second).all()
    assert (first == third).all()
    assert len(set(first)) > 500


def zip_codes():
    """Continuous columns that describe a place, and so are shared by different people."""
    people = measured(3000)
    return (
        measured(400, 1)
        .iloc[np.random.default_rng(0).integers(400, size=3000), :5]
        .reset_index(drop=True)
        .join(people[["sex", "approved"]])
    )


@pytest.mark.parametrize("table", [measured(5000).round(), measured(3000, columns=2).round(1), zip_codes()])
def test_rows_that_are_alike_because_columns_are_coarse_are_no_copies(table):
    assert table.duplicated().mean() > 0.1
    assert planned(table)[1].rows.unit is None


def test_copies_of_test_rows_do_not_train(tmp_path):
    table = measured(600)
    table[300:].to_csv(tmp_path / "test.csv", index=False)
    record, data = planned(table[:400], {"test_file": tmp_path / "test.csv"})
    assert [len(part.label) for part in data.split(0)[:2]] == [300, 300]
    assert any("100 training rows that are also in the test set" in note for note in record.notes)


def with_test_file(tmp_path, seed, rows=3000):
    table = measured(300 + rows, seed, columns=6)
    table["x0"] += table["sex"] == "m"
    table["x5"] += table["sex"] == "m"
    table[300:].to_csv(tmp_path / "test.csv", index=False)
    return job_for(table[:300], {"test_file": tmp_path / "test.csv"})


@pytest.mark.long
def test_on_a_fixed_test_file_the_luck_of_the_training_rows_is_no_win(tmp_path):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    def tree(*columns):
        return make_pipeline(
            make_column_transformer(("passthrough", list(columns))), DecisionTreeClassifier(max_depth=4)
        )

    models, wins = {"a": tree("x0", "x1", "x2"), "b": tree("x5", "x4", "x3")}, 0
    for seed in range(10):
        tests = run_here(
            with_test_file(tmp_path, seed) | {"models": models, "repetitions": 8, "fairness": "sp"}, tmp_path / "study"
        ).tests
        wins += (tests.query("metric == 'sp' and better != 'reference' and than != 'reference'")["p_gap"] <= 0.05).sum()
    assert wins <= 1


def test_on_a_fixed_test_file_the_summary_is_the_mean_over_fits(tmp_path):
    job = with_test_file(tmp_path, 0, 500) | {"models": {"tree": {"kind": "fair_tree", "max_features": 1, "theta": 0}}}
    study = run_here(job, tmp_path / "study")
    fits = study.results["file_accuracy"]
    assert fits.std() > 0.01
    assert fits[0] == study.results["accuracy"][0]
    assert study.summary.query("metric == 'accuracy'")["mean"].item() == pytest.approx(fits.mean())
    assert np.average(study.groups["accuracy"], weights=study.groups["rows"]) == pytest.approx(fits.mean())


def test_a_grown_study_allows_for_its_earlier_looks(job, tmp_path):
    job["models"] = {
        "nb": {"kind": "naive_bayes"},
        "other": {"kind": "naive_bayes", "bins": 6},
        "bn": {"kind": "fair_bn"},
    }
    job["hypotheses"] = [
        {"metric": "f1", "better": better, "than": than} for better, than in (("other", "nb"), ("nb", "bn"))
    ]
    assert run_here(job, tmp_path, repetitions=6).tests["repetitions_needed"].isna().all()
    first = run_here(job, tmp_path, repetitions=10).tests
    assert first[["outcome", "look"]].to_numpy().tolist() == [["not shown", 1], ["better", 1]]
    run_here(job, tmp_path, repetitions=20)
    grown, at_once = (
        run_here(job, folder, repetitions=150).tests
        for folder in (tmp_path, tmp_path.with_name(tmp_path.name + "-new"))
    )
    assert grown["look"].tolist() == [3, 1]
    assert grown["p_adjusted"].tolist() == pytest.approx(
        np.minimum(at_once["p_adjusted"] / [share_of_alpha(3), 1], 1).tolist()
    )


def test_ten_looks_err_at_alpha():
    sizes = 10 * 2 ** np.arange(10)
    z = np.random.default_rng(0).normal(size=(20_000, 10)) * np.sqrt(np.diff(sizes, prepend=0))
    p_values = stats.norm.sf(z.cumsum(axis=1) / np.sqrt(sizes))
    assert (p_values <= 0.05).any(axis=1).mean() > 0.15
    assert (p_values <= 0.05 * np.array([share_of_alpha(look) for look in range(1, 11)])).any(axis=1).mean() < 0.058


def results_of(values, **keys):
    return (
        pd.DataFrame(values)
        .rename_axis("repetition")
        .reset_index()
        .melt("repetition", var_name="model", value_name="accuracy")
        .assign(**keys)
    )


def test_a_model_is_not_ranked_where_it_did_not_run():
    models = {"a": [0.8], "b": [0.7], "c": [0.6]}
    table = pd.concat(results_of(models | {"new": [0.9]} if at < 4 else models, dataset=f"d{at}") for at in range(10))
    ranks = forseti_dist.compare(table, {"design": "resplits"}).ranks
    assert ranks[["model", "datasets"]].to_numpy().tolist() == [["new", 4], ["a", 10], ["b", 10], ["c", 10]]
    assert ranks["p_value"].max() < 0.001


def test_friedmans_test_keeps_its_level_where_results_are_missing():
    from forseti_dist.analysis.across import _friedman, _spread_ranks

    random = np.random.default_rng(0)
    tables = np.where(random.random((500, 12, 4)) < [0.6, 0.2, 0, 0], np.nan, random.random((500, 12, 4)))
    p_values = np.array([_friedman(np.array(list(map(_spread_ranks, table))))[1] for table in tables])
    assert 0.015 < (p_values <= 0.05).mean() < 0.07


@pytest.mark.parametrize("design", ["independent", "resplits"])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_float32_copy_ties_with_its_original(design, as_text):
    values = np.random.default_rng(0).integers(200, 207, 100) / 300
    copy = values.astype(np.float32).astype(str if as_text else float).astype(float)
    table = pd.concat(results_of({"a": values, "copy": copy}, dataset=name) for name in "xyz")
    study = forseti_dist.compare(table, {"design": design})
    assert (study.tests["p_value"] == 1).all()
    assert set(study.ranks["mean_rank"]) == {1.5}


def test_equal_differences_tie_in_float32_too():
    a = np.array([61, 93, 48, 72, 87, 55, 39, 68]) / 100
    b = a - np.array([2, 2, -2, 2, 4, 4, -2, 6]) / 100
    job = {"design": "independent", "hypotheses": [{"metric": "accuracy", "better": "a", "than": "b"}]}
    table = results_of({"a": a, "b": b})
    for kind in (np.float32, np.float64):
        assert forseti_dist.compare(table.astype({"accuracy": kind}), job).tests["p_value"].item() == 0.0625
