"""Columns that tell who someone is. A model could only remember them, and its explanations would show them."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from forseti_dist.data.table import Column
from forseti_dist.data.vocabulary import is_about

if TYPE_CHECKING:
    import pandas as pd

_PERSON = (
    r"(user|cust|customer|client|applicant|borrower|member|patient|pat|emp|employee|staff|student|candidate|defendant"
    r"|person|subject|respondent|participant|contact|holder|owner|manager|spouse|father|mother)"
)
_NUMBER = r"_?(id|no|nr|nbr|num|number)"
_OF_NAME = r"(first|last|middle|given|family|full|sur|fore|maiden|nick|legal|f|l)"
# What a column's name ends in, the values that it needs to be no set of answers, and what those look like.
_KINDS = {
    "names": (
        rf"({_OF_NAME}|{_PERSON})(_s)?_?(names?|nm)|name_({_OF_NAME}|{_PERSON})|(vor|nach)name|pr[eé]nom|apellidos?"
        r"|^(names?|first|last|nom|nombre)",
        6,
        r"[^\W\d]{2}",
    ),
    "people": (f"^{_PERSON}", 20, r"[^\W\d]{2}"),
    "addresses": (r"(address|addr|street|stra(ss|ß)e|adresse|anschrift|e_?mail)(_?line)?", 20, r"[^\W\d]{2}"),
    "dates of birth": (
        r"d_?o_?b|b(i?rth)?_?(date|day|dtc?)|date_?(of)?_?birth|^birth|^born|geburts(datum|tag)",
        6,
        r"\d[./-]\d+[./-]\d|\d{5}|\d{4}\D|\D\d{4}",
    ),
    "people's numbers": (
        rf"{_PERSON}{_NUMBER}|id_{_PERSON}|^id(_no|_number)?|[ug]uid|(account|card|licen[cs]e){_NUMBER}",
        20,
        r".",
    ),
    "official or phone numbers": (
        rf"(ssn|social_security|national_id|tax_id|passport|iban|mrn|ip|(tele|cell)?phone|mobile)({_NUMBER})?",
        6,
        r"(\d\D*){6}",
    ),
}
_EMAIL_OR_NUMBER = re.compile(r"[^@\s]+@[^@\s]+\.\w+|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{7,}|\(\d{3}\) ?\d{3}-\d{4}")
_IDENTIFIER = "looks like an identifier"
_FEWEST_VALUES, _FEWEST_ROWS, _ROWS_SAMPLED, _LEVELS_SAMPLED = 6, 20, 50_000, 100


def personal_by_name(name: str, cells: "pd.Series") -> str | None:
    """Why, if it is."""
    if not (is_about(name, "id") or any(is_about(name, words) for words, _, _ in _KINDS.values())):
        return None
    texts = cells.iloc[:: -(-len(cells) // _ROWS_SAMPLED) or 1].dropna().astype(str)
    distinct = (texts := texts[texts != ""]).unique().tolist()
    if kind := _kind(name, distinct):
        return f"{_IDENTIFIER} ({kind})"
    # The ID of a branch is a category, and that of an order is not.
    return _IDENTIFIER if is_about(name, "id") and len(distinct) >= max(_FEWEST_ROWS, len(texts) / 5) else None


def _kind(name: str, distinct: Sequence[str]) -> str | None:
    """Few values are answers to a question, as when `telephone` is yes or no."""
    for kind, (words, fewest, pattern) in _KINDS.items():
        if len(distinct) >= fewest and is_about(name, words) and _are_mostly(distinct, re.compile(pattern).search):
            return kind
    return None


def personal_by_values(column: Column) -> str | None:
    if len(levels := column.levels or ()) < _FEWEST_VALUES:
        return None
    is_distinct = len(levels) >= max(_FEWEST_ROWS, 0.8 * (column.values >= 0).sum())
    return _IDENTIFIER if is_distinct or _are_mostly(levels, _EMAIL_OR_NUMBER.fullmatch) else None


def is_personal(column: Column) -> bool:
    """Of categories."""
    return bool(_kind(column.name, column.levels or ()) or personal_by_values(column))


def _are_mostly(texts: Sequence[str], fits: Callable[[str], object]) -> bool:
    some = texts[:: -(-len(texts) // _LEVELS_SAMPLED)]
    return sum(bool(fits(text)) for text in some) > len(some) / 2
