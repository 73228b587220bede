"""The logistic loss, and its minimum with and without linear constraints."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from threadpoolctl import ThreadpoolController

from forseti_dist.base.threads import in_threads
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.compact import Compact, by_block
from forseti_dist.data.table import Bytes, Floats

_MOST_STEPS = 2000
_SMALLEST_GAIN = 1e-11
_COLUMNS_PER_REUSE = 4
_ROWS_PER_WEIGHT_TO_START = 500
_MOST_THIN = 64  # columns of numbers
# NumPy and SciPy each have a pool of threads. On thin matrices those only take cores from each other.
_without_blas_threads = partial(ThreadpoolController().limit, limits=1, user_api="blas")


class Loss:
    """The mean logistic loss with scikit-learn's ridge penalty. The last weight is the intercept."""

    def __init__(
        self, blocks: Iterable[Compact], label: Bytes, C: float, threads: int, counts: Floats | None = None
    ) -> None:
        """`counts` says how many rows each row stands for; by default one."""
        self.blocks, self.counts, self._label, self._C = list(blocks), counts, label, C
        self._threads = min(threads, len(self.blocks))
        total = len(label) if counts is None else counts.sum()
        self._ridge = np.append(np.full(self.blocks[0].width - 1, 1 / C / total), 0)
        self._signs = by_block(self.blocks, 2.0 * label - 1)
        self._shares = by_block(
            self.blocks, np.broadcast_to(1 / total, len(label)) if counts is None else counts / total
        )

    def of_rows(self, chosen: np.ndarray) -> Loss:
        counts = chosen.astype(float) if self.counts is None else chosen * self.counts
        return Loss(self.blocks, self._label, self._C, self._threads, counts)

    def thinned(self) -> Loss | None:
        """The like on a few of many rows, whose minimum is near this one's."""
        step = len(self._label) // (_ROWS_PER_WEIGHT_TO_START * len(self._ridge))

        def thin(values: np.ndarray) -> np.ndarray:
            return np.concatenate([part[::step] for part in by_block(self.blocks, values)])

        if step < 4 or (label := thin(self._label)).min() == label.max():
            return None
        counts = None if self.counts is None else thin(self.counts)
        return Loss([block.every(step) for block in self.blocks], label, self._C, 1, counts)

    def at_base_rate(self) -> Floats:
        """The best weights that ignore every column."""
        rate = weighted_mean(self._label, self.counts)
        return np.append(np.zeros(len(self._ridge) - 1), np.log(rate / (1 - rate)))

    def log_odds(self, weights: Floats) -> Floats:
        return np.concatenate([block.times(weights) for block in self.blocks])

    def evaluate(self, weights: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""

        def of_block(block: Compact, sign: Floats, share: Floats) -> tuple[float, Floats]:
            error = -sign * block.times(weights)  # the log-odds of the wrong label
            capped = np.minimum(error, 40)
            odds = np.exp(capped)
            losses = np.log(1 + odds) + (error - capped)
            return (share * losses).sum(), block.column_sums(share * sign * odds / (1 + odds))

        values, slopes = zip(*in_threads(self._threads, of_block, self.blocks, self._signs, self._shares), strict=True)
        return sum(values) + self._ridge @ weights**2 / 2, self._ridge * weights - sum(slopes)

    def hessian(self, weights: Floats, least_variance: float = 0.0) -> Floats:
        hessian = np.diag(self._ridge + 1e-12)
        for block, share in zip(self.blocks, self._shares, strict=True):
            odds = np.exp(-np.abs(block.times(weights)))
            hessian += block.gram(share * np.maximum(odds / (1 + odds) ** 2, least_variance))
        return hessian


class Minimum(NamedTuple):
    weights: Floats
    factors: tuple[Floats, np.ndarray]  # of a Hessian from near there


def minimise(loss: Loss, near: Minimum | None = None) -> Minimum:
    """Newton's method, halving any step that gains too little. `near` is the minimum of a similar loss.

    A Hessian costs as much as many gradients, the more the wider the table. So it serves for several
    steps, corrected by them as in L-BFGS (Nocedal 1980).
    """
    with _without_blas_threads() if len(loss.blocks[0].numbers) <= _MOST_THIN else nullcontext():
        return _descend(loss, near)


def _descend(loss: Loss, near: Minimum | None) -> Minimum:
    if near is None and (thinned := loss.thinned()):
        near = _descend(thinned, None)
    weights = near.weights if near else loss.at_base_rate()
    factors = near.factors if near else _factors(loss, weights)
    value, gradient = loss.evaluate(weights)
    block, history = loss.blocks[0], list[tuple[Floats, Floats]]()
    reuses = 3 + (len(block.numbers) + len(block.cells)) // _COLUMNS_PER_REUSE + 3 * bool(near)
    for turn in range(1, _MOST_STEPS):
        step = _step(gradient, factors, history)
        if gradient @ step < _SMALLEST_GAIN:
            return Minimum(weights - step, factors)
        while (found := loss.evaluate(weights - step))[0] > value - 1e-4 * gradient @ step + 1e-15:
            step /= 2
        if step @ (change := gradient - found[1]) > 0:
            history.append((step, change))
        weights, (value, gradient) = weights - step, found
        if turn % reuses == 0:
            factors, history = _factors(loss, weights), []
    raise ArithmeticError("logistic regression did not converge")


def _factors(loss: Loss, weights: Floats) -> tuple[Floats, np.ndarray]:
    return lu_factor(loss.hessian(weights), check_finite=False)


def _step(gradient: Floats, factors: tuple[Floats, np.ndarray], history: list[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, on past steps and the changes of gradient that they made."""
    amounts = []
    for step, change in reversed(history):
        amounts.append(step @ gradient / (step @ change))
        gradient = gradient - amounts[-1] * change
    found = lu_solve(factors, gradient, check_finite=False)
    if history:
        step, change = history[-1]
        found *= step @ change / (change @ lu_solve(factors, change, check_finite=False))
    for step, change in history:
        found += step * (amounts.pop() - change @ found / (step @ change))
    return found


def minimise_within(loss: Loss, start: Floats, constraints: Floats, bound: float) -> Floats:
    """The minimum with |constraints @ weights| <= bound, by SLSQP.

    SLSQP takes the Hessian to be the identity at first, so it works in coordinates where that is true.
    """
    from scipy.optimize import LinearConstraint, minimize

    # The floor keeps those coordinates sound where the classes are separable.
    curvatures, directions = np.linalg.eigh((loss.thinned() or loss).hessian(start, least_variance=0.01))
    basis = directions / np.sqrt(np.maximum(curvatures, 1e-10))

    def objective(step: Floats) -> tuple[float, Floats]:
        value, gradient = loss.evaluate(start + basis @ step)
        return value, gradient @ basis

    now = constraints @ start
    limits = LinearConstraint(constraints @ basis, -bound - now, bound - now)
    options = {"maxiter": 1000, "ftol": 1e-9}
    with _without_blas_threads():
        found = minimize(objective, np.zeros_like(start), jac=True, method="SLSQP", constraints=limits, options=options)
    if not found.success:
        raise ArithmeticError(f"fair logistic regression did not converge: {found.message}")
    return start + basis @ found.x
