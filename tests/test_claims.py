"""The outcomes of `benchmarks/claims.py`, on made-up results whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from claims import CONTRADICTED, HOLDS, NOT_SHOWN, Claim, Comparison, compared, jackknifed, judged, study, varies_more

FRESH = {"design": "independent"}
SHOWN, OPPOSED, OPEN = (0.001, 0.999), (0.999, 0.001), (0.4, 0.6)


def claim(*p_values, **options):
    return Claim("", [Comparison(str(index), (0, 0, 0), *pair) for index, pair in enumerate(p_values)], **options)


def outcomes(*family):
    return [each.outcome for each in judged(family)]


def outcome(comparison):
    return outcomes(Claim("", [comparison]))[0]


def results(**models):
    tables = [pd.DataFrame(columns).assign(model=model) for model, columns in models.items()]
    return pd.concat(tables).reset_index(names="repetition")


def test_importing_runs_no_study():
    assert study.cache_info().misses == 0


@pytest.mark.parametrize(
    ("p_values", "options", "expected", "deciding"),
    [
        ([SHOWN, (0.01, 0.99)], {}, HOLDS, "1"),
        ([OPEN, SHOWN], {}, NOT_SHOWN, "0"),
        ([SHOWN, OPPOSED, OPEN], {}, CONTRADICTED, "1"),
        ([SHOWN, (np.nan, np.nan)], {}, NOT_SHOWN, "1"),
        ([(0.03, 0.97)], {"alpha": 0.01}, NOT_SHOWN, "0"),
        ([(0.97, 0.03)], {"alpha": 0.01}, NOT_SHOWN, "0"),
        ([SHOWN, (0.01, 0.99), OPPOSED], {"spare": 1}, HOLDS, "1"),
        ([SHOWN, OPEN, OPPOSED], {"spare": 1}, NOT_SHOWN, "1"),
        ([SHOWN, (0.99, 0.01), OPPOSED], {"spare": 1}, CONTRADICTED, "1"),
    ],
)
def test_a_claim_of_several_comparisons(p_values, options, expected, deciding):
    (found,) = judged([claim(*p_values, **options)])
    assert (found.outcome, found.deciding.measured) == (expected, deciding)


def test_both_directions_are_adjusted_within_the_family():
    near, opposed = claim((0.03, 0.97)), claim((0.97, 0.03))
    assert outcomes(near) + outcomes(opposed) == [HOLDS, CONTRADICTED]
    assert outcomes(near, opposed, claim(SHOWN), claim(OPPOSED)) == [NOT_SHOWN, NOT_SHOWN, HOLDS, CONTRADICTED]


@pytest.mark.parametrize(("metric", "way"), [("accuracy", 1), ("sp", -1)])
@pytest.mark.parametrize(("lead", "expected"), [(0.05, HOLDS), (-0.05, CONTRADICTED), (0, NOT_SHOWN)])
def test_the_outcome_and_the_effect_follow_the_truth(metric, way, lead, expected):
    first, second = np.random.default_rng(0).normal(0.5, 0.02, (2, 40))
    found = compared(results(a={metric: first + way * lead}, b={metric: second}), FRESH, metric, "a", "b")
    assert outcome(found) == expected
    assert found.effect[1] < lead < found.effect[2]


def test_resplits_show_less_than_fresh_datasets():
    first, second = np.random.default_rng(0).normal(0.8, 0.02, (2, 200))
    table = results(a={"accuracy": first + 0.01}, b={"accuracy": second})
    designs = FRESH, {"design": "resplits", "split": {"test_size": 0.3}}
    assert [outcome(compared(table, job, "accuracy", "a", "b")) for job in designs] == [HOLDS, NOT_SHOWN]


@pytest.mark.parametrize("pair", [("trivial", "real"), ("real", "trivial")])
def test_a_constant_model_wins_for_neither_side(pair):
    gaps = np.random.default_rng(0).normal(0.2, 0.02, 30)
    table = results(trivial={"sp": 0 * gaps, "positive_rate": 0.0}, real={"sp": gaps, "positive_rate": 0.4})
    found = compared(table, FRESH, "sp", *pair)
    assert outcome(found) == NOT_SHOWN
    assert "trivial is constant" in found.measured


def test_spreads_are_told_apart_only_if_they_differ():
    random = np.random.default_rng(0)

    def found(scale):
        values = random.normal(size=(40, 1)) + random.normal(size=(40, 2))
        return outcome(varies_more(pd.DataFrame(values * [scale, 1], columns=["a", "b"]), "a", "b"))

    assert [found(2), found(0.5)] == [HOLDS, CONTRADICTED]
    assert [found(1) for _ in range(40)].count(NOT_SHOWN) >= 32  # 36 expected, at 5% each way


def test_more_rows_of_the_same_datasets_add_no_evidence():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)))
    once, often = (jackknifed("", lambda rows: rows[0].corr(rows[1]), pd.concat([table] * n)) for n in (1, 5))
    assert often.p_for == pytest.approx(once.p_for)
