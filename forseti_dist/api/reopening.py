"""A stored study, analysed again from its folder alone."""

import warnings
from pathlib import Path

from forseti_dist.api.results import Study
from forseti_dist.base.errors import InputError
from forseti_dist.execution.aggregator import Aggregator
from forseti_dist.execution.provenance import MANIFEST, read_manifest
from forseti_dist.report.cautions import has_outdated_models, rerun_needed
from forseti_dist.report.writing import write_report
from forseti_dist.store import open_store
from forseti_dist.store.places import locate


def open_study(folder: str | Path, *, report: bool = True) -> Study:
    """The latest job's study, as far as its trials are stored. It needs neither the data nor the models' code."""
    if locate(folder).read(MANIFEST) is None:
        raise InputError(f"{folder} is not a study's folder")
    with open_store(folder, "study") as store:
        manifest = read_manifest(store)
        study = Study.of(Aggregator(manifest, store.expect(manifest.metrics_by_key)).finish())
        if report:
            write_report(study, store)
    if has_outdated_models(study.blueprint):
        warnings.warn(rerun_needed(study), stacklevel=2)
    return study
