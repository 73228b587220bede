"""A scene as SVG."""

from collections.abc import Sequence
from html import escape

from forseti_dist.base.console import printable
from forseti_dist.report.drawing.fonts import SVG_FAMILIES
from forseti_dist.report.drawing.scene import INK, TEXT_SIZE, WHITE, Area, Disc, Line, Point, Scene, Shape, Text


def to_svg(scene: Scene, description: str) -> str:
    width, height = f"{scene.width:.0f}", f"{scene.height:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{_escaped(description)}" '
        f'font-family="{SVG_FAMILIES}" font-size="{TEXT_SIZE:g}" text-rendering="geometricPrecision" '
        f'fill="{INK}" stroke-width="0.7" stroke-linejoin="round">'
        f'<rect width="{width}" height="{height}" fill="{WHITE}"/>{"".join(map(_element, scene.shapes))}</svg>\n'
    )


def _element(shape: Shape) -> str:
    match shape:
        case Text():
            return _text(shape)
        case Line():
            dash = f' stroke-dasharray="{" ".join(map(str, shape.dash))}"' if shape.dash else ""
            stroke = f'stroke="{shape.colour}" stroke-width="{shape.width:.2g}"{dash}{_opacity(shape)}'
            return f'<path d="M{_points(shape.points)}" fill="none" {stroke}/>'
        case Area():
            return _filled("path", f'd="M{_points(shape.points)}z"', shape)
        case Disc():
            return _filled("circle", f'cx="{shape.x:.1f}" cy="{shape.y:.1f}" r="{shape.radius:.2g}"', shape)


def _filled(tag: str, geometry: str, shape: Area | Disc) -> str:
    outline = f' stroke="{shape.outline}"' if shape.outline else ""
    end = f"><title>{_escaped(shape.tip)}</title></{tag}>" if shape.tip else "/>"
    return f'<{tag} {geometry} fill="{shape.fill}"{outline}{_opacity(shape)}{end}'


def _text(text: Text) -> str:
    unusual = (
        (text.anchor != "start", f' text-anchor="{text.anchor}"'),
        (text.colour != INK, f' fill="{text.colour}"'),
        (text.size != TEXT_SIZE, f' font-size="{text.size:g}"'),
        (text.bold, ' font-weight="bold"'),
        (text.angle, f' transform="rotate({-text.angle:g} {text.x:.1f} {text.y:.1f})"'),
    )
    style = "".join(attribute for applies, attribute in unusual if applies)
    return f'<text x="{text.x:.1f}" y="{text.y + text.drop:.1f}"{style}>{_escaped(text.text)}</text>'


def _opacity(shape: Line | Area | Disc) -> str:
    return f' opacity="{shape.opacity:.2g}"' if shape.opacity < 1 else ""


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _escaped(text: str) -> str:
    return escape(printable(text))
