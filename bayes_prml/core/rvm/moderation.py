"""Class probabilities averaged over the posterior of the weights, section 4.5.2."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from bayes_prml.core.arrays import Floats, Mask


def logit_covariances(phi: Floats, kept: Mask, sigma: Floats) -> Floats:
    """Return (4.150) between the outputs at each row, shape (n, K, K). `sigma` covers the `kept` (K, M) weights."""
    outputs, columns = np.nonzero(kept)
    values, membership = phi[:, columns], (outputs[:, None] == np.arange(len(kept))).astype(np.float64)
    covariances = np.empty((len(phi), len(kept), len(kept)))
    for k in range(len(kept)):
        own = outputs == k
        covariances[:, k] = (values[:, own] @ sigma[own] * values) @ membership
    return covariances


def moderated_logit(mean: Floats, variance: Floats) -> Floats:
    """Return κ(σ²)μ, equations (4.154) and (4.155)."""
    return mean / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0.0))


def moderated_softmax(logits: Floats, covariances: Floats) -> Floats:
    """Return log probabilities, from softmaxₖ = 1 / Σⱼ exp(aⱼ − aₖ) with each difference moderated on its own.

    For two classes this is exactly (4.155), and it is blind to any term that all logits share.
    """
    own = np.einsum("nkk->nk", covariances)
    variances = own[:, :, None] + own[:, None, :] - 2 * covariances
    differences = moderated_logit(logits[:, None, :] - logits[:, :, None], variances)
    return np.asarray(log_softmax(-logsumexp(differences, axis=2), axis=1))
