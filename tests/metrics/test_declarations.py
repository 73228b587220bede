"""A metric is what it declares, whatever its name, and one line adds it everywhere."""

import json
import subprocess
import sys

import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from own_data import planned
from sklearn.metrics import precision_score

from forseti_dist.data.notes import from_sentences
from forseti_dist.metrics.catalogue import catalogue_for, recognised

WITH_TWO_MORE = """
import json, pandas as pd, forseti_dist
from forseti_dist.metrics import definitions as d

d.PERFORMANCE["auc_pr"] = d.Metric(d._overall(lambda t: d.rate(t.sums[3], t.accepted)), "higher", "precision")
d.PER_ATTRIBUTE["alarms"] = d.Metric(lambda t: d._range(t.fpr), "lower", "range of false alarms", ("fpr",), "range")

audit = forseti_dist.audit("t.csv", label="approved", positive="yes", score="p", sensitive="sex", out="audit")
job = {
    "data": {"synthetic": {"rows": 2000}},
    "repetitions": 12,
    "models": {"nb": {"kind": "naive_bayes"}, "cut": {"kind": "group_threshold", "criterion": "equalized_odds"}},
    "hypotheses": [{"metric": name, "better": "cut", "than": "nb"} for name in ("auc_pr", "alarms_gender")],
}
study = forseti_dist.run(job, "study", workers=0, progress=False)
print(json.dumps({
    "audit": audit.metrics.set_index("metric").to_dict("index"),
    "judged by": study.verdicts["metric"].unique().tolist(),
    "tests": study.tests.set_index("metric").to_dict("index"),
}))
"""


def test_one_line_adds_a_metric_to_studies_audits_and_reports(loans, tmp_path):
    table = loans.assign(p=loans["income"].rank(pct=True).fillna(0.5))
    table.to_csv(tmp_path / "t.csv", index=False)
    done = subprocess.run([sys.executable, "-c", WITH_TWO_MORE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found, y, accepted = json.loads(done.stdout), table["approved"] == "yes", table["p"] >= 0.5
    alarms = MetricFrame(metrics=false_positive_rate, y_true=y, y_pred=accepted, sensitive_features=table["sex"])
    for name, value in {"auc_pr": precision_score(y, accepted), "alarms_sex": alarms.difference()}.items():
        row = found["audit"][name]
        assert row["low"] < row["value"] == pytest.approx(value)
        assert row["value"] < row["high"]
        assert np.isnan(row["floor"]) == (name == "auc_pr")
    assert found["judged by"] == ["alarms_gender"]
    assert np.isnan(found["tests"]["auc_pr"]["p_gap"])
    assert 0 < found["tests"]["alarms_gender"]["p_gap"] < 1
    assert "alarms_gender" in (tmp_path / "study/report.html").read_text("utf-8")


def test_a_name_declares_nothing_in_a_study():
    declared = catalogue_for(["ratio_band", "Sex"])
    assert (declared["sp_ratio_band"].better, declared["sp_ratio_sex"].better) == ("lower", "higher")
    assert (declared["auc_pr"].better, declared["auc_pr"].is_fairness) == (None, False)
    assert recognised(names := list(catalogue_for(["sex"]))) == catalogue_for(["sex"]).among(names)


def test_notes_of_0_2_0_get_the_topics_that_todays_declare(loans):
    table = loans.assign(same=1, insurance=loans["insurance"].mask(loans.index < 9, "NONE"))
    notes = planned(table, where={"age": {"above": 20}}, groups={"age": [40]})[0].data_notes
    notes = [note for note in notes if "Reference groups" not in note.text]  # it had none
    assert {note.topic for note in notes} == {"source", "reading", "dropped_rows", "preparation", "summary"}
    assert from_sentences(note.text for note in notes) == notes
