"""Time every feature, through each interface and on each shape of table, beside its fastest peer."""

import argparse
import os
import re
import signal
import time
import warnings
from importlib import import_module
from pathlib import Path

import race
from timing import duration

SECTIONS = sorted(path.stem for path in Path(__file__).with_name("races").glob("[a-z]*.py"))
# So that no race times a first import or compilation.
LOADED_FIRST = (
    "forseti_dist.bayesnet.network", "forseti_dist.trees.forest", "forseti_dist.metrics.consistency",
    "aequitas.group", "fair_trees", "fairlearn.metrics", "fairlearn.postprocessing",
)  # fmt: skip


def row(result: race.Result) -> str:
    over = "over " if result.was_stopped else ""
    ratio = over + (f"{result.ratio:,.0f}×" if result.ratio >= 20 else f"{result.ratio:.1f}×")
    cells = result.work, result.shape, duration(result.ours), result.peer, over + duration(result.theirs), ratio
    return f"| {' | '.join(cells)} | {result.target:g}×{'' if result.ratio >= result.target else ', **missed**'} |"


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; the default is all")
    parser.add_argument("--match", default="", help="only the races whose 'work, shape' this pattern finds")
    parser.add_argument("--seed", type=int, default=0, help="of the made-up tables")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # it stops slow peers, and background jobs ignore it
    for module in LOADED_FIRST:
        import_module(module)
    for section in options.sections or SECTIONS:
        for entry in import_module(f"races.{section}").races(options.seed):
            if re.search(options.match, f"{entry.work}, {entry.shape}"):
                print(row(race.run(entry, _cpu_seconds if options.cpu else time.perf_counter)), flush=True)


if __name__ == "__main__":
    main()
