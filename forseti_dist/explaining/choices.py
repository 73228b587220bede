"""The model behind a selection, which is known only once the first repetition's trials are stored."""

from dataclasses import replace

from forseti_dist.blueprint import Blueprint
from forseti_dist.explaining.pieces import Piece
from forseti_dist.store import Store


def with_choices(pieces: list[Piece], blueprint: Blueprint, store: Store) -> list[Piece]:
    """Each selection's pieces get the chosen trial, unless a trial that is missing could yet change the choice."""
    if not any(piece.rivals for piece in pieces):
        return pieces
    from forseti_dist.analysis.results import assemble
    from forseti_dist.migration import read_trials

    trials = read_trials(blueprint, store, 1, {key for piece in pieces for key in piece.data.trials})
    stored, (results, keys) = set(trials["key"]), assemble(blueprint, trials)
    chosen = dict(zip(results[["dataset", "model", "setting"]].itertuples(index=False), keys, strict=True))
    return [
        replace(piece, trial=chosen.get(piece.record.subject))
        if piece.rivals and stored >= set(piece.rivals)
        else piece
        for piece in pieces
    ]
