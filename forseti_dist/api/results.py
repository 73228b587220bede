"""What the Python functions return: the analysis's tables, with figures and a view for notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from forseti_dist.analysis import audit, study
from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.schema import Job
from forseti_dist.report.document import Figure, Medium
from forseti_dist.report.outline import document_of, figures_of
from forseti_dist.report.view import views_of

if TYPE_CHECKING:
    import matplotlib.figure

    from forseti_dist.data.foreign import TableSource
    from forseti_dist.models.estimator.from_study import StudyClassifier


class Study(study.Study):
    __doc__ = study.Study.__doc__

    _job: Job | None = None  # as it ran, with the DataFrames and objects that no folder holds

    @classmethod
    def of(cls, tables: study.Study, job: Experiment | None = None) -> Self:
        found = cls(**vars(tables))
        if isinstance(job, Job):
            vars(found)["_job"] = job
        return found

    def __getstate__(self) -> dict[str, Any]:
        """A pickled study holds no people's rows."""
        return {name: value for name, value in vars(self).items() if name != "_job"}

    def estimator(
        self,
        model: str,
        dataset: str | None = None,
        *,
        data: "TableSource | None" = None,
        test_file: str | Path | None = None,
    ) -> "StudyClassifier":
        """A scikit-learn classifier, fitted on all the dataset's rows, that takes tables with the raw columns.

        Args:
            model: A model, one setting such as "forest[theta=0.5]", or a selection. That takes the setting
                which its rule chooses on the means over the stored repetitions' validation rows.
            dataset: Among several datasets, the one to fit on.
            data: The training table, if it has moved, or was a DataFrame in a study that was opened again.
            test_file: The split's test file, if it has moved.

        Raises:
            InputError: The name is unknown or a dummy's, or the data is not what the study had.
        """
        from forseti_dist.api.refitting.fitting import refit
        from forseti_dist.models.estimator.from_study import StudyClassifier

        if self.path is None or not self.blueprint.trial_keys:
            raise InputError("a comparison of results has no model to fit")
        return StudyClassifier(refit(self.path, self.blueprint, self._job, model, dataset, data, test_file))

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
