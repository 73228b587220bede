"""Expectation maximisation for a network whose class is a hidden, fair version of the label."""

import math

import numpy as np

from forseti_dist.base.odds import Floats, sigmoid, softplus
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.models.networks.core.network import Network, Sample

_TRUST_IN_LABELS = 0.95


def expectation(network: Network, sample: Sample) -> tuple[Floats, float]:
    """Each row's probability of class 1, and the rows' mean log-likelihood."""
    log_odds = network.log_odds(sample.cells)
    rows = len(log_odds) if sample.weight is None else sample.weight.sum()
    with_zero = (sample.totals * np.log(network.probabilities[0])).sum() / rows + math.log(network.prior[0])
    return sigmoid(log_odds), float(with_zero + weighted_mean(softplus(log_odds), sample.weight))


def fit_latent(
    sample: Sample, label: np.ndarray, alpha: float, tol: float, max_iter: int
) -> tuple[Network, list[float]]:
    """The network, and its mean log-likelihood at the start and after each step.

    EM starts from the softened labels and stops once a step gains less than `tol`. Run to full
    convergence, the class drifts off the label and becomes whatever clusters the features best.
    """
    network = sample.estimate(np.where(label, _TRUST_IN_LABELS, 1 - _TRUST_IN_LABELS), alpha)
    belief, likelihood = expectation(network, sample)
    history = [likelihood]
    for _ in range(max_iter):
        network = sample.estimate(belief, alpha)
        belief, likelihood = expectation(network, sample)
        history.append(likelihood)
        if history[-1] - history[-2] < tol:
            break
    of_negatives, of_positives = (
        weighted_mean(belief[rows], None if sample.weight is None else sample.weight[rows])
        for rows in (label == 0, label == 1)
    )
    return (network if of_positives >= of_negatives else network.with_classes_swapped()), history
