"""Time every feature, through each interface and on each shape of table, beside its fastest peer.

Each benchmark is told on standard error as it ends, and each section's table on standard output.
"""

import argparse
import os
import platform
import re
import signal
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import benchmark
from results_table import line, table

SECTIONS = sorted(path.stem for path in Path(__file__).with_name("cases").glob("[a-z]*.py"))
# So that no benchmark times a first import or compilation.
LOADED_FIRST = (
    "forseti_dist.models.networks.core.network", "forseti_dist.models.forest.core.forest",
    "forseti_dist.metrics.consistency",
    "forseti_dist.models.linear.logistic_loss",
    "aequitas.group", "fair_trees", "fairlearn.metrics", "fairlearn.postprocessing",
)  # fmt: skip


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; the default is all")
    parser.add_argument("--match", default="", help="only the benchmarks whose 'work, shape' this pattern finds")
    parser.add_argument("--seed", type=int, default=0, help="of the made-up tables")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # it stops slow peers, and background jobs ignore it
    for module in LOADED_FIRST:
        import_module(module)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for section in options.sections or SECTIONS:
        results = []
        for entry in import_module(f"cases.{section}").benchmarks(options.seed):
            if re.search(options.match, f"{entry.work}, {entry.shape}"):
                results.append(benchmark.run(entry, _cpu_seconds if options.cpu else time.perf_counter))
                print(line(results[-1]), file=sys.stderr)
        print(f"\n## {section}\n\n{table(results)}", flush=True)


if __name__ == "__main__":
    main()
