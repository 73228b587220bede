"""An exception as a study records it: with its place in an outside model's code, and without anyone's values."""

import re
import sysconfig
import traceback
from pathlib import Path

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.privacy import is_common
from forseti_dist.data.splits import Splittable
from forseti_dist.data.table import Table
from forseti_dist.job.plan import PlannedData

_OURS = Path(__file__).parents[1]
_LIBRARIES = ("site-packages", "dist-packages")
_SHORTEST_HIDDEN = 3


def described(error: BaseException, data: PlannedData | None = None) -> str:
    text = str(error)
    if data and isinstance(data.rows, Splittable):
        text = _without_rare_values(text, data.rows.table)
    return f"{type(error).__name__}: {text}{_place(error)}"


def _place(error: BaseException) -> str:
    """The last line that ran of the user's own files, or else of the library that an outside model comes from."""
    cause = error.__cause__ if isinstance(error, InputError) and error.__cause__ else error
    lines = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(cause.__traceback__)]
    asked = next((index for index, (file, _) in enumerate(lines) if file.is_relative_to(_OURS / "interop")), len(lines))
    outside = [(file, line) for file, line in lines[asked:] if file.suffix == ".py" and not file.is_relative_to(_OURS)]
    in_libraries = [(name, line) for file, line in outside if (name := _name_in_library(file))]
    own = [(file.name, line) for file, line in outside if not (_name_in_library(file) or _is_pythons(file))]
    return "".join(f" ({name}, line {line})" for name, line in (own or in_libraries)[-1:])


def _name_in_library(file: Path) -> str:
    starts = [index + 1 for index, part in enumerate(file.parts) if part in _LIBRARIES]
    return "/".join(file.parts[starts[-1] :]) if starts else ""


def _is_pythons(file: Path) -> bool:
    return file.is_relative_to(sysconfig.get_path("stdlib"))


def _without_rare_values(text: str, table: Table) -> str:
    """Libraries quote the cells that they cannot read."""
    for column in (column for column in table.features if column.levels):
        rare = np.array(column.levels, object)[~is_common(column)]
        for level in sorted((each for each in rare if len(each) >= _SHORTEST_HIDDEN and each in text), key=len)[::-1]:
            text = re.sub(rf"(?<!\w){re.escape(level)}(?!\w)", "…", text)
    return text
