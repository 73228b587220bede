"""A job on a table of one's own: roles, groups, filters and splits, and `forseti init`."""

import datetime
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import FEW_TREES, run_here, untimed
from own_data import columns_of, job_for, planned
from ruamel.yaml import YAML
from sklearn.metrics import accuracy_score

from forseti_dist import InputError, datasets
from forseti_dist.data import table as tables
from forseti_dist.data.public import DATASETS
from forseti_dist.job.document import JobDocument
from forseti_dist.job.schema import Job
from forseti_dist.models import NaiveBayes


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        ("no", "yes", "Yes"),
        ("no", "yes", True),
        (False, True, None),
        (False, True, "yes"),
        ("FALSE", "TRUE", None),
        (0, 1, None),
        (-1, 1, None),
        (1, 2, 2),
        (1, 0, 0),
        (2.0, 1.0, 1),
        (0.2, 0.7, {"above": 0.5}),
        ("c", "a", ["a"]),
    ],
)
def test_any_spelling_of_the_label_gives_the_same_table(loans, no, yes, positive):
    table = loans.assign(approved=loans["approved"].map({"no": no, "yes": yes}))
    assert planned(table, positive=positive)[0].sha256 == planned(loans)[0].sha256


def three_classes(table):
    return table.assign(approved=table["approved"].mask(table.index < 9, "maybe"))


@pytest.mark.parametrize(
    ("edit", "data", "message"),
    [
        (None, {"positive": None}, "data.positive: say which of the labels 'no', 'yes' is the favourable one"),
        (lambda t: t.replace({"no": 1, "yes": 2}), {"positive": None}, "say which of the labels '1', '2'"),
        (None, {"positive": "yess"}, "'yess' matches no row of 'approved'.*Did you mean 'yes'"),
        (lambda t: t.assign(approved="yes"), {}, "only one class"),
        (three_classes, {}, "has 3: 'no', 'yes', 'maybe'.*`positive`"),
        (None, {"label": "age", "positive": {"above": 99}}, "in no row"),
        (None, {"positive": {"above": 1}}, "'approved' should hold numbers"),
        (lambda t: t.assign(sex="f"), {}, "data.sensitive.0: 'sex' has one group only"),
        (None, {"sensitive": ["sex", "age"]}, "data.sensitive.1: 'age' holds numbers.*`groups`"),
        (None, {"sensitive": "secks"}, "unknown column 'secks'. Did you mean 'sex'"),
        (None, {"drop": ["incme"]}, "data.drop.0: unknown column 'incme'. Did you mean 'income'"),
        (None, {"features": ["approved"]}, "is the label"),
        (None, {"drop": ["income", "age", "insurance", "region"]}, "no column is left"),
        (None, {"where": {"insurance": "Privat"}}, "data.where.insurance: 'Privat' matches no row"),
        (None, {"where": {"age": {"above": 99}}}, "no row is left"),
        (None, {"groups": {"age": {"young": {"below": 30}}}}, "no group takes the value"),
        (None, {"groups": {"age": {"a": {"below": 40}, "b": {"above": 30}}}}, "both 'a' and 'b'"),
        (None, {"groups": {"age": [60, 25]}}, "rising cut points"),
        (None, {"rows": 1000}, "the table has 240"),
        (None, {"label": None}, "needs `label`"),
    ],
)
def test_a_mistake_is_named_through_python_and_the_command(loans, forseti, tmp_path, edit, data, message):
    (edit or (lambda t: t))(loans).to_csv(tmp_path / "t.csv", index=False)
    YAML().dump(job_for("t.csv", **data), tmp_path / "job.yaml")
    with pytest.raises(InputError, match=message) as raised:
        run_here("job.yaml", "out")
    result = forseti("run", "job.yaml")
    assert (result.exit_code, result.stderr) == (2, f"Error: {raised.value}\n")
    assert str(raised.value).startswith("job.yaml:")
    assert not (tmp_path / "out").exists()


def test_an_unquoted_yes_and_a_path_beside_the_job(loans, forseti, tmp_path):
    (tmp_path / "project").mkdir()
    loans.to_csv(tmp_path / "project/loans.csv", index=False)
    text = "data: {path: loans.csv, label: approved, positive: yes, sensitive: sex}\nmodels: {nb: {kind: naive_bayes}}"
    (tmp_path / "project/job.yaml").write_text(text)
    assert forseti("run", "project/job.yaml", "--workers", "0", "--set", "repetitions=12").exit_code == 0
    found = untimed(pd.read_parquet("runs/job/results.parquet"))
    pd.testing.assert_frame_equal(found, untimed(run_here(job_for(loans, name="loans"), "python").results))
    again = run_here("runs/job/resolved-job.yaml", "again")
    pd.testing.assert_frame_equal(found, untimed(again.results))


def test_groups_filters_and_what_the_run_records(loans, tmp_path):
    table = three_classes(loans).assign(when=pd.date_range("2024-01-01", periods=240))
    table.loc[10:12, "approved"], table.loc[20:24, "sex"], table.loc[30, "sex"] = None, None, " mALE"
    data = {
        "positive": ["yes", "maybe"],
        "sensitive": ["sex", "age", "insurance", "region"],
        "groups": {"age": [25, 60], "insurance": {"uninsured": ["none", "NA"]}},
        "where": {"region": {"other_than": 4}, "when": {"below": datetime.date(2024, 8, 1)}},
    }
    kept = table[table["approved"].notna() & (table["region"] != 4) & (table["when"] < "2024-08-01")]
    found = planned(table, **data)[1].rows.table
    assert found.label.tolist() == (kept["approved"] != "no").tolist()
    sex, age, insurance, region = (np.array(column.levels)[column.values].tolist() for column in found.sensitive)
    assert sex == kept["sex"].str.strip().str.title().fillna("(missing)").tolist()
    assert age == pd.cut(kept["age"], [0, 25, 60, 99], labels=["up to 25", "over 25 up to 60", "over 60"]).tolist()
    assert (set(insurance), set(region)) == ({"uninsured", "Privé"}, {"1", "2", "3"})

    with pytest.warns(UserWarning, match="too few to judge|left out of"):
        run_here(job_for(table, **data), tmp_path)
    notes = " ".join(json.loads((tmp_path / "blueprint.json").read_text("utf-8"))["datasets"][0]["notes"])
    for part in ("Read 240 rows", "3 rows without a label", "'region'", "Grouped 'age'", f"Using {len(kept)} rows"):
        assert part in notes


def test_codes_missing_marks_and_case(loans):
    table = loans.assign(grade=np.resize(["a", "A", "b"], 240), code=np.resize(["007", "7"], 240))
    table["region"] = table["region"].mask(table.index < 3)
    columns = columns_of(table, categories=["region", "code"], keep_case="grade", missing={"age": [18]})
    assert [columns[name].levels for name in ("region", "code", "grade")] == [
        ("1", "2", "3", "4"),
        ("007", "7"),
        ("A", "a", "b"),
    ]
    assert np.isnan(columns["age"].values).tolist() == (loans["age"] == 18).tolist()
    assert "read 'a' as 'A'" in " ".join(planned(table)[0].notes)


@pytest.mark.parametrize("index", [lambda n: np.arange(n)[::-1], lambda n: np.arange(n) * 7, np.zeros])
def test_a_dataframes_index_changes_nothing_and_the_frame_is_left_alone(loans, index):
    table = loans.set_axis(index(len(loans)))
    before = table.copy()
    assert planned(table)[0].sha256 == planned(loans)[0].sha256
    pd.testing.assert_frame_equal(table, before)


def test_every_model_runs_on_a_table_with_every_kind_of_trouble(loans, tmp_path):
    table = pd.concat([loans] * 250, ignore_index=True)
    table["text"] = [f"t{row % 50_000}" for row in table.index]
    table.loc[:3, "income"], table.loc[5, "sex"] = [np.inf, -np.inf, 1e300, 0], "Other"
    table.loc[6:45, ["sex", "approved"]] = ["Never approved", "no"]
    kinds = ["naive_bayes", "fair_bn", "3dbn", "fair_tree", "n_nb", "logistic", "group_threshold", "labels"]
    with pytest.warns(UserWarning, match="identifier|too few|left out") as told:
        study = run_here(job_for(table), tmp_path, repetitions=2, models={kind: {"kind": kind} for kind in kinds})
    assert study.failures.empty
    assert study.results.query("model == 'labels'")[["eo", "eodd"]].eq(0).all(axis=None)
    messages = " ".join(str(warning.message) for warning in told)
    for part in (
        "'text' looks like an identifier",
        "'Other': fewer than 30",
        "'Never approved', 'Other': no favourable",
    ):
        assert part in messages


def test_identifiers_and_leaks_are_named_and_honest_columns_are_not(loans):
    random, is_yes = np.random.default_rng(0), loans["approved"] == "yes"
    table = loans.assign(
        running=random.permutation(240) + 1000,
        customer_id=random.integers(0, 10**6, 80).repeat(3),
        name=[f"person {row}" for row in range(240)],
        paid_out=is_yes * random.uniform(100, 900, 240),
        refused_on=np.where(is_yes, np.nan, random.random(240)),
        letter=is_yes.map({True: "offer", False: "regret"}),
        salary=random.integers(20_000, 900_000, 240),
    )
    named = {message.split("'")[1]: "identifier" in message for message in planned(table)[0].warnings}
    assert named == dict.fromkeys(["running", "customer_id", "name"], True) | dict.fromkeys(
        ["paid_out", "refused_on", "letter"], False
    )


def numbered(loans):
    return loans.assign(a_row=np.arange(len(loans)) + 0.5, person=np.random.default_rng(0).integers(0, 60, len(loans)))


def rows_of(table):
    return table.features[0].values.astype(int)


@pytest.mark.parametrize("group", [None, "person"])
def test_folds_are_stratified_partitions_that_keep_a_person_together(loans, group):
    table = numbered(loans)
    record, data = planned(table, {"folds": 3, "group": group})
    assert ("person" in record.numbers) == (group is None)
    tests = [data.split(repetition)[1] for repetition in range(6)]
    for partition in (tests[:3], tests[3:]):
        assert sorted(np.concatenate(list(map(rows_of, partition)))) == list(range(240))
        for test in partition:
            assert len(test.label) == pytest.approx(80, abs=8 if group else 1)
            assert test.label.mean() == pytest.approx((loans["approved"] == "yes").mean(), abs=0.1 if group else 0.01)
        if group:
            assert sum(table["person"][rows_of(test)].nunique() for test in partition) == table["person"].nunique()
    assert set(rows_of(tests[0])) != set(rows_of(tests[3]))


@pytest.mark.parametrize("repetition", range(5))
def test_no_person_is_in_two_of_training_validation_and_test(loans, repetition):
    table = numbered(loans)
    data = planned(table, {"group": "person"})[1]
    parts = *data.split(repetition, validates=True)[:2], data.split(repetition)[1]
    assert sum(table["person"][rows_of(part)].nunique() for part in parts) == table["person"].nunique()
    assert sum(len(part.label) for part in parts) == 240


def test_a_fixed_test_file_is_scored_as_it_is_and_tested_by_resampling(loans, tmp_path):
    train, test = loans[:160], loans[160:].replace("Privé", "Unseen")
    test[test.columns[::-1]].to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
    job = job_for(train, {"test_file": tmp_path / "test.csv"}) | {"repetitions": 200}
    job["models"]["labels"], job["hypotheses"] = (
        {"kind": "labels"},
        [{"metric": "accuracy", "better": "labels", "than": "nb"}],
    )
    study = run_here(job, tmp_path / "study")
    X, X_test = (part.drop(columns=["sex", "approved"]) for part in (train, test))
    accuracy = accuracy_score(test["approved"], NaiveBayes().fit(X, train["approved"]).predict(X_test))
    found = study.summary.query("model == 'nb' and metric == 'accuracy'").iloc[0]
    error = np.sqrt(accuracy * (1 - accuracy) / 80)
    assert (found["mean"], found["sd"]) == (pytest.approx(accuracy), pytest.approx(error, rel=0.15))
    assert study.tests.loc[0, ["test", "effect"]].tolist() == ["bootstrap", pytest.approx(1 - accuracy)]
    # Other training rows add to the doubt that the test rows leave.
    assert 1 < (accuracy - 1) / error / study.tests.loc[0, "statistic"] < 1.4

    test.drop(columns="age").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match=r"test\.csv has no column 'age'"):
        run_here(job, tmp_path / "study")


def test_large_tables_are_split_without_copies_to_the_same_results(loans, tmp_path, monkeypatch):
    job = job_for(loans) | {"models": {kind: {"kind": kind} for kind in ("fair_bn", "fair_tree", "group_threshold")}}
    copied = run_here(job, tmp_path / "copied").results
    monkeypatch.setattr(tables, "_MOST_ROWS_COPIED", 10)
    pd.testing.assert_frame_equal(untimed(run_here(job, tmp_path / "viewed").results), untimed(copied))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda t: t, {"label": "approved", "positive": "yes", "sensitive": ["sex"]}),
        (
            lambda t: t.rename(columns={"approved": "Defaulted", "sex": "#: x"}).iloc[:, ::-1],
            {"label": "Defaulted", "positive": "no", "sensitive": ["#: x"]},
        ),
        (
            lambda t: t.drop(columns="sex").assign(
                **{"id: no": range(240)}, income=t["income"].astype(object).fillna("ask")
            ),
            {"sensitive": ["age"], "drop": ["id: no"], "missing": {"income": ["ask"]}},
        ),
        (lambda t: t.drop(columns="approved").assign(grade=t["age"] * 1.5 % 7), {"label": "grade"}),
        (three_classes, {"positive": ["yes"]}),
        (lambda t: three_classes(t).replace("maybe", "N/A"), {"positive": "yes", "missing": {"approved": ["N/A"]}}),
        (lambda t: t.replace({"yes": "Not rejected", "no": "Rejected"}), {"positive": "Not rejected"}),
    ],
)
def test_init_writes_a_job_that_runs(loans, forseti, tmp_path, edit, expected):
    edit(loans).to_csv(tmp_path / "my loans.csv", index=False, sep=";", decimal=",")
    started = forseti("init", "my loans.csv")
    assert "Next: forseti run 'my loans.yaml'" in started.stdout
    data = YAML().load(tmp_path / "my loans.yaml")["data"]
    assert {key: data[key] for key in expected} == expected
    result = forseti("run", "my loans.yaml", "--workers", "0", "--set", "repetitions=2", *FEW_TREES)
    assert result.exit_code == 0
    assert "Fair, or only trivial?" in result.stdout
    assert "failed" not in result.stdout
    assert "exists already" in forseti("init", "my loans.csv").stderr


@pytest.mark.parametrize(
    ("sizes", "attribute", "fairness"), [((2, 5), None, "sp"), ((3, 9), "a", "sp_a"), ((110, 2), "b", "sp_b")]
)
def test_init_writes_a_front_that_needs_no_group_and_can_take_those_that_there_are(forseti, sizes, attribute, fairness):
    random = np.random.default_rng(0)
    groups = {
        name: [f"g{each}" for each in random.integers(size, size=3000)] for name, size in zip("ab", sizes, strict=True)
    }
    pd.DataFrame({**groups, "x": random.random(3000), "y": random.integers(2, size=3000)}).to_csv("t.csv", index=False)
    assert (
        forseti("init", "t.csv", "--label", "y", "--positive", "1", "--sensitive", "a", "--sensitive", "b").exit_code
        == 0
    )
    job = JobDocument.read("t.yaml").validate(Job)
    rules = [arm.learner for arm in job.arms if arm.model == "fair_boosting"]
    assert len(rules) > 3
    assert {(each.attribute, each.predicts_from_sensitive) for each in rules} == {(attribute, False)}
    assert job.fairness == fairness


def test_init_takes_what_it_is_told_and_writes_beside_any_folder(loans, forseti, tmp_path):
    loans.to_csv(tmp_path / "t.csv", index=False, header=False)
    assert "seems to have no header" in forseti("init", "t.csv").stderr
    told = ("--label", "sex", "--positive", "Female", "--sensitive", "region", "--set", f"columns={list(loans)}")
    assert forseti("init", "t.csv", "--out", "jobs/j.yaml", *told).exit_code == 0
    assert run_here("jobs/j.yaml", "out", repetitions=1).blueprint.datasets[0].sensitive == ["region"]


@pytest.mark.parametrize(
    ("name", "features", "positives"),
    [
        ("german", 19, 700),
        ("bank", 14, 4667),
        ("credit", 22, 23364),
        ("law", 9, 18505),
        ("oulad", 8, 14655),
        ("student", 31, 549),
        ("crime", 99, 1872),
    ],
)
def test_the_surveyed_datasets_load_with_their_roles(needs, name, features, positives):
    needs(name)
    with warnings.catch_warnings(action="error"):
        X, y, S, positive = datasets.load(name)
    assert (X.shape, (y == positive).sum()) == ((DATASETS[name].rows, features), positives)
    assert list(S) == DATASETS[name].recipe["sensitive"]
    assert (S.nunique() == 2).all()


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("condition", "rows"), [({"at_most": "2024-01-31"}, 124), ({"above": datetime.date(2024, 1, 31)}, 116)]
)
def test_a_date_in_a_filter_stands_for_its_whole_day(loans, tmp_path, as_text, condition, rows):
    when = pd.Series(pd.date_range("2024-01-01", periods=240, freq="6h"))
    job = job_for(loans.assign(when=when.astype(str) if as_text else when), where={"when": condition})
    dataset = run_here(job, tmp_path).blueprint.datasets[0]
    assert f"Using {rows} rows" in dataset.notes[-1]
    assert "2024-01-31" in " ".join(dataset.notes)
    assert not dataset.warnings


def test_filters_meet_a_day_and_a_float32_value(loans):
    table = loans.assign(day=["31/01/2024", "01/02/2024"] * 120, rate=np.float32([0.1, 0.1, 0.7] * 80))
    where = {"day": datetime.date(2024, 1, 31), "rate": {"at_most": 0.1}}
    assert len(planned(table, where=where)[1].rows.table.label) == 80


@pytest.mark.parametrize("seed", range(15))
def test_few_and_uneven_groups_always_split(loans, seed):
    random = np.random.default_rng(seed)
    groups = int(random.integers(3, 11))
    table = numbered(loans).assign(
        person=[*range(groups), *random.choice(groups, 240 - groups, p=random.dirichlet([1] * groups))]
    )
    record, folds = planned(table, {"folds": groups, "group": "person"})
    assert sorted(table["person"][rows_of(folds.split(n)[1])].unique().item() for n in range(groups)) == list(
        range(groups)
    )
    assert "tests are rough" in " ".join(record.warnings)
    resplits = planned(table, {"test_size": 0.2, "group": "person"})[1]
    assert all(len(resplits.split(n)[1].label) for n in range(20))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t[160:].replace({"Male": "m", "Female": "f"}), "'sex' has only 'm', 'f'"),
        (lambda t: t[160:].assign(age=None), "'age' has no value"),
        (lambda t: t[160:].assign(income="5.123"), "thousands or decimals"),
        (lambda t: t[:160], "the training rows again"),
    ],
)
def test_a_test_file_that_does_not_fit_is_refused(loans, tmp_path, edit, message):
    loans["income"] = loans["income"].fillna(0).astype(int)
    loans[:160].to_csv(tmp_path / "train.csv", index=False)
    edit(loans).to_csv(tmp_path / "test.csv", index=False, sep=";")
    with pytest.raises(InputError, match=message):
        planned(tmp_path / "train.csv", {"test_file": tmp_path / "test.csv"})


def test_init_shows_dates_and_keeps_them(loans, forseti):
    loans.assign(joined=pd.date_range("2024-01-01", periods=240).strftime("%d.%m.%Y")).to_csv("t.csv", index=False)
    printed = forseti("init", "t.csv").stdout
    assert "dates from 2024 to 2024" in printed
    assert "Left out 'joined'" not in printed
