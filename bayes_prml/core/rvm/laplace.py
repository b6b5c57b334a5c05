"""The Bernoulli and softmax likelihoods of section 7.2.3, under the Laplace approximation."""

from functools import partial

import numpy as np
from scipy.special import expit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.factors import appraise
from bayes_prml.core.rvm.moves import LEAST_RIDGE
from bayes_prml.core.rvm.posterior import Design, Posterior, cholesky, log_occam, project, solve
from bayes_prml.core.rvm.products import weighted_gram

_MAX_NEWTON_STEPS = 100
# Newton's decrement estimates twice the nats still to gain.
_SETTLED = 1e-14


class Classification:
    """`counts` (classes, N) holds how often each class was seen at each row. Two classes share one output."""

    exact = False

    def __init__(self, basis: Basis, counts: Floats) -> None:
        self._basis, self._totals = basis, counts.sum(axis=0)
        self._counts = counts[1:] if len(counts) == 2 else counts
        self.n_outputs = len(self._counts)

    def noise(self) -> tuple[float, float, float]:
        return 1.0, 1.0, 1.0

    def posterior(
        self, design: Design, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        """Find the mode of (7.109) by damped Newton steps; the evidence is (7.114)."""
        mean = start
        height, probabilities = self._log_posterior(design, ridges, mean)
        for _ in range(_MAX_NEWTON_STEPS):
            errors = self._counts - self._totals * probabilities
            hessian = self._hessian(probabilities, design)  # (7.111)
            # H has moved since the ridges were chosen, and may have outgrown them.
            safe = np.maximum(ridges, LEAST_RIDGE / 2 * hessian.diagonal())
            height, ridges = height - float((safe - ridges) @ mean**2) / 2, safe
            gradient = project(design, errors) - ridges * mean  # (7.110)
            factor = cholesky(hessian, ridges)
            step = solve(factor, gradient)
            decrement = gradient @ step
            if decrement < _SETTLED:
                break
            for length in 0.5 ** np.arange(40):
                trial = self._log_posterior(design, ridges, mean + length * step)
                if trial[0] > height or decrement < 1e-6:  # So small a rise is lost in rounding.
                    break
            mean, (height, probabilities) = mean + length * step, trial
        evidence = height + log_occam(factor, ridges)
        return Posterior(design, ridges, mean, factor, 1.0, evidence, errors, probabilities)

    def gram(self, posterior: Posterior, design: Design) -> Floats:
        assert posterior.probabilities is not None
        return self._hessian(posterior.probabilities, design)

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        assert posterior.probabilities is not None
        active, (outputs, functions), parts = posterior.design, np.divmod(numbers, self._basis.size), []
        for k in np.unique(outputs):
            curvature = self._curvature(posterior.probabilities, k)
            vectors = np.vstack([active.values * curvature[active.outputs], posterior.errors[k]])
            parts.append(
                self._basis.products(
                    vectors, curvature[k], functions[outputs == k], partial(appraise, posterior)
                )
            )
        return np.concatenate(parts)

    def _curvature(self, y: Floats, k: int) -> Floats:
        """Return Bₖⱼ = yₖ(Iₖⱼ − yⱼ) at each row, shape (outputs, N): (4.110) with its sign put right."""
        curvature: Floats = -self._totals * y[k] * y
        curvature[k] = self._own_curvature(y, k)
        return curvature

    def _own_curvature(self, y: Floats, k: int) -> Floats:
        """Return Bₖₖ. Summing the other classes keeps B positive definite where yₖ rounds to 1."""
        others = np.maximum(1 - y[0], 1e-16) if len(y) == 1 else y[:k].sum(axis=0) + y[k + 1 :].sum(axis=0)
        return np.asarray(self._totals * y[k] * others)

    def _hessian(self, y: Floats, design: Design) -> Floats:
        """Return ΦᵀBΦ. Blocks on the diagonal are formed apart, because y − y² would cancel."""
        phi, workers = design.values, self._basis.workers
        if self.n_outputs == 1:
            return weighted_gram(phi, self._own_curvature(y, 0), workers)
        hessian = -weighted_gram(phi * y[design.outputs], self._totals, workers)
        for k, own in enumerate(design.by_output(self.n_outputs)):
            hessian[own, own] = weighted_gram(phi[own], self._own_curvature(y, k), workers)
        return hessian

    def _log_posterior(self, design: Design, ridges: Floats, mean: Floats) -> tuple[float, Floats]:
        """Return (7.109) and the probabilities."""
        logits = np.array([mean[own] @ design.values[own] for own in design.by_output(self.n_outputs)])
        if self.n_outputs == 1:
            probabilities = expit(logits)
            normaliser = np.maximum(logits[0], 0) + np.log1p(np.exp(-np.abs(logits[0])))
        else:
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            total = odds.sum(axis=0)
            probabilities, normaliser = odds / total, np.log(total)
        fit = np.vdot(self._counts, logits) - self._totals @ normaliser
        # The floor keeps products of probabilities away from subnormal numbers, which are very slow.
        return float(fit - ridges @ mean**2 / 2), np.maximum(probabilities, 1e-40)
