"""Terminal output in which users' names stay text."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

_GAP = 2


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: object) -> str:
    """With control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def print_table(out: Console, header: Sequence[str], rows: Sequence[Sequence[str]], numbers: int = 0) -> None:
    """The last columns hold `numbers`. If all but the first do, a wide table goes on in blocks that repeat it."""
    texts = len(header) - numbers
    blocks = _blocks(out.width, header, rows) if texts == 1 else [list(range(len(header)))]
    for columns in blocks:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in columns:
            table.add_column(header[column], justify="left" if column < texts else "right", overflow="fold")
        for row in rows:
            table.add_row(*(row[column] for column in columns))
        out.print(table)
        out.print()


def _blocks(width: int, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[int]]:
    widths = [
        max(cell_len(line) for cell in column for line in cell.split("\n")) + _GAP
        for column in zip(header, *rows, strict=True)
    ]
    blocks = [[0]]
    for column in range(1, len(header)):
        if len(blocks[-1]) > 1 and sum(widths[index] for index in (*blocks[-1], column)) - _GAP > width:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks
