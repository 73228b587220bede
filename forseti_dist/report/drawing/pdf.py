"""A scene as PDF, with its fonts embedded."""

import io
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import Canvas
from reportlab.pdfgen.pathobject import PDFPathObject

from forseti_dist.report.drawing.fonts import font_with, own_font
from forseti_dist.report.drawing.scene import Area, Disc, Line, Point, Scene, Text

_SHARE_BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}
_colour = cache(HexColor)


def to_pdf(scene: Scene) -> bytes:
    file = io.BytesIO()
    # Without a first font of our own, the file would name Helvetica and not embed it, which publishers refuse.
    canvas = Canvas(file, (scene.width, scene.height), invariant=True, initialFontName=own_font().fontName)
    canvas.transform(1, 0, 0, -1, 0, scene.height)
    canvas.setLineJoin(1)
    for shape in scene.shapes:
        canvas.saveState()
        if isinstance(shape, Text):
            _write(canvas, shape)
        elif isinstance(shape, Line):
            _stroke(canvas, shape)
        else:
            _fill(canvas, shape)
        canvas.restoreState()
    canvas.save()
    return file.getvalue()


def unwritable(scene: Scene) -> set[str]:
    """The letters that the PDF spells as code points."""
    letters = {char for shape in scene.shapes if isinstance(shape, Text) for char in shape.text}
    return {char for char in letters if font_with(char) is None}


def _stroke(canvas: Canvas, line: Line) -> None:
    canvas.setStrokeColor(_colour(line.colour), line.opacity)
    canvas.setLineWidth(line.width)
    if line.dash:
        canvas.setDash(list(line.dash))
    canvas.drawPath(_path(line.points))


def _fill(canvas: Canvas, shape: Area | Disc) -> None:
    canvas.setFillColor(_colour(shape.fill), shape.opacity)
    if shape.outline:
        canvas.setStrokeColor(_colour(shape.outline), shape.opacity)
        canvas.setLineWidth(0.7)
    if isinstance(shape, Disc):
        canvas.circle(shape.x, shape.y, shape.radius, stroke=bool(shape.outline), fill=True)
    else:
        path = _path(shape.points)
        path.close()
        canvas.drawPath(path, stroke=bool(shape.outline), fill=True)


def _path(points: Sequence[Point]) -> PDFPathObject:
    path = PDFPathObject()
    path.moveTo(*points[0])
    for point in points[1:]:
        path.lineTo(*point)
    return path


def _write(canvas: Canvas, text: Text) -> None:
    runs = _runs(text)
    widths = [canvas.stringWidth(letters, font, text.size) for font, letters in runs]
    canvas.transform(1, 0, 0, -1, text.x, text.y)
    if text.angle:
        canvas.rotate(text.angle)
    canvas.setFillColor(_colour(text.colour))
    x = -sum(widths) * _SHARE_BEFORE_ANCHOR[text.anchor]
    for (font, letters), width in zip(runs, widths, strict=True):
        canvas.setFont(font, text.size)
        canvas.drawString(x, -text.drop, letters)
        x += width


def _runs(text: Text) -> list[tuple[str, str]]:
    """Stretches of the text that share a font."""
    own = own_font(text.bold).fontName
    if text.text.isascii():
        return [(own, text.text)]
    return [
        (font.fontName, "".join(chars)) if font else (own, "".join(f"<{ord(char):04X}>" for char in chars))
        for font, chars in groupby(text.text, lambda char: font_with(char, text.bold))
    ]
