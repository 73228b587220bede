"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 30


class InputError(ValueError):
    """A mistake in a job, a table or an argument. The command prints it and exits with 2."""


class ClusterError(RuntimeError):
    """Ray did not start, or went away. The command prints it and exits with 1."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `what`, with the nearest name that is."""
    choices = list(valid)
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower()[:100], by_lower_case, n=1, cutoff=0.4)
    message = f"unknown {what} {name!r}."
    if nearest:
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"
    if 0 < len(choices) <= _MOST_NAMES_LISTED:
        message += f" Valid: {', '.join(choices)}."
    return message
