"""What each input tells of the targets by itself, found without fitting anything."""

import numpy as np
from scipy.special import ndtri

from bayes_prml.core.arrays import Floats

# The chance that any idle input is taken to tell something.
_FALSE_ALARM = 0.01


def single_input_shares(X: Floats, targets: Floats) -> Floats:
    """Return the share of the variance of `targets` (n, outputs) that each input explains; 0 if it could be chance.

    A trend shows in the correlation with the input's ranks. Any other shape, however fine, shows in the correlation
    between the targets of rows that are neighbours in that input, which is von Neumann's ratio.
    """
    count, centred = len(X), targets - targets.mean(axis=0)
    total = np.sum(centred**2) or 1.0
    threshold = -ndtri(_FALSE_ALARM / (3 * X.shape[1] * targets.shape[1])) / np.sqrt(count)
    # Ties are put in random order, since the order of the rows may itself follow the targets.
    shuffled = np.random.default_rng(0).permutation(count)
    ranks, shares = np.linspace(-1, 1, count), np.zeros(X.shape[1])
    for k, column in enumerate(X[shuffled].T):
        ordered = centred[shuffled[np.argsort(column, kind="stable")]]
        trend = np.sum((ranks @ ordered) ** 2) / (ranks @ ranks) / total
        neighbours = np.sum(ordered[1:] * ordered[:-1]) / total
        shares[k] = max(trend * (trend > threshold**2), neighbours * (neighbours > threshold))
    return np.minimum(shares, 1 - 1e-9)
