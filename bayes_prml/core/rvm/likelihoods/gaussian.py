"""The Gaussian likelihood of section 7.2.1."""

from functools import partial

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm.candidates import Basis
from bayes_prml.core.rvm.factors import appraise
from bayes_prml.core.rvm.posterior import Design, Posterior, cholesky, log_occam, solve
from bayes_prml.core.rvm.products import weighted_gram

# On noise-free data the evidence rises with β for ever. Targets arrive scaled to a mean square of 1.
GREATEST_BETA = 1e6


class Regression:
    """Targets with frequencies. `scatter` is the sum of squares within rows that were merged as identical."""

    n_outputs = 1
    exact = True

    def __init__(
        self, basis: Basis, targets: Floats, weights: Floats, scatter: float, beta: float | None = None
    ) -> None:
        self._basis, self._targets, self._weights, self._scatter = basis, targets, weights, scatter
        self._noise = (float(weights.sum()), beta or 0.0, beta or GREATEST_BETA)
        # H between every candidate and the weights last scanned with, so that a scan pays only for new ones.
        self._known, self._products = np.empty(0, np.intp), np.empty((0, basis.size))

    def noise(self) -> tuple[float, float, float]:
        return self._noise

    def posterior(
        self, design: Design, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        """Equations (7.82), (7.83) and (7.85), with the best β."""
        phi, weights = design.values, self._weights
        factor = cholesky(weighted_gram(phi, weights, self._basis.workers) if gram is None else gram, ridges)
        mean, residual = np.zeros(len(ridges)), self._targets
        for _ in range(2):  # The second pass recovers the digits that forming ΦᵀΦ lost.
            mean = mean + solve(factor, phi @ (weights * residual) - ridges * mean)
            residual = self._targets - mean @ phi
        errors = weights * residual
        misfit = float(errors @ residual + self._scatter + ridges @ mean**2)
        count, least, greatest = self._noise
        beta = max(least, count / max(misfit, count / greatest))
        log_evidence = (count * np.log(beta / (2 * np.pi)) - beta * misfit) / 2 + log_occam(factor, ridges)
        return Posterior(design, ridges, mean, factor, beta, float(log_evidence), errors[None], misfit=misfit)

    def gram(self, posterior: Posterior, design: Design) -> Floats:
        return weighted_gram(design.values, self._weights, self._basis.workers)

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        basis, active = self._basis, posterior.design
        if len(numbers) < basis.size:
            vectors = np.vstack([active.values * self._weights, posterior.errors])
            return basis.products(vectors, self._weights, numbers, partial(appraise, posterior))
        places = np.searchsorted(self._known, active.numbers)
        new = np.append(self._known, -1)[places] != active.numbers
        vectors = np.vstack([active.values[new] * self._weights, posterior.errors])
        products = np.empty((len(new) + 2, basis.size))
        products[np.append(new, [True, True])] = basis.products(vectors, self._weights, numbers).T
        products[:-2][~new] = self._products[places[~new]]
        self._known, self._products = active.numbers, products
        cost = basis.size * len(new) ** 2
        blocks = basis.workers.map(
            lambda part: appraise(posterior, products[:, part].T.copy()), basis.size, 512, cost
        )
        return np.concatenate(blocks)
