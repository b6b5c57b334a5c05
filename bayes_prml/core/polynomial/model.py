"""A fitted polynomial, and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.distributions import Normal
from bayes_prml.core.polynomial.basis import OrthonormalBasis, row_blocks
from bayes_prml.core.tracing import step


@dataclass(frozen=True, eq=False)
class PolynomialModel:
    """y(x) = Σⱼ weightsⱼ φⱼ(x) + offset, over the `used` terms of an orthonormal basis, with Gaussian noise."""

    basis: OrthonormalBasis
    powers: Ints  # (n_terms, n_inputs)
    used: Mask  # (n_terms,)
    weights: Floats
    covariance_root: Floats  # R, with RRᵀ the covariance of the weights; a point estimate's has no columns
    offset: float
    noise_precision: float
    standardised: bool = False  # whether the prior was on the orthonormal terms, and not on raw powers

    def mean(self, X: Floats) -> Floats:
        return np.concatenate([design @ self.weights + self.offset for design in self._designs(X)])

    def predictive(self, X: Floats, *, include_noise: bool = True, y_std: Floats | None = None) -> Normal:
        """Return (1.64) for a point estimate, and (1.69) to (1.71) for a posterior."""
        moments = [
            (design @ self.weights, np.sum((design @ self.covariance_root) ** 2, axis=1))
            for design in self._designs(X)
        ]
        mean, variance = np.hstack(moments)
        return self.distribution(mean, variance, include_noise, y_std)

    def distribution(
        self, mean: Floats, variance: Floats, include_noise: bool = True, y_std: Floats | None = None
    ) -> Normal:
        """Go from the moments of the terms' weighted sum to the target's distribution. Exports run this too."""
        noise = 1 / self.noise_precision + (0.0 if y_std is None else y_std**2)
        deviation = np.sqrt(noise + variance if include_noise else variance)
        return Normal(
            step(mean + self.offset, "output", "Equation (1.70)."),
            step(deviation, "deviation", "Equation (1.71)."),
        )

    def output_root(self, X: Floats) -> Floats:
        """Return a matrix R for which RRᵀ is the covariance of the curve between the rows of X."""
        return np.vstack([design @ self.covariance_root for design in self._designs(X)])

    def _designs(self, X: Floats) -> Iterator[Floats]:
        powers = self.powers[self.used]
        return (self.basis.evaluate(X[rows], powers) for rows in row_blocks(len(X), len(powers)))
