"""Groups are the ones that a job describes, and stay apart."""

import numpy as np
import pandas as pd
import pytest
from helpers import FEW_TREES, run_here
from own_data import columns_of, job_for, planned

import forseti_dist
from forseti_dist import InputError
from forseti_dist.metrics import fairness_report, group_rates

OUTSIDE = [{"below": 25}, {"above": 60}]


def test_a_group_may_be_a_list_of_ranges(loans, forseti):
    expected = np.where(loans["age"].between(25, 60), "middle", "rest").tolist()
    groups = {"age": {"middle": {"at_least": 25, "at_most": 60}, "rest": OUTSIDE}}
    age = columns_of(loans, sensitive="age", groups=groups)["age"]
    assert [age.levels[code] for code in age.values] == expected

    loans.to_csv("t.csv", index=False)
    setting = "groups.age={middle: {at_least: 25, at_most: 60}, rest: [{below: 25}, {above: 60}]}"
    roles = "--label", "approved", "--positive", "yes", "--sensitive", "age", "--set", setting
    audited = forseti("audit", "t.csv", *roles, "--decision", "approved", "--out", "audit")
    assert "rest is below 25 or above 60" in " ".join(audited.output.split())
    assert pd.read_csv("audit/groups.csv")["rows"].tolist() == [expected.count("middle"), expected.count("rest")]
    assert forseti("init", "t.csv", *roles).exit_code == 0
    assert (
        forseti("run", "t.yaml", "--workers", "0", "--set", "repetitions=1", "--out", "study", *FEW_TREES).exit_code
        == 0
    )
    assert set(pd.read_csv("study/groups.csv")["group"]) == {"middle", "rest"}
    again = forseti("run", "study/resolved-job.yaml", "--workers", "0", "--out", "again")
    assert again.exit_code == 0
    assert set(pd.read_csv("again/groups.csv")["group"]) == {"middle", "rest"}


def test_filters_and_favourable_outcomes_take_lists_of_ranges_too(loans):
    is_outside = ~loans["age"].between(25, 60)
    assert planned(loans, label="age", positive=OUTSIDE)[1].rows.table.label.tolist() == is_outside.tolist()
    kept = columns_of(loans, where={"age": [40, *OUTSIDE]})["age"].values
    assert kept.tolist() == loans["age"][is_outside | (loans["age"] == 40)].tolist()
    kept = columns_of(loans, where={"income": [{"missing": True}, {"above": 3000}]})["income"].values
    assert len(kept) == (~(loans["income"] <= 3000)).sum()
    report = fairness_report(loans["age"], is_outside, sensitive_features=loans["sex"], positive=OUTSIDE)
    assert report["accuracy"] == 1


def test_a_range_written_as_a_pair_is_shown_its_form(loans):
    with pytest.raises(InputError, match=r"ranges such as \[\{below: 25\}"):
        planned(loans, groups={"age": {"rest": [[0, 24], [61, 99]]}})


def test_values_with_an_ampersand_keep_intersections_apart(loans, tmp_path):
    is_first = loans.index < 90
    table = loans.assign(a=np.where(is_first, "x & y", "x"), b=np.where(is_first, "z", "y & z"))
    roles = {"label": "approved", "positive": "yes", "sensitive": ["a", "b"]}
    tables = (
        group_rates(table["approved"], table["approved"], sensitive_features=table[["a", "b"]], positive="yes"),
        forseti_dist.audit(table, decision="approved", **roles).groups,
        run_here(job_for(table, **roles) | {"repetitions": 2}, tmp_path).groups.query("model == 'nb'"),
    )
    for found in tables:
        rows = found[found["attribute"] == "a & b"].set_index("group")["rows"]
        assert (rows / rows.sum()).to_dict() == pytest.approx({'"x & y" & z': 0.375, 'x & "y & z"': 0.625}, abs=0.1)
    assert tables[0]["reference"].iloc[-1] == 'x & "y & z"'
    assert tables[0]["ratio"].iloc[-1] == 1
