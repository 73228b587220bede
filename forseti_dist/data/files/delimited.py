"""CSV and other delimited text, compressed or not, with every cell as trimmed text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forseti_dist.base.errors import DataValidationError, InputError
from forseti_dist.data.files.header import ROWS_SEARCHED, FitCache, filled, find_header, has_all, require_header
from forseti_dist.data.files.sheet import Part, Sheet, header_names, require_within_limits
from forseti_dist.data.recipe import Reading
from forseti_dist.data.text import MOST_BYTES, encoding_of, open_bytes, open_text

_DELIMITERS = ",;\t|"
_REMARK = re.compile(r"[^\W\d].* ")
_QUOTED = re.compile(r'"[^"]*"?')
_BARE_WORD = re.compile(r"\b(?!(NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]")
_NO_DECIMAL_MARK = re.compile(r"[;\t|]|,(?!\d)|(?<!\d),")
_MOST_LINES_BELOW = 3
_LONGEST_LINE = 4_000_000


def read_delimited(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    encoding = reading.encoding or encoding_of(path, MOST_BYTES)
    with open_text(path, encoding) as text:
        lines = list(islice(iter(lambda: text.readline(_LONGEST_LINE), ""), ROWS_SEARCHED))
    if any(len(line) >= _LONGEST_LINE for line in lines):
        raise InputError(f"{path} has a line longer than the limit of {_LONGEST_LINE:,} characters")
    heads = {mark: _records(lines, mark) for mark in reading.delimiter or _possible_delimiters(lines)}
    delimiter = max(heads, key=lambda mark: _fit(heads[mark], reading, wanted))
    if (header := find_header(heads[delimiter], reading, wanted)) is None:
        raise InputError(f"{path} has no rows of data")
    has_row_names = False
    for above in (header, header - 1) if not reading.columns else ():
        if above >= 0 and _lacks_name_for_row_names(heads[delimiter][above:], lines[above + 1 :], delimiter):
            header, has_row_names = above, True
    if not has_row_names:
        require_header(heads[delimiter], header, f"{path}, line", reading, wanted)

    # A name may hold a line break, so the header can take several lines.
    records = csv.reader(lines[header:], delimiter=delimiter, skipinitialspace=True)
    names = [""] * has_row_names + next(records)
    while names and not names[-1].strip() and len(names) > len(reading.columns or ()):
        names.pop()
    first = header + (records.line_num if reading.columns is None or reading.header else 0)
    width = max(len(names), _usual_width(heads[delimiter][first:])[1])
    require_within_limits(path, 1, width)
    quotes_after_spaces = any(f'{delimiter} "' in line for line in lines)
    body = _Body(path, delimiter, len(names), width, quotes_after_spaces, _quotes_all_text(lines[header:]))
    columns, numbers = body.read(encoding, first) if first < len(lines) else ([pd.Series()] * width, np.empty(0, int))
    sheet = Sheet.of(header_names(names, width, path, reading), columns, Part(str(path), "line", numbers), reading)
    if body.remarks:
        sheet.notes.add("preparation", f"Left out the remark in line {body.remarks[0]}, below the table.")
    sheet.usual_decimal, sheet.is_trimmed = "point" if delimiter == "," else None, True
    sheet.delimiter = delimiter
    return sheet


def _possible_delimiters(lines: list[str]) -> str:
    """Spaces are in all kinds of text, so they count only where most lines have nothing else."""
    marked = [bool(_NO_DECIMAL_MARK.search(_QUOTED.sub("", line))) for line in lines if line.strip()]
    return _DELIMITERS + " " * (2 * sum(marked) < len(marked))


def _lacks_name_for_row_names(rows: FitCache, lines_below: list[str], delimiter: str) -> bool:
    """As R's `write.table` saves: each row starts with its own name or number, for which the header has no cell."""
    names, below = rows[0], [row for row in rows[1:] if filled(row) > 1]
    if not (1 < filled(names) == len(names) == _usual_width(below)[1] - 1 and any(row[-1].strip() for row in below)):
        return False
    # Between commas, bare numbers and one more cell are as likely to come of a decimal comma.
    are_names = lines_below[0].startswith('"') or (delimiter != "," and all(row[0].isdecimal() for row in below))
    return are_names and len({row[0] for row in below}) == len(below)


def _quotes_all_text(lines: list[str]) -> bool:
    """As R does, whose bare NA is then no text. A remark may stand among the lines."""
    bare = _QUOTED.sub('"', "".join(lines)).splitlines()
    is_quoted = ('"' in bare[0] and not _BARE_WORD.search(bare[0])) or 2 * sum('"' in line for line in bare) > len(bare)
    return is_quoted and 10 * sum(bool(_BARE_WORD.search(line)) for line in bare[1:]) < len(bare)


def _records(lines: list[str], delimiter: str) -> FitCache:
    """Each at the position of its first line."""
    rows: list[list[str]] = [[] for _ in lines]
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):
        for row in reader:
            rows[start], start = row, reader.line_num
    return rows


def _usual_width(rows: FitCache) -> tuple[int, int]:
    """How many rows have the commonest number of cells, and that number."""
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    return max(((times, width) for width, times in widths.items()), default=(0, 0))


def _fit(rows: FitCache, reading: Reading, wanted: Sequence[str]) -> tuple[bool, int, int]:
    header = find_header(rows, reading, wanted)
    return bool(wanted) and header is not None and has_all(rows[header], wanted), *_usual_width(rows)


class _Body:
    """The rows below the header. Arrow parses them, and hands over those with another number of cells."""

    def __init__(
        self, path: Path, delimiter: str, named: int, width: int, quotes_after_spaces: bool, bare_na: bool
    ) -> None:
        self._path, self._delimiter, self._named, self._width = path, delimiter, named, width
        self._quotes_after_spaces = quotes_after_spaces
        self._bare_na = bare_na  # is missing
        self._odd: dict[int, list[str]] = {}
        self.remarks: list[int] = []  # lines with only some words, which may stand below the table
        self._fault: InputError | None = None

    def read(self, encoding: str, skipped: int) -> tuple[list[pd.Series], np.ndarray]:
        chunks, rows = self._chunks(encoding, skipped)
        numbers = np.arange(rows + len(self._odd)) + skipped + 1
        blank = {number for number, cells in self._odd.items() if not filled(cells)}
        if self.remarks and len(numbers) - numbers.searchsorted(self.remarks[0]) > len(blank) + _MOST_LINES_BELOW:
            raise self._uneven(self.remarks[0], 1)
        is_odd = np.isin(numbers, list(self._odd))
        order = np.argsort(np.argsort(is_odd, kind="stable")) if self._odd else None
        columns = []
        for position in range(self._width):
            odd = pa.array([row[position] for row in self._odd.values()], pa.string())
            cells = pa.chunked_array([*chunks.pop(0), odd])
            cells = cells if order is None else cells.take(order)
            self._require_closed_quotes(cells, numbers)
            columns.append(pd.Series(pd.arrays.ArrowExtensionArray(cells)))
            if position >= self._named and (row := pc.index(pc.not_equal(cells, ""), True).as_py()) >= 0:
                raise self._uneven(numbers[row], position + 1)
        return columns, numbers

    def _chunks(self, encoding: str, skipped: int) -> tuple[list[list[pa.Array]], int]:
        names = [str(position) for position in range(self._width)]
        reading = pa.csv.ReadOptions(
            use_threads=False, block_size=_LONGEST_LINE, skip_rows=skipped, column_names=names, encoding=encoding
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self._delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=self._take_odd,
        )
        converting = pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["NA", " NA"],
            strings_can_be_null=self._bare_na,
            quoted_strings_can_be_null=False,
        )
        trimmed, rows = list[Future[list[pa.Array]]](), 0
        try:
            with (
                open_bytes(self._path) as file,
                pa.csv.open_csv(file, reading, parsing, converting) as batches,
                ThreadPoolExecutor(1) as meanwhile,
            ):
                for batch in batches:
                    require_within_limits(self._path, rows := rows + len(batch), self._width)
                    trimmed.append(meanwhile.submit(self._all_trimmed, batch))
        except pa.ArrowInvalid as error:
            if self._fault is None and "UTF8" in str(error):
                raise DataValidationError(f"{self._path} is not UTF-8 throughout. Name its `encoding`.") from None
            # Arrow's message ends with the row itself.
            raise self._fault or pa.ArrowInvalid(re.sub(r"(got \d+): .*", r"\1", str(error), flags=re.S)) from None
        return [[batch.result()[position] for batch in trimmed] for position in range(self._width)], rows

    def _all_trimmed(self, batch: pa.RecordBatch) -> list[pa.Array]:
        return list(map(self._trimmed, batch.columns))

    def _trimmed(self, cells: pa.Array) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells.fill_null("") if cells.null_count else cells)
        if self._quotes_after_spaces:
            cells = pc.replace_substring(pc.replace_substring_regex(cells, '^"(.*)"$', r"\1"), '""', '"')
            cells = pc.utf8_trim_whitespace(cells)
        return cells

    def _take_odd(self, row: pa.csv.InvalidRow) -> str:
        text = re.sub(r'("[^"]*")|\bNA\b', lambda found: found[1] or '""', row.text) if self._bare_na else row.text
        cells = [cell.strip() for cell in _records([text], self._delimiter)[0]] or [text]
        is_blank = not filled(cells) or row.text.strip() in ("```", "\x1a")
        if filled(cells) == 1 < self._named and _REMARK.search(cells[0]):
            self.remarks.append(row.number)
        elif not is_blank and (len(cells) < self._named or filled(cells[self._named :])):
            self._fault = self._uneven(row.number, len(cells))
            return "error"
        self._odd[row.number] = ([] if is_blank or row.number in self.remarks[-1:] else cells) + [""] * self._width
        return "skip"

    def _uneven(self, line: int, cells: int) -> InputError:
        return DataValidationError(
            f"{self._path}, line {line}: the row has {cells} cells, and the header {self._named}. Mend or remove "
            "that line. If the header or the separator was misjudged, set `header` or `delimiter`."
        )

    def _require_closed_quotes(self, cells: pa.ChunkedArray, numbers: np.ndarray) -> None:
        """A stray quote would swallow whole rows without a word."""
        texts = (chunk.buffers()[2] for chunk in cells.chunks)
        if self._named < 2 or not any(text and (np.frombuffer(text, np.uint8) == ord("\n")).any() for text in texts):
            return
        breaks, marks = (pc.count_substring(cells, mark).to_numpy() for mark in ("\n", self._delimiter))
        swallowed = (breaks > 0) & (marks == breaks * (self._width - 1)) & (marks > 1)
        if swallowed.any():
            line = numbers[swallowed.argmax()]
            raise InputError(f"{self._path}, line {line}: a quote is not closed, and takes in the rows below it")
