"""Information theory (section 1.6) for discrete distributions.

A distribution lies along the last axis, a joint table along the last two; further axes in front give one
result each. Probabilities must sum to one. Results are in nats unless `base` says otherwise (2 for bits).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, rel_entr

from bayes_prml.core.arrays import Floats
from bayes_prml.core.probabilities import as_distribution

__all__ = ["conditional_entropy", "entropy", "kl_divergence", "mutual_information"]


def entropy(p: ArrayLike, *, base: float = np.e) -> float | Floats:
    """Return H[p] = −Σ p ln p, (1.98), where 0 ln 0 = 0."""
    return _in_units(entr(_exact("p", p)).sum(axis=-1), base)


def kl_divergence(p: ArrayLike, q: ArrayLike, *, base: float = np.e) -> float | Floats:
    """Return KL(p‖q) = Σ p ln(p/q), (1.113).

    A state with p = 0 counts nothing; one with p > 0 and q = 0 makes the divergence infinite.
    """
    first, second = _exact("p", p), _exact("q", q)
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(f"p has {first.shape[-1]} states, but q has {second.shape[-1]}.")
    return _in_units(rel_entr(first, second).sum(axis=-1), base)


def conditional_entropy(joint: ArrayLike, *, base: float = np.e) -> float | Floats:
    """Return H[y|x] of (1.111), where `joint[i, j]` is p(x = i, y = j): the columns given the rows."""
    table = _exact("joint", joint, n_axes=2)
    return _in_units(-rel_entr(table, table.sum(axis=-1, keepdims=True)).sum(axis=(-2, -1)), base)


def mutual_information(joint: ArrayLike, *, base: float = np.e) -> float | Floats:
    """Return I[x, y] of (1.120), where `joint[i, j]` is p(x = i, y = j)."""
    table = _exact("joint", joint, n_axes=2)
    # By (1.121): the product of the marginals in (1.120) can underflow to zero where the joint does not.
    return _in_units(entr(table.sum(axis=-2)).sum(axis=-1) - conditional_entropy(table), base)


def _exact(name: str, values: ArrayLike, n_axes: int = 1) -> Floats:
    """Validate, then remove what rounding left of the sum's distance from one."""
    p = as_distribution(name, values, n_axes=n_axes)
    return np.asarray(p / p.sum(axis=tuple(range(-n_axes, 0)), keepdims=True))


def _in_units(nats: Floats, base: float) -> float | Floats:
    if not 1 < base < np.inf:
        raise ValueError(f"base must be a finite number above 1, not {base!r}.")
    # Every quantity here is non-negative, though a sum may round to just below zero.
    result: Floats = np.where(nats > 0, nats, 0.0) / np.log(base)
    return float(result) if result.ndim == 0 else result
