"""Time every feature, through each interface and on each shape of table, beside its fastest peer."""

import argparse
import re
import time
import warnings
from importlib import import_module
from pathlib import Path

import race
from timing import duration

SECTIONS = sorted(path.stem for path in Path(__file__).with_name("races").glob("[a-z]*.py"))


def row(result: race.Result) -> str:
    over = "over " if result.was_stopped else ""
    ratio = over + (f"{result.ratio:,.0f}×" if result.ratio >= 20 else f"{result.ratio:.1f}×")
    cells = result.work, result.shape, duration(result.ours), result.peer, over + duration(result.theirs), ratio
    return f"| {' | '.join(cells)} | {result.target:g}×{'' if result.ratio >= result.target else ', **missed**'} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; the default is all")
    parser.add_argument("--match", default="", help="only the races whose 'work, shape' this pattern finds")
    parser.add_argument("--seed", type=int, default=0, help="of the made-up tables")
    parser.add_argument("--cpu", action="store_true", help="count this process's CPU time, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for section in options.sections or SECTIONS:
        for entry in import_module(f"races.{section}").races(options.seed):
            if re.search(options.match, f"{entry.work}, {entry.shape}"):
                print(row(race.run(entry, time.process_time if options.cpu else time.perf_counter)), flush=True)


if __name__ == "__main__":
    main()
