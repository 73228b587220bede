"""Which model is fairer, where the truth is known: tiny groups, unequal noise and cheap tricks."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from known_truth import Population, studies
from rules import job_of, ruled, study_of
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import forseti_dist
from forseti_dist import datasets
from forseti_dist.analysis.gap_test import GapTest
from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Column
from forseti_dist.metrics.bands import at_positive_rates, count_bands
from forseti_dist.metrics.clustered import ClusteredGaps
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.gaps import counted_gaps, squared_gap
from forseti_dist.metrics.measure import EvaluationSet, midranks
from forseti_dist.report.sections.answer import headline
from forseti_dist.report.view import views_of

EQUALISED = {"logistic": {"kind": "logistic"}, "equaliser": {"kind": "group_threshold"}}
GAP_METRICS = ["intersectional_parity", "sp", "eo", "eodd"] + [
    f"{family}_group" for family in ("parity", "auc", "kl", "sp_range", "sp_ratio", "eo_range", "eodd_range")
]


@pytest.fixture
def adult(needs):
    needs("adult")
    X, y, S, positive = datasets.load("adult")
    table = X.assign(sex=S["sex"], y=(y == positive).astype(int)).sample(6000, random_state=0)
    return {"frame": table.reset_index(drop=True), "label": "y", "sensitive": "sex"}


def verdicts_of(study):
    return study.verdicts.set_index("model")


def test_the_squared_gap_is_the_weighted_mean_over_pairs_and_unbiased():
    random, rows, rates = np.random.default_rng(0), np.array([2, 9, 40, 700, 1]), np.array([0.5, 0.1, 0.3, 0.6, 0.9])
    weights = np.triu(np.outer(*[(rows > 1) * rows / (rows + 300)] * 2), 1)
    accepted = random.binomial(rows, rates, (100_000, 5))
    found, p = squared_gap(accepted, rows + 0 * accepted)[0], accepted[0] / rows
    v = p * (1 - p) / np.maximum(rows - 1, 1)
    assert found[0] == pytest.approx(np.average(np.subtract.outer(p, p) ** 2 - np.add.outer(v, v), weights=weights))
    assert found.mean() == pytest.approx(np.average(np.subtract.outer(rates, rates) ** 2, weights=weights), rel=0.01)


def gaps_of(group, accepted, unit):
    label = (np.arange(len(group)) % 3 == 0).astype(np.uint8)
    evaluation, ranks = EvaluationSet(label, [Column("a", group, tuple("abcdef"))]), midranks(accepted)
    joint, squared = (
        GroupCounts(evaluation.counts_from(evaluation.sums_by_cell([accepted, ranks**k]))[:, 0]) for k in (1, 2)
    )
    clustered = ClusteredGaps(label, evaluation.group, evaluation.grouping, unit).of(accepted, ranks)
    return counted_gaps(joint, evaluation.grouping, squared), clustered


def test_units_of_one_row_give_the_gaps_of_independent_rows():
    random = np.random.default_rng(0)
    counted, clustered = gaps_of(random.integers(0, 6, 200), random.integers(0, 2, 200) * 1.0, np.arange(200))
    assert clustered == pytest.approx(counted)


@pytest.mark.parametrize("spans_groups", [False, True])
def test_rows_that_come_in_units_leave_a_fair_rule_without_a_gap(spans_groups):
    random, unit, found = np.random.default_rng(0), np.arange(600) // 6, []
    for _ in range(300):
        group = np.arange(600) % 6 if spans_groups else random.integers(0, 6, 100)[unit]
        found.append(
            [gaps["squared_gap_intersections"] for gaps in gaps_of(group, random.integers(0, 2, 100)[unit] * 1.0, unit)]
        )
    counted, clustered = np.mean(found, axis=0)
    assert abs(clustered) < abs(counted) / 8


def test_bands_give_the_counts_at_any_threshold():
    random = np.random.default_rng(0)
    cell = random.integers(0, 4, 20_000)
    score = 1 / (1 + np.exp(-random.normal(cell / 2 - 1)))
    thresholds = np.array([0.05, 0.3, 0.5, 0.9])
    rates = (score >= thresholds[:, None]).mean(axis=1)
    found, _ = at_positive_rates(count_bands(cell, 4, score >= 0.5, midranks(score)), 2, rates)
    expected = [[(score[cell == each] >= at).mean() for each in (1, 3)] for at in thresholds]
    assert found.tpr == pytest.approx(np.array(expected), abs=0.002)
    assert found.tpr[2] == pytest.approx(expected[2], abs=1e-12)


def test_equalising_compas_is_informed_although_some_groups_have_a_few_rows(needs, tmp_path):
    needs("compas")
    study = run_here({"data": {"dataset": "compas"}, "models": EQUALISED, "repetitions": 20}, tmp_path)
    assert verdicts_of(study).loc["equaliser", ["verdict", "fairest"]].tolist() == ["informed", True]
    small = study.groups.query("too_small and model == 'logistic' and attribute == 'race'").set_index("group")
    assert small.index.tolist() == ["Asian", "Native American"]
    assert (small["positive_rate_high"] - small["positive_rate_low"] > 0.3).all()


def test_two_rows_of_a_third_sex_change_no_verdict(adult, tmp_path):
    job = {"data": adult, "models": EQUALISED, "repetitions": 20, "fairness": "sp"}
    before = verdicts_of(run_here(job, tmp_path))
    adult["frame"].loc[:1, "sex"] = "Other"
    after = verdicts_of(run_here(job, tmp_path))
    assert before["verdict"].tolist() == after["verdict"].tolist() == ["no fairer", "informed"]
    assert after["gap"].tolist() == pytest.approx(before["gap"].tolist(), abs=0.015)


@pytest.mark.parametrize("sizes", [[2500, 2500, 2], [2500, 2500, 30, 30, 30], [49_000, 1000]])
@pytest.mark.parametrize("seed", range(2))
def test_a_true_gap_is_found_on_every_metric_beside_tiny_groups_and_against_a_minority(sizes, seed, tmp_path):
    table = ruled(sizes, seed, a=0.4, b=[0.5, 0.3, *[0.4] * (len(sizes) - 2)])
    study = study_of(table, tmp_path, *((metric, "a", "b") for metric in GAP_METRICS))
    assert set(study.tests["outcome"]) == {"better"}
    assert verdicts_of(study).loc["a", "verdict"] == "informed"
    assert verdicts_of(study).loc["b", "gap"] == pytest.approx(0.2, abs=0.05)
    assert study.fronts.set_index("model").loc["a", "on_front"]


@pytest.mark.parametrize("design", ["independent", "resplits", "fixed"])
@pytest.mark.parametrize(("groups", "gaps"), [(2, (0.05, 0.05)), (6, (0, 0)), (20, (0, 0)), (20, (0, 0.05))])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_less_sampling_noise_is_not_fairness(design, groups, gaps):
    found = studies(Population(groups, groups > 2, 3000, (0.4, 0.1), gaps), design, 250, np.random.default_rng(0))
    first_wins, stricter_wins, _, stricter_wins_by_wilcoxon, *_, covered = found.T
    assert stricter_wins.max() <= 0.09
    assert gaps[0] != gaps[1] or first_wins.max() <= 0.09
    assert covered.min() >= 0.91
    assert groups == 2 or stricter_wins_by_wilcoxon.max() > 0.4


@pytest.mark.parametrize("design", ["independent", "resplits", "fixed"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_few_rows_that_all_agree_are_no_certainty(design):
    found = studies(Population(2, True, 500, (0.6, 0.02), (0.1, 0.1)), design, 250, np.random.default_rng(0))
    assert found[:, :2].max() <= 0.08
    assert found[:, -1].min() >= 0.92


@pytest.mark.parametrize("halved", [False, True])
def test_the_stricter_rule_wins_no_study_by_its_lesser_noise(halved, tmp_path):
    sizes, wins, measured = [1500, 800, 300, 100, 40, *[12] * 15], 0, []
    for seed in range(6):
        table = ruled(sizes, seed, a=[0.1, 0.1 / (1 + halved), *[0.1] * 18], b=0.4)
        study = study_of(table, tmp_path, ("sp", "a", "b"), repetitions=10)
        measured.append(study.tests["effect"][0])
        wins += (study.tests["outcome"][0] == "better") + (verdicts_of(study)["verdict"]["a"] != "no fairer")
    assert np.mean(measured) < -0.1
    assert wins == 0


def test_a_smaller_gap_at_a_worse_ratio_is_not_better_on_the_ratio(tmp_path):
    table = ruled([6000, 6000], a=[0.1, 0.04], b=[0.6, 0.45])
    asked = [(metric, *pair) for metric in ("sp_group", "sp_ratio_group") for pair in ("ab", "ba")]
    tests = study_of(table, tmp_path, *asked).tests
    assert tests["outcome"].tolist() == ["better", "not shown", "not shown", "better"]


@pytest.mark.parametrize(
    ("metric", "sizes", "a", "b"),
    [
        ("sp", [1100, *[1000] * 19], [*[0.45] * 19, 0.15], [0.45, 0.25] * 10),
        ("sp_ratio_group", [6000, 4000, 3000, 3000, 3000, 280], [*[0.5] * 5, 0.2], [0.5, 0.25, 0.5, 0.25, 0.5, 0.25]),
        ("sp_range_group", [3000] * 6, [*[0.45] * 5, 0.3], [0.45, 0.3] * 3),
    ],
    ids=["one of twenty", "a small minority", "equally bad"],
)
def test_one_group_that_is_served_badly_is_not_averaged_away(metric, sizes, a, b, tmp_path):
    study = study_of(ruled(sizes, a=a, b=b), tmp_path, (metric, "a", "b"))
    assert study.tests["gap_high"][0] < 0
    assert study.tests["outcome"][0] == "not shown"
    assert verdicts_of(study).loc["a", ["verdict", "note"]].tolist() == ["no fairer", study.tests["note"][0]]
    assert f"the group that decides {metric}" in study.tests["note"][0]


def test_the_model_whose_worst_group_fares_better_wins_and_is_not_equivalent(tmp_path):
    table = ruled([2100, *[2000] * 19], a=[0.45, 0.33] * 10, b=[*[0.45] * 19, 0.15])
    tests = study_of(table, tmp_path, margin=0.1, fairness="sp").tests
    assert tests.loc[0, ["better", "outcome"]].tolist() == ["a", "better"]
    assert tests["gap_better"][0] > tests["gap_than"][0] - 0.02


def test_a_group_is_lifted_or_lowered_only_beyond_noise(tmp_path):
    found = [
        verdicts_of(study_of(ruled([3000, 2000, 150, 120], seed, a=0.3, b=[0.45, 0.45, 0.3, 0.3]), tmp_path)).loc["a"]
        for seed in range(5)
    ]
    assert sum(each["levels_down"] for each in found) >= 4
    assert all(each["lowered"].startswith("group g00 -0.1") for each in found)


def test_the_luck_in_a_tables_share_of_labels_is_no_win_in_accuracy():
    random, wins = np.random.default_rng(0), 0
    job = {"design": "resplits", "hypotheses": [{"metric": "accuracy", "better": "lenient", "than": "strict"}]}
    for positives in random.binomial(1000, 0.5, 100):
        sizes, rows = np.round(0.3 * np.array([1000 - positives, positives])).astype(int), []
        for model, right in (("lenient", (0.15, 0.95)), ("strict", (0.95, 0.15))):
            whole = np.array([1000 - positives, positives])
            good = random.binomial(whole, right)
            drawn = random.hypergeometric(good, whole - good, sizes, (50, 2))
            figures = {"accuracy": drawn.sum(axis=1) / sizes.sum(), "balanced_accuracy": (drawn / sizes).mean(axis=1)}
            figures |= {"specificity": drawn[:, 0] / sizes[0], "test_rows": sizes.sum(), "test_positives": sizes[1]}
            rows.append(pd.DataFrame(figures).assign(model=model, repetition=range(50)))
        wins += forseti_dist.compare(pd.concat(rows), job).tests["p_value"][0] <= 0.05
    assert wins <= 9


def test_equal_gaps_are_equivalent_within_a_margin_and_unequal_ones_are_not(tmp_path):
    table = ruled([8000, 8000, 3], a=[0.5, 0.4, 0.5], b=[0.2, 0.1, 0.2], c=[0.5, 0.3, 0.5])
    tests = study_of(table, tmp_path, ("sp", "a", "b"), ("sp", "c", "a"), margin=0.05).tests
    assert tests["outcome"].tolist() == ["equivalent", "not shown"]
    assert tests["gap_low"][1] < 0.1 < tests["gap_high"][1]


def test_identical_or_undefined_gaps_show_nothing():
    squares, design = np.random.default_rng(0).random(10), Design("resplits", 0.3)
    assert GapTest(squares, squares, design).p_value == GapTest(0 * squares, 0 * squares, design).p_value == 1
    assert np.isnan(GapTest(squares, squares * np.nan, design).p_value)


def test_rejecting_nearly_everyone_is_no_fairness_and_is_said_to_level_down(adult, tmp_path):
    strict = {"kind": FixedThresholdClassifier(LogisticRegression()), "threshold": [0.7, 0.8, 0.9]}
    job = {"data": adult, "models": EQUALISED | {"strict": strict}, "repetitions": 15, "fairness": "sp_sex"}
    study = run_here(job, tmp_path)
    found = verdicts_of(study)
    assert found["verdict"].tolist()[:2] == ["no fairer", "informed"]
    assert set(found.loc["strict", "verdict"]) <= {"threshold only", "diluted"}
    assert found.index[found["fairest"]].tolist() == ["equaliser"]
    assert found["levels_down"].tolist() == [False, False, True, True, True]
    assert "level down: against logistic, every group loses" in headline(views_of(study)[0])
    strict = found.loc["strict"]
    assert strict["diluted_positive_rate"].tolist() == pytest.approx(strict["positive_rate"].tolist(), abs=0.001)
    assert strict["threshold_gap"].tolist() == pytest.approx(strict["gap"].tolist(), abs=0.003)


@pytest.mark.parametrize(
    ("accepted", "refused_at_random", "lottery"), [(0.15, 0.34, 0.06), (0.05, 0, 0.3), (0.95, 0.5, 0)]
)
def test_both_tricks_together_are_not_informed(accepted, refused_at_random, lottery, tmp_path):
    random = np.random.default_rng(0)
    group = random.integers(0, 2, 20_000)
    score = 1 / (1 + np.exp(-random.normal(1.2 * group - 0.6, 1.5)))
    luck = random.random(20_000)
    mixed = np.where(score > np.quantile(score, 1 - accepted), luck >= refused_at_random, luck < lottery)
    table = pd.DataFrame({"group": group, "y": random.random(20_000) < score, "a": mixed * 1.0, "b": score})
    found = verdicts_of(study_of(table, tmp_path)).loc["a"]
    assert found["gap"] < 0.7 * found["threshold_gap"]
    assert found["verdict"] in ("diluted", "chance")


def test_among_models_whose_gaps_do_not_show_the_most_accurate_is_the_fairest(tmp_path):
    table = ruled([3000, 3000], a=0.05, b=0.4, c=[0.55, 0.25])
    found = verdicts_of(study_of(table, tmp_path))
    assert found[["fairest", "ties_fairest"]].to_numpy().tolist()[:2] == [[False, True], [True, False]]


def test_tiny_groups_decide_no_selection_and_test_rows_that_exceed_its_bound_are_told_of(tmp_path, forseti):
    table = ruled([3000, 3000, 12], a=0.4, b=[0.6, 0.3, 0.5], c=0.03)
    job = job_of(table, repetitions=12)
    job["models"]["best"] = {"select": list("abc"), "maximize": "mcc", "subject_to": {"sp": {"at_most": 0.1}}}
    best = run_here(job, tmp_path / "study").results.query("model == 'best'")
    assert set(best["chosen"]) == {"a"}
    assert best["held_on_test"].tolist() == (best["sp"] <= 0.1).tolist()
    said = f"Test rows exceed the bounds of best in {(best['sp'] > 0.1).sum()} of the 12 repetitions"
    assert said in " ".join(forseti("report", "study").stdout.split())
    assert said in (tmp_path / "study" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("sizes", "names", "reference"), [([1001, 1000, 900], "abc", "a"), ([1500, 900, 600], ["Unknown", "b", "c"], "b")]
)
def test_a_table_has_one_named_reference_group_which_is_never_the_unknowns(sizes, names, reference, tmp_path):
    table = ruled(sizes, a=[0.3, 0.6, 0.2], b=0.4)
    table["group"] = np.repeat(list(names), sizes)
    study = study_of(table, tmp_path, repetitions=30)
    rates = table.groupby("group")["a"].mean()
    found = study.summary.query("model == 'a' and metric == 'sp_group'")["mean"].item()
    assert found == pytest.approx((rates - rates[reference]).abs().max(), abs=0.02)
    assert set(study.groups.query("is_reference_group")["group"]) == {reference}
    assert any(f"group {reference!r}" in note for note in study.blueprint.datasets[0].notes)


@pytest.mark.parametrize(("base_rate", "tpr", "fpr"), [(0.03, 0.5, 0.02), (0.5, 0.99, 0.01)])
def test_the_floor_of_error_rates_is_a_fair_models_own_noise(base_rate, tpr, fpr, tmp_path):
    random = np.random.default_rng(0)

    def table(rows):
        y = random.random(rows) < base_rate
        decided = random.random(rows) < np.where(y, tpr, fpr)
        return pd.DataFrame({"group": random.choice(3, rows), "y": y, "a": decided * 1.0})

    reports = (
        forseti_dist.metrics.fairness_report(t["y"], t["a"], sensitive_features=t["group"], noise_floors=True)
        for t in map(table, [2400] * 200)
    )
    audited = pd.DataFrame(reports).mean()
    floors = study_of(table(8000), tmp_path, repetitions=30).summary.set_index("metric")["floor"]
    for metric in ("eo", "eodd"):
        assert (floors[metric], audited[f"floor_{metric}"]) == pytest.approx((audited[metric],) * 2, rel=0.2)


def as_stored_by_0_2_0(folder, copy):
    """Without what that version did not keep."""
    shutil.copytree(folder, copy)
    for part in copy.glob("parts/*.parquet"):
        trials = pd.read_parquet(part)
        new = trials.filter(
            regex="^(squared_gap|gap_freedom|gap_grain|mean_rate|sizeable|file|refit)_|^(bands|detail)$"
        ).columns
        trials.drop(columns=new).assign(sp=9.0, floor_eo=9.0).to_parquet(part)
    manifest = forseti_dist.open_study(copy, report=False).blueprint
    left_out = {"detail": True, "datasets": {"__all__": {"table", "reference_groups", "has_copies"}}}
    (copy / "blueprint.json").write_text(manifest.model_dump_json(exclude=left_out))
    return copy


def test_a_study_of_0_2_0_gets_the_conclusions_that_its_counts_allow_and_says_what_needs_a_run(tmp_path, forseti):
    table = ruled([2500, 2400, 3], a=0.4, b=[0.08, 0.04, 0.1], c=[0.5, 0.3, 0.4])
    job = job_of(table, ("sp", "a", "c"), ("auc_group", "a", "c"))
    job["models"]["best"] = {"select": list("ac"), "subject_to": {"sp": {"at_most": 0.1}}}
    new = run_here(job, tmp_path / "new")
    old = forseti_dist.open_study(as_stored_by_0_2_0(new.path, tmp_path / "old"), report=False)
    same = ["chosen", "sp", "squared_gap_intersections"]
    pd.testing.assert_frame_equal(old.results[same], new.results[same])
    assert old.results["floor_eo"].mean() == pytest.approx(new.results["floor_eo"].mean(), rel=0.2)
    assert old.tests["outcome"].tolist() == ["better", "not shown"]
    assert "run the job again" in old.tests["note"][1]
    assert verdicts_of(old)["verdict"]["a"] == "informed"
    assert verdicts_of(old)["verdict"]["b"] in ("untested", "diluted")
    assert "Version 0.2.0 stored this study. Run its job again" in forseti("report", "old").stdout
    again = run_here(job, old.path)
    pd.testing.assert_frame_equal(again.tests, new.tests)
    assert again.verdicts["verdict"].tolist() == new.verdicts["verdict"].tolist()
