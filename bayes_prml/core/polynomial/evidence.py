"""The evidence (3.86) of a linear model with an isotropic prior, and its maximum over both precisions.

In the design's singular vectors the evidence costs O(M) to evaluate and depends on one unknown, λ = α/β. So
every local maximum is bracketed and the best one taken; the iteration (3.92), (3.95) finds only the nearest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from bayes_prml.core.arrays import Floats

# Evidences closer than this, in nats, are equal, and the simpler model wins.
TIE = 1e-8
# At ln λ this far above the largest ln s² the weights are zero for every purpose.
_SWITCHED_OFF = 28.0
_GRID_STEP = 0.25


@dataclass(frozen=True)
class Spectrum:
    """A design matrix and its targets, seen along the singular vectors."""

    values: Floats  # singular values s of Φ
    targets: Floats  # t along the matching left singular vectors
    leftover: float  # the squared length of the rest of t
    n_rows: float  # N, the sum of the frequencies


@dataclass(frozen=True)
class Precisions:
    """The precisions of the weights and of the noise, with their log evidence."""

    alpha: float
    beta: float
    log_evidence: float


def maximise_evidence(
    spectrum: Spectrum, *, alpha: float | None, beta: float | None, max_beta: float
) -> Precisions:
    """Find whichever of α and β is None. A learned β is at most `max_beta`."""
    profile = _Profile(spectrum, alpha, beta, max_beta)
    if alpha is not None and beta is not None:
        return profile.at(np.log(alpha) - np.log(beta))
    low, high = profile.limits()
    grid = np.linspace(low, high, int((high - low) / _GRID_STEP) + 2)
    rising = np.array([profile.slope(point) > 0 for point in grid])
    peaks = [brentq(profile.slope, grid[i], grid[i + 1]) for i in np.flatnonzero(rising[:-1] & ~rising[1:])]
    candidates = [profile.at(point) for point in (high, *reversed(peaks), low)]
    best = max(candidate.log_evidence for candidate in candidates)
    return next(candidate for candidate in candidates if candidate.log_evidence >= best - TIE)


class _Profile:
    """The log evidence as a function of ln λ, with the remaining freedom maximised out."""

    def __init__(self, spectrum: Spectrum, alpha: float | None, beta: float | None, max_beta: float) -> None:
        self.alpha, self.beta, self.max_beta = alpha, beta, max_beta
        seen = spectrum.values > 0
        self.log_s2 = 2 * np.log(spectrum.values[seen])
        self.t2 = spectrum.targets[seen] ** 2
        self.leftover = spectrum.leftover + float(np.sum(spectrum.targets[~seen] ** 2))
        self.n = spectrum.n_rows

    def limits(self) -> tuple[float, float]:
        """Return a range of ln λ that holds every maximum."""
        total = self.leftover + self.t2.sum()
        if self.alpha is not None:
            largest_variance = max(total / min(self.n, 1), 1 / self.max_beta)
            return np.log(self.alpha / self.max_beta), np.log(self.alpha * largest_variance) + 1
        signal_to_noise = total * (self.beta or self.max_beta)
        return self.log_s2.min() - np.log1p(signal_to_noise) - 1, self.log_s2.max() + _SWITCHED_OFF

    def at(self, log_lambda: float) -> Precisions:
        inflation = np.logaddexp(0, self.log_s2 - log_lambda)  # ln(1 + s²/λ)
        error = self.leftover + self.t2 @ np.exp(-inflation)  # ‖Φm − t‖² + λ‖m‖²
        beta = self._beta(log_lambda, error)
        log_evidence = 0.5 * (self.n * np.log(beta / (2 * np.pi)) - beta * error - inflation.sum())
        return Precisions(float(self.alpha or beta * np.exp(log_lambda)), float(beta), float(log_evidence))

    def slope(self, log_lambda: float) -> float:
        """Return twice the derivative in ln λ; it vanishes where (3.92) and (3.95) hold."""
        inflation = np.logaddexp(0, self.log_s2 - log_lambda)
        shrunk, determined = np.exp(-inflation), -np.expm1(-inflation)  # the latter sums to γ, (3.91)
        error = self.leftover + self.t2 @ shrunk
        beta = self._beta(log_lambda, error)
        slope = determined.sum() - beta * (self.t2 @ (shrunk * determined))
        return float(slope if self.alpha is None else slope + beta * error - self.n)

    def _beta(self, log_lambda: float, error: float) -> float:
        if self.beta is not None:
            return self.beta
        if self.alpha is not None:
            return float(self.alpha * np.exp(-log_lambda))
        return self.n / max(error, self.n / self.max_beta)
