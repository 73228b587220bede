"""How often a comparison of two fronts errs, where the truth is known.

    python benchmarks/front_errors.py [studies for each case]

A setting is a random rule with a known accuracy and gap. Its luck belongs to the rows, as that of a stable model does,
or is drawn anew for each fit.
"""

import sys
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from forseti_dist.analysis import front_draws
from forseti_dist.analysis.front_curves import Curve, Ground
from forseti_dist.analysis.front_draws import Reading
from forseti_dist.analysis.paired import Design
from forseti_dist.metrics.gaps import squared_gap

BOUNDS, LOOSEST, TEST_SHARE, FOLDS = (0.03, 0.05, 0.1), 0.2, 0.3, 10
# A front's corners: gaps, and accuracies.
GAPS, ACCURACIES = np.array([0, 0.04, 0.08, 0.14, 0.2]), np.array([0.7, 0.73, 0.75, 0.765, 0.77])


class Model(NamedTuple):
    gaps: np.ndarray
    accuracies: np.ndarray
    shared: float = 0  # how much of its luck all settings have in common


Pair = tuple[Model, Model]


def along(settings: int, gain: float = 0, shared: float = 0) -> Model:
    """The corners, and settings between them."""
    gaps = np.append(GAPS, np.linspace(0, GAPS[-1], settings - len(GAPS)))
    return Model(gaps, np.interp(gaps, GAPS, ACCURACIES) + gain, shared)


def alike(settings: int, gap: float) -> Model:
    return Model(np.full(settings, gap), np.full(settings, 0.75))


def with_worse(settings: int) -> Model:
    """The corners, among settings that are a little worse."""
    model = along(settings)
    return model._replace(accuracies=model.accuracies - 0.01 * (np.arange(settings) >= len(GAPS)))


EQUAL = {
    "200 and 5 on one front": (along(200), along(5)),
    "200 with 195 worse, and 5": (with_worse(200), along(5)),
    "200 and 1, all at a gap of 0.04": (alike(200, 0.04), alike(1, 0.04)),
    "200 and 1, all at a gap of 0.06": (alike(200, 0.06), alike(1, 0.06)),
    "5 and 1, all at a gap of 0.06": (alike(5, 0.06), alike(1, 0.06)),
    "1 and 1, at a gap of 0.06": (alike(1, 0.06), alike(1, 0.06)),
}
BETTER = {
    "5 better by 0.05 than 200": (along(5, 0.05), along(200)),
    "200 better by 0.05 than 5": (along(200, 0.05), along(5)),
    "5 better by 0.05 than 200, luck shared": (along(5, 0.05, 0.9), along(200, shared=0.9)),
    "200 better by 0.05 than 5, luck shared": (along(200, 0.05, 0.9), along(5, shared=0.9)),
}


def times_tested(design: str, rows: int, repetitions: int, random: Generator) -> np.ndarray:
    """[repetition, row]"""
    if design == "fixed":
        return np.vstack([np.ones(rows), random.multinomial(rows, np.full(rows, 1 / rows), repetitions - 1)])
    if design == "folds":
        parts = [random.permutation(rows) % FOLDS == np.arange(FOLDS)[:, None] for _ in range(repetitions // FOLDS)]
        return np.vstack(parts)
    return np.array([random.permutation(rows) < TEST_SHARE * rows for _ in range(repetitions)])


def losses_of(models: Pair, design: str, luck: str, rows: int, repetitions: int, random: Generator) -> list[np.ndarray]:
    """For each model, [error or squared gap, setting, repetition]. Both groups have even labels."""
    size = rows // 4
    gaps, accuracies = (np.concatenate(each) for each in list(zip(*models, strict=True))[:2])
    # [setting, group, label]
    rates = (
        0.5 + (accuracies - 0.5)[:, None, None] * np.array([-1, 1]) + gaps[:, None, None] * np.array([[-0.5], [0.5]])
    )
    if design == "independent" or luck == "fits":
        tested = round(size * {"folds": 1 / FOLDS, "fixed": 1}.get(design, TEST_SHARE))
        counts = np.full((2, 2, repetitions), tested)
        accepted = random.binomial(tested, rates[..., None], (*rates.shape, repetitions))
    else:
        draws, common = random.random((*rates.shape, size), np.float32), random.random((2, 2, size), np.float32)
        draws = np.where(random.random(size) < models[0].shared, common, draws)
        tests = times_tested(design, rows, repetitions, random).T.reshape(2, 2, size, -1).astype(np.float32)
        counts = tests.sum(axis=2)
        accepted = np.moveaxis(np.moveaxis(draws < rates[..., None], 0, 2).astype(np.float32) @ tests, 2, 0)
    errors = (accepted[:, :, 0] + counts[:, 1] - accepted[:, :, 1]).sum(axis=1) / counts.sum(axis=(0, 1))
    totals = accepted.sum(axis=2).swapaxes(1, 2).astype(float)
    squares = squared_gap(totals, counts.sum(axis=1).T + 0 * totals)[0]
    return np.split(np.array([errors, squares]), [len(models[0].gaps)], axis=1)


def readings(curve: Curve) -> list[Reading]:
    return [curve.mean_over(0, LOOSEST, 0.5), *(curve.at(bound, 0.5) for bound in BOUNDS)]


def studies(
    models: Pair, design: str, luck: str, count: int, random: Generator, rows: int = 4000, repetitions: int = 20
) -> np.ndarray:
    """[study, figure, measure]. The figures are whether the first model wins and whether the second does, each at 5%;
    whether the first would win if it were chosen on test rows; and its held-out and its flattered accuracy."""
    is_folded = design == "folds"
    how = Design("resplits" if is_folded else design, 1 / FOLDS if is_folded else TEST_SHARE)
    ground, found = Ground(how, trivial=0.5), []
    for _ in range(count):
        (held, flattered), (their_held, their_flattered) = (
            [readings(Curve(losses, ground, held_out)) for held_out in (True, False)]
            for losses in losses_of(models, design, luck, rows, repetitions, random)
        )
        pairs = (held, their_flattered), (their_held, flattered), (flattered, their_flattered)
        wins = [[loser.less(winner).p_above() <= 0.05 for winner, loser in zip(*pair, strict=True)] for pair in pairs]
        found.append([*wins, *([1 - each.value for each in curve] for curve in (held, flattered))])
    return np.array(found)


def truth(model: Model) -> list[float]:
    exact = np.array([1 - model.accuracies, model.gaps**2])[..., None].repeat(2, axis=-1)
    return [1 - each.value for each in readings(Curve(exact, Ground(Design("independent"), trivial=0.5), False))]


def main(count: int = 200) -> None:
    front_draws.DRAWS = 500  # enough at 5%, and three times as fast
    random = np.random.default_rng(0)
    print(f"Each figure is for the hypervolume, and for gaps of {BOUNDS}. Biases are the first model's, in points.")
    for design, luck in (
        ("resplits", "rows"), ("resplits", "fits"), ("folds", "rows"), ("fixed", "rows"), ("independent", "rows"),
    ):  # fmt: skip
        print(f"\n{design}, with the luck of the {luck}: first wins | second wins | on test rows | bias | flattered")
        for name, models in (EQUAL | BETTER).items():
            if models[0].shared and (design == "independent" or luck == "fits"):
                continue
            found = studies(models, design, luck, count if name in EQUAL else count // 4, random).mean(axis=0)
            found[3:] -= truth(models[0])
            print(f"{name:40}", " | ".join(" ".join(f"{100 * each:5.1f}" for each in row) for row in found), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
