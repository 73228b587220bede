"""The report's files: the page, and beside it each figure and table and the methods, ready for a paper."""

import warnings
from html import escape

from forseti_dist.analysis.audit import Audit, read_settings
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import some_of
from forseti_dist.report import latex
from forseti_dist.report.document import Medium, Note, fault
from forseti_dist.report.figure_files import drawing
from forseti_dist.report.outline import document_of
from forseti_dist.report.sections.methods import audit_methods, study_methods
from forseti_dist.store import Store

REPORT = "report.html"
_FOLDERS = ("figures", "tables")
_METHODS = ("methods.txt", "methods.tex")
_LACKING_LETTERS = (
    "The PDF figures show boxes for letters that no font here has. The SVG files keep them. "
    "Name a TrueType file that has them in FORSETI_PDF_FONT."
)


def write_report(found: Study | Audit, store: Store, wanted: bool = True, all_figures: bool = False) -> None:
    """Replace any earlier report. The results are saved by now, so a fault in drawing is only a warning."""
    for folder in _FOLDERS:
        store.remove(folder)
    for name in (REPORT, *_METHODS):
        if store.read_bytes(name) is not None:
            store.write_text(name, "This report is out of date. Run `forseti report` on its folder.\n")
    try:
        if wanted:
            _write(found, store, Medium.PAGE | Medium.ON_REQUEST if all_figures else Medium.PAGE)
    except Exception as error:
        store.write_text(REPORT, escape(fault("The report", repr(error))) + "\n")


def _write(found: Study | Audit, store: Store, medium: Medium) -> None:
    from forseti_dist.report.page import to_html  # only now, so that a run without a report does not load Jinja

    document = document_of(found, medium)
    methods = study_methods(found) if isinstance(found, Study) else audit_methods(found, read_settings(store))
    with drawing({figure.file: figure.chart for figure in document.figures}) as drawn:
        for table in document.tables:
            store.write_csv(f"tables/{table.file}.csv", table.data)
            store.write_text(f"tables/{table.file}.tex", latex.to_latex(table))
        files = dict(drawn)
    svgs, faults = {}, []
    for name, made in sorted(files.items()):
        if isinstance(made, str):
            faults.append(made)
        else:
            svgs[name] = made[0]
            store.write_text(f"figures/{name}.svg", made[0])
            store.write_bytes(f"figures/{name}.pdf", made[1])
    problems = [fault(f"The report's figures {some_of(sorted(files.keys() - svgs))}", error) for error in faults[:1]]
    if any(files[name][2] for name in svgs):
        warnings.warn(_LACKING_LETTERS, stacklevel=3)
        problems.append(_LACKING_LETTERS)
    for name, text in zip(_METHODS, (methods, latex.methods(methods)), strict=True):
        store.write_text(name, text + "\n")
    notes = [Note(text, is_warning=True) for text in problems]
    store.write_text(REPORT, to_html("report.html", document, svgs, methods=methods, problems=notes))
