from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forseti_dist
from forseti_dist import InputError
from forseti_dist.metrics import own_audited

CODE = '''
def cost(rows, miss=1):
    """What the mistakes cost."""
    return (rows.decision * (1 - rows.label) + miss * rows.label * (1 - rows.decision)).mean()


def broken(rows):
    return rows["absent"].mean()
'''


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    p = random.random(400)
    return pd.DataFrame({"sex": random.choice(["f", "m"], 400), "p": p, "y": (random.random(400) < p) * 1.0})


def audit(rows, draws=0, **changes):
    found = forseti_dist.audit(rows, **{"label": "y", "score": "p", "sensitive": "sex", "draws": draws} | changes)
    return found.metrics.set_index("metric")


def right(rows):
    return np.average(rows.label == rows.decision, weights=rows.weight)


def gap(rows):
    return np.ptp([rows.decision[rows.sex == sex].mean() for sex in "fm"])


def hits(rows):
    return rows.label[rows.decision == 1].mean()


def test_an_own_metric_gets_the_value_and_interval_of_the_same_built_in_one(rows):
    found = audit(rows.assign(w=1 + 3 * rows["y"]), 300, weight="w", metrics={"right": right})
    assert found["value"]["right"] == pytest.approx(found["value"]["accuracy"])
    assert found.loc["right", "low":"high"].tolist() == pytest.approx(found.loc["accuracy", "low":"high"], abs=0.012)


def test_the_interval_of_a_gap_that_is_chance_reaches_zero(rows):
    found = audit(rows, 100, metrics={"gap": gap})
    assert found["p_value"]["sp_sex"] > 0.1
    assert found["low"]["gap"] == 0 < found["value"]["gap"] < found["high"]["gap"]


@pytest.mark.filterwarnings("ignore:.*a label")
def test_rows_without_a_label_count_where_their_labels_would_not(rows):
    own, ours = {"right": right, "gap": gap, "hits": hits}, ["accuracy", "sp_sex", "precision"]
    found = audit(rows.assign(y=rows["y"].mask(rows.index % 4 == 0)), metrics=own)["value"]
    assert found[list(own)].tolist() == pytest.approx(found[ours].tolist())
    with pytest.warns(UserWarning, match="right is undefined: it needs labels"):
        found = audit(rows.assign(y=rows["y"].mask((rows["p"] < 0.5) | (rows.index % 9 == 0))), metrics=own)["value"]
    assert found[list(own)].tolist() == pytest.approx(found[ours].tolist(), nan_ok=True)
    assert found[list(own)].isna().tolist() == [True, False, False]


def test_a_risk_arrives_as_the_probability_of_the_favourable_outcome(rows):
    own = {"squared": lambda rows: ((rows.label - rows.score) ** 2).mean(), "right": right}
    found = audit(rows.assign(p=1 - rows["p"]), lower_is_favourable=True, metrics=own)["value"]
    assert found[["squared", "brier", "right"]].tolist() == pytest.approx(
        audit(rows)["value"][["brier", "brier", "accuracy"]].tolist()
    )


def test_large_tables_and_slow_functions_get_fewer_resamples(rows, monkeypatch):
    calls = iter(range(1000))
    monkeypatch.setattr(own_audited, "_MOST_ROWS_DRAWN", 30 * len(rows))
    monkeypatch.setattr(own_audited.ScoredRows, "of_frame", lambda *_: next(calls))
    audit(rows, 1000, metrics={"right": right})
    assert next(calls) == 1 + 30
    monkeypatch.setattr(own_audited, "_MOST_SECONDS", -1)
    with pytest.warns(UserWarning, match="right has no interval"):
        assert audit(rows, 20, metrics={"right": right}).loc["right", "value":"low"].isna().tolist() == [False, True]


def test_the_command_keeps_the_audit_if_one_fails_and_reports_without_the_code(rows, forseti):
    rows.to_csv("t.csv", index=False)
    Path("costs.py").write_text(CODE)
    roles = ("--label", "y", "--score", "p", "--sensitive", "sex", "--draws", "20")
    own = ("--metric", "cost=costs.cost", "--set", "metrics.cost.miss=5", "--set", "metrics.cost.better=lower")
    result = forseti("audit", "t.csv", *roles, *own, "--set", "metrics.bad.kind=costs.broken")
    assert "bad failed with KeyError: 'absent' (costs.py, line 8)" in result.output
    assert result.exit_code == 1
    found, accepted = pd.read_csv("runs/t-audit/metrics.csv", index_col="metric"), rows["p"] >= 0.5
    assert found["value"]["cost"] == pytest.approx(np.where(accepted, 1 - rows["y"], 5 * rows["y"]).mean())
    assert found["value"].isna()[["bad", "accuracy"]].tolist() == [True, False]
    Path("costs.py").unlink()
    assert "cost ↓" in forseti("report", "runs/t-audit").output
    assert f"cost is {found['value']['cost']:.3f}" in Path("runs/t-audit/report.html").read_text()


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"sp_sex": gap}, "metrics.sp_sex: is the name of a built-in metric"),
        ({"gap": {"better": "lower"}}, "metrics.gap: needs a `kind`"),
        ({"gap": {"kind": gap, "miss": 1}}, "miss"),
        ({"gap": "nowhere.gap"}, "nowhere"),
    ],
)
def test_bad_metrics_are_refused(rows, metrics, message):
    with pytest.raises(InputError, match=message):
        audit(rows, metrics=metrics)
