"""Tables as a notebook shows them."""

from html import escape

import pandas as pd

_MOST_ROWS = 60


def notebook_html(title: str, *tables: pd.DataFrame) -> str:
    """The classes keep MathJax from reading a `$` in a name as mathematics."""
    shown = (
        table.to_html(index=False, max_rows=_MOST_ROWS, float_format="{:.3f}".format, border=0) for table in tables
    )
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p>{"".join(shown)}</div>'
