"""A section's results as a table of the performance page."""

from collections.abc import Sequence

from benchmark import Result
from shapes import SHAPES
from timing import duration


def line(result: Result) -> str:
    theirs = "over " * result.was_stopped + duration(result.theirs)
    cells = result.work, result.shape, duration(result.ours), result.peer, theirs, _ratio(result), f"{result.target:g}×"
    return _row(*cells)


def table(results: Sequence[Result]) -> str:
    """With a column for each shape where the section runs on just those, and otherwise a line for each benchmark."""
    if not all(result.shape in SHAPES and result.target == 2 for result in results):
        return _under(["work", "input", "ours", "peer", "its time", "ratio", "target"], list(map(line, results)))
    rows = []
    for work in dict.fromkeys(result.work for result in results):
        own = {result.shape: result for result in results if result.work == work}
        peers = ", ".join(sorted({result.peer.partition(" (")[0] for result in own.values()}))
        cells = (f"{_ratio(own[shape])}, {duration(own[shape].ours)}" if shape in own else "" for shape in SHAPES)
        rows.append(_row(work, peers, *cells))
    return _under(["work", "peer", *SHAPES], rows)


def _ratio(result: Result) -> str:
    """Rounded down, so that a miss never reads as its target."""
    ratio = f"{int(result.ratio):,}" if result.ratio >= 10 else f"{int(10 * result.ratio) / 10}"
    text = ">" * result.was_stopped + f"{ratio}×"
    return text if result.ratio >= result.target else f"**{text}**"


def _under(header: list[str], rows: list[str]) -> str:
    return "\n".join([_row(*header), "|---" * len(header) + "|", *rows])


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
