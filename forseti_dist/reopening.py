"""A stored study, analysed again from its folder alone."""

import warnings
from pathlib import Path

from forseti_dist.aggregator import Aggregator
from forseti_dist.errors import InputError
from forseti_dist.provenance import BLUEPRINT, read_blueprint
from forseti_dist.report.cautions import has_outdated_models, rerun_needed
from forseti_dist.report.writing import write_report
from forseti_dist.store import open_store
from forseti_dist.store.places import locate
from forseti_dist.study import Study


def open_study(folder: str | Path, *, report: bool = True) -> Study:
    """The latest job's study, as far as its trials are stored. It needs neither the data nor the models' code."""
    if locate(folder).read(BLUEPRINT) is None:
        raise InputError(f"{folder} is not a study's folder")
    with open_store(folder, "study") as store:
        blueprint = read_blueprint(store)
        study = Aggregator(blueprint, store.expect(blueprint)).finish()
        if report:
            write_report(study, store)
    if has_outdated_models(study.blueprint):
        warnings.warn(rerun_needed(study), stacklevel=2)
    return study
