"""Expectation maximisation for a network whose class is a hidden, fair version of the label."""

import math

import numpy as np

from forseti_dist.base.odds import Floats, sigmoid, softplus
from forseti_dist.models.networks.core.network import Network, Sample

_TRUST_IN_LABELS = 0.95


def expectation(network: Network, sample: Sample) -> tuple[Floats, float]:
    """Each row's probability of class 1, and the rows' mean log-likelihood."""
    log_odds = network.log_odds(sample.cells)
    with_zero = (sample.totals * np.log(network.probabilities[0])).sum() / len(log_odds)
    return sigmoid(log_odds), float(with_zero + math.log(network.prior[0]) + softplus(log_odds).mean())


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
    agrees_with_label = belief[label == 1].mean() >= belief[label == 0].mean()
    return (network if agrees_with_label else network.with_classes_swapped()), history
