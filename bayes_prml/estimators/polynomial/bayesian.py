"""Polynomial curve fitting by Bayes' theorem."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.arguments import require_choice, require_flag, require_number
from bayes_prml.cautions import warn
from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Distribution
from bayes_prml.core.outliers import trust
from bayes_prml.core.polynomial import fitting
from bayes_prml.core.polynomial.basis import amplitudes, count_terms
from bayes_prml.core.polynomial.evidence import TIE, Precisions
from bayes_prml.core.polynomial.known_errors import KnownErrors
from bayes_prml.core.polynomial.stability import Stability
from bayes_prml.errors import counted
from bayes_prml.estimators.polynomial.base import (
    PolynomialBase,
    highest_raw_degree,
    require_few_terms,
    require_finite_powers,
    warn_of_overflow,
)
from bayes_prml.estimators.predictive import PredictiveMixin
from bayes_prml.estimators.validation import warn_of_few_skewed_rows, warn_unless_frequencies

SEARCH_MAX_DEGREE = 20
SEARCH_MAX_TERMS = 600
# With known errors, the degree and the noise are chosen in turn at most this often.
_MOST_TURNS = 6


class BayesianPolynomialRegressor(PredictiveMixin, PolynomialBase):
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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_rows, n_features) and y (n_rows,). Sample weights are frequencies, and `y_std` known errors."""
        self._check_arguments()
        data = self._training_rows(X, y, sample_weight, y_std=y_std)
        inputs, targets, weights = data.X, data.y, data.weights
        warn_unless_frequencies(weights)
        degrees = self._degrees(inputs)
        if data.y_std is None:
            problem = fitting.pose(inputs, targets, weights, degrees[-1], centre=self.standardize)
            tried = self._try(problem, degrees, inputs, targets, weights, self.noise_precision)
        else:
            problem, tried = self._try_with_errors(
                KnownErrors(inputs, targets, weights, data.y_std**2), degrees
            )
        self.degree_ = fitting.best_degree(tried)
        best = tried[self.degree_]
        self.degrees_, self.log_evidences_ = (
            np.array([*tried]),
            np.array([one.log_evidence for one in tried.values()]),
        )
        self.weight_precision_ = best.alpha
        self.log_evidence_ = best.log_evidence
        with np.errstate(over="ignore", invalid="ignore"):
            self._find_posterior(problem.up_to(self.degree_), best.beta)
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

    def predict(self, X: ArrayLike, return_std: bool = False, *, return_cov: bool = False) -> Any:
        """Return the predictive mean (1.70) and, if asked, the deviation (1.71) or the covariance, with the noise."""
        if return_cov:
            return self._mean_with_spread(self._inputs(X), return_std, return_cov)
        return super().predict(X, return_std)

    def design_matrix(self, X: ArrayLike) -> Floats:
        """Return φ, shape (n_rows, n_terms): one column per row of `powers_`, zero for an ignored term."""
        inputs = self._inputs(X)
        if not self.record_.standardised:
            return super().design_matrix(X)
        powers = self.powers_[self.record_.used]
        design = np.zeros((len(inputs), len(self.powers_)))
        design[:, self.record_.used] = self.record_.basis.evaluate(inputs, powers) * amplitudes(powers)
        return design

    @property
    def design_coef_(self) -> Floats:
        """Posterior mean of the weights of `design_matrix`."""
        mean = self.coef_.copy()
        if self.record_.standardised:
            mean[self.record_.used] = self.record_.weights / amplitudes(self.powers_[self.record_.used])
        return mean

    @property
    def design_sigma_(self) -> Floats:
        """Posterior covariance of the weights of `design_matrix`; an ignored term keeps its prior."""
        sigma = self.sigma_.copy()
        if self.record_.standardised:
            root = self.record_.covariance_root / amplitudes(self.powers_[self.record_.used])[:, None]
            sigma[np.ix_(self.record_.used, self.record_.used)] = root @ root.T
        sigma[~self.record_.used, ~self.record_.used] = 1 / self.weight_precision_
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

    def _try(
        self,
        problem: fitting.Problem,
        degrees: range,
        X: Floats,
        t: Floats,
        weights: Floats,
        beta: float | None,
    ) -> dict[int, Precisions]:
        """Return the precisions and the evidence of each degree that may be chosen."""
        tried = fitting.evidence_by_degree(
            problem, degrees, alpha=self.weight_precision, beta=beta, standardise=self.standardize
        )
        if len(tried) == 1:
            return tried
        stability = Stability(X, t, weights, self._curve, fitting.best_degree(tried), centre=self.standardize)
        return _without_unstable(problem, tried, stability)

    def _try_with_errors(
        self, rows: KnownErrors, degrees: range
    ) -> tuple[fitting.Problem, dict[int, Precisions]]:
        """Start from the degree that suits a guess at the rows' precisions, then choose β and the degree in turn."""
        X, t, guessed = rows.X, rows.t, rows.frequencies * trust(rows.t, rows.frequencies, rows.known)
        guessed *= rows.frequencies.sum() / guessed.sum()
        first = fitting.pose(X, t, guessed, degrees[-1], centre=self.standardize)
        tried = self._try(first, degrees, X, t, guessed, None)
        for _ in range(_MOST_TURNS):
            degree = fitting.best_degree(tried)
            beta = self.noise_precision or rows.best_beta(
                first, degree, self.weight_precision, self.standardize
            )
            problem = rows.posed(first, beta)
            tried = self._try(problem, degrees, X, t, rows.weights(beta), beta)
            if fitting.best_degree(tried) == degree:
                break
        shift = rows.log_evidence_shift(beta)
        return problem, {m: replace(one, log_evidence=one.log_evidence + shift) for m, one in tried.items()}

    def _distribution(self, inputs: Floats, include_noise: bool, y_std: Floats | None) -> Distribution:
        return self.record_.predictive(inputs, include_noise=include_noise, y_std=y_std)

    def _output_root(self, inputs: Floats) -> tuple[Floats, float]:
        return self.record_.output_root(inputs), 0.0

    def _curve(self, problem: fitting.Problem, penalty: float) -> fitting.Curve:
        return (fitting.fit_standardised_ridge if self.standardize else fitting.fit_ridge)(problem, penalty)

    def _find_posterior(self, problem: fitting.Problem, beta: float) -> None:
        curve, noise = self._curve(problem, self.weight_precision_ / beta), beta**-0.5
        self._store(problem, curve, noise * curve.orthonormal.root, beta, standardised=bool(self.standardize))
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
