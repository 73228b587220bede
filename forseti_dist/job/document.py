"""A job as written, with its overrides: it knows the line behind each value."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.spec import Place, Spec, dotted, problems
from forseti_dist.data.formats import is_named_as_table
from forseti_dist.data.text import read_text

JobSource = str | Path | Mapping[str, Any]

# Pasted from a web page. Between letters or digits they may be part of a file's name.
_ODD_SPACES = re.compile(r"(?<!\w)[\xa0\u2002-\u200a\u202f\u3000]|[\xa0\u2002-\u200a\u202f\u3000](?!\w)")
_STRAY = {"\t": "use spaces, not a tab", "`": "remove the backticks, or quote the text"}
_MOST_BYTES = 250_000
_MOST_VALUES = 100_000
_MOST_DEPTH = 20
_MOST_MISTAKES_SHOWN = 10


def shipped_jobs() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    # Inside the package in a wheel, and beside it in a checkout.
    folder = package / "jobs" if (package / "jobs").is_dir() else package.parent / "jobs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def parse_yaml(text: str, origin: str) -> Any:
    """YAML 1.2, in which `1e-3` is a number, `no` is a word, and a repeated key is an error."""
    parser = YAML()
    parser.max_depth = _MOST_DEPTH
    try:
        return parser.load(_ODD_SPACES.sub(" ", text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}:{mark.line + 1}" if mark else origin
        problem = str(getattr(error, "problem", None) or error).partition(" with value")[0]
        problem = next((plain for found, plain in _STRAY.items() if f"character {found!r}" in problem), problem)
        raise InputError(f"{place}: not valid YAML: {problem}") from None
    except ValueError as error:
        raise InputError(f"{origin}: not valid YAML: {error}") from None


@dataclass(frozen=True)
class JobDocument:
    name: str
    origin: str
    written: Mapping[str, Any]
    content: dict[str, Any]
    overridden: tuple[Place, ...]
    folder: Path  # that paths are relative to

    @classmethod
    def read(cls, source: JobSource, overrides: Mapping[str, Any] | None = None) -> JobDocument:
        if isinstance(source, Mapping):
            name, origin, written, folder = "study", "job", source, Path()
        else:
            path = _find(source)
            if is_named_as_table(path):
                raise InputError(f"{source} is a table, not a job. `forseti init {source}` writes a job for it.")
            name, origin, folder = path.stem, str(source), path.parent
            written = parse_yaml(read_text(path, _MOST_BYTES), origin)
        if not isinstance(written, Mapping):
            found = ", and this file is empty" * (written is None)
            raise InputError(f"{origin}: a job is a mapping with the keys `data` and `models`{found}")
        content = _plain(written, origin)
        places = [_override(content, key, _plain(value, key)) for key, value in (overrides or {}).items()]
        return cls(name, origin, written, content, tuple(places), folder)

    def validate[SomeSpec: Spec](self, schema: type[SomeSpec]) -> SomeSpec:
        try:
            return schema.model_validate(self.content, context={"folder": self.folder})
        except ValidationError as error:
            raise self.error(problems(error)) from None

    def error(self, mistakes: Iterable[tuple[Place, str]]) -> InputError:
        lines = [f"{self._locate(place)}: {message}" for place, message in mistakes]
        return InputError("\n".join(lines[:_MOST_MISTAKES_SHOWN]))

    def _locate(self, place: Place) -> str:
        if place[:2] == ("data", 0) and not isinstance(self.content.get("data"), list):
            place = ("data", *place[2:])
        if any(place[: len(changed)] == changed for changed in self.overridden):
            return f"--set {dotted(place)}"
        node: Any = self.written
        line = ""
        for step in place:
            # The parser keeps each key's or item's position, except for those merged in with `<<`.
            position = (getattr(getattr(node, "lc", None), "data", None) or {}).get(step)
            if position is None:
                break
            node, line = node[step], f":{position[0] + 1}"
        return f"{self.origin}{line}: {dotted(place)}" if place else self.origin


def _find(source: str | Path) -> Path:
    shipped = shipped_jobs()
    if Path(source).is_file():
        return Path(source)
    if str(source) in shipped:
        return shipped[str(source)]
    if Path(source).is_dir():
        raise InputError(f"{source} is a folder, not a job. For a folder of Parquet files, `forseti init` writes one.")
    nearby = [str(path) for path in sorted(Path(source).parent.glob("*.y*ml"))]
    raise InputError(unknown_name("job or file", str(source), [*shipped, *nearby]))


def _plain(value: Any, origin: str) -> Any:
    """A copy in built-in types. No two places share a value, so an override changes only one."""
    copied = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal copied
        copied += 1
        if copied > _MOST_VALUES or depth > _MOST_DEPTH:
            raise InputError(
                f"{origin}: with its aliases written out, a job may have {_MOST_VALUES:,} values "
                f"and {_MOST_DEPTH} levels"
            )
        if isinstance(value, Mapping):
            return {str(key): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            # From Python, a list is a sweep and a tuple is one value.
            return (tuple if isinstance(value, tuple) else list)(copy(item, depth + 1) for item in value)
        # The parser's own kinds of number and text remember how they were written.
        kind = next((kind for kind in (ScalarBoolean, bool, int, float, str) if isinstance(value, kind)), None)
        return value if kind is None else (bool if kind is ScalarBoolean else kind)(value)

    return copy(value, 0)


def _override(content: dict[str, Any], key: str, value: Any) -> Place:
    """Set the value at a dotted path, and return its place."""
    node: Any = content
    place: Place = ()
    rest = key
    while True:
        step, rest = _next_step(node, rest, f"--set {key}")
        place += (step,)
        if not rest:
            node[step] = value
            return place
        if isinstance(node, dict) and node.get(step) is None:
            if place[:-1] == ("models",) and rest != "kind":
                raise InputError(f"--set {key}: {unknown_name('model', step, node)}")
            node[step] = {}
        if isinstance(node[step], tuple):
            node[step] = list(node[step])
        node = node[step]


def _next_step(node: Any, path: str, origin: str) -> tuple[str | int, str]:
    first, _, rest = path.partition(".")
    if isinstance(node, dict):
        # A name may itself hold dots, as in forest_0.5.
        name = max((name for name in node if f"{path}.".startswith(f"{name}.")), key=len, default=first)
        return name, path[len(name) + 1 :]
    if not isinstance(node, list):
        raise InputError(f"{origin}: {node!r} is a single value, with no {first!r} inside")
    if not (first.isdecimal() and int(first) < len(node)):
        raise InputError(f"{origin}: {first!r} is no position in a list of {len(node)}, counted from 0")
    return int(first), rest
