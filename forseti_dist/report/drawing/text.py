"""Users' names, fitted to the room that a figure has for them."""

import os
import textwrap
from functools import cache

from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path

from forseti_dist.base.console import printable

TEXT_SIZE, SMALL_TEXT = 7.0, 6.5
_OTHER_SCRIPTS = ("Arial Unicode MS", "WenQuanYi Micro Hei", "Droid Sans Fallback", "Microsoft YaHei", "Malgun Gothic")


def font_families() -> list[str]:
    """Matplotlib takes each letter from the first that has it, and complains of any that is not installed."""
    named = [_added(path)] if (path := os.environ.get("FORSETI_PDF_FONT")) else []
    return ["DejaVu Sans", *named, *sorted(set(_OTHER_SCRIPTS) & set(fontManager.get_font_names())), "sans-serif"]


@cache
def _added(path: str) -> str:
    fontManager.addfont(path)
    return get_font(path).family_name


def width_of(text: str) -> float:
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, FontProperties(), ismath=False)[0] for line in text.split("\n"))


def shortened(text: str, room: float) -> str:
    """Cut in the middle, since long names tend to differ at an end."""
    cut = text = printable(text)
    kept = len(text) // 2
    while kept > 1 and (width := width_of(cut)) > room:
        kept = max(1, min(kept - 1, int(kept * room / width)))
        cut = f"{text[:kept]}…{text[-kept:]}"
    return cut


def wrapped(text: str, room: float) -> str:
    """On one line or two."""
    if (width := width_of(text := printable(text))) <= room:
        return text
    letters = max(1, int(0.92 * len(text) * room / width))
    end = len(textwrap.wrap(text.replace("_", "-"), letters, drop_whitespace=False)[0])  # it breaks after hyphens
    return f"{shortened(text[:end].rstrip(), room)}\n{shortened(text[end:].lstrip(), room)}"
