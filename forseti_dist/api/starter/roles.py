"""A first job's label, favourable value and sensitive attributes: as told, as the table suggests, or as answered."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from forseti_dist.api.starter.guesses import can_hold_groups, guess_cuts, guess_positive, guess_sensitive
from forseti_dist.base.errors import InputError, some_of
from forseti_dist.data.labels import UNCHOSEN, labels_listed
from forseti_dist.data.privacy import common_levels
from forseti_dist.data.table import Column

Ask = Callable[[str, Sequence[str]], str]  # a question and its choices, to the one that is chosen
GUESSED = "a guess: check it"
_MOST_CHOICES = 20


def favourable_value(outcome: Column, ask: Ask | None) -> tuple[Any, str]:
    """With a remark for the job."""
    if (guess := guess_positive(outcome)) is not None:
        return guess, GUESSED
    if outcome.levels is None:
        return UNCHOSEN, "write the favourable numbers here, as in {above: 10} or {at_most: 10}"
    if ask and (choices := outcome.levels if len(outcome.levels) == 2 else common_levels(outcome)[:_MOST_CHOICES]):
        answer = ask(f"Which value of {outcome.name!r} is the favourable one, that people want?", choices)
        return answer if len(outcome.levels) == 2 else [answer], ""
    return UNCHOSEN, f"write the favourable one here, of {labels_listed(outcome)}"


def sensitive_columns(
    columns: Mapping[str, Column], label: str, protected: Mapping[str, str], ask: Ask | None
) -> tuple[list[str], str]:
    if guess := guess_sensitive(columns, protected):
        return guess, GUESSED
    usable = [name for name, column in columns.items() if name != label and can_hold_groups(column)]
    choices = sorted(usable, key=lambda name: guess_cuts(columns[name]) is not None)[:_MOST_CHOICES]
    if ask and choices:
        return [ask("Which column holds the groups that are to be compared?", choices)], ""
    among = f", such as {some_of(choices, _MOST_CHOICES)}" * bool(choices)
    raise InputError(f"no column is known as a protected attribute. Name one with --sensitive{among}.")
