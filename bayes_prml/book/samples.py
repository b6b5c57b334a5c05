"""The generated data sets, and the scores that many pages use.

They draw from `RandomState`, whose streams NumPy promises never to change; `Generator`'s may.
"""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.random import RandomState
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayes_prml.core.arrays import Floats, Ints

NOISE = 0.3
GRID = np.linspace(0, 1, 201)[:, None]


def sine(X: Floats) -> Floats:
    """The function behind the book's regression data."""
    return np.asarray(np.sin(2 * np.pi * X[:, 0]))


def noisy_sine(n_rows: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Evenly spaced points of the sine, with the book's noise."""
    X = np.linspace(0, 1, n_rows)[:, None]
    return X, sine(X) + RandomState(seed).normal(0, NOISE, n_rows)


def blobs(n_rows: int, centres: Any, std: float, seed: int = 0) -> tuple[Floats, Ints]:
    """Rows dealt in turn to round Gaussians; the second result says to which."""
    which = np.arange(n_rows) % len(centres)
    return np.asarray(centres)[which] + RandomState(seed).normal(0, std, (n_rows, 2)), which


def overlapping(n_rows: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Two overlapping classes, labelled ∓1, of two Gaussians each."""
    X, which = blobs(n_rows, [(-1.2, 0.0), (0.0, 1.2), (1.0, -0.4), (2.2, 0.9)], 0.6, seed)
    return X, 2 * (which % 2) - 1


def rms(model: Any, X: Floats, t: Floats) -> float:
    """The root-mean-square error (1.3)."""
    return float(np.sqrt(np.mean((model.predict(X) - t) ** 2)))


def error_percent(model: Any, X: Any, labels: Any) -> float:
    """The share of rows misclassified, in percent."""
    return float(100 * np.mean(model.predict(X) != labels))


def path(model: Any, X: Floats, t: Any, limits: Iterable[int]) -> dict[int, Any]:
    """Refit with each limit on the iterations, up to the first that the solver does not need."""
    fits = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for limit in limits:
            fits[limit] = clone(model).set_params(max_iter=limit).fit(X, t)
            if fits[limit].converged_:
                break
    return fits


def growing(most: int, n_counts: int = 40) -> list[int]:
    """Iteration counts from 1 to `most`, evenly spaced on a logarithmic axis."""
    return sorted({round(count) for count in np.geomspace(1, most, n_counts)})
