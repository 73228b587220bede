"""A document in the terminal."""

import re
from itertools import groupby

from rich.console import Console

from forseti_dist.base.console import print_table, printable
from forseti_dist.report.document import Document, Note, Table


def print_document(out: Console, document: Document) -> None:
    out.print(f"\n{printable(document.title)}", style="bold")
    out.print(f"{printable(document.subtitle)}\n", style="dim")
    explained: set[str] = set()
    for chapter in (document.answer, *document.chapters):
        if chapter.title:
            out.rule(printable(chapter.title), align="left", style="dim")
        for item in chapter.items:
            if isinstance(item, Note):
                lines = [item.text, *(f"  {point}" for point in item.points)]
                out.print("\n".join(map(printable, lines)) + "\n", style="yellow" if item.is_warning else None)
            elif isinstance(item, Table):
                _print_table(out, item)
                if lines := [line for line in (*item.key, item.remark.strip()) if line and line not in explained]:
                    out.print("\n".join(map(printable, lines)) + "\n", style="dim")
                explained.update(item.key)


def _print_table(out: Console, table: Table) -> None:
    out.print(printable(table.title), style="bold")
    wanted = [at for at, title in enumerate(table.header) if title in (table.terminal_columns or table.header)]
    for heading, grouped in groupby(table.rows, lambda row: row[0] * table.is_grouped):
        rows = [list(map(printable, row)) for row in grouped]
        columns = [at for at in wanted if at >= table.is_grouped and any(row[at] for row in rows)]
        if heading:
            out.print(printable(heading))
        header = [_folded(printable(table.header[at]), max(len(row[at]) for row in rows)) for at in columns]
        numbers = sum(at >= table.text_columns for at in columns)
        print_table(out, header, [[row[at] for at in columns] for row in rows], numbers)


def _folded(title: str, width: int) -> str:
    """On two lines, if it is much wider than its cells."""
    return re.sub(r"(?:(?<=_)| )(?=\w)", "\n", title, count=1) if len(title) > width + 4 else title
