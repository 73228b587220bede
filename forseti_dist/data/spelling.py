"""When two texts are the same name."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from forseti_dist.data.table import Column

_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def level_name(value: object) -> str:
    """A category's text. A blank turns a column of 1s and 2s into floats, and they are still 1 and 2."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def folded(text: str) -> str:
    """The same for `Male`, `male ` and `MALE.`."""
    plain = unicodedata.normalize("NFKC", tidied(text)).casefold()
    return plain.removesuffix(".") or plain


def spelled_as(name: object, names: Iterable[str]) -> str | None:
    """The one of `names` that `name` stands for."""
    text, names = level_name(name), list(names)
    if text in names:
        return text
    wanted = folded(text)
    found = [other for other in names if folded(other) == wanted]
    return found[0] if len(found) == 1 else None


def respelled(texts: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Each text as `known` spells it, if it is there at all."""
    if set(known).issuperset(texts):
        return tuple(texts)
    spelling = {folded(level): level for level in known}
    return tuple(spelling.get(folded(text), tidied(text)) for text in texts)


def merge_spellings(
    name: str, codes: np.ndarray, texts: Sequence[str], missing: Collection[str] = (), keep_case: bool = False
) -> tuple[Column, dict[str, str]]:
    """Categories from each row's position in `texts` (or -1), and what each merged spelling became.

    The commonest spelling names a category. Levels are sorted, so that row order changes no result.
    """
    spellings = [tidied(text) for text in texts]
    keys = spellings if keep_case else [folded(text) for text in spellings]
    order = sorted({key for key in keys if key and not (missing and folded(key) in missing)})
    name_of = dict(zip(keys, spellings, strict=True))
    if len(name_of) < len(keys):
        rows = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
        name_of = {key: text for _, text, key in sorted(zip(rows, spellings, keys, strict=True), key=_rarest_first)}
    position = {key: index for index, key in enumerate(order)}
    lookup = np.array([*(position.get(key, -1) for key in keys), -1], np.int32)
    merged = {text: name_of[key] for text, key in zip(spellings, keys, strict=True) if text != name_of[key]}
    return Column(name, lookup.take(codes), tuple(name_of[key] for key in order)), merged


def _rarest_first(spelling: tuple[int, str, str]) -> tuple[int, bool, bool, str]:
    rows, text, _ = spelling
    return rows, not text.endswith("."), text.istitle(), text
