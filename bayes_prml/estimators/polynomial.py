"""Polynomial curve fitting, by least squares and by Bayes' theorem."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats
from bayes_prml.core.polynomial import fitting
from bayes_prml.core.polynomial.basis import amplitudes, count_terms
from bayes_prml.core.polynomial.evidence import TIE, Precisions
from bayes_prml.core.polynomial.stability import Stability
from bayes_prml.errors import counted
from bayes_prml.estimators.cautions import warn
from bayes_prml.estimators.polynomial_base import (
    PolynomialBase,
    highest_raw_degree,
    require_few_terms,
    require_finite_powers,
    warn_of_overflow,
)
from bayes_prml.estimators.validation import (
    require_choice,
    require_flag,
    require_number,
    warn_of_few_skewed_rows,
    warn_unless_frequencies,
)

SEARCH_MAX_DEGREE = 20
SEARCH_MAX_TERMS = 600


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
        inputs, targets, weights = self._training_rows(X, y, sample_weight)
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


class BayesianPolynomialRegressor(PolynomialBase):
    """A polynomial with a Gaussian posterior (1.70)-(1.72), its precisions and degree chosen by the evidence.

    With φ = `design_matrix`, the model is::

        w ~ N(0, α⁻¹ I)        yₙ − y_offset_ ~ N(wᵀφ(xₙ), β⁻¹)

    and a sample weight multiplies its row's log likelihood. With `standardize=False`, φ holds the raw powers
    and the offset is zero, as in the book. Otherwise the offset is the mean of y, and the term with powers
    (m₁, ..., m_D) is Πᵢ p_mᵢ(xᵢ) / ((1 + k²/4) √n_k): p_m is the polynomial of degree m orthonormal over that
    input's training values, k the term's total degree and n_k the number of terms of that degree. The fit
    then depends on neither the origin nor the unit of any input or of y, and prefers smooth curves.

    Terms in a constant input are ignored; when standardising, so is a power m of an input that takes no more
    than m distinct values. A learned noise variance is at least 1e-14 of the mean square of y − y_offset_,
    and at least y's rounding error. Where the evidence rises with α for ever, α stops at a value that leaves
    the weights zero to twelve digits. With as many terms as rows the evidence can mistake the noise for
    signal, and so understate the deviation; give `noise_precision` if you know it.

    Parameters
    ----------
    degree : int or "evidence", default="evidence"
        The highest total degree M of a term; the limits are degree 100 and 5,000 terms. "evidence" tries 0,
        1 and every further degree up to 20 that has at most 600 terms. It passes over a degree that predicts
        rows left out clearly worse than a lower one, or that swings far beyond the targets between the rows.
    weight_precision, noise_precision : float or None, default=None
        α and β, in the units of y. None maximises the evidence (3.86).
    standardize : bool, default=True
        False puts the book's prior (1.65) on the raw powers.

    Attributes
    ----------
    degree_ : int
    powers_ : ndarray of shape (n_terms, n_features)
        The power of each input in each term, by rising degree.
    coef_, sigma_ : ndarray of shape (n_terms,) and (n_terms, n_terms)
        Posterior mean and covariance of the coefficients of the raw powers. `coef_[0]` includes the offset.
    design_coef_, design_sigma_ : ndarray of shape (n_terms,) and (n_terms, n_terms)
        Posterior mean and covariance of w, the weights of `design_matrix`.
    weight_precision_, noise_precision_, log_evidence_, y_offset_ : float
    degrees_, log_evidences_ : ndarray of shape (n_tried,)
        The degrees tried, less any that had more evidence but were passed over, and the log evidence of each.
    """

    def __init__(
        self,
        degree: int | str = "evidence",
        *,
        weight_precision: float | None = None,
        noise_precision: float | None = None,
        standardize: bool = True,
    ) -> None:
        self.degree = degree
        self.weight_precision = weight_precision
        self.noise_precision = noise_precision
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n_rows, n_features) and y (n_rows,). Sample weights are frequencies."""
        self._check_arguments()
        inputs, targets, weights = self._training_rows(X, y, sample_weight)
        warn_unless_frequencies(weights)
        degrees = self._degrees(inputs)
        problem = fitting.pose(inputs, targets, weights, degrees[-1], centre=self.standardize)
        tried = fitting.evidence_by_degree(
            problem,
            degrees,
            alpha=self.weight_precision,
            beta=self.noise_precision,
            standardise=self.standardize,
        )
        if len(tried) > 1:
            top = fitting.best_degree(tried)
            stability = Stability(inputs, targets, weights, self._curve, top, centre=self.standardize)
            tried = _without_unstable(problem, tried, stability)
        self.degree_ = fitting.best_degree(tried)
        best = tried[self.degree_]
        self.degrees_, self.log_evidences_ = (
            np.array([*tried]),
            np.array([one.log_evidence for one in tried.values()]),
        )
        self.weight_precision_, self.noise_precision_ = best.alpha, best.beta
        self.log_evidence_ = best.log_evidence
        with np.errstate(over="ignore", invalid="ignore"):
            self._find_posterior(problem.up_to(self.degree_))
        warn_of_overflow(self.sigma_)
        if isinstance(self.degree, str) and self.degree_:
            warn_of_few_skewed_rows(inputs)
        if isinstance(self.degree, str) and _at_the_cap(inputs.shape[1], self.degree_):
            warn(
                f"The evidence was still rising at degree {self.degree_}, the highest that is tried for "
                f"{counted(inputs.shape[1], 'input')}, so a polynomial may be too stiff for these data.",
                python="Give the degree, or use RVR.",
                shell="Try --model rvm.",
            )
        return self

    def design_matrix(self, X: ArrayLike) -> Floats:
        """Return φ, shape (n_rows, n_terms): one column per row of `powers_`, zero for an ignored term."""
        inputs = self._inputs(X)
        if not self._model.standardised:
            return super().design_matrix(X)
        powers = self.powers_[self._model.used]
        design = np.zeros((len(inputs), len(self.powers_)))
        design[:, self._model.used] = self._model.basis.evaluate(inputs, powers) * amplitudes(powers)
        return design

    @property
    def design_coef_(self) -> Floats:
        """Posterior mean of the weights of `design_matrix`."""
        mean = self.coef_.copy()
        if self._model.standardised:
            mean[self._model.used] = self._model.weights / amplitudes(self.powers_[self._model.used])
        return mean

    @property
    def design_sigma_(self) -> Floats:
        """Posterior covariance of the weights of `design_matrix`; an ignored term keeps its prior."""
        sigma = self.sigma_.copy()
        if self._model.standardised:
            root = self._model.covariance_root / amplitudes(self.powers_[self._model.used])[:, None]
            sigma[np.ix_(self._model.used, self._model.used)] = root @ root.T
        sigma[~self._model.used, ~self._model.used] = 1 / self.weight_precision_
        return sigma

    def _check_arguments(self) -> None:
        if isinstance(self.degree, str):
            require_choice("degree, unless a whole number,", self.degree, ["evidence"])
        else:
            require_number("degree", self.degree, at_least=0, whole=True)
        for name in ("weight_precision", "noise_precision"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), above=0)
        require_flag("standardize", self.standardize)

    def _degrees(self, X: Floats) -> range:
        n_inputs = X.shape[1]
        if isinstance(self.degree, str):
            top = SEARCH_MAX_DEGREE if self.standardize else min(SEARCH_MAX_DEGREE, highest_raw_degree(X))
            # From one less than the number of rows on, a higher degree fits them no better.
            top = min(top, len(np.unique(X, axis=0)) - 1)
            affordable = [m for m in range(top + 1) if count_terms(n_inputs, m) <= SEARCH_MAX_TERMS]
            degrees = range(max(1, *affordable) + 1)
        else:
            degrees = range(self.degree, self.degree + 1)
        require_few_terms(n_inputs, degrees[-1])
        if not self.standardize:
            require_finite_powers(X, degrees[-1])
        return degrees

    def _curve(self, problem: fitting.Problem, penalty: float) -> fitting.Curve:
        return (fitting.fit_standardised_ridge if self.standardize else fitting.fit_ridge)(problem, penalty)

    def _find_posterior(self, problem: fitting.Problem) -> None:
        curve = self._curve(problem, self.weight_precision_ / self.noise_precision_)
        noise = self.noise_precision_**-0.5
        self._store(
            problem,
            curve,
            noise * curve.orthonormal.root,
            self.noise_precision_,
            standardised=bool(self.standardize),
        )
        root = noise * curve.raw.root
        self.sigma_ = np.zeros((len(curve.used), len(curve.used)))
        self.sigma_[np.ix_(curve.used, curve.used)] = root @ root.T


def _without_unstable(
    problem: fitting.Problem, tried: dict[int, Precisions], stability: Stability
) -> dict[int, Precisions]:
    """Drop the degrees that would win on evidence, but swing wildly where no row holds them."""
    with np.errstate(over="ignore", invalid="ignore"):
        stable = {
            degree: tried[degree]
            for degree in range(fitting.best_degree(tried) + 1)
            if stability.accepts(problem, degree, tried[degree].alpha / tried[degree].beta)
        }
    to_beat = tried[fitting.best_degree(stable)].log_evidence + TIE
    return {
        degree: found for degree, found in tried.items() if degree in stable or found.log_evidence < to_beat
    }


def _at_the_cap(n_inputs: int, degree: int) -> bool:
    """Say whether the search's limits, and not the data, kept it from the next degree."""
    return degree >= SEARCH_MAX_DEGREE or (
        degree > 0 and count_terms(n_inputs, degree + 1) > SEARCH_MAX_TERMS
    )
