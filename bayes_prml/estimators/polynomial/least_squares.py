"""Polynomial curve fitting by least squares."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.arguments import require_flag, require_number
from bayes_prml.core.polynomial import fitting
from bayes_prml.estimators.polynomial.base import (
    PolynomialBase,
    require_few_terms,
    require_finite_powers,
    warn_of_overflow,
)


class PolynomialRegressor(PolynomialBase):
    """A polynomial fitted by least squares (1.2), or by ridge regression (1.4), which is MAP (1.67).

    With sample weights fₙ and φ = `design_matrix`, the raw powers of the inputs, `coef_` minimises::

        ½ Σₙ fₙ (wᵀφ(xₙ) − yₙ)² + ½ λ Σⱼ wⱼ²

    where the last sum skips the constant term unless `penalize_intercept`. Terms in an input that is constant
    over the training rows are ignored. Where the rows leave least squares undetermined, `fit` warns and takes
    a smooth minimiser: for one input, that of lowest degree.

    Parameters
    ----------
    degree : int, default=2
        The highest total degree M of a term. The limits are degree 100 and 5,000 terms.
    penalty : float, default=0.0
        The book's λ.
    penalize_intercept : bool, default=False
        True is (1.4) as printed. False makes the fit follow a shift of y.

    Attributes
    ----------
    powers_ : ndarray of shape (n_terms, n_features)
        The power of each input in each term, by rising degree.
    coef_ : ndarray of shape (n_terms,)
        Coefficients of the raw powers, the constant first. Predictions use a better conditioned basis.
    noise_precision_ : float
        One over the mean squared residual, (1.63).
    y_offset_ : float
        What was taken off y for accuracy's sake; `coef_[0]` includes it.
    """

    def __init__(self, degree: int = 2, *, penalty: float = 0.0, penalize_intercept: bool = False) -> None:
        self.degree = degree
        self.penalty = penalty
        self.penalize_intercept = penalize_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_features) and y (n_rows,). Sample weights are frequencies."""
        require_number("degree", self.degree, at_least=0, whole=True)
        require_number("penalty", self.penalty, at_least=0)
        require_flag("penalize_intercept", self.penalize_intercept)
        data = self._training_rows(X, y, sample_weight)
        inputs, targets, weights = data.X, data.y, data.weights
        require_few_terms(inputs.shape[1], self.degree)
        if self.penalty > 0:
            require_finite_powers(inputs, self.degree)
        centre = not (self.penalty > 0 and self.penalize_intercept)
        problem = fitting.pose(inputs, targets, weights, self.degree, centre=centre)
        with np.errstate(over="ignore", invalid="ignore"):
            curve = self._solve(problem)
        beta = fitting.maximum_likelihood_precision(problem, curve)
        self._store(problem, curve, np.empty((curve.used.sum(), 0)), beta)
        warn_of_overflow(self.coef_)
        return self

    def _solve(self, problem: fitting.Problem) -> fitting.Curve:
        if self.penalty > 0:
            return fitting.fit_ridge(problem, self.penalty, penalize_intercept=self.penalize_intercept)
        curve, rank = fitting.fit_least_squares(problem)
        if rank < (n_terms := problem.basis.varying(problem.powers).sum()):
            warnings.warn(
                f"Least squares is undetermined: the rows fix only {rank} of {n_terms} coefficients, so this "
                "is one of many equally good fits. Lower the degree, set a penalty, or use "
                "BayesianPolynomialRegressor.",
                stacklevel=3,
            )
        return curve
