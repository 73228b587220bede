"""What a report says and shows, apart from the formats that it is written in."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from forseti_dist.report.drawing.scene import Scene
from forseti_dist.report.wording import number

MOST_ROWS_SHOWN = 120
_MOST_ROWS_UNFOLDED = 40
_NUMERIC = re.compile(r"[-+<]?\d[-+\d.,e]*( ?(%|ms|s|±.*|\(.*\)|to .*))?|-inf to inf|undefined|too few|")


@dataclass(eq=False)
class Figure:
    name: str
    caption: str
    scene: Scene
    folded: bool = False


@dataclass(eq=False)
class Table:
    """`data` is saved in full as CSV. The page and LaTeX show `rows`, with the `marked` (row, column) cells in bold."""

    name: str
    caption: str
    data: pd.DataFrame
    header: list[str]
    rows: list[list[str]]
    marked: set[tuple[int, int]] = field(default_factory=set)
    folded: bool = False

    @property
    def numeric(self) -> list[bool]:
        return [
            column > 0 and all(_NUMERIC.fullmatch(row[column]) for row in self.rows)
            for column in range(len(self.header))
        ]


@dataclass(eq=False)
class Note:
    text: str
    is_warning: bool = False


Item = Figure | Table | Note


@dataclass(eq=False)
class Section:
    title: str
    items: list[Item]


@dataclass(eq=False)
class Chapter:
    """A dataset's sections, or without a title those of the whole study."""

    title: str
    sections: list[Section]
    folded: bool = False


@dataclass(eq=False)
class Document:
    title: str
    subtitle: str
    answer: list[Item]
    chapters: list[Chapter]
    methods: str

    def __post_init__(self) -> None:
        for chapter in self.chapters:
            chapter.sections = [section for section in chapter.sections if section.items]
        self.chapters = [chapter for chapter in self.chapters if chapter.sections]
        _name_files(self.figures)
        _name_files(self.tables)

    @property
    def figures(self) -> list[Figure]:
        return [item for item in self._items() if isinstance(item, Figure)]

    @property
    def tables(self) -> list[Table]:
        return [item for item in self._items() if isinstance(item, Table)]

    def _items(self) -> list[Item]:
        return self.answer + [
            item for chapter in self.chapters for section in chapter.sections for item in section.items
        ]


def section(title: str, items: Iterator[Item]) -> Section:
    """A fault costs the rest of this section only."""
    made: list[Item] = []
    try:
        made.extend(items)
    except Exception as error:
        message = f"The report's section {title!r} could not be drawn ({error!r}). The results are saved."
        warnings.warn(message, stacklevel=2)
        made.append(Note(message, is_warning=True))
    return Section(title, made)


def figures(name: str, caption: str, scenes: Sequence[Scene], folded: bool = False) -> Iterator[Figure]:
    for index, scene in enumerate(scenes):
        yield Figure(name, f"Continued: {caption}" if index else caption, scene, folded or index > 0)


def tabulate(
    name: str, caption: str, data: pd.DataFrame, columns: Mapping[str, Callable[[Any], str]], folded: bool = False
) -> Table:
    """Each column is a function from a row of the data to its text. Those that stay empty are left out."""
    shown = list(data.head(MOST_ROWS_SHOWN).itertuples())
    texts = {title: cells for title, text in columns.items() if any(cells := [text(row) for row in shown])}
    rows = [list(row) for row in zip(*texts.values(), strict=True)]
    folded = folded or len(rows) > _MOST_ROWS_UNFOLDED
    return Table(name, caption + first_of(len(shown), len(data), "rows"), data, list(texts), rows, folded=folded)


def decimal(column: str) -> Callable[[Any], str]:
    return lambda row: number(getattr(row, column))


def first_of(shown: int, of: int, things: str) -> str:
    """The end of a caption, where something is left out."""
    return f" Shown are {shown:,} of {of:,} {things}; the CSV files have all." if shown < of else ""


def _name_files(items: Iterable[Figure | Table]) -> None:
    """Names come from users, so each is made safe for any file system, and then distinct."""
    taken: set[str] = set()
    for item in items:
        plain = unicodedata.normalize("NFKD", item.name).encode("ascii", "ignore").decode().lower()
        stem = name = re.sub(r"[^a-z0-9]+", "-", plain)[:80].strip("-")
        copies = 1
        while name in taken:
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name)
        item.name = name
