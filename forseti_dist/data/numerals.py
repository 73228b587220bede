"""Numbers as people write them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.data.table import Floats

# These mean "missing" among numbers only: elsewhere "None" and "NA" are categories.
NO_NUMBER = (
    "", "?", "-", "--", ".", "–", "—", "na", "n/a", "n.a.", "nan", "null", "none", "missing", "<na>",
    "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!",
)  # fmt: skip
_AS_USUALLY_SPELLED = pa.array({form(text) for text in NO_NUMBER for form in (str, str.upper, str.title)})
_MARKS = {"point": (".", ","), "comma": (",", ".")}

type Text = pa.Array | pa.ChunkedArray


def plain_numbers(cells: Text) -> Floats | None:
    """The quick way, for a column in which every number is written as a program would."""
    with suppress(pa.ArrowInvalid):
        for part in (cells[:100], cells):  # a cast that fails is slow
            is_gap = pc.is_in(part, _AS_USUALLY_SPELLED)
            numbers = pc.cast(pc.if_else(is_gap, None, part) if pc.any(is_gap).as_py() else part, pa.float64())
        return numbers.to_numpy(zero_copy_only=False)
    return None


def normalised(cells: Text) -> Text:
    return pc.replace_substring(pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC"))), "−", "-")


def written_numbers(cells: Text, decimal: str) -> Floats:
    """From `normalised` cells with thousands marks, a currency or a percent sign; NaN for what is no number."""
    mark, thousands = _MARKS[decimal]
    digits = rf"([1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+"
    pattern = rf"^([-+]?[$€£¥]? ?|[$€£¥] ?[-+])({digits})(e[-+]?\d+)? ?[%$€£¥]?$|^[-+]?inf(inity)?$"
    fitting = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
    bare = pc.replace_substring(pc.replace_substring_regex(fitting, f"[{thousands} '’%$€£¥]", ""), mark, ".")
    numbers = pc.cast(bare, pa.float64()).to_numpy(zero_copy_only=False)
    is_percent = pc.ends_with(cells, "%").to_numpy(zero_copy_only=False)
    has_two_scales = is_percent.any() and pc.any(pc.match_substring_regex(cells.filter(~is_percent), "[1-9]")).as_py()
    return np.where(is_percent, np.nan if has_two_scales else numbers / 100, numbers)
