"""The errors that users are meant to read."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_NAMES_LISTED = 30
_MOST_NAMES_SEARCHED = 10_000


class InputError(ValueError):
    """A mistake in a job, a table or an argument. The command prints it and exits with 2."""


class DataValidationError(InputError):
    """A mistake that shows only in the data. `place` is the key below the job's `data` that it is about."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class ClusterError(RuntimeError):
    """Ray did not start, or went away. The command prints it and exits with 1."""


class TrialsFailed(UserWarning):
    """A study lacks some results. The command lists them in its own way."""


def unknown_name(what: str, name: object, valid: Iterable[str], listed: bool = True) -> str:
    """Say that `name` is no valid `what`, with the nearest name that is."""
    choices = list(islice(valid, _MOST_NAMES_SEARCHED))
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower()[:100], by_lower_case, n=1, cutoff=0.4)
    message = f"unknown {what} {name!r}."
    if nearest:
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"
    if listed and 0 < len(choices) <= _MOST_NAMES_LISTED:
        message += f" Valid: {', '.join(choices)}."
    return message


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(values: Iterable[object], most: int = 5) -> str:
    shown = [reprlib.repr(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + ", …" * (len(shown) > most)
