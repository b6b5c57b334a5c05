"""Generated regressions with each kind of noise, and the true distribution of every row."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Table:
    X: np.ndarray
    y: np.ndarray
    truth: object  # a frozen SciPy distribution, or one with its methods
    y_std: np.ndarray | None = None

    @property
    def errors(self):
        """The keyword that hands a model the known errors, if there are any."""
        return {} if self.y_std is None else {"y_std": self.y_std}


class Squared:
    """The square of a Gaussian that is far above 0."""

    def __init__(self, mean, std):
        self.root = stats.norm(mean, std)

    def rvs(self, random_state):
        return self.root.rvs(random_state=random_state) ** 2

    def logpdf(self, y):
        return self.root.logpdf(np.sqrt(y)) - np.log(2 * np.sqrt(y))

    def std(self):
        return 2 * self.root.mean() * self.root.std()

    def interval(self, level):
        return np.square(self.root.interval(level))


def _noise(X):
    """A deviation that rises twelvefold along the first input."""
    return 0.05 + 0.55 / (1 + np.exp(-2 * X[:, 0]))


# For each kind: the RVR's arguments, and the true distribution given the curve f, the inputs and the known errors.
KINDS = {
    "log": ({"transform": "log"}, lambda f, X, e: stats.lognorm(0.4, scale=np.exp(3 + f))),
    "sqrt": ({"transform": "sqrt"}, lambda f, X, e: Squared(5 + 2 * f, 0.4)),
    "varying": ({"noise": "varying"}, lambda f, X, e: stats.norm(f, _noise(X))),
    "noise that follows the mean": ({"noise": "varying"}, lambda f, X, e: stats.norm(f, 0.2 * np.exp(f))),
    "student": ({"likelihood": "student"}, lambda f, X, e: stats.t(3, f, 0.2)),
    "student, varying": (
        {"likelihood": "student", "noise": "varying"},
        lambda f, X, e: stats.t(4, f, _noise(X)),
    ),
    "log, varying": (
        {"transform": "log", "noise": "varying"},
        lambda f, X, e: stats.lognorm(_noise(X), scale=np.exp(f)),
    ),
    "poisson": ({"likelihood": "poisson"}, lambda f, X, e: stats.poisson(np.exp(2.5 + f))),
    "rare counts": ({"likelihood": "poisson"}, lambda f, X, e: stats.poisson(np.exp(f - 1))),
    "negative binomial": (
        {"likelihood": "negative_binomial"},
        lambda f, X, e: stats.nbinom(3, 3 / (3 + np.exp(2.5 + f))),
    ),
    "known errors": ({}, lambda f, X, e: stats.norm(f, np.hypot(0.1, e))),
}


def draw(kind, n_rows, seed):
    """The curve is sin x₁ + x₂ / 4, on three uniform inputs of which the third is idle."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (n_rows, 3))
    errors = np.exp(rng.uniform(-3, 1, n_rows)) if kind == "known errors" else None
    truth = KINDS[kind][1](np.sin(X[:, 0]) + X[:, 1] / 4, X, errors)
    return Table(X, truth.rvs(random_state=rng).astype(float), truth, errors)


def log_density(truth, y):
    return truth.logpmf(y) if hasattr(truth, "logpmf") else truth.logpdf(y)
