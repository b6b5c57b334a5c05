"""Gaussian noise, of one size as in section 7.2.1 or of each row's own. The posterior has a closed form."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution, Normal
from bayes_prml.core.families.base import Family, Outputs, Own, RowDesign
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.noise import Noise
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.student import Student
from bayes_prml.core.outliers import trust, winsorised
from bayes_prml.core.solvers import wide
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.factors import sparsity_and_quality
from bayes_prml.core.solvers.posterior import NoiseRange, Posterior, cholesky, solve
from bayes_prml.core.terms.candidates import Probes
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.products import weighted_gram
from bayes_prml.core.tracing import step

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# On noise-free data the evidence rises with β for ever. This is in units where the targets' mean square is 1.
GREATEST_BETA = 1e6


class Gaussian(Family):
    """The targets of identical rows are merged into their mean and their scatter, which loses nothing here."""

    link, quadratic = "identity", True

    def __init__(
        self, dictionary: Dictionary, observed: Observations, centre: bool, noise_precision: float | None
    ) -> None:
        super().__init__(dictionary)
        self.offset, self.scale = _standardisation(observed, centre)
        self._given = noise_precision
        beta = None if noise_precision is None else noise_precision * self.scale**2
        self.noise = NoiseRange(float(observed.weights.sum()), beta or 0.0, beta or GREATEST_BETA)
        self._merge(replace(observed, y=(observed.y - self.offset) / self.scale))

    def _merge(self, observed: Observations) -> None:
        """Take in the standardised targets, whose weights multiply β."""
        self._targets, self._weights = observed.means(observed.y), observed.totals
        self._scatter = float(observed.weights @ (observed.y - self._targets[observed.row]) ** 2)
        self._all_seen_once = bool(np.all(self._weights == 1))
        # H between every candidate and the weights last scanned with, so that a scan pays only for new ones.
        self._known, self._products = np.empty(0, np.intp), np.empty((0, self.dictionary.size))

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        if observed.known is None and response.noise == "constant":
            return [cls(dictionary, observed, response.centre, response.noise_precision)]
        trusted = observed if observed.known is None else _by_trust(observed, observed.known)
        offset = _standardisation(trusted, response.centre)[0]
        return [UnevenGaussian(dictionary, Noise.at_first(observed, offset, response, dictionary.workers))]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        """A Student-t with infinite degrees of freedom is a Gaussian."""
        return Student.given(dictionary, observed, response, own)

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
        evidence = self.noise.log_evidence(misfit, factor, ridges)
        return Posterior(design, ridges, mean, factor, self.noise.best(misfit), evidence, errors, misfit)

    def gram(self, posterior: Posterior, design: RowDesign) -> Floats:
        return self._gram(design.values)

    def _gram(self, phi: Floats) -> Floats:
        return weighted_gram(phi, None if self._all_seen_once else self._weights, self.dictionary.workers)

    def gradient(self, posterior: Posterior, design: RowDesign) -> Floats:
        return design.project(posterior.at_rows[None])

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        dictionary, active, errors = self.dictionary, cast(RowDesign, posterior.design), posterior.at_rows
        factors = partial(sparsity_and_quality, posterior)
        # Keeping the products of sparse columns would take far more memory than they do, and save little.
        if len(numbers) < dictionary.size or dictionary.sparse:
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

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return {"noise_precision": self._given or posterior.beta / self.scale**2}

    @staticmethod
    def predictive(outputs: Outputs) -> Distribution:
        """Equations (7.90) and (7.91), taken back through any transform."""
        mean, variance, transform = outputs.means[:, 0], outputs.covariances[:, 0, 0], outputs.transform
        if outputs.include_noise:
            deviation = step(np.sqrt(outputs.noise + variance), "deviation", "With the noise, (7.91).")
            return transform.target(Normal(mean, deviation))
        return transform.curve(Normal(mean, np.sqrt(variance)), outputs.noise)

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        """A target with a large known error may lie anywhere."""
        if observed.known is None:
            return observed.y
        return winsorised(observed.y, _by_trust(observed, observed.known).weights)


class UnevenGaussian(Gaussian):
    """Each observation has a variance of its own, which `Noise` learns.

    The solver sees those as weights on a β of 1. Only the first fit, whose variances are a guess, may learn β too.
    """

    has_own_parameters = True

    def __init__(self, dictionary: Dictionary, noise: Noise) -> None:
        Family.__init__(self, dictionary)
        self.offset, self.scale = noise.offset, noise.scale
        self.take(noise)
        self.noise = (
            self.noise._replace(least=0.0, greatest=GREATEST_BETA) if noise.learns_level else self.noise
        )

    def take(self, noise: Noise) -> None:
        """Weigh the observations by this noise."""
        self._own, observed = noise, noise.observed
        self.noise = NoiseRange(float(observed.weights.sum()), 1.0, 1.0)
        self._merge(replace(observed, weights=observed.weights / noise.variances))

    def _with(self, noise: Noise) -> "UnevenGaussian":
        other = copy(self)
        other.take(noise)
        return other

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        noise, gain = self._own.refitted(posterior)
        return self._with(noise), gain if self.noise.least else np.inf

    def reselected(self, posterior: Posterior, solver: Solver) -> Family | None:
        noise = self._own.reselected(posterior, solver)
        return None if noise is None else self._with(noise)

    def log_evidence(self, posterior: Posterior) -> float:
        return (
            super().log_evidence(posterior)
            - float(self._own.observed.weights @ np.log(self._own.variances)) / 2
        )

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        return self._own.parameters()

    def noise_model(self) -> tuple[Family, Posterior] | None:
        return self._own.fit()


def _by_trust(observed: Observations, known: Floats) -> Observations:
    return replace(observed, weights=observed.weights * trust(observed.y, observed.weights, known))


def _standardisation(observed: Observations, centre: bool) -> tuple[float, float]:
    """Return an offset and a scale that make the solver blind to the units of y."""
    y, weights = observed.y, observed.weights
    offset = float(y[0] + np.average(y - y[0], weights=weights)) if centre else 0.0
    return offset, float(np.sqrt(np.average((y - offset) ** 2, weights=weights))) or abs(offset) or 1.0
