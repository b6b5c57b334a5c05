"""Recomputes each solver's objective from its fitted weights, using nothing from bayes_prml."""

import numpy as np
from scipy.special import expit, log_expit
from sklearn.metrics.pairwise import rbf_kernel


def _design(model, X, gamma, offset=0.0):
    """Return Φ and the weights of a one-output RVM, with the bias if it was kept."""
    weights = np.append(np.ravel(model.intercept_)[0] - offset, np.ravel(model.dual_coef_))
    phi = np.ones((len(X), len(weights)))
    if len(weights) > 1:
        phi[:, 1:] = rbf_kernel(X, X[np.ravel(model.relevance_)], gamma=gamma)
    return phi[:, weights != 0], weights[weights != 0]


def _occam(phi, weights, errors, curvature):
    """Return the evidence's terms in the prior. The precisions follow from the mode: Φᵀ errors = A w."""
    alpha = np.abs(phi.T @ errors / weights)
    precision = phi.T * curvature @ phi + np.diag(alpha)
    return (np.log(alpha).sum() - alpha @ weights**2 - np.linalg.slogdet(precision)[1]) / 2


def regression_evidence(model, X, y, gamma):
    """Equation (7.85)."""
    offset = getattr(model, "y_offset_", 0.0)
    beta = model.noise_precision_ if hasattr(model, "noise_precision_") else model.beta_
    phi, weights = _design(model, X, gamma, offset)
    residual = y - offset - phi @ weights
    fit = (len(y) * np.log(beta / (2 * np.pi)) - beta * residual @ residual) / 2
    return fit + _occam(phi, weights, beta * residual, beta)


def laplace_evidence(model, X, y, gamma):
    """Equation (7.114), for two classes."""
    phi, weights = _design(model, X, gamma)
    t, logits = y == model.classes_[1], phi @ weights
    p = expit(logits)
    return log_expit(np.where(t, logits, -logits)).sum() + _occam(phi, weights, t - p, p * (1 - p))


def relative_duality_gap(model, X, y, gamma, C):
    """Return (primal − dual) / primal for a two-class SVC."""
    coef, vectors = np.ravel(model.dual_coef_), X[model.support_]
    blocks = np.array_split(X, len(X) // 1000 + 1)
    scores = np.concatenate([rbf_kernel(block, vectors, gamma=gamma) @ coef for block in blocks])
    square = coef @ scores[model.support_]
    signs = np.where(y == model.classes_[1], 1, -1)
    primal = square / 2 + C * np.maximum(0, 1 - signs * (scores + np.ravel(model.intercept_)[0])).sum()
    return (primal - np.abs(coef).sum() + square / 2) / primal
