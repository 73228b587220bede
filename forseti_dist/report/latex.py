"""Tables and text for LaTeX, in which users' names stay text."""

import re
import unicodedata

from forseti_dist.base.console import printable
from forseti_dist.report.document import Table

_ROWS_PER_FLOAT = 40
_COMMANDS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*-'"},  # which would be read as an option, or form a ligature
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "…": r"\dots{}",
    "≤": r"$\leq$", "≥": r"$\geq$", "α": r"$\alpha$", "θ": r"$\theta$",
}  # fmt: skip
_KNOWN_LETTERS = set("ßæÆøØłŁœŒ€£§°–—‘’“”")
_MINUS = re.compile(r"(?<!\w)-(?=\d|inf)")
_HASH = re.compile(r"[0-9a-f]{64}")
_POWER = re.compile(r"(?<=\d)e([-+])0*(\d+)")


def escape(text: str) -> str:
    return "".join(_COMMANDS.get(char) or _letter(char) for char in printable(text))


def methods(text: str) -> str:
    """With places to break a hash, which is longer than a line."""
    return _HASH.sub(lambda found: r"\allowbreak{}".join(re.findall(".{8}", found[0])), escape(text))


def to_latex(table: Table) -> str:
    """A float for each page of rows, scaled down if it is wider than the text."""
    numeric = [column >= table.text_columns for column in range(len(table.header))]
    lines = [
        " & ".join(_cell(text, numeric[column], (row, column) in table.marked) for column, text in enumerate(texts))
        for row, texts in enumerate(table.rows)
    ]
    floats = (
        _float(table, numeric, lines[first : first + _ROWS_PER_FLOAT], is_first=not first)
        for first in range(0, len(lines), _ROWS_PER_FLOAT)
    )
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "".join(floats)


def _float(table: Table, numeric: list[bool], lines: list[str], is_first: bool) -> str:
    caption = rf"\caption{{{escape(table.caption)}}}\label{{tab:{table.file}}}" if is_first else r"\caption{Continued.}"
    parts = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        caption + r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if is_number else 'l' for is_number in numeric)}}}",
        r"\toprule",
        " & ".join(map(escape, table.header)) + r" \\",
        r"\midrule",
        *(line + r" \\" for line in lines),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(parts) + "\n"


def _cell(text: str, is_number: bool, is_marked: bool) -> str:
    if is_number:
        # Splitting at the exponents gives text, sign, digits, text, and so on.
        parts = _POWER.split(_MINUS.sub("−", text))
        powers = [
            rf"$\times10^{{{sign.strip('+')}{digits}}}$" for sign, digits in zip(parts[1::3], parts[2::3], strict=True)
        ]
        written = "".join(escape(part) + power for part, power in zip(parts[::3], [*powers, ""], strict=True))
    else:
        # A row that opens with a bracket would be read as an argument of the rule above it.
        written = escape(text).replace("(", "{(}", 1) if text.startswith("(") else escape(text)
    return rf"\textbf{{{written}}}" if is_marked else written


def _letter(char: str) -> str:
    """pdfLaTeX stops at a letter that it has no font for, so there it is spelled as its code point."""
    parts = unicodedata.normalize("NFD", char)
    is_accented = char < "\u0180" and parts[0].isascii() and "\u0328" not in parts  # the ogonek needs another encoding
    if char.isascii() or is_accented or char in _KNOWN_LETTERS:
        return char
    return rf"\ifdefined\Umathcode {char}\else\textless{{}}{ord(char):04X}\textgreater{{}}\fi{{}}"
