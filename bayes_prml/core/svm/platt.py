"""Platt's sigmoid, equation (7.43), fitted to held-out scores."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from bayes_prml.core.arrays import Floats, Mask


def fit_sigmoid(scores: Floats, positive: Mask, weights: Floats) -> tuple[float, float]:
    """Return the A and B of σ(A y + B) that minimise the cross-entropy, subject to A ≥ 0.

    The targets are Platt's, (N₊ + 1)/(N₊ + 2) and 1/(N₋ + 2), which keep A finite on separable scores.
    """
    n_positive, n_negative = weights[positive].sum(), weights[~positive].sum()
    targets = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    share = weights / weights.sum()
    centre = scores[0] + share @ (scores - scores[0])
    scale = np.sqrt(share @ (scores - centre) ** 2) or 1.0  # The answer is then the same in any units.
    design = np.column_stack([(scores - centre) / scale, np.ones(len(scores))])
    # The loss is convex, so if it rises with A from the best constant, that constant is the constrained minimum.
    if (share * targets) @ design[:, 0] <= 0:
        return 0.0, float(logit(share @ targets))

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = design @ line
        return share @ (np.logaddexp(0, logits) - targets * logits), (
            share * (expit(logits) - targets)
        ) @ design

    def hessian(line: Floats) -> Floats:
        p = expit(design @ line)
        return np.asarray(design.T * (share * p * (1 - p)) @ design + 1e-14 * np.eye(2))

    slope, offset = minimize(loss, np.zeros(2), jac=True, hess=hessian, method="trust-exact", tol=1e-11).x
    slope = max(slope, 0.0) / scale
    return float(slope), float(offset - slope * centre)
