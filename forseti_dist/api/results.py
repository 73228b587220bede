"""What the Python functions return: the analysis's tables, with figures and a view for notebooks."""

from typing import TYPE_CHECKING, Self

from forseti_dist.analysis import audit, study
from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.report.document import Figure, Medium
from forseti_dist.report.outline import document_of, figures_of
from forseti_dist.report.view import views_of

if TYPE_CHECKING:
    import matplotlib.figure


class Study(study.Study):
    __doc__ = study.Study.__doc__

    @classmethod
    def of(cls, tables: study.Study) -> Self:
        return cls(**vars(tables))

    def plot(self, name: str, dataset: str | None = None) -> "matplotlib.figure.Figure":
        """Draw one of `plot_names`, such as "trade-off", to restyle or save. Among several datasets, name one."""
        figures, advice = self._figures(dataset), ""
        if dataset is None and len(names := self.results["dataset"].unique()) > 1:
            advice = f" For a figure of one dataset, pass dataset= one of: {', '.join(names)}."
        return _plot(name, figures, advice)

    def plot_names(self, dataset: str | None = None) -> list[str]:
        """The figures of this dataset. Among several datasets and without one, those across them."""
        return list(self._figures(dataset))

    def _figures(self, dataset: str | None) -> dict[str, Figure]:
        views = {view.name: view for view in views_of(self)}
        if dataset is None:
            return figures_of(self, next(iter(views.values())) if len(views) == 1 else None) if views else {}
        if dataset not in views:
            raise InputError(f"{unknown_name('dataset', dataset, views, listed=False)} Valid: {', '.join(views)}.")
        return figures_of(self, views[dataset])

    def _repr_html_(self) -> str:
        return _in_notebook(self)


class Audit(audit.Audit):
    __doc__ = audit.Audit.__doc__

    def plot(self, name: str) -> "matplotlib.figure.Figure":
        """Draw one of `plot_names`, such as "groups", to restyle or save."""
        return _plot(name, figures_of(self, None))

    def plot_names(self) -> list[str]:
        return list(figures_of(self, None))

    def _repr_html_(self) -> str:
        return _in_notebook(self)


def _plot(name: str, figures: dict[str, Figure], advice: str = "") -> "matplotlib.figure.Figure":
    if name not in figures:
        unknown = unknown_name("figure", name, figures, listed=False)
        raise InputError(f"{unknown} Valid: {', '.join(figures) or 'none'}.{advice}")
    from forseti_dist.report.drawing import to_figure

    return to_figure(figures[name].chart)


def _in_notebook(found: Study | Audit) -> str:
    """The answer, with the first figure."""
    from forseti_dist.report.drawing import to_files
    from forseti_dist.report.page import to_html

    document = document_of(found, Medium.NOTEBOOK)
    svgs = {figure.file: to_files(figure.file, figure.chart, with_pdf=False)[0] for figure in document.figures[:1]}
    return to_html("notebook.html", document, svgs)
