"""Gaussian noise of one size, section 7.2.1. The posterior and the evidence have closed forms."""

from functools import partial
from typing import Any, cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Normal
from bayes_prml.core.fitted.sparse import SparseModel
from bayes_prml.core.rvm import wide
from bayes_prml.core.rvm.candidates import Probes
from bayes_prml.core.rvm.dictionary import Dictionary
from bayes_prml.core.rvm.factors import sparsity_and_quality
from bayes_prml.core.rvm.likelihood import Likelihood, RowDesign
from bayes_prml.core.rvm.observations import Observations
from bayes_prml.core.rvm.posterior import NoiseRange, Posterior, cholesky, log_occam, solve
from bayes_prml.core.rvm.products import weighted_gram

# On noise-free data the evidence rises with β for ever. This is in units where the targets' mean square is 1.
GREATEST_BETA = 1e6


class Gaussian(Likelihood):
    """The targets of identical rows are merged into their mean and their scatter, which loses nothing here."""

    quadratic = identity_link = True

    def __init__(
        self, dictionary: Dictionary, observed: Observations, centre: bool, noise_precision: float | None
    ) -> None:
        super().__init__(dictionary)
        self.offset, self.scale = _standardisation(observed, centre)
        targets = (observed.y - self.offset) / self.scale
        self._targets, self._weights = observed.means(targets), observed.totals
        self._scatter = float(observed.weights @ (targets - self._targets[observed.row]) ** 2)
        self._all_seen_once = bool(np.all(self._weights == 1))
        self._given = noise_precision
        beta = None if noise_precision is None else noise_precision * self.scale**2
        self.noise = NoiseRange(float(self._weights.sum()), beta or 0.0, beta or GREATEST_BETA)
        # H between every candidate and the weights last scanned with, so that a scan pays only for new ones.
        self._known, self._products = np.empty(0, np.intp), np.empty((0, dictionary.size))

    @classmethod
    def problems(
        cls,
        dictionary: Dictionary,
        observed: Observations,
        *,
        centre: bool = True,
        noise_precision: float | None = None,
    ) -> list[Likelihood]:
        """With `centre` the model is of y less its mean. A `noise_precision` of None is learned."""
        return [cls(dictionary, observed, centre, noise_precision)]

    def posterior(
        self, design: RowDesign, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        """Equations (7.82), (7.83) and (7.85), with the best β."""
        phi, weights = design.values, self._weights
        factor = cholesky(self._gram(phi) if gram is None else gram, ridges)
        mean, residual = np.zeros(len(ridges)), self._targets
        for _ in range(2):  # The second pass recovers the digits that forming ΦᵀΦ lost.
            mean = mean + solve(factor, phi @ (weights * residual) - ridges * mean)
            residual = self._targets - mean @ phi
        errors = weights * residual
        misfit = float(errors @ residual + self._scatter + ridges @ mean**2)
        count, beta = self.noise.n_observations, self.noise.best(misfit)
        log_evidence = (count * np.log(beta / (2 * np.pi)) - beta * misfit) / 2 + log_occam(factor, ridges)
        return Posterior(design, ridges, mean, factor, beta, float(log_evidence), errors, misfit)

    def gram(self, posterior: Posterior, design: RowDesign) -> Floats:
        return self._gram(design.values)

    def _gram(self, phi: Floats) -> Floats:
        return weighted_gram(phi, None if self._all_seen_once else self._weights, self.dictionary.workers)

    def gradient(self, posterior: Posterior, design: RowDesign) -> Floats:
        return design.project(posterior.at_rows[None])

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        dictionary, active, errors = self.dictionary, cast(RowDesign, posterior.design), posterior.at_rows
        factors = partial(sparsity_and_quality, posterior)
        if len(numbers) < dictionary.size:
            probes = Probes(np.vstack([active.values * self._weights, errors]), self._weights)
            return dictionary.products(probes, numbers, factors)
        places = np.searchsorted(self._known, active.numbers)
        new = np.append(self._known, -1)[places] != active.numbers
        probes = Probes(np.vstack([active.values[new] * self._weights, errors]), self._weights)
        products = np.empty((len(new) + 2, dictionary.size))
        products[np.append(new, [True, True])] = dictionary.products(probes, numbers).T
        products[:-2][~new] = self._products[places[~new]]
        self._known, self._products = active.numbers, products
        cost = dictionary.size * len(new) ** 2
        blocks = dictionary.workers.map(
            lambda part: factors(products[:, part].T.copy()), len(numbers), 512, cost
        )
        return np.concatenate(blocks)

    def jointly_likely(self, beta: float) -> Posterior | None:
        dictionary = self.dictionary
        if not (
            wide.suits(self.n_rows, dictionary.size)
            and dictionary.workers.fits(3 * dictionary.size * self.n_rows)
        ):
            return None
        roots = np.sqrt(self._weights)
        phi = dictionary.values(np.arange(dictionary.size)) * roots
        numbers, ridges = wide.survivors(phi, roots * self._targets, min(beta, self.noise.greatest))
        return self.posterior(self.design(numbers), ridges, np.zeros(len(numbers)))

    def log_evidence(self, posterior: Posterior) -> float:
        return posterior.log_evidence - float(self.noise.n_observations * np.log(self.scale))

    def learned(self, posterior: Posterior) -> dict[str, Any]:
        return {"noise_precision": self._given or posterior.beta / self.scale**2}

    @staticmethod
    def predictive(means: Floats, covariances: Floats, model: SparseModel) -> Normal:
        """Equations (7.90) and (7.91)."""
        assert model.noise_precision is not None
        return Normal(means[:, 0], np.sqrt(1 / model.noise_precision + covariances[:, 0, 0]))


def _standardisation(observed: Observations, centre: bool) -> tuple[float, float]:
    """Return an offset and a scale that make the solver blind to the units of y."""
    y, weights = observed.y, observed.weights
    offset = float(y[0] + np.average(y - y[0], weights=weights)) if centre else 0.0
    return offset, float(np.sqrt(np.average((y - offset) ** 2, weights=weights))) or abs(offset) or 1.0


LIKELIHOOD = Gaussian
