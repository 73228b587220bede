"""Explanations of data with IDs and weights."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here

from forseti_dist import InputError, open_study
from forseti_dist.analysis.explanations.tables import ice_means
from forseti_dist.data.table import Column, Table
from forseti_dist.explain.core import tree, weights
from forseti_dist.explain.search.recourse import Costs, Flips, by_group
from forseti_dist.models.learner import FitCache
from forseti_dist.models.networks.learner import NaiveBayes
from forseti_dist.report.sections import explanations, recourse
from forseti_dist.report.view import views_of

SEARCH = {"generations": 1, "population": 10}
HOPELESS = {"rows": 2, "fixed": ["income", "age", "region", "insurance"], **SEARCH}


def explained(table, folder, explain, **data):
    roles = {"frame": table, "label": "approved", "positive": "yes", "sensitive": "sex", **data}
    job = {"data": roles, "repetitions": 1, "models": {"nb": {"kind": "naive_bayes"}}, "explain": explain}
    return run_here(job, folder)


def test_people_are_named_by_the_ids_that_the_file_has_now(loans, tmp_path):
    explain = {"ice": {"rows": 3}, "counterfactuals": {"rows": 2, **SEARCH}, "recourse": HOPELESS}
    table = loans.assign(case=[f"{row:04}" for row in loans.index])
    plain = explained(table, tmp_path, explain, drop="case").explanations
    assert not any("case" in each for each in plain.values())
    for ids in (table["case"], table.index + 2**60):
        study = explained(table.assign(case=ids), tmp_path, explain, id="case")
        for name in ("ice", "counterfactuals", "not_found"):
            found = study.explanations[name]
            assert len(found)
            assert found["case"].tolist() == ids.take(found["row"]).tolist()
            pd.testing.assert_frame_equal(found.drop(columns="case"), plain[name])
    (view,) = views_of(open_study(tmp_path, report=False))
    assert (
        next(recourse.counterfactuals(view))
        .rows[0][0]
        .startswith(f"case {study.explanations['counterfactuals']['case'][0]}")
    )
    assert f"case {found['case'][0]}" in list(recourse.recourse(view))[-1].text


def test_a_job_may_ask_for_people(loans, tmp_path):
    table = loans.assign(value=[f"{row // 2:03}" for row in loans.index])
    found = explained(table, tmp_path, {"ice": {"ids": ["007"], "row_numbers": [2]}}, id="value").explanations["ice"]
    assert found[["row", "id"]].drop_duplicates().to_numpy().tolist() == [[2, "001"], [14, "007"], [15, "007"]]
    with pytest.raises(InputError, match=r"ids\.0: no row that the job keeps has the ID '7'\. If it starts with zeros"):
        explained(table, tmp_path, {"ice": {"ids": 7}}, id="value")
    with pytest.raises(InputError, match="needs the data's `id`"):
        explained(loans, tmp_path, {"ice": {"ids": 7}})


def test_integer_weights_explain_as_repeated_rows():
    random = np.random.default_rng(0)
    x, group, times = random.normal(size=200), random.integers(3, size=200, dtype=np.int32), random.integers(1, 6, 200)
    label = (x * (times - 3) + group + random.normal(size=200) > 1).astype(np.uint8)
    table = Table((Column("x", x),), (Column("g", group, ("a", "b", "c")),), label, times.astype(float))
    rows = np.repeat(np.arange(200), times)
    repeated = Table(table.features, table.sensitive, label).take(rows)

    def figures(each):
        summary, fitted = tree.summarise_tree(each, 0, 2), NaiveBayes().fit(FitCache(each), 0)
        rates = [rule.positive_rate for rule in summary.rules]
        found = [r for *_, r in weights.correlations(each)]
        return [*summary.importances.values(), *rates, *found, *weights.kl_weights(weights.likelihoods(fitted))]

    np.testing.assert_allclose(figures(table), figures(repeated))
    changes = np.where(x > -1, np.ceil(np.abs(x)), np.nan)
    costs, flips = Costs(label == 0, changes, changes / 3), Flips(x > 0, np.abs(x))
    weighted = by_group(table.sensitive[0], costs, flips, table.weight)
    plain = by_group(repeated.sensitive[0], *(type(each)(*(part[rows] for part in each)) for each in (costs, flips)))
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(each).drop(columns=["rows", "rejected", "found"]) for each in (weighted, plain))
    )


def test_a_weighted_study_weighs_its_means(loans, tmp_path):
    table = loans.assign(w=np.where(loans["income"] > 3000, 9.0, 1.0))
    study = explained(table, tmp_path, {"ice": {"rows": 30}, "recourse": HOPELESS, "tree": {}}, weight="w")
    ice = study.explanations["ice"]
    assert ice["weight"].tolist() == table["w"].take(ice["row"]).tolist()
    women = ice[ice["value"] == "Female"]
    expected = np.average(women["score"], weights=women["weight"])
    assert expected > women["score"].mean() + 0.05
    assert ice_means(ice, "value")["Female"] == pytest.approx(expected)
    (view,) = views_of(study)
    curves, _ = explanations.ice_curves(view)
    assert curves.chart.planes[0].series[-1].y == pytest.approx([expected] * 2)
    assert any("p-values are of the sample's rows" in getattr(item, "text", "") for item in recourse.recourse(view))
