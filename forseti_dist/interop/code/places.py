"""Where in a user's code something went wrong."""

import sysconfig
import traceback
from pathlib import Path

from forseti_dist.base.errors import InputError

_OURS = Path(__file__).parents[2]
_LIBRARIES = ("site-packages", "dist-packages")


def with_place(error: BaseException, text: str | None = None) -> str:
    return f"{type(error).__name__}: {error if text is None else text}{_place(error)}"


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
