"""Learns the noise of an amount, where that is more than one Gaussian β: its level, its tails, and how it varies.

Each part is fitted to the expected squared residuals r² + v, where v is the posterior variance of the curve. For
Gaussian noise that is an EM step, and its fixed point is a stationary point of the evidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.base import Own, output_moments
from bayes_prml.core.families.log_variance import LogVariance, Residuals
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.outliers import typical_distance, winsorised
from bayes_prml.core.solvers import sequential
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.objective import Objective, automatic_penalty
from bayes_prml.core.solvers.posterior import Posterior, empty_posterior
from bayes_prml.core.solvers.removals import is_optimal
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.steps import StepCandidates, offered_steps, trend_direction
from bayes_prml.core.workers import Workers

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# This is added to every squared residual, so that targets which are met exactly cannot drive a variance to 0. It is
# in units of the targets' typical squared distance from their centre, and is also the least level.
LEAST_VARIANCE = 1e-6
FINER = 10.0  # Where the noise is said to be little, that distance counts as this many units.
# Below the first of these a Student-t has hardly a finite variance, and above the second it is a Gaussian.
FREEDOMS = (2.1, 100.0)
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class Noise:
    """An observation's squared scale is exp(level + the noise model's output at its row) + its known variance."""

    observed: Observations  # in the solver's units: less `offset`, over `scale`
    offset: float
    scale: float
    level: float
    learns_level: bool
    freedom: float  # ν, which is infinite for Gaussian noise
    steps: Dictionary | None  # the candidates of the noise model
    model: Posterior | None = None  # over their weights
    outputs: Floats | None = None  # of a noise model that was fitted to other rows

    @classmethod
    def at_first(
        cls,
        observed: Observations,
        offset: float,
        response: "Response",
        workers: Workers,
        freedom: float = np.inf,
    ) -> "Noise":
        """Start with noise as large as the targets' own scatter, unless its precision is given."""
        scale, precision = typical_distance(observed.y, observed.weights, offset), response.noise_precision
        scale /= FINER if response.noise == "little" else 1.0
        observed, level = _in_units(observed, offset, scale, precision)
        steps = _step_dictionary(observed, workers) if response.noise == "varying" else None
        return cls(observed, offset, scale, level, precision is None, freedom, steps)

    @classmethod
    def given(cls, observed: Observations, own: Own) -> "Noise":
        """Return the noise of other rows than it was fitted to. Without a precision, its variance is 1."""
        observed, level = _in_units(observed, own.offset, own.scale, own.parameters.get("noise_precision"))
        outputs = None if own.log_noise is None else own.log_noise(observed.inputs)
        freedom = own.parameters.get("degrees_of_freedom", np.inf)
        return cls(observed, own.offset, own.scale, level, False, freedom, steps=None, outputs=outputs)

    @cached_property
    def variances(self) -> Floats:
        """Each observation's squared scale."""
        return np.asarray(np.exp(self.level) * self._factors + self._known)

    def residuals(self, squares: Floats) -> Residuals:
        return Residuals(squares, self.variances, 0.0, self.freedom)

    def refitted(self, curve: Posterior) -> tuple["Noise", float]:
        """Return the best level, degrees of freedom and weights of the kept steps, and the nats gained."""
        squares = self._squares(curve)
        better, gain = self._with_best_scalars(squares)
        if (old := self.model) is None:
            return better, gain
        new = better.likelihood(squares).carried_over(old)
        return replace(better, model=new), gain + float(
            np.sum(((new.mean - old.mean) @ new.cholesky) ** 2)
        ) / 2

    def reselected(self, curve: Posterior, solver: Solver) -> "Noise | None":
        """Return the noise with better steps or better precisions for them, or None if no move gains enough."""
        if self.steps is None:
            return None
        likelihood = self.likelihood(self._squares(curve))
        objective = Objective(likelihood, np.full(self.steps.size, self._penalty), np.zeros(self.steps.size))
        start = empty_posterior(likelihood) if self.model is None else likelihood.carried_over(self.model)
        if is_optimal(objective, start, solver.tol):
            return None
        best = sequential.maximise(objective, replace(solver, max_iter=_MOST_ROUNDS), start)
        return replace(self, model=best.posterior)

    def parameters(self) -> dict[str, float]:
        heavy = {"degrees_of_freedom": self.freedom} if np.isfinite(self.freedom) else {}
        return {"noise_precision": float(np.exp(-self.level) / self.scale**2), **heavy}

    def fit(self) -> tuple[LogVariance, Posterior] | None:
        """Return the noise model, if the noise may vary."""
        if self.steps is None:
            return None
        likelihood = self.likelihood(np.ones(len(self.observed.y)))
        return likelihood, self.model or empty_posterior(likelihood)

    @property
    def _known(self) -> Floats | float:
        return 0.0 if self.observed.known is None else self.observed.known

    @property
    def _penalty(self) -> float:
        assert self.steps is not None
        return automatic_penalty(self.steps.size - 1, self.observed.copies())

    @cached_property
    def _factors(self) -> Floats:
        outputs = self.outputs if self.model is None else output_moments(self.model)[0]
        return np.ones(len(self.observed.y)) if outputs is None else np.exp(outputs)[self.observed.row]

    def _squares(self, curve: Posterior) -> Floats:
        means, variances = (values[self.observed.row] for values in output_moments(curve))
        return np.asarray((self.observed.y - means) ** 2 + variances + LEAST_VARIANCE)

    def likelihood(self, squares: Floats) -> LogVariance:
        """Return the noise model's problem, for these squared residuals."""
        assert self.steps is not None
        return LogVariance(self.steps, replace(self.observed, y=squares), self.level, self.freedom)

    def _with_best_scalars(self, squares: Floats) -> tuple["Noise", float]:
        weights, heavy = self.observed.weights, bool(np.isfinite(self.freedom))
        shares = weights / weights.sum()

        def loss(point: Floats) -> tuple[float, Floats]:
            nu = float(np.exp(point[1])) if heavy else np.inf
            residuals = Residuals(squares, np.exp(point[0]) * self._factors, self._known, nu)
            slopes = shares @ residuals.slopes(), shares @ _freedom_slopes(residuals) if heavy else 0.0
            return -float(shares @ residuals.log_densities()), -np.array(slopes)

        start = np.array([self.level, np.log(self.freedom) if heavy else 0.0])
        levels = (np.log(LEAST_VARIANCE), np.log(np.max(squares / self._factors)) + 1)
        bounds: list[Any] = [
            levels if self.learns_level else (self.level,) * 2,
            np.log(FREEDOMS) if heavy else (0.0, 0.0),
        ]
        if heavy or self.observed.known is not None:
            # Far below the known errors the level has no slope, so the climb may start from elsewhere.
            others = np.linspace(bounds[0][0], bounds[0][1], 0 if self.observed.known is None else 12)
            first = min(
                [start, *(np.array([level, start[1]]) for level in others)], key=lambda point: loss(point)[0]
            )
            options = {"ftol": 1e-15, "gtol": 1e-9, "maxfun": 60}
            best = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        else:
            best = np.array([np.clip(np.log(shares @ (squares / self._factors)), *bounds[0]), 0.0])
        gain = (loss(start)[0] - loss(best)[0]) * float(weights.sum())
        return replace(self, level=float(best[0]), freedom=float(np.exp(best[1])) if heavy else np.inf), gain


def _in_units(
    observed: Observations, offset: float, scale: float, precision: float | None
) -> tuple[Observations, float]:
    """Return the observations in the solver's units, and the level of a noise with this precision."""
    known = None if observed.known is None else observed.known / scale**2
    level = 0.0 if precision is None else -float(np.log(precision * scale**2))
    return replace(observed, y=(observed.y - offset) / scale, known=known), level


def _freedom_slopes(residuals: Residuals) -> Floats:
    """Return the derivatives of the Student-t log densities in ln ν."""
    nu, ratios = residuals.freedom, residuals.ratios
    normaliser = digamma((nu + 1) / 2) - digamma(nu / 2)
    return np.asarray((nu * (normaliser - np.log1p(ratios / nu)) + residuals.pulls * ratios - 1) / 2)


def _step_dictionary(observed: Observations, workers: Workers) -> Dictionary | None:
    """Offer steps in each input and along the trend, since noise often grows with the amount itself."""
    inputs, targets = observed.inputs, observed.means(winsorised(observed.y, observed.weights))
    steps = offered_steps(inputs, observed.totals, trend_direction(inputs, targets, observed.totals))
    if not len(steps.knots):
        return None
    return Dictionary([StepCandidates(steps, inputs)], len(inputs), workers, bias=False)
