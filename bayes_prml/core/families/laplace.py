"""The Laplace approximation of section 7.2.3, for any likelihood with a concave log density."""

from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.base import Likelihood, RowDesign
from bayes_prml.core.solvers.factors import sparsity_and_quality
from bayes_prml.core.solvers.moves import LEAST_RIDGE
from bayes_prml.core.solvers.posterior import Posterior, cholesky, log_occam, solve
from bayes_prml.core.terms.candidates import Probes
from bayes_prml.core.terms.products import weighted_gram

MAX_NEWTON_STEPS = 100
# Newton's decrement estimates twice the nats still to gain.
SETTLED = 1e-14
STEP_LENGTHS = [0.5**halvings for halvings in range(40)]


class _AtRows(NamedTuple):
    fitted: Any
    slopes: Floats


class LaplaceLikelihood(Likelihood):
    """A subclass gives the log density of the rows, and its slope and curvature in their outputs."""

    @abstractmethod
    def log_density(self, outputs: Floats) -> tuple[float, Any]:
        """Return the log likelihood of `outputs` (K, N), and whatever `slope` and `curvature` need of them."""

    @abstractmethod
    def slope(self, fitted: Any) -> Floats:
        """Return the derivative in each output at each row, shape (K, N)."""

    @abstractmethod
    def curvature(self, fitted: Any, k: int) -> Floats:
        """Return Bₖⱼ at each row, shape (K, N): minus the second derivative in output k and each output j."""

    def hessian(self, fitted: Any, design: RowDesign) -> Floats:
        """Return ΦᵀBΦ, equation (7.111). A likelihood with several outputs must supply its own."""
        (curvature,) = self.curvature(fitted, 0)
        return weighted_gram(design.values, curvature, self.dictionary.workers)

    def posterior(
        self, design: RowDesign, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        """Find the mode of (7.109) by damped Newton steps; the evidence is (7.114)."""
        mean = start
        height, fitted = self._log_posterior(design, ridges, mean)
        for steps_left in range(MAX_NEWTON_STEPS, -1, -1):
            slopes, hessian = self.slope(fitted), self.hessian(fitted, design)
            # H has moved since the ridges were chosen, and may have outgrown them.
            safe = np.maximum(ridges, LEAST_RIDGE / 2 * hessian.diagonal())
            height, ridges = height - float((safe - ridges) @ mean**2) / 2, safe
            gradient = design.project(slopes) - ridges * mean  # (7.110)
            factor = cholesky(hessian, ridges)
            step = solve(factor, gradient)
            decrement = float(gradient @ step)
            if decrement < SETTLED or not steps_left:
                break
            for length in STEP_LENGTHS:
                trial = self._log_posterior(design, ridges, mean + length * step)
                if trial[0] > height or decrement < 1e-6:  # So small a rise is lost in rounding.
                    break
            mean, (height, fitted) = mean + length * step, trial
        evidence, at_rows = height + log_occam(factor, ridges), _AtRows(fitted, slopes)
        # Rounding can hold the decrement of an ill-conditioned problem a little above `SETTLED`.
        return Posterior(design, ridges, mean, factor, 1.0, evidence, at_rows, at_mode=decrement < 1e-6)

    def gram(self, posterior: Posterior, design: RowDesign) -> Floats:
        return self.hessian(posterior.at_rows.fitted, design)

    def gradient(self, posterior: Posterior, design: RowDesign) -> Floats:
        return design.project(posterior.at_rows.slopes)

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        active, (fitted, slopes) = cast(RowDesign, posterior.design), posterior.at_rows
        (outputs, functions), parts = np.divmod(numbers, self.dictionary.size), []
        for k in range(self.n_outputs):
            if not len(own := functions[outputs == k]):
                continue
            curvature = self.curvature(fitted, k)
            probes = Probes(np.vstack([active.values * curvature[active.outputs], slopes[k]]), curvature[k])
            factors = partial(sparsity_and_quality, posterior)
            parts.append(self.dictionary.products(probes, own, factors))
        return np.concatenate(parts)

    def _log_posterior(self, design: RowDesign, ridges: Floats, mean: Floats) -> tuple[float, Any]:
        log_density, fitted = self.log_density(design.combine(mean, self.n_outputs))
        return float(log_density - ridges @ mean**2 / 2), fitted
