"""The logistic loss, and its minimum with and without linear constraints."""

from collections.abc import Iterable

import numpy as np

from forseti_dist.bayesnet.odds import sigmoid, softplus
from forseti_dist.data.matrix import Compact
from forseti_dist.data.table import Bytes, Floats

_MOST_STEPS = 200
_SMALLEST_GAIN = 1e-8


class Loss:
    """The mean logistic loss with scikit-learn's ridge penalty. The last weight is the intercept."""

    def __init__(self, blocks: Iterable[Compact], label: Bytes, C: float) -> None:
        self._blocks = list(blocks)
        self._ends = np.cumsum([block.numbers.shape[1] for block in self._blocks])[:-1]
        self._label = label
        self._ridge = np.append(np.full(self._blocks[0].width - 1, 1 / C / len(label)), 0)

    def at_base_rate(self) -> Floats:
        """The best weights that ignore every column."""
        rate = self._label.mean()
        return np.append(np.zeros(len(self._ridge) - 1), np.log(rate / (1 - rate)))

    def column_means(self, row_weights: Floats) -> Floats:
        parts = zip(self._blocks, np.split(row_weights, self._ends), strict=True)
        return np.sum([block.column_sums(weights) for block, weights in parts], axis=0) / len(row_weights)

    def evaluate(self, weights: Floats) -> tuple[float, Floats, Floats]:
        """The loss, its gradient, and each row's probability."""
        log_odds = np.concatenate([block.times(weights) for block in self._blocks])
        probability = sigmoid(log_odds)
        value = (softplus(log_odds) - log_odds * self._label).mean() + self._ridge @ weights**2 / 2
        return value, self.column_means(probability - self._label) + self._ridge * weights, probability

    def hessian(self, probability: Floats, least_variance: float = 0.0) -> Floats:
        hessian = np.diag(self._ridge + 1e-12)
        variances = np.maximum(probability * (1 - probability), least_variance) / len(probability)
        for block, weights in zip(self._blocks, np.split(variances, self._ends), strict=True):
            block.add_gram(weights, hessian)
        return hessian


def minimise(loss: Loss) -> Floats:
    """Newton's method, halving any step that gains too little."""
    weights = loss.at_base_rate()
    value, gradient, probability = loss.evaluate(weights)
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(loss.hessian(probability), gradient)
        if gradient @ step < _SMALLEST_GAIN:
            return weights - step
        while (found := loss.evaluate(weights - step))[0] > value - 1e-4 * gradient @ step:
            step /= 2
        weights, (value, gradient, probability) = weights - step, found
    raise ArithmeticError("logistic regression did not converge")


def minimise_within(loss: Loss, start: Floats, constraints: Floats, bound: float) -> Floats:
    """The minimum with |constraints @ weights| <= bound, by SLSQP.

    SLSQP takes the Hessian to be the identity at first, so it works in coordinates where that is true.
    """
    from scipy.optimize import LinearConstraint, minimize

    # The floor keeps those coordinates sound where the classes are separable.
    curvatures, directions = np.linalg.eigh(loss.hessian(loss.evaluate(start)[2], least_variance=0.01))
    basis = directions / np.sqrt(np.maximum(curvatures, 1e-10))

    def objective(step: Floats) -> tuple[float, Floats]:
        value, gradient, _ = loss.evaluate(start + basis @ step)
        return value, gradient @ basis

    now = constraints @ start
    limits = LinearConstraint(constraints @ basis, -bound - now, bound - now)
    options = {"maxiter": 1000, "ftol": 1e-9}
    found = minimize(objective, np.zeros_like(start), jac=True, method="SLSQP", constraints=limits, options=options)
    if not found.success:
        raise ArithmeticError(f"fair logistic regression did not converge: {found.message}")
    return start + basis @ found.x
