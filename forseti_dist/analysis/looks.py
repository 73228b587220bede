"""A study that is tested, grown and tested again has had several chances of a false win."""

from collections import defaultdict
from collections.abc import Iterable

from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest

# A shorter run only tries the job out. It is no look, and gets no advice to grow.
FEW_REPETITIONS = 10
_SHARE_OF_LATER_LOOKS = 0.1


def share_of_alpha(look: int) -> float:
    """The first look has all of α. The later ones' shares add up to a tenth, however many there are."""
    return 1.0 if look == 1 else _SHARE_OF_LATER_LOOKS / (look * (look - 1))


class Looks:
    def __init__(self, earlier: Iterable[Manifest], repetitions: int) -> None:
        self._sizes: dict[str, set[int]] = defaultdict(set)
        for manifest in (each for each in earlier if FEW_REPETITIONS <= each.repetitions < repetitions):
            for dataset in manifest.datasets:
                for key in (*dataset.keys.values(), *dataset.validation_keys.values()):
                    self._sizes[key].add(manifest.repetitions)

    def before(self, dataset: DatasetRecord, *arms: ArmRecord) -> list[int]:
        """The smaller numbers of repetitions at which these arms were run together, rising."""
        if not self._sizes:
            return []
        keys = [
            dataset.validation_keys[arm.selection.select[0]] if arm.selection else dataset.keys[arm.label]
            for arm in arms
        ]
        return sorted(set.intersection(*(self._sizes[key] for key in keys)))
