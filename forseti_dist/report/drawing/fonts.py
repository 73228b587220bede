"""Measuring and fitting text, and finding a font that has its letters."""

import os
import re
import unicodedata
from functools import cache, lru_cache

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from forseti_dist.base.console import printable
from forseti_dist.report.drawing.scene import LINE_HEIGHT, TEXT_SIZE, Anchor, Text

FONT_VARIABLE = "FORSETI_PDF_FONT"
# Vera comes with ReportLab, and DejaVu Sans and Verdana have nearly its widths.
SVG_FAMILIES = "'DejaVu Sans','Bitstream Vera Sans',Verdana,sans-serif"
_SYSTEM_FONTS = (
    "DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf", "wqy-microhei.ttc", "DroidSansFallbackFull.ttf",
    "msyh.ttc", "malgun.ttf",
)  # fmt: skip
_BREAK = re.compile(r".*[ _,&/-]|.+(?=\[)")


@cache
def own_font(bold: bool = False) -> TTFont:
    return _registered("VeraBd.ttf" if bold else "Vera.ttf")


def font_with(char: str, bold: bool = False) -> TTFont | None:
    """None also for scripts whose letters must be joined or reordered, which the PDF would garble."""
    if _needs_shaping(char):
        return None
    fallbacks = (_font(name) for name in (os.environ.get(FONT_VARIABLE), *_SYSTEM_FONTS) if name)
    if ord(char) in own_font(bold).face.charToGlyph:
        return own_font(bold)
    return next((font for font in fallbacks if font and ord(char) in font.face.charToGlyph), None)


@lru_cache(maxsize=10_000)
def width_of(text: str, size: float = TEXT_SIZE, bold: bool = False) -> float:
    widths = own_font(bold).face.charWidths
    return size / 1000 * sum(widths.get(ord(char)) or _guessed_width(char) for char in text)


def shortened(text: str, width: float, bold: bool = False) -> str:
    """Cut in the middle, since long names tend to differ at an end."""
    text = printable(text)
    if width_of(text, bold=bold) <= width:
        return text
    cuts = (f"{text[:kept]}…{text[-kept:]}" for kept in range(min(len(text) // 2, int(width / 4)), 0, -1))
    return next((cut for cut in cuts if width_of(cut, bold=bold) <= width), "…")


def wrapped(text: str, width: float, bold: bool = False) -> list[str]:
    """On one line or two."""
    text = printable(text)
    if width_of(text, bold=bold) <= width:
        return [text]
    fits = next(
        (end for end in range(min(len(text), int(width / 2)), 1, -1) if width_of(text[:end], bold=bold) <= width), 1
    )
    found = _BREAK.match(text[:fits])
    end = found.end() if found and found.end() > fits / 2 else fits
    return [text[:end].rstrip(), shortened(text[end:], width, bold)]


def label_lines(label: str | tuple[str, str], width: float) -> list[str]:
    """A pair that is too long for one line gets a line for each part."""
    if isinstance(label, str):
        return wrapped(label, width)
    return (
        [printable(" ".join(label))]
        if width_of(" ".join(label)) <= width
        else [shortened(part, width) for part in label]
    )


def stacked(x: float, y: float, lines: list[str], anchor: Anchor = "start", bold: bool = False) -> list[Text]:
    """Lines of text, centred on the height `y`."""
    top = y - LINE_HEIGHT * (len(lines) - 1) / 2
    return [Text(x, top + LINE_HEIGHT * index, line, anchor, bold=bold) for index, line in enumerate(lines)]


@cache
def _font(file: str) -> TTFont | None:
    try:
        return _registered(file)
    except (TTFError, OSError):
        return None


def _registered(file: str) -> TTFont:
    pdfmetrics.registerFont(font := TTFont(f"forseti-{file}", file))
    return font


def _needs_shaping(char: str) -> bool:
    is_indic = "\u0900" <= char <= "\u0dff"
    return is_indic or unicodedata.bidirectional(char) in ("R", "AL")


def _guessed_width(char: str) -> int:
    return 1000 if unicodedata.east_asian_width(char) in "WF" else 680
