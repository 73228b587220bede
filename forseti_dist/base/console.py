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
    """The last columns hold `numbers`. Where those are too wide, they go on in blocks that repeat the others."""
    texts = len(header) - numbers
    for columns in _blocks(out.width, header, rows, texts):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in columns:
            is_number = column >= texts
            table.add_column(
                header[column], justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
            )
        for row in rows:
            table.add_row(*(row[column] for column in columns))
        out.print(table)
        out.print()


def _blocks(width: int, header: Sequence[str], rows: Sequence[Sequence[str]], texts: int) -> list[list[int]]:
    widths = [
        max(cell_len(line) for cell in column for line in cell.split("\n")) + _GAP
        for column in zip(header, *rows, strict=True)
    ]
    room = max(width - sum(widths[:texts]), width // 2) + _GAP  # long texts are folded
    blocks: list[list[int]] = [[]]
    for column in range(texts, len(header)):
        if blocks[-1] and sum(widths[index] for index in (*blocks[-1], column)) > room:
            blocks.append([])
        blocks[-1].append(column)
    return [[*range(texts), *block] for block in blocks]
