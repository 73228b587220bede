"""What a report says and shows, apart from the formats that it is written in."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Flag, auto
from typing import Any

import pandas as pd

from forseti_dist.report.charts import Chart

MOST_ROWS_SHOWN = 120
_MOST_ROWS_UNFOLDED = 40

Columns = Mapping[str, Callable[[Any], str]]  # by title, from a row of the data to its text


class Medium(Flag):
    PAGE = auto()
    TERMINAL = auto()
    NOTEBOOK = auto()
    ON_REQUEST = auto()  # figures that the page leaves out


@dataclass(eq=False)
class Exhibit:
    """The terminal leaves out the `details`, and explains each line of a `key` once."""

    name: str
    title: str
    _: KW_ONLY
    details: str = ""
    key: Sequence[str] = ()
    remark: str = ""  # such as what is left out
    folded: bool = False
    file: str = ""

    @property
    def caption(self) -> str:
        return " ".join(filter(None, (f"{self.title}.", self.details, *self.key, self.remark.strip())))


@dataclass(eq=False)
class Figure(Exhibit):
    chart: Chart
    plot_name: str = ""  # if `plot` knows it by another than its own


@dataclass(eq=False)
class Table(Exhibit):
    """`data` is saved in full as CSV. `rows` are shown, with the `marked` (row, column) cells in bold."""

    data: pd.DataFrame
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # numbers follow them
    marked: Collection[tuple[int, int]] = ()
    terminal_columns: Collection[str] = ()  # if it has no room for all
    is_grouped: bool = False  # the terminal makes a heading of each value of the first column


@dataclass(eq=False)
class Note:
    text: str
    is_warning: bool = False
    points: Sequence[str] = ()


Item = Figure | Table | Note
# A section's title, where these items of it are shown, and a generator of them, which runs only if they are.
Entry = tuple[str, Medium, Iterable[Item]]


@dataclass(eq=False)
class Chapter:
    """A dataset's sections by their titles, or without a title those of the whole study."""

    title: str = ""
    sections: dict[str, list[Item]] = field(default_factory=dict)
    folded: bool = False

    @property
    def items(self) -> list[Item]:
        return [item for items in self.sections.values() for item in items]


@dataclass(eq=False)
class Document:
    title: str
    subtitle: str
    answer: Chapter
    chapters: list[Chapter]

    def __post_init__(self) -> None:
        self.chapters = [chapter for chapter in self.chapters if chapter.sections]
        self.items = [item for chapter in (self.answer, *self.chapters) for item in chapter.items]
        self.figures = [item for item in self.items if isinstance(item, Figure)]
        self.tables = [item for item in self.items if isinstance(item, Table)]
        for exhibits in (self.figures, self.tables):
            for exhibit, file in zip(exhibits, safe_names(each.file for each in exhibits), strict=True):
                exhibit.file = file


def chapter(
    medium: Medium, entries: Iterable[Entry], dataset: str = "", title: str = "", folded: bool = False
) -> Chapter:
    """Of the entries that are marked for this medium. Their files' names start with the dataset's."""
    made = Chapter(title, folded=folded)
    for section, media, items in entries:
        for item in _survivors(section, items) if medium & media else ():
            made.sections.setdefault(section, []).append(item)
            if isinstance(item, Exhibit):
                item.file = f"{dataset}-{item.name}"
    return made


def _survivors(section: str, items: Iterable[Item]) -> Iterator[Item]:
    """A fault costs the rest of these items only."""
    try:
        yield from items
    except Exception as error:
        yield Note(fault(f"The report's section {section!r}", repr(error)), is_warning=True)


def fault(what: str, error: str) -> str:
    warnings.warn(message := f"{what} could not be drawn ({error}). The results are saved.", stacklevel=2)
    return message


def figures(name: str, title: str, charts: Sequence[Chart], folded: bool = False, **caption: Any) -> Iterator[Figure]:
    for index, chart in enumerate(charts):
        yield Figure(name, "Continued: " * bool(index) + title, chart, folded=folded or index > 0, **caption)


def tabulate(
    name: str,
    title: str,
    data: pd.DataFrame,
    texts: Columns,
    numbers: Columns,
    most: int = MOST_ROWS_SHOWN,
    **more: Any,
) -> Table:
    """Columns that stay empty are left out."""
    shown = list(data.head(most).itertuples())
    cells = {head: column for head, text in {**texts, **numbers}.items() if any(column := list(map(text, shown)))}
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    table = Table(name, title, data, list(cells), rows, len(cells.keys() & texts), **more)
    table.remark += first_of(len(shown), len(data), "rows")
    table.folded |= len(rows) > _MOST_ROWS_UNFOLDED
    return table


def first_of(shown: int, of: int, things: str) -> str:
    """A remark, where something is left out."""
    return f" Shown are {shown:,} of {of:,} {things}; the CSV files have all." if shown < of else ""


def safe_names(names: Iterable[str]) -> list[str]:
    """Names come from users, so each is made safe for any file system, and then distinct."""
    taken: dict[str, None] = {}
    for given in names:
        plain = unicodedata.normalize("NFKD", given).encode("ascii", "ignore").decode().lower()
        stem = name = re.sub(r"[^a-z0-9]+", "-", plain).lstrip("-")[:80].strip("-")
        copies = 1
        while name in taken:
            copies += 1
            name = f"{stem}-{copies}"
        taken[name] = None
    return list(taken)
