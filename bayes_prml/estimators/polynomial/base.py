"""What the two polynomial estimators share: limits, stored state and blocked prediction."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.polynomial.basis import count_terms, raw_powers
from bayes_prml.core.polynomial.fitting import Curve, Problem
from bayes_prml.core.polynomial.model import PolynomialModel
from bayes_prml.errors import advised
from bayes_prml.estimators.base import Estimator, view

MAX_TERMS = 5_000
MAX_DEGREE = 100
# Squares of numbers within this many powers of ten of 1 can be summed, and inverted, without overflow.
_DECADES = 120


def require_few_terms(n_inputs: int, degree: int) -> None:
    """Refuse a polynomial past the limits, before any work is done."""
    if degree > MAX_DEGREE:
        raise ValueError(
            f"degree is {degree}, and the limit is {MAX_DEGREE}. Use a kernel model such as RVR."
        )
    if (n_terms := count_terms(n_inputs, degree)) > MAX_TERMS:
        raise advised(
            ValueError,
            f"A polynomial of degree {degree} in {n_inputs:,} inputs has {n_terms:,} terms, and the limit is "
            f"{MAX_TERMS:,}.",
            python="Lower the degree, use fewer inputs, or use a kernel model such as RVR.",
            shell="Use fewer --columns, or --model rvm or linear.",
        )


def highest_raw_degree(X: Floats) -> int:
    """Return the highest degree at which raw powers of X are safe from overflow."""
    return int(_DECADES / np.log10(max(np.abs(X).max(), 10.0)))


def require_finite_powers(X: Floats, degree: int) -> None:
    """Refuse a penalty or prior on raw powers that would overflow."""
    if degree > highest_raw_degree(X):
        raise ValueError(
            f"X reaches {np.abs(X).max():.3g}, so its powers up to {degree} are too large to compute with. "
            "Rescale X or lower the degree."
        )


class PolynomialBase(RegressorMixin, Estimator):
    """A polynomial held in an orthonormal basis, with Gaussian noise and perhaps uncertain weights."""

    record_: PolynomialModel

    powers_ = view(lambda record: record.powers)
    y_offset_ = view(lambda record: record.offset)
    noise_precision_ = view(lambda record: record.noise_precision)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the predictive mean and, on request, the deviation including the noise.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        return_std : bool, default=False
            Also return the deviation: that of (1.64) for a point estimate, (1.71) for a posterior.

        Returns
        -------
        mean, or (mean, std) : ndarray of shape (n_rows,)
        """
        inputs = self._inputs(X)
        if not return_std:
            return self.record_.mean(inputs)
        distribution = self.record_.predictive(inputs)
        return distribution.mean(), distribution.std()

    def design_matrix(self, X: ArrayLike) -> Floats:
        """Return the basis functions on whose weights the penalty or prior is isotropic.

        Returns
        -------
        ndarray of shape (n_rows, n_terms)
            One column per row of `powers_`; that of an ignored term is zero.
        """
        inputs = self._inputs(X)
        varying = self.record_.basis.varying(self.powers_)
        design = np.zeros((len(inputs), len(varying)))
        design[:, varying] = raw_powers(inputs, self.powers_[varying])
        return design

    def _needs_dense(self) -> str:
        return "A polynomial"

    def _training_rows(self, X: ArrayLike, y: ArrayLike, sample_weight: Any, **per_row: Any) -> Data:
        """Return the rows that have weight."""
        data = self._data(X, y, sample_weight, **per_row)
        data = data[data.weights > 0]
        if (size := np.abs(data.y).max()) and abs(np.log10(size)) > _DECADES:
            raise ValueError(f"y is of size {size:.3g}, so its variance cannot be represented. Rescale y.")
        return data

    def _store(
        self, problem: Problem, curve: Curve, root: Floats, beta: float, *, standardised: bool = False
    ) -> None:
        """Keep the curve, with `root` a square root of the covariance of its orthonormal weights."""
        weights = curve.orthonormal.mean
        self.record_ = PolynomialModel(
            problem.basis, problem.powers, curve.used, weights, root, problem.offset, beta, standardised
        )
        self.coef_ = np.zeros(len(problem.powers))
        self.coef_[curve.used] = curve.raw.mean
        self.coef_[0] += problem.offset


def warn_of_overflow(raw: Floats) -> None:
    """Say so if quantities in raw powers, which predictions do not use, left the range of a float."""
    if not np.isfinite(raw).all():
        warn(
            "In raw powers of X the coefficients or their covariance overflow. Predictions are not affected.",
            python="Rescale X to read them.",
            shell="They are not shown.",
        )
