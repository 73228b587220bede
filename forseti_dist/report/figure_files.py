"""Drawing a report's figures, on several cores where they are many."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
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
    with ExitStack() as running:
        futures = []
        if others:
            # Its processes are new interpreters, which do not run the user's script again.
            from joblib.externals.loky import ProcessPoolExecutor

            pool = ProcessPoolExecutor(len(others))
            running.callback(pool.shutdown, kill_workers=True)
            futures = [pool.submit(_draw_all, share) for share in others]
        yield chain(map(_draw, own), (drawn for future in futures for drawn in future.result()))


def _draw_all(charts: list[tuple[str, Chart]]) -> list[Drawn]:
    return list(map(_draw, charts))


def _draw(named: tuple[str, Chart]) -> Drawn:
    from forseti_dist.report.drawing import to_files

    try:
        return named[0], to_files(*named)
    except Exception as error:
        return named[0], repr(error)
