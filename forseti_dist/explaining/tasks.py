"""The driver's side: pending explanations out, and results or failures back."""

from collections.abc import Iterator, Mapping
from itertools import groupby, product, takewhile

from numpy.typing import NDArray

from forseti_dist.blueprint import Blueprint, PieceRecord
from forseti_dist.cluster.batching import stream
from forseti_dist.cluster.lanes import Lane, Schedule
from forseti_dist.cluster.pools import InProcessPool, Lost, Pool
from forseti_dist.execution.worker import Delivery
from forseti_dist.explain.core.settings import searches_per_task
from forseti_dist.explaining.choices import with_choices
from forseti_dist.explaining.pieces import Piece
from forseti_dist.explaining.worker import Assignment, Share, forget, size_of, work
from forseti_dist.kinds.evaluate import Failure
from forseti_dist.store import Store


class PendingPieces:
    """The entries of a job's explanations that are not stored yet."""

    def __init__(self, pieces: list[Piece], stored: Mapping[str, NDArray]) -> None:
        self._pieces = list({piece.record.key: piece for piece in pieces}.values())  # equal models are one
        self._shares = [
            Share(index, entries)
            for index, piece in enumerate(self._pieces)
            for entries in _missing(piece.record, stored)
        ]
        self.entries = size_of(self._shares)
        self.stored = sum(piece.record.entries for piece in self._pieces) - self.entries

    def run(self, pool: Pool, time_limit: float | None, blueprint: Blueprint, store: Store) -> Iterator[Delivery]:
        """After the trials."""
        if not self._shares:
            return
        pieces = with_choices(self._pieces, blueprint, store)
        pool.begin(work, Assignment(pieces, time_limit, not isinstance(pool, InProcessPool)))
        crashed: set[int] = set()
        # A model that kills its workers would do so for every further share.
        by_piece = {piece: list(shares) for piece, shares in groupby(self._shares, lambda share: share.piece)}
        schedule = Schedule(
            Lane(takewhile(lambda share: share.piece not in crashed, shares), len(shares), piece)
            for piece, shares in by_piece.items()
        )
        try:
            for batch, result in stream(pool, schedule, lambda found: found.seconds):
                if isinstance(result, Lost):
                    crashed.add(batch[0].piece)
                    failure = Failure(self._pieces[batch[0].piece].record.key, 0, result.cause)
                    result = Delivery([], None, [failure], set(), size_of(batch), 0.0)
                yield result._replace(seconds_left=schedule.seconds_left(pool.workers))
        finally:
            forget()


def _missing(record: PieceRecord, stored: Mapping[str, NDArray]) -> Iterator[list[tuple[int, int]]]:
    """In groups that do not depend on the workers: some models round differently in other company."""
    done = [set(stored.get(key, ())) for key in record.keys]
    size = searches_per_task(record.entries)
    lacking = (
        entry for entry in product(range(record.rows), range(record.populations)) if entry[0] not in done[entry[1]]
    )
    for _, entries in groupby(lacking, lambda entry: (entry[0] * record.populations + entry[1]) // size):
        yield list(entries)
