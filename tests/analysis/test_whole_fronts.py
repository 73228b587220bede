"""Fronts as wholes: their readings against outside truth, their error rates, and the way from a job to a report."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from front_errors import alike, along, studies, with_worse
from helpers import run_here
from rules import Rule, ruled
from scipy import integrate, optimize
from statsmodels.stats.multitest import multipletests

import forseti_dist
from forseti_dist import InputError
from forseti_dist.analysis import front_draws
from forseti_dist.analysis.front_choice import without_own_rows
from forseti_dist.analysis.front_curves import Curve, Ground
from forseti_dist.analysis.paired import Design
from forseti_dist.report.document import Medium, Note
from forseti_dist.report.outline import document_of
from forseti_dist.report.sections.methods import study_methods

RESPLITS = Design("resplits", 0.3)
METRICS = {"gain": {"better": "higher"}, "harm": {"better": "lower"}}


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(front_draws, "DRAWS", 400)


def results_of(models, datasets=("one",), repetitions=12, noise=0.002):
    """Each model is its settings' gains and harms."""
    random = np.random.default_rng(0)
    rows = [
        (dataset, repetition, model, f"s={at}" * (len(settings) > 1), *random.normal(point, noise))
        for dataset in datasets
        for repetition in range(repetitions)
        for model, settings in models.items()
        for at, point in enumerate(settings)
    ]
    return pd.DataFrame(rows, columns=["dataset", "repetition", "model", "setting", "gain", "harm"])


def compared(results, out=None, **job):
    job = {"design": "resplits", "metrics": METRICS, "fronts": [["gain", "harm"]], **job}
    return forseti_dist.compare(results, job, out, report=False)


def notes_of(study, medium=Medium.PAGE):
    items = document_of(study, medium).items
    assert not [item.text for item in items if isinstance(item, Note) and "could not be drawn" in item.text]
    return " ".join(item.text for item in items if isinstance(item, Note))


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_curve_is_the_best_lottery_that_a_linear_program_finds(seed, held_out):
    points = np.random.default_rng(seed).uniform([[0.1], [0.02]], [[0.4], [0.3]], (2, 12))
    curve = Curve((points ** [[1], [2]])[..., None].repeat(3, axis=-1), Ground(RESPLITS, trivial=0.5), held_out)
    losses, gaps = np.column_stack([points, [0.5, 0]])
    bounds = np.union1d([0, 0.35], gaps)
    best = [optimize.linprog(losses, [gaps], [bound], [np.ones(13)], [1]) for bound in bounds]
    assert [curve.at(bound, 1).value for bound in bounds] == pytest.approx([each.fun for each in best], abs=1e-3)
    area = integrate.trapezoid([each.fun for each in best], bounds)
    assert curve.mean_over(0, 0.35, 1).value == pytest.approx(area / 0.35, abs=1e-4)
    assert curve.trivial_share(0.01) == pytest.approx(
        optimize.linprog(losses, [gaps], [0.01], [np.ones(13)], [1]).x[-1]
    )


@pytest.mark.parametrize("design", [RESPLITS, Design("independent")])
@pytest.mark.parametrize("lead", [0.3, 1, 3])
def test_away_from_corners_the_test_is_the_designs_t_test(design, lead):
    losses = np.random.default_rng(0).normal(size=(2, 2, 1, 15)) * [[[1]], [[0]]]
    losses[1, 0] += lead
    first, second = (Curve(each, Ground(design, (False, False)), True).at(1, 9) for each in losses)
    found, expected = second.less(first), design.t_test((losses[1, 0] - losses[0, 0])[0], "greater")
    assert np.log(found.p_above()) == pytest.approx(np.log(expected.p_value), rel=0.15)
    assert [found.low, found.high] == pytest.approx([expected.low, expected.high], abs=0.06)


@pytest.mark.parametrize("design", [RESPLITS, Design("independent")])
def test_the_best_of_200_equal_settings_is_not_flattered_by_a_held_out_choice(design):
    """In units of one row's spread, a repetition's noise is 0.18."""
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 200, 10)) / 30**0.5
    if design.kind == "resplits":
        tested = random.random((200, 100, 10)).argsort(axis=1) < 30
        values = random.normal(size=(200, 200, 100)) @ tested / 30
    held_out = np.take_along_axis(values, without_own_rows(values, design).argmax(axis=1)[:, None], axis=1)
    assert values.mean(axis=2).max(axis=1).mean() > 0.15
    assert abs(held_out.mean()) < 0.015


@pytest.mark.parametrize(
    ("design", "models"),
    [
        ("resplits", (along(200), along(5))),
        ("resplits", (alike(200, 0.06), alike(1, 0.06))),
        ("fixed", (along(200), along(5))),
        ("independent", (with_worse(200), along(5))),
    ],
)
def test_equal_fronts_do_not_differ_however_many_settings_they_have(design, models, few_draws):
    found = studies(models, design, "rows", 40, np.random.default_rng(0), rows=2000, repetitions=12).mean(axis=0)
    assert found[:2].max() <= 0.1
    assert design == "independent" or found[2].max() > 0.2  # as chosen on test rows


@pytest.mark.parametrize(
    "models", [(along(5, 0.05, 0.9), along(200, 0, 0.9)), (along(200, 0.05, 0.9), along(5, 0, 0.9))]
)
def test_a_better_front_is_found_with_few_settings_or_many(models, few_draws):
    wins, losses = studies(models, "resplits", "rows", 15, np.random.default_rng(0), rows=8000).mean(axis=0)[:2]
    assert wins[0] >= 0.8
    assert not losses.any()


def test_a_bound_that_is_not_reached_has_no_value_and_no_winner():
    results = results_of({"wide": [(0.9, 0.5), (0.7, 0.1)], "short": [(0.8, 0.5), (0.7, 0.3)]})
    study = compared(results, fronts_at={"harm": [0.2, 0.4]})
    means = study.front_summary.query("measure == 'at bound'").set_index(["model", "bound"])["mean"]
    assert means.tolist() == pytest.approx([0.75, 0.85, np.nan, 0.75], abs=0.003, nan_ok=True)
    tests = study.front_tests
    assert tests["outcome"].tolist() == ["better", "not shown", "better"]
    assert tests["note"].tolist() == ["", "short does not reach this bound", ""]
    assert tests.iloc[2]["effect_low"] < 0.1 < tests.iloc[2]["effect_high"]
    by_repetition = study.front_results.groupby(["model", "bound"], sort=False)["value"].mean()
    assert by_repetition.tolist() == pytest.approx(study.front_summary["mean"].tolist(), nan_ok=True)
    assert "the front of wide is the best" in notes_of(study)


def test_a_metric_to_lower_within_one_to_raise():
    results = results_of({"wide": [(0.9, 0.5), (0.7, 0.1)], "short": [(0.8, 0.5), (0.7, 0.3)]})
    study = compared(results, fronts=[["harm", "gain"]], fronts_at={"gain": [0.75]})
    assert study.front_summary["mean"][1::2].tolist() == pytest.approx([0.2, 0.4], abs=0.01)
    test = study.front_tests.iloc[1]
    assert (test.better, test.outcome) == ("wide", "better")
    assert test.effect_low < test.effect < test.effect_high < -0.15


def test_hypotheses_on_fronts_share_a_family_with_the_others_and_reach_across_datasets(tmp_path):
    line = [(0.9, 0.5), (0.7, 0.1)]
    models = {"a": line, "b": [(gain - 0.01, harm) for gain, harm in line], "c": line, "d": line[:1], "e": line[1:]}
    on_fronts = [
        {"metric": "gain", "front": "harm", "better": "a", "than": "b"},
        {"metric": "gain", "front": "harm", "at": 0.3, "better": "b", "than": "a"},
        {"metric": "gain", "front": "harm", "at": 0.3, "better": "a", "than": "c", "margin": 0.02},
    ]
    results = results_of(models, list("uvwxyz"))
    study = compared(results, hypotheses=[*on_fronts, {"metric": "gain", "better": "d", "than": "e"}])
    assert study.front_tests["outcome"].tolist() == ["better", "not shown", "equivalent"] * 7
    assert study.front_tests["test"].tolist() == ["corrected_t"] * 18 + ["wilcoxon"] * 3
    family = pd.concat([study.tests, study.front_tests]).query("dataset != '(all)'")
    assert family["p_adjusted"].tolist() == pytest.approx(multipletests(family["p_value"], method="holm")[1])

    alone = compared(results, tmp_path, hypotheses=on_fronts)
    assert alone.tests.empty
    assert "Hypotheses on fronts across datasets (Holm-adjusted): 1 shown" in notes_of(alone, Medium.TERMINAL)
    assert "Holm" in study_methods(alone)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "front_tests.csv")[["effect"]], alone.front_tests[["effect"]])


@pytest.mark.parametrize("design", ["resplits", "independent"])
def test_missing_results_and_too_few_repetitions(design):
    results = results_of({"a": [(0.9, 0.5), (0.7, 0.1), (0.8, 0.4)], "b": [(0.8, 0.5), (0.6, 0.1)]})
    holed = results.sample(frac=0.85, random_state=0).query("model == 'a' or repetition != 3").sort_index()
    whole, study = (compared(each, design=design, fronts_at={"harm": [0.4]}) for each in (results, holed))
    assert study.front_summary["mean"].tolist() == pytest.approx(whole.front_summary["mean"].tolist(), abs=0.05)
    assert study.front_tests["pairs"].max() < 12
    assert compared(results.query("repetition == 0"), design=design).front_summary.empty
    assert forseti_dist.compare(results).front_summary.empty  # the design is unknown


def swept_rules(**more):
    table = ruled([1500, 1500], a=[0.5, 0.3], b=[0.41, 0.39], c=[0.55, 0.25])
    table["d"] = np.where(np.random.default_rng(0).random(len(table)) < 0.7, table["y"], table["b"])
    return {
        "data": {"frame": table, "label": "y", "sensitive": "group"},
        "models": {
            "good": {"kind": Rule(), "column": ["a", "d"], "encode": False},
            "poor": {"kind": Rule(), "column": ["a", "c"], "encode": False},
        },
        "reference": "poor[column=a]",
        "repetitions": 10,
        "fronts": [["sp_group", "accuracy"]],
        **more,
    }


def test_a_study_mixes_with_the_commoner_label_and_reports_its_fronts(tmp_path):
    job = swept_rules()
    study, table = run_here(job, tmp_path), job["data"]["frame"]
    row = study.front_summary.query("model == 'poor' and bound == 0.05").iloc[0]
    kept = 0.05 / -table.groupby("group")["a"].mean().diff().iloc[1]
    assert (row.metric, row.front) == ("accuracy", "sp_group")
    assert row.trivial_share == pytest.approx(1 - kept, abs=0.05)
    assert row.low < kept * (table["a"] == table["y"]).mean() + (1 - kept) * (1 - table["y"].mean()) < row.high
    assert study.front_tests[["better", "outcome"]].to_numpy().tolist() == [["good", "better"]] * 4
    assert "It is shown to beat poor" in notes_of(study)
    assert "a trivial model" in study_methods(study)
    assert study.plot("whole-fronts").axes[0].get_xlabel().startswith("gap on sp_group")


def test_the_luck_in_the_share_of_favourable_labels_counts_although_splits_keep_it(tmp_path):
    """At a gap of 0 there is only the commoner label, whose accuracy is the same in every split."""
    job = swept_rules(fronts_at={"sp_group": [0]}, repetitions=3)
    row = run_here(job, tmp_path).front_summary.query("model == 'poor' and bound == 0").iloc[0]
    share = job["data"]["frame"]["y"].mean()
    assert row["mean"] == pytest.approx(1 - share, abs=0.001)
    assert row["mean"] - row.low > 1.96 * np.sqrt(share * (1 - share) / 3000)


def test_a_front_that_is_left_open_counts_its_looks(tmp_path):
    job = swept_rules(hypotheses=[{"metric": "accuracy", "front": "sp_group", "better": "poor", "than": "good"}])
    assert [run_here(job, tmp_path, repetitions=each).front_tests["look"].item() for each in (10, 11)] == [1, 2]


def test_a_fixed_test_set(tmp_path):
    job = swept_rules(split={"test": {"late": 1}}, repetitions=6)
    job["data"]["frame"]["late"] = np.arange(3000) % 2
    study = run_here(job, tmp_path)
    assert study.front_tests[["test", "outcome"]].to_numpy().tolist() == [["bootstrap", "better"]] * 4
    assert study.front_results["repetition"].unique().tolist() == [1, 2, 3, 4, 5]


def test_a_study_of_the_last_release_gets_its_fronts_from_what_it_stored(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "studies/format-1", tmp_path / "old")
    study = forseti_dist.open_study(tmp_path / "old", report=False)
    assert "forest" in set(study.front_summary["model"])
    assert study.front_summary["mean"].between(0.4, 1).all()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"at": 0.05, "front": None}, "needs a `front`"),
        ({"direction": "lower"}, "does not go with `front`"),
        ({"front": "sp_grop"}, "sp_group"),
        ({"front": "positive_rate"}, "which positive_rate is better"),
        ({"front": "accuracy"}, "another metric"),
        ({"at": -1}, "0 at best"),
        ({"than": "poor[column=a]"}, "is one setting"),
        ({"than": "pour"}, "poor"),
        ({"fronts_at": {"eo": [0.1]}}, "no front bounds it"),
        ({"fronts_at": {"sp_group": [-0.1]}}, "0 at best"),
        ({"fronts_at": {"sp_grop": [0.1]}}, "sp_group"),
    ],
)
def test_mistakes_are_named(more, message, tmp_path):
    asked = {"metric": "accuracy", "front": "sp_group", "better": "good", "than": "poor"}
    with pytest.raises(InputError, match=message):
        run_here(swept_rules(**(more if "fronts_at" in more else {"hypotheses": [asked | more]})), tmp_path)
