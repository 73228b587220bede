"""The report's files: the page, and beside it each figure and table and the methods, ready for a paper."""

import warnings
from html import escape

from forseti_dist.analysis.audit import Audit, read_settings
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import some_of
from forseti_dist.store import Store

REPORT = "report.html"
_FOLDERS = ("figures", "tables")
_METHODS = ("methods.txt", "methods.tex")


def write_report(found: Study | Audit, store: Store, wanted: bool = True) -> None:
    """Replace any earlier report. The results are saved by now, so a fault in drawing is only a warning."""
    _withdraw(store, "This report is out of date. Run `forseti report` on its folder.")
    if not wanted:
        return
    try:
        _write(found, store)
    except Exception as error:
        message = f"The report could not be drawn ({error!r}). The results are saved."
        warnings.warn(message, stacklevel=2)
        store.write_text(REPORT, escape(message) + "\n")


def _withdraw(store: Store, notice: str) -> None:
    for folder in _FOLDERS:
        store.remove(folder)
    for name in (REPORT, *_METHODS):
        if store.read_bytes(name) is not None:
            store.write_text(name, notice + "\n")


def _write(found: Study | Audit, store: Store) -> None:
    # Only now, so that a run without a report does not load ReportLab and Jinja.
    from forseti_dist.report import latex
    from forseti_dist.report.document import Note
    from forseti_dist.report.drawing.fonts import FONT_VARIABLE
    from forseti_dist.report.drawing.pdf import to_pdf, unwritable
    from forseti_dist.report.drawing.svg import to_svg
    from forseti_dist.report.outline import study_document
    from forseti_dist.report.page import to_html
    from forseti_dist.report.sections.audit import audit_document

    document = study_document(found) if isinstance(found, Study) else audit_document(found, read_settings(store))
    if letters := sorted({letter for figure in document.figures for letter in unwritable(figure.scene)}):
        advice = f"The SVG files have them. If only a font is lacking, name a TrueType file in {FONT_VARIABLE}."
        message = f"The PDF figures spell the letters {some_of(letters)} as code points. {advice}"
        warnings.warn(message, stacklevel=3)
        document.answer.append(Note(message, is_warning=True))
    svgs = {figure.name: to_svg(figure.scene, figure.caption) for figure in document.figures}
    for figure in document.figures:
        store.write_text(f"figures/{figure.name}.svg", svgs[figure.name])
        store.write_bytes(f"figures/{figure.name}.pdf", to_pdf(figure.scene))
    for table in document.tables:
        store.write_csv(f"tables/{table.name}.csv", table.data)
        store.write_text(f"tables/{table.name}.tex", latex.to_latex(table))
    for name, text in zip(_METHODS, (document.methods, latex.methods(document.methods)), strict=True):
        store.write_text(name, text + "\n")
    store.write_text(REPORT, to_html(document, svgs))
