"""A document as one page that needs no network, script or other file, or as a notebook's cell."""

import re
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from forseti_dist.base.console import printable
from forseti_dist.report.document import Document, Figure, Note

_NOT_FOR_A_PAGE = re.compile(r'\A.*?(?=<svg)|(?<=<g) id="[^"]*"', re.DOTALL)  # the prolog, and ids that figures share


def to_html(template: str, document: Document, svgs: Mapping[str, str], **more: Any) -> str:
    """`svgs` are by the figures' file names. A figure without one is left out."""
    environment = Environment(
        loader=PackageLoader("forseti_dist.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.tests |= {"figure": lambda item: isinstance(item, Figure), "note": lambda item: isinstance(item, Note)}
    numbers = {item: at for items in (document.figures, document.tables) for at, item in enumerate(items, 1)}
    drawn = {name: Markup(_NOT_FOR_A_PAGE.sub("", svg)) for name, svg in svgs.items()}
    return environment.get_template(template).render(document=document, svgs=drawn, numbers=numbers, **more)
