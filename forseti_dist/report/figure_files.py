"""Drawing a report's figures, on several cores where they are many."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain

from forseti_dist.base.threads import cores
from forseti_dist.report.charts import Chart

_FIGURES_THAT_REPAY_A_PROCESS, _MOST_PROCESSES = 5, 8

# A figure's name, with its SVG, its PDF and whether that lacks letters, or else with what went wrong.
Drawn = tuple[str, tuple[str, bytes, bool] | str]


@contextmanager
def drawing(charts: Mapping[str, Chart]) -> Iterator[Iterator[Drawn]]:
    """Other processes start on their shares at once. This one draws its own as the figures are asked for."""
    processes = max(1, min(cores(), _MOST_PROCESSES, len(charts) // _FIGURES_THAT_REPAY_A_PROCESS))
    # Dealt out by kind, so that the shares take about as long.
    ordered = sorted(charts.items(), key=lambda named: type(named[1]).__name__)
    *others, own = (ordered[first::processes] for first in range(processes))
    with ThreadPoolExecutor(processes) as waiting:
        yield chain(map(_draw, own), chain.from_iterable(waiting.map(_draw_elsewhere, others)))


def _draw_elsewhere(share: list[tuple[str, Chart]]) -> list[Drawn]:
    """In a new interpreter: a fork can hang, and `multiprocessing` would run the user's script again."""
    command, same_modules = [sys.executable, "-P", "-m", __name__], {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, input=pickle.dumps(share), capture_output=True, env=os.environ | same_modules)
    done.check_returncode()
    return pickle.loads(done.stdout)


def _draw(named: tuple[str, Chart]) -> Drawn:
    from forseti_dist.report.drawing import to_files

    try:
        return named[0], to_files(*named)
    except Exception as error:
        return named[0], repr(error)


if __name__ == "__main__":
    pickle.dump(list(map(_draw, pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
