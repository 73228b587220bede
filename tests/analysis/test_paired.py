import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

import forseti_dist
from forseti_dist.analysis.paired import Design, wilcoxon
from forseti_dist.analysis.walsh import walsh_averages
from forseti_dist.base.holm import holm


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


@pytest.mark.parametrize("pairs", [1, 4, 9, 14, 30, 50, 51, 400])
@pytest.mark.parametrize("decimals", [1, 10])
@pytest.mark.parametrize("alternative", ["less", "greater"])
def test_the_signed_rank_test_is_scipys(pairs, decimals, alternative):
    differences = np.random.default_rng(pairs).normal(0.3, 1, pairs).round(decimals)
    expected = stats.wilcoxon(differences, alternative=alternative)
    assert wilcoxon(differences, alternative)[:2] == pytest.approx(tuple(expected), rel=1e-10)


def test_three_wins_among_many_draws_are_three_tosses_of_a_coin():
    assert wilcoxon(np.repeat([0.0, 0.01], [97, 3]), "greater").p_value == 1 / 8


@pytest.mark.parametrize("shape", ["smooth", "few values", "two values", "one value", "outlier", "tiny"])
def test_walsh_averages_are_found_without_listing_them(shape):
    random = np.random.default_rng(0)
    values = random.normal(size=1500)
    values = {
        "smooth": values,
        "few values": values.round(1),
        "two values": np.sign(values),
        "one value": 0 * values,
        "outlier": np.append(values, 1e7),
        "tiny": values * 1e-20,
    }[shape]
    listed = np.sort(np.add.outer(values, values)[np.triu_indices(len(values))] / 2)
    positions = [
        0,
        1,
        len(listed) - 2,
        len(listed) - 1,
        len(listed) // 2,
        len(listed) // 2 + 1,
        *random.integers(len(listed), size=10),
    ]
    assert walsh_averages(values, positions) == pytest.approx(listed[positions], rel=1e-7, abs=0)


def test_holm_is_that_of_statsmodels():
    p_values = np.random.default_rng(0).random(40).round(2) ** 3
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("gain", [0.02, 0.1, 0.4])
def test_the_repetitions_needed_give_a_t_test_its_power(gain):
    gains = stats.zscore(np.arange(10.0), ddof=1) + gain
    needed = TTestPower().solve_power(gain, alpha=0.01, power=0.8, alternative="larger")
    assert Design("resplits", 0).repetitions_needed(gains, 0.01) == pytest.approx(needed, abs=1.1)
    assert Design("resplits", 0.3).repetitions_needed(gains, 0.01) == np.inf


def test_all_pairs_follow_the_ranks_and_not_an_outlier():
    lead = np.append(np.linspace(0.001, 0.002, 39), -0.5)
    row = compared([], a=0.7 + lead, b=0.7).set_index("metric").loc["accuracy"]
    assert row[["better", "outcome"]].tolist() == ["a", "better"]
    assert row["p_value"] == pytest.approx(stats.wilcoxon(lead).pvalue)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_correlations_and_friedmans_test_are_those_of_pandas_and_scipy(gaps):
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([list("vwxyz"), [0], list("abcdef")], names=["dataset", "repetition", "model"])
    table = pd.DataFrame(random.random((30, 3)).round(1), index, ["accuracy", "loss", "size"]).assign(same=0.1)
    table["loss"] = table["loss"].mask(random.random(30) < gaps)
    study = forseti_dist.compare(table.reset_index())
    assert len(study.correlations) == 5 * 3
    for row in study.correlations.itertuples():
        pair = table.loc[row.dataset, [row.metric, row.other]].dropna()
        expected = pair.corr().iloc[0, 1], pair.corr("spearman").iloc[0, 1], len(pair)
        assert (row.pearson, row.spearman, row.results) == pytest.approx(expected)
    expected = stats.friedmanchisquare(*table["accuracy"].unstack().to_numpy().T)
    assert study.ranks.loc[0, ["friedman", "p_value"]].tolist() == pytest.approx(tuple(expected))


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
