"""Columns that tell who someone is. A model could only remember them, and its explanations would show them."""

import re

import pandas as pd

from forseti_dist.data.spelling import folded
from forseti_dist.data.table import Column
from forseti_dist.data.vocabulary import has_word

_PERSON = (
    r"first|last|middle|given|family|full|sur|fore|maiden|nick|user|legal|f|l|customer|client|applicant|borrower|member"
    r"|patient|employee|student|candidate|defendant|person|contact|holder|owner|manager|spouse|father|mother"
)
_IN_WORDS = {
    "names": rf"({_PERSON})(_s)?_?names?|name_({_PERSON})|(vor|nach)name|pr[eé]nom|apellidos?",
    "addresses": r"address|addr|street|stra(ss|ß)e|adresse|anschrift|e_?mail",
}
_BARE_NAMES = ("name", "names", "first", "last", "nom", "nombre")
_BIRTH_DATES = r"dob|birth_?(date|day|dt)|date_(of_)?birth|born|geburts(datum|tag)"
_NUMBERED = (
    r"id|[ug]uid|ssn|social_security|passport|iban|mrn|ip|(tele)?phone|mobile|(account|card|licen[cs]e)_(no|nr|number)"
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_IDENTIFIER = "looks like an identifier"
_FEWEST_VALUES, _FEWEST_ROWS, _ROWS_SAMPLED, _LEVELS_SAMPLED = 6, 20, 50_000, 100


def personal_by_name(name: str, cells: pd.Series) -> str | None:
    """Why, if it is. Few values are an answer to a question, as when `telephone` is yes or no."""
    in_words = [why for why, words in _IN_WORDS.items() if has_word(name, words)]
    in_words += ["names"] * (folded(name) in _BARE_NAMES)
    is_birth, is_numbered = has_word(name, _BIRTH_DATES), has_word(name, _NUMBERED)
    if not (in_words or is_birth or is_numbered):
        return None
    texts = cells.iloc[:: -(-len(cells) // _ROWS_SAMPLED)].dropna().astype(str)
    distinct = pd.Series((texts := texts[texts != ""]).unique())
    if len(distinct) < _FEWEST_VALUES:
        return None
    if in_words and distinct.str.contains(r"[^\d\s.,+-]").mean() > 0.5:  # not the years at an address
        return f"{_IDENTIFIER} ({in_words[0]})"
    if is_birth and distinct.str.contains(r"\d{4}|\d[./-]\d+[./-]\d").mean() > 0.5:
        return f"{_IDENTIFIER} (dates of birth)"
    is_whole = not distinct.str.fullmatch(r"-?\d{1,3}[.,]\d*[1-9]").any()  # not the minutes on the phone
    return _IDENTIFIER if is_numbered and is_whole and _are_many(name, distinct, len(texts)) else None


def _are_many(name: str, distinct: pd.Series, rows: int) -> bool:
    """A person may have several rows. Anything but an ID is long, unlike a count of calls."""
    is_long = has_word(name, "id") or distinct.str.len().median() >= _FEWEST_VALUES
    return is_long and len(distinct) >= max(_FEWEST_ROWS, rows / 5)


def personal_by_values(column: Column) -> str | None:
    if len(levels := column.levels or ()) < _FEWEST_VALUES:
        return None
    some = levels[:: -(-len(levels) // _LEVELS_SAMPLED)]
    if sum(bool(_EMAIL.fullmatch(level)) for level in some) > len(some) / 2:
        return f"{_IDENTIFIER} (addresses)"
    return _IDENTIFIER if len(levels) >= max(_FEWEST_ROWS, 0.8 * (column.values >= 0).sum()) else None
