"""An audit's intervals, tests and reference groups, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from known_truth import Population, audits
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

import forseti_dist
from forseti_dist import InputError
from forseti_dist.data.groups import is_unknown
from forseti_dist.metrics import fairness_report, group_rates

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def decided(**groups):
    """From each group's (accepted, rows)."""
    parts = [pd.DataFrame({"sex": name, "d": np.arange(rows) < accepted}) for name, (accepted, rows) in groups.items()]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(y=np.arange(len(table)) % 2, d=table["d"].astype(int))


def audit(table, **options):
    return forseti_dist.audit(table, **{"label": "y", "decision": "d", "sensitive": "sex"} | options)


def report(table, **options):
    return fairness_report(table["y"], table["d"] == 1, sensitive_features=table["sex"], **options)


@pytest.mark.parametrize("groups", [2, 6, 20])
@pytest.mark.parametrize("gap", [0, 0.03, 0.2])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_intervals_cover_every_gap_and_ratio(groups, gap):
    ours, fairlearns = audits(Population(groups, True, 2000, (0.3, 0.3), (gap, gap)), 150, np.random.default_rng(0)).T
    assert ours.min() >= 0.91
    assert gap > 0.1 or groups == 2 or np.nanmax(fairlearns) < 0.5


def test_the_benchmarks_bootstrap_is_fairlearns():
    population, random = Population(3, True, 600, (0.3, 0.3), (0.1, 0.1)), np.random.default_rng(0)
    cells = random.multinomial(600, population.cells.ravel())
    label, group, decision, _ = np.unravel_index(np.repeat(np.arange(len(cells)), cells), population.cells.shape)
    theirs = MetricFrame(
        metrics=selection_rate,
        y_true=label,
        y_pred=decision,
        sensitive_features=group,
        n_boot=200,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    assert population.bootstrap(cells, ["sp_range"], random)["sp_range"][:, 0] == pytest.approx(
        theirs.difference_ci(), abs=0.03
    )


@pytest.mark.parametrize(
    ("women", "men"), [((300, 1000), (500, 1000)), ((3, 100), (190, 1900)), ((10, 40), (1300, 1960))]
)
def test_two_groups_agree_with_newcombe_clopper_pearson_and_fisher(women, men):
    found = audit(decided(f=women, m=men), draws=20_000)
    gap, (female, _) = found.metrics.set_index("metric").loc["sp_sex"], found.groups.itertuples()
    low, high = confint_proportions_2indep(*men, *women, method="newcomb")
    assert gap["high"] - gap["low"] <= 1.2 * (high - low)
    assert (gap["low"], gap["high"]) == pytest.approx((low, high), abs=0.015)
    assert (female.gap_low, female.gap_high) == pytest.approx((-gap["high"], -gap["low"]))
    assert (female.positive_rate_low, female.positive_rate_high) == pytest.approx(
        stats.binomtest(*women).proportion_ci()
    )
    expected = confint_proportions_2indep(*women, *men, compare="ratio", method="score")
    assert (female.ratio_low, female.ratio_high) == pytest.approx(expected, abs=0.05)
    exact = stats.fisher_exact([[women[0], women[1] - women[0]], [men[0], men[1] - men[0]]]).pvalue
    assert (gap["p_value"], female.p_value) == pytest.approx((exact, exact), abs=0.015)


def test_equal_rates_in_uneven_groups_are_seldom_called_unequal():
    random, sex = np.random.default_rng(0), np.repeat(list("abcdefg"), [30, 50, 80, 150, 400, 900, 2000])
    reports, alarms = [], 0
    for _ in range(120):
        y, score = random.random(len(sex)) < 0.4, random.random(len(sex)) * 0.7
        reports.append(fairness_report(y, score, sensitive_features={"sex": sex}, draws=20))
        alarms += (group_rates(y, score, sensitive_features=sex, draws=20)["p_value"] <= 0.05).any()
    found = pd.DataFrame(reports)
    assert (found["high_sp_ratio_sex"] < 0.8).mean() <= 0.025
    assert max(alarms / 120, (found.filter(regex="^p_") <= 0.05).mean().max()) <= 0.1
    assert (found["low_auc_sex"] == 0.5).mean() >= 0.95
    for metric in (name.removeprefix("p_") for name in found.filter(regex="^p_")):
        assert found[metric].between(found[f"low_{metric}"], found[f"high_{metric}"]).all()


def test_the_test_of_scores_is_mann_and_whitneys():
    random = np.random.default_rng(0)
    sex = random.random(400) < 0.3
    score = ((random.random(400) + 0.1 * sex) / 1.1).round(1)
    found = fairness_report(random.integers(0, 2, 400), score, sensitive_features={"sex": sex}, draws=20)
    assert found["p_auc_sex"] == pytest.approx(stats.mannwhitneyu(score[sex], score[~sex], use_continuity=False).pvalue)


def test_one_row_with_a_blank_sex_is_listed_and_decides_nothing():
    table = decided(m=(500, 1000), f=(490, 1000), blank=(0, 1)).replace("blank", None)
    found = audit(table)
    metrics = found.metrics.set_index("metric")
    assert metrics["value"][["sp_ratio_sex", "sp_sex"]].tolist() == pytest.approx([0.98, 0.01])
    assert metrics["p_value"]["sp_sex"] > 0.5
    blank = found.groups.set_index("group").loc["(missing)"]
    assert blank[["rows", "too_small", "positive_rate_high"]].tolist() == [1, True, pytest.approx(0.975)]
    assert any("(missing)" in warning and "left out of the gaps" in warning for warning in found.warnings)
    assert [report(table, all_groups=everyone)["sp_ratio_sex"] for everyone in (False, True)] == [0.98, 0]


def test_a_small_group_counts_once_it_differs_beyond_doubt():
    found = audit(decided(m=(500, 1000), f=(450, 900), x=(0, 29))).metrics.set_index("metric")
    assert found["value"][["sp_ratio_sex", "eodd_sex"]].tolist() == [0, 0.5]
    assert found["p_value"]["sp_sex"] < 0.002


def test_performance_intervals_cover_for_a_very_accurate_model():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        y = random.random(300) < 0.5
        decision = random.random(300) < np.where(y, 0.98, 0.01)
        found = fairness_report(y, decision, sensitive_features=random.choice(3, 300, p=[0.7, 0.2, 0.1]), draws=200)
        truths = {"specificity": 0.99, "accuracy": 0.985, "group_accuracy": 0.985}
        covered.append([found[f"low_{name}"] <= truth <= found[f"high_{name}"] for name, truth in truths.items()])
    assert np.mean(covered, axis=0).min() >= 0.93


@pytest.mark.figures(pdf=False)
def test_positive_rates_use_rows_without_a_label_and_error_rates_are_not_made_up(forseti):
    table = decided(m=(640, 1000), f=(200, 1000))
    table["y"] = table["y"].where(table["d"] == 1)
    table.to_csv("t.csv", index=False)
    result = forseti("audit", "t.csv", "--label", "y", "--decision", "d", "--sensitive", "sex")
    assert "could not be drawn" not in result.stderr
    metrics, groups = (pd.read_csv(f"runs/t-audit/{name}.csv") for name in ("metrics", "groups"))
    for found in (metrics.set_index("metric")["value"], pd.Series(report(table))):
        assert found["sp_ratio_sex"] == pytest.approx(200 / 640)
        assert found[["accuracy", "eo_sex", "eodd"]].isna().all()
    assert groups[["rows", "labelled", "precision"]].to_numpy().tolist() == [[1000, 200, 0.5], [1000, 640, 0.5]]
    assert groups["tpr"].isna().all()


def test_labels_that_are_missing_at_random_leave_the_error_rates():
    table = decided(m=(640, 1000), f=(200, 1000))
    known = table.sample(frac=0.6, random_state=0)
    found, among_known = report(table.assign(y=known["y"]), noise_floors=True), report(known, noise_floors=True)
    assert found["sp_sex"] == pytest.approx(0.44)
    for name in ("accuracy", "mcc", "eo_sex", "floor_eodd"):
        assert found[name] == among_known[name]


def test_the_reference_group_is_named_is_never_the_unknowns_and_can_be_chosen(forseti):
    table = decided(Unknown=(1010, 2000), m=(513, 1000), f=(450, 900))
    found = audit(table)
    assert set(found.groups["reference"]) == {"m"}
    assert found.metrics.set_index("metric")["value"]["sp_sex"] == pytest.approx(0.013)
    assert report(table).reference_groups == {"sex": "m"}
    assert report(table, reference="unknown")["sp_sex"] == pytest.approx(0.008)
    table.to_csv("t.csv", index=False)
    command = "audit", "t.csv", "--label", "y", "--decision", "d", "--sensitive", "sex", "--reference"
    assert "sex 'f'" in forseti(*command, "Sex=F").stdout
    assert pd.read_csv("runs/t-audit/groups.csv", index_col="group")["ratio"]["m"] == pytest.approx(1.026)
    for mistake in ("f", "sex=x", "race=f"):
        assert forseti(*command, mistake).exit_code == 2
    with pytest.raises(InputError, match="of which attribute"):
        audit(table.assign(race=table["y"]), sensitive=["sex", "race"], reference="f")


def test_names_for_not_knowing():
    assert all(
        map(is_unknown, ["(missing)", "?", "N/A", "UNKNOWN", "Prefer not to say", "Sex Not Available", "not_stated"])
    )
    assert not any(map(is_unknown, ["Other", "Non-binary", "Not Hispanic or Latino", "No", "None", "Native", "0"]))


def test_a_group_without_a_favourable_label_leaves_both_odds_undefined():
    table = decided(m=(30, 50), f=(10, 50))
    found = audit(table.assign(y=table["y"] * (table["sex"] == "m"))).metrics.set_index("metric")
    assert found.loc[["eodd_sex", "eodd_range_sex"], ["value", "low", "p_value"]].isna().all(axis=None)


@pytest.mark.figures(pdf=False)
def test_an_audit_of_0_2_0_opens_without_its_faulty_intervals(forseti, tmp_path):
    audit(decided(m=(30, 50), f=(10, 50)), out="old", report=False)
    for name, new in (("metrics", "^p_value"), ("groups", "^(labelled|too_small|reference|gap|ratio|p_value)")):
        table = pd.read_csv(f"old/{name}.csv")
        table.drop(columns=table.filter(regex=new).columns).to_csv(f"old/{name}.csv", index=False)
    assert forseti("report", "old").exit_code == 0
    page = (tmp_path / "old" / "report.html").read_text("utf-8")
    assert "Run it again" in page
    assert "could not be drawn" not in page
