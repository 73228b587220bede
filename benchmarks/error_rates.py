"""False wins, power and coverage where the truth is known, beside a plain Wilcoxon test and Fairlearn's bootstrap.

python benchmarks/error_rates.py [--studies N] [--seed N] [--csv FILE]

The two rules differ in their positive rates, and so in their sampling noise. Of some 2,000 figures a few pass their
target by luck, so each cell that does is simulated again, ten times as often, and both figures are printed.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product, repeat

import numpy as np
import pandas as pd
from known_truth import AUDITED, COMPARED, Population, audits, studies

LAYOUTS = (2, False), (2, True), (6, True), (50, False), (50, True)
ROWS = 500, 5000, 50_000
RATES = (0.02, 0.02), (0.4, 0.1), (0.6, 0.02), (0.6, 0.6)
GAPS = (0, 0), (0.1, 0.1), (0, 0.1)  # both fair, equally unfair, and only the first fair
DESIGNS = "independent", "resplits", "fixed"
MOST_FALSE_WINS, LEAST_COVERAGE = 0.07, 0.93
METHODS = "ours", "wilcoxon", "fairlearn"
Cell = tuple[str, Population]

CELLS: list[Cell] = [
    *((design, Population(*layout, *rest)) for design, layout, *rest in product(DESIGNS, LAYOUTS, ROWS, RATES, GAPS)),
    *(
        ("audit", Population(*layout, rows, (rate, rate), (gap, gap)))
        for layout, rows, rate, gap in product(LAYOUTS, ROWS, (0.02, 0.2, 0.6), (0, 0.03, 0.2))
    ),
]


def simulate(index: int, count: int, seed: int) -> pd.DataFrame:
    (design, population), random = CELLS[index], np.random.default_rng([seed, index, count])
    with warnings.catch_warnings(action="ignore"):  # a small group is often absent from a test set
        if design == "audit":
            found = pd.DataFrame(audits(population, count, random), AUDITED, ["coverage", "fairlearn_coverage"])
        else:
            shares = studies(population, design, count, random)
            found = pd.DataFrame({"coverage": shares[:, -1]}, COMPARED)
            for method, (first, second) in zip(METHODS, shares[:, :-1].T.reshape(-1, 2, len(COMPARED)), strict=True):
                is_tie = population.gaps[0] == population.gaps[1]
                found[method] = np.maximum(first, second) if is_tie else second
                found[f"{method}_power"] = np.nan if is_tie else first
    described = {
        name: str(value) if isinstance(value, tuple) else value for name, value in population._asdict().items()
    }
    return found.rename_axis("metric").reset_index().assign(cell=index, design=design, **described)


def misses(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["ours"] > MOST_FALSE_WINS) | (table["coverage"] < LEAST_COVERAGE)]


def percent(*shares: float) -> str:
    return " / ".join("" if np.isnan(share) else f"{share:.1%}" for share in shares)


def print_summary(table: pd.DataFrame) -> None:
    print("| design | metric | false wins | Wilcoxon's | Fairlearn's | coverage | Fairlearn's | power | Fairlearn's |")
    print("|---" * 9 + "|")
    for (design, metric), cells in table.groupby(["design", "metric"], sort=False):
        worst = [*cells[list(METHODS)].max(), *cells[["coverage", "fairlearn_coverage"]].min()]
        power = cells.groupby("rows")[["ours_power", "fairlearn_power"]].mean().dropna()
        texts = [*map(percent, worst), *(" / ".join(f"{share:.0%}" for share in each) for _, each in power.items())]
        print(f"| {design} | `{metric}` | {' | '.join(texts)} |")


def main(options: argparse.Namespace) -> None:
    with ProcessPoolExecutor() as pool:
        table = pd.concat(pool.map(simulate, range(len(CELLS)), repeat(options.studies), repeat(options.seed)))
        print(f"{len(CELLS)} cells of {options.studies:,} studies. The worst cell; mean power by rows, {ROWS}.\n")
        print_summary(table)
        if options.csv:
            table.to_csv(options.csv, index=False)
        missed = misses(table)
        print(f"\n{len(missed)} of {len(table):,} pairs of a cell and a metric miss a target.", flush=True)
        again = list(pool.map(simulate, missed["cell"].unique(), repeat(10 * options.studies), repeat(options.seed)))
    for row in (
        missed.merge(pd.concat(again), on=["cell", "metric"], suffixes=("", "_again")).itertuples() if again else ()
    ):
        wins, coverage = (
            percent(row.ours, getattr(row, "ours_again", np.nan)),
            percent(row.coverage, row.coverage_again),
        )
        print(f"{row.design}, {row.metric}, {CELLS[row.cell][1]}: false wins {wins}, coverage {coverage}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--csv", help="a file for every cell's figures")
    main(parser.parse_args())
