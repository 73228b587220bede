import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import forseti_dist
from forseti_dist.analysis.paired import Design, wilcoxon


def corrected_t(differences, alternative, test_per_train):
    return Design("resplits", test_per_train / (1 + test_per_train)).test(differences, alternative)


def compared(hypotheses, design="independent", **columns):
    table = pd.DataFrame(columns).rename_axis("repetition").reset_index().melt("repetition", var_name="model")
    table = table.assign(accuracy=table["value"], kl_sex=table["value"])
    return forseti_dist.compare(table, {"design": design, "hypotheses": hypotheses}).tests


def asks(better="a", than="b", metric="accuracy", **more):
    return {"metric": metric, "better": better, "than": than, **more}


@pytest.mark.parametrize("pairs", [1, 5, 6, 7, 20, 50, 51, 130])
@pytest.mark.parametrize("decimals", [1, 10])
def test_the_effect_is_the_median_walsh_average(pairs, decimals):
    differences = np.random.default_rng(pairs).normal(0.3, 1, pairs).round(decimals)
    assert wilcoxon(differences, "less").effect == pytest.approx(np.median(naive.walsh_averages(differences)))


@pytest.mark.parametrize("pairs", [6, 7, 20, 50, 120])
def test_the_interval_holds_the_shifts_that_scipy_does_not_reject(pairs):
    differences = np.random.default_rng(pairs).normal(0.3, 1, pairs)
    found = wilcoxon(differences, "less")
    for bound, inwards in ((found.low, 1e-9), (found.high, -1e-9)):
        inside, outside = (stats.wilcoxon(differences - bound - s, correction=True).pvalue for s in (inwards, -inwards))
        assert outside <= 0.05 < inside


def test_five_pairs_bound_nothing():
    assert wilcoxon(np.arange(1.0, 6), "greater")[3:] == (-np.inf, np.inf)


@pytest.mark.parametrize("alternative", ["less", "greater"])
def test_the_corrected_t_test_is_students_with_a_wider_error(alternative):
    differences = np.random.default_rng(0).normal(0.2, 1, 30)
    student = stats.ttest_1samp(differences, 0, alternative=alternative)
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert corrected_t(differences, alternative, 0) == pytest.approx((*student, differences.mean(), *interval))
    assert corrected_t(differences, alternative, 3 / 7).statistic == pytest.approx(
        student.statistic / np.sqrt(1 + 30 * 3 / 7)
    )


def test_on_resplits_of_one_table_the_corrected_test_keeps_its_level_and_wilcoxon_does_not():
    random = np.random.default_rng(0)
    wrong = np.zeros(2)
    for _ in range(300):
        per_row = random.normal(size=200)
        differences = random.permuted(np.tile(per_row, (60, 1)), axis=1)[:, :60].mean(axis=1)
        wrong += [
            test.p_value < 0.05 for test in (corrected_t(differences, "less", 3 / 7), wilcoxon(differences, "less"))
        ]
    assert wrong[0] / 300 < 0.08
    assert wrong[1] / 300 > 0.25


@pytest.mark.parametrize("design", ["independent", "resplits"])
def test_each_metric_is_tested_in_its_own_direction(design):
    b = np.random.default_rng(0).random(30)
    hypotheses = [asks(), asks("b", "a"), asks(metric="kl_sex"), asks("b", "a", "kl_sex"), asks(direction="lower")]
    tests = compared(hypotheses, design, a=b + np.linspace(0.1, 0.2, 30), b=b)
    assert tests["outcome"].tolist() == ["better", "not shown", "not shown", "better", "not shown"]
    assert tests["effect"].tolist() == pytest.approx([0.15, -0.15, 0.15, -0.15, 0.15])
    assert (tests["effect_low"] < tests["effect"]).all()
    assert (tests["effect"] < tests["effect_high"]).all()


def test_holm_guards_the_family_and_each_hypothesis_keeps_its_alpha():
    steps = np.arange(1.0, 7)
    tests = compared([asks(alpha=0.04), asks("c"), asks("d", alpha=0.2)], a=steps, b=0.0, c=np.nan, d=steps - 1.6)
    assert tests["p_value"].tolist() == pytest.approx([1 / 64, np.nan, 3 / 64], nan_ok=True)
    assert tests["p_adjusted"].tolist() == pytest.approx([3 / 64, np.nan, 6 / 64], nan_ok=True)
    assert tests["outcome"].tolist() == ["not shown", "not shown", "better"]
    assert tests["pairs_left_out"].tolist() == [0, 6, 0]


@pytest.mark.parametrize("design", ["independent", "resplits"])
def test_rounding_noise_is_no_difference(design):
    tests = compared([asks()], design, a=np.full(40, 0.1 + 0.2), b=0.3)
    assert tests.loc[0, ["p_value", "effect", "outcome"]].tolist() == [1, 0, "not shown"]
