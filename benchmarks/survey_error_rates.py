"""Coverage and false wins where the truth is known: with survey weights, and for precision and the probability metrics.

python benchmarks/survey_error_rates.py [--audits N] [--studies N]

A survey's rows are kept with chances that hang on the label, the scores, the group and luck, and weigh the inverse.
"""

import argparse
import tempfile
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import forseti_dist
from forseti_dist.data.table import Floats, Table
from forseti_dist.data.weights import effective_rows
from forseti_dist.metrics import fairness_report
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.learner import FitCache, Weighted

ROWS, POPULATION, BASE_RATE, ALPHA, REPETITIONS = 2000, 1_000_000, 0.4, 0.05, 20
# Each model's skill, and its bias for every second group. Without one it is calibrated and exactly fair.
MODELS = {"sharp": (1.5, 0), "blunt": (0.4, 0), "biased": (1.5, 1), "twin": (1.5, 1)}
GAPS = [f"{family}_a" for family in ("sp", "eodd", "auc", "fpr", "pp", "brier", "log_loss", "ece")]
OVERALL = ["accuracy", "auc", "precision", "brier", "log_loss", "ece"]
AUDITED = [*OVERALL, *GAPS, "sp_ratio_a", "parity_a", "kl_a"]


class Column(Weighted):
    """Reads its score from a feature."""

    name: str

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> Column:
        return self

    def score(self, table: Table, threads: int = 1) -> Floats:
        return next(each.values for each in table.features if each.name == self.name)


def people(rng: np.random.Generator, rows: int, groups: int, is_survey: bool) -> pd.DataFrame:
    """Groups' sizes fall with the square of their rank."""
    drawn, shares = rows * (8 if is_survey else 1), np.arange(1, groups + 1) ** -2.0
    a, y = rng.choice(groups, drawn, p=shares / shares.sum()), rng.random(drawn) < BASE_RATE
    table = pd.DataFrame({"a": a, "y": y * 1, "w": 1.0})
    for name, (skill, bias) in MODELS.items():
        table[name] = expit(logit(BASE_RATE) + skill * (skill * (y - 0.5) + rng.normal(size=drawn)) + bias * (a % 2))
    if not is_survey:
        return table
    accepted = table[list(MODELS)].to_numpy() >= 0.5
    odds = y * np.where(a % 2, -1, 1) + 0.4 * accepted.sum(axis=1) + 0.5 * rng.normal(size=drawn)
    table["w"] = np.exp(odds.clip(-1, 3) + 1)
    return table[rng.random(drawn) < rows / table["w"] / (1 / table["w"]).sum()]


def audits(groups: int, is_survey: bool, model: str, count: int) -> pd.Series:
    rng, found = np.random.default_rng(0), []
    everyone = people(rng, POPULATION, groups, False)
    options = {"all_groups": True, "reference": "0"}
    truth = pd.Series(fairness_report(everyone["y"], everyone[model], sensitive_features=everyone[["a"]], **options))
    if is_fair := not MODELS[model][1]:
        truth[[*GAPS, "kl_a", "ece"]], truth[["auc_a", "sp_ratio_a", "parity_a"]] = 0, [0.5, 1, 1]
    for _ in range(count):
        rows = people(rng, ROWS, groups, is_survey)
        report = fairness_report(
            rows["y"], rows[model], sensitive_features=rows[["a"]], sample_weight=rows["w"], draws=200, **options
        )
        covers = {name: report[f"low_{name}"] <= truth[name] <= report[f"high_{name}"] for name in AUDITED}
        alarms = {f"{name}: false alarm": report[f"p_{name}"] <= ALPHA for name in GAPS if is_fair}
        found.append(covers | alarms | {"effective share of rows": effective_rows(rows["w"]) / len(rows)})
    return pd.DataFrame(found).mean()


def studies(groups: int, is_survey: bool, is_fresh: bool, count: int) -> pd.Series:
    """How often each one-sided hypothesis wins, unadjusted. Only those against `biased` are true."""
    pairs = {
        ("blunt", "sharp"): [*GAPS, "ece"],
        ("sharp", "blunt"): [*GAPS, "ece"],
        ("biased", "twin"): [*GAPS, *OVERALL],
        ("sharp", "biased"): [*GAPS, "ece"],
    }
    job = {
        "models": {name: {"kind": "column", "name": name} for name in MODELS},
        "hypotheses": [{"metric": name, "better": a, "than": b} for (a, b), names in pairs.items() for name in names],
        "reference": "biased",
        "repetitions": REPETITIONS,
    }
    found, settings = [], {"rows": ROWS, "groups": groups, "is_survey": is_survey}
    for seed in range(count):
        rows = people(np.random.default_rng(seed), **settings)
        data = {"generator": {"kind": people, **settings}} if is_fresh else {"frame": rows}
        data |= {"label": "y", "sensitive": "a", "weight": "w", "features": list(MODELS)}
        with tempfile.TemporaryDirectory() as folder:
            study = forseti_dist.run(
                job | {"data": data, "seed": seed}, folder, workers=0, progress=False, report=False
            )
        tests = study.tests.set_index(["better", "than", "metric"])
        found.append(tests["p_gap"].fillna(tests["p_value"]) <= ALPHA)
    return pd.concat(found, axis=1).mean(axis=1)


def main(options: argparse.Namespace) -> None:
    KINDS["column"] = Column
    warnings.simplefilter("ignore")
    if options.audits:
        cases = product((2, 6), (False, True), ("sharp", "biased"))
        table = pd.DataFrame({case: audits(*case, options.audits) for case in cases})
        print(table.rename_axis(columns=["groups", "survey", "model"]).round(3).to_string(na_rep=""), flush=True)
    if options.studies:
        cases = (6, False, False), (2, True, False), (6, True, False), (6, True, True)
        table = pd.DataFrame({case: studies(*case, options.studies) for case in cases})
        print(table.rename_axis(columns=["groups", "survey", "fresh"]).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--audits", type=int, default=200, help="for each case")
    parser.add_argument("--studies", type=int, default=100, help="for each case")
    main(parser.parse_args())
