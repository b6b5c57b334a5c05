"""A model's predictions for rows that it was not fitted on, and their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Normal


@dataclass(frozen=True, kw_only=True)
class HeldOutValues:
    """A regressor's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    observed, predicted : ndarray of shape (n,)
    baseline : ndarray of shape (n,)
        For each row, the mean target of the rows that its model was fitted on.
    std : ndarray of shape (n,), or None for a model without error bars
    """

    observed: Floats
    predicted: Floats
    baseline: Floats
    std: Floats | None = None

    @property
    def error(self) -> float:
        """Root mean squared error."""
        return float(np.sqrt(np.mean(self.losses)))

    @property
    def baseline_error(self) -> float:
        """Root mean squared error of the baseline."""
        return float(np.sqrt(np.mean(self.baseline_losses)))

    @property
    def losses(self) -> Floats:
        """Each row's squared error."""
        return np.square(self.observed - self.predicted, dtype=float)

    @property
    def baseline_losses(self) -> Floats:
        """Each row's squared error under the baseline."""
        return np.square(self.observed - self.baseline, dtype=float)

    @property
    def distribution(self) -> Normal | None:
        """Each row's predictive distribution."""
        return None if self.std is None else Normal(self.predicted, self.std)

    @property
    def coverage(self) -> float | None:
        """The share of rows inside their 95% interval."""
        return None if self.distribution is None else share_inside(self.distribution, self.observed, 0.95)


@dataclass(frozen=True, kw_only=True)
class HeldOutClasses:
    """A classifier's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    classes : ndarray of shape (K,)
        The labels, as they are to be shown.
    observed, predicted : ndarray of shape (n,)
        Class numbers: positions in `classes`.
    baseline : ndarray of shape (n,)
        For each row, the number of the commonest class among the rows that its model was fitted on.
    proba : ndarray of shape (n, K), or None for a model without probabilities
    """

    classes: NDArray[Any]
    observed: Ints
    predicted: Ints
    baseline: Ints
    proba: Floats | None = None

    @property
    def error(self) -> float:
        """The share of rows misclassified."""
        return float(np.mean(self.losses))

    @property
    def baseline_error(self) -> float:
        """The share of rows that the baseline misclassifies."""
        return float(np.mean(self.baseline_losses))

    @property
    def losses(self) -> Floats:
        """1 for each misclassified row, else 0."""
        return np.not_equal(self.observed, self.predicted).astype(float)

    @property
    def baseline_losses(self) -> Floats:
        """1 for each row that the baseline misclassifies, else 0."""
        return np.not_equal(self.observed, self.baseline).astype(float)

    @property
    def log_loss(self) -> float | None:
        """Mean negative log probability of the observed class, in nats."""
        if self.proba is None:
            return None
        given = self.proba[np.arange(len(self.observed)), self.observed]
        return float(-np.mean(np.log(np.maximum(given, np.finfo(float).eps))))


HeldOut = HeldOutValues | HeldOutClasses


def share_inside(distribution: Normal, observed: Floats, level: float) -> float:
    """Return the share of rows inside their central interval of this level."""
    lower, upper = distribution.interval(level)
    return float(np.mean((lower <= observed) & (observed <= upper)))


def scores(held_out: HeldOut) -> dict[str, float | None]:
    """The held-out figures by name: `error` is the RMS error, or the share misclassified."""
    shared = {
        "rows": len(held_out.observed),
        "error": held_out.error,
        "baseline_error": held_out.baseline_error,
    }
    if isinstance(held_out, HeldOutClasses):
        return {**shared, "log_loss": held_out.log_loss}
    return {**shared, "coverage": held_out.coverage}
