"""Stata, SPSS and SAS files, whose numbers may be codes with value labels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.base.errors import some_of
from forseti_dist.data.files.sheet import Sheet, require_within_limits
from forseti_dist.data.files.typed import from_frame
from forseti_dist.data.formats import sas_catalog
from forseti_dist.data.groups import is_unknown
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import folded, level_name, spelled_as
from forseti_dist.data.text import seekable

CALLS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_NO_ANSWER = re.compile(
    r"(do not|don['’]?t) know.*|dk|iap|inapplicable|refusal|not (asked|in universe|ascertained)|niu"
)


def read_labelled(call: str, path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    """What the file declares as missing, such as Stata's `.a`, is missing."""
    import pyreadstat

    read, options = getattr(pyreadstat, call), {"encoding": reading.encoding} if reading.encoding else {}
    _, about = read(seekable(path), metadataonly=True, **options)
    require_within_limits(path, about.number_rows or 1, about.number_columns)
    frame, about = read(seekable(path), dates_as_pandas_datetime=True, **options)
    labels = about.variable_value_labels
    if catalog := sas_catalog(path):
        formats = pyreadstat.read_sas7bcat(catalog, encoding=reading.encoding)[1].value_labels
        # A column's format may end in a width, as in AREA8.
        labels = {name: formats.get(form.rstrip(".0123456789")) for name, form in about.variable_to_label.items()}
    sheet = from_frame(frame.infer_objects(), str(path), reading, wanted)
    as_codes = {sheet.find(name, "keep_codes", index) for index, name in enumerate(reading.keep_codes)}
    for written, name in zip(frame.columns, reading.columns or frame.columns, strict=True):
        if labels.get(written) and name in sheet.columns and name not in as_codes:
            sheet.columns[name] = _with_labels(sheet, name, labels[written], reading)
    return sheet


def _with_labels(sheet: Sheet, name: str, labels: Mapping[Any, str], reading: Reading) -> pd.Series:
    """Categories, unless only a few of its numbers have a label, as at the ends of a scale."""
    missing, values = reading.missing_in(name), sheet.columns[name]
    values = values.mask(
        values.isin([code for code in labels if {folded(level_name(code)), folded(labels[code])} & missing])
    )
    positions, codes = pd.factorize(values)
    occurring = {code: labels[code] for code in codes if labels.get(code)}
    is_listed = spelled_as(name, getattr(reading, "categories", ()))
    if values.dtype.kind in "iuf" and 2 * len(occurring) <= len(codes) and not is_listed:
        return _as_numbers(sheet, name, values, occurring)
    if not occurring:
        return values
    times = Counter(map(folded, labels.values()))
    texts = {code: text + f" ({level_name(code)})" * (times[folded(text)] > 1) for code, text in occurring.items()}
    levels = pd.Categorical([texts.get(code) or level_name(code) for code in codes])
    return pd.Series(levels.take(positions, allow_fill=True))


def _as_numbers(sheet: Sheet, name: str, values: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    no_value = {code: text for code, text in labels.items() if is_unknown(text) or _NO_ANSWER.fullmatch(folded(text))}
    if no_value:
        sheet.notes.add("reading", f"In {name!r}, read the numbers labelled {some_of(no_value.values())} as missing.")
    if len(labels) > len(no_value):
        plain = np.unique(values[values.notna() & ~values.isin(list(labels))])
        step = np.diff(plain).max(initial=1)
        # Surveys code their reasons for no answer as 99 or -1, in words of any language.
        lowest, highest = max(plain[0] - step, 0 if plain[0] >= 0 else -np.inf), plain[-1] + step
        if apart := [code for code in labels if code not in no_value and not lowest <= code <= highest]:
            sheet.unusable[name] = (
                f"{sheet.origin}: {name!r} holds numbers, and apart from them {level_name(apart[0])} with the label "
                f"{labels[apart[0]]!r}. If that means no value, list it under `missing`. Otherwise list the column "
                "under `keep_codes`, `categories` or `drop`."
            )
    return values.mask(values.isin(list(no_value)))
