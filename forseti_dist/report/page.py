"""A document as one page that needs no network, script or other file."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from forseti_dist.base.console import printable
from forseti_dist.report.document import Document, Figure, Table


def to_html(document: Document, svgs: Mapping[str, str]) -> str:
    environment = Environment(
        loader=PackageLoader("forseti_dist.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.tests |= {
        "figure": lambda item: isinstance(item, Figure),
        "table": lambda item: isinstance(item, Table),
    }
    numbers = {item: at for items in (document.figures, document.tables) for at, item in enumerate(items, 1)}
    drawn = {name: Markup(svg) for name, svg in svgs.items()}
    return environment.get_template("report.html").render(document=document, svgs=drawn, numbers=numbers)
