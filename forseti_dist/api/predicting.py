"""Scoring a file with a stored study's model. The study's folder is only read."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from forseti_dist.api.refitting.fitting import refit
from forseti_dist.base.errors import InputError, counted
from forseti_dist.data.files.scored import free_name, is_text, require_new_file, write_scored
from forseti_dist.data.notes import texts_of
from forseti_dist.data.outcomes import typed_outcomes
from forseti_dist.execution.provenance import MANIFEST, read_manifest
from forseti_dist.store import look_into
from forseti_dist.store.places import as_url, locate


def predict_file(
    study: str, table: Path, model: str, out: Path, settings: Mapping[str, Any], **whereabouts: Any
) -> list[str]:
    """Returns what there is to say of it. `whereabouts` are the further arguments of `Study.estimator`."""
    if as_url(out):
        raise InputError("--out takes a file on this machine")
    require_new_file(out := out.expanduser())
    if locate(study).read(MANIFEST) is None:
        raise InputError(f"{study} is not a study's folder")
    if not table.expanduser().exists():  # before a fit that may be long
        raise InputError(f"cannot read {table}: there is no such file")
    predictor = refit(study, read_manifest(look_into(study, "study")), None, model, **whereabouts)
    new = predictor.reading.read(table, predictor.columns, settings)
    for message in new.warnings:
        warnings.warn(message, stacklevel=2)
    score = predictor.scores(new.table)
    accepted = predictor.decisions(new.table, score)
    outcomes = pa.array(
        predictor.outcomes if predictor.outcomes and is_text(out) else typed_outcomes(predictor.outcomes)
    )
    score_name, decision_name = (free_name(name, new.sheet) for name in ("score", "decision"))
    added = {score_name: pa.array(score), decision_name: outcomes.take(accepted.astype(np.int8))}
    write_scored(out, new.sheet, added, new.has_decimal_commas)
    favourable = predictor.outcomes[1] if predictor.outcomes else "true"
    return [
        *predictor.notes,
        *(note.replace("Left out", "Gave no score to") for note in texts_of(new.sheet.notes, "dropped_rows")),
        *new.notes,
        f"Scored {counted(len(score), 'row')}. `{decision_name}` is {favourable}, the favourable outcome, in "
        f"{accepted.mean():.1%} of them, and `{score_name}` is the model's score for it. Saved in {out}",
    ]
