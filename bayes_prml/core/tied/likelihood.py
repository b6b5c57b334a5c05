"""The families as a fit with tied precisions uses them: each row's slope and curvature, and their own parameters."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.families.gaussian import Gaussian
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.noise import LEAST_VARIANCE, Noise
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.families.student import Student
from bayes_prml.core.outliers import trust
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.products import weighted_gram
from bayes_prml.core.tied.evidence import determined
from bayes_prml.core.workers import Workers

# Log odds have no variance before the fit. A table that tells the classes apart well gives them about e² of it.
_UNIT_OF_CLASSES = 2.0


class Rows(NamedTuple):
    """The log likelihood's slope (K, n) at some `outputs` (K, n), and its curvature (K, K, n)."""

    outputs: Floats
    slopes: Floats
    curvatures: Floats

    @classmethod
    def at(cls, problem: LaplaceFamily, outputs: Floats) -> "Rows":
        fitted = problem.log_density(outputs)[1]
        curvatures = np.array([problem.curvature(fitted, k) for k in range(len(outputs))])
        return cls(outputs, problem.slope(fitted), curvatures)

    def moved(self, outputs: Floats) -> "Rows":
        """Return the same parabolas, as seen from other outputs."""
        change = np.einsum("kln,ln->kn", self.curvatures, outputs - self.outputs)
        return Rows(outputs, self.slopes - change, self.curvatures)

    def linear(self, phi: Floats) -> Floats:
        """Return the slope in the weights of the functions Φᵀ, where all of them are 0."""
        return np.asarray(self.moved(np.zeros_like(self.outputs)).slopes @ phi.T).ravel()

    def hessian(self, phi: Floats, workers: Workers) -> Floats:
        """Return ΦᵀBΦ, (7.111). The curvature between two classes is never positive."""
        count = len(self.outputs)
        blocks = {
            (k, j): (1 if k == j else -1) * weighted_gram(phi, np.abs(self.curvatures[k, j]), workers)
            for k in range(count)
            for j in range(k + 1)
        }
        return np.block([[blocks[max(k, j), min(k, j)] for j in range(count)] for k in range(count)])


def no_functions(observed: Observations, workers: Workers) -> Dictionary:
    """A family asks its dictionary only for the number of rows here, since the terms are not chosen one by one."""
    return Dictionary([], len(observed.first), workers, bias=True)


def problems_of(response: Response, observed: Observations, workers: Workers) -> list[LaplaceFamily]:
    """Return the independent problems, which share the precisions. A Gaussian is a Student-t of infinite freedom."""
    dictionary = no_functions(observed, workers)
    response = replace(response, noise="constant") if response.noise == "varying" else response
    if response.family is not Gaussian:
        return cast(list[LaplaceFamily], response.problems(dictionary, observed))
    y, weights = observed.y, observed.weights
    weights = weights if observed.known is None else weights * trust(y, weights, observed.known)
    offset = float(y[0] + np.average(y - y[0], weights=weights))
    return [Student(dictionary, Noise.at_first(observed, offset, response, workers))]


def rough_outputs(response: Response, observed: Observations, problem: LaplaceFamily) -> Floats:
    """Return a guess at the output of each distinct row of amounts, in the solver's units."""
    return (observed.means(response.rough_outputs(observed)) - problem.offset) / problem.scale


def log_unit(response: Response, observed: Observations, problem: LaplaceFamily) -> float:
    """Return the logarithm of the output's variance, in the solver's units."""
    if observed.n_classes:
        return _UNIT_OF_CLASSES
    rough = response.rough_outputs(observed) / problem.scale
    variance = float(np.cov(rough - rough[0], aweights=observed.weights, ddof=0))
    return float(np.log(max(variance, LEAST_VARIANCE if response.family.link == "identity" else 0.01)))


def is_gaussian(problem: LaplaceFamily) -> bool:
    return isinstance(problem, Student) and bool(np.isinf(problem.own.freedom))


def refitted(problem: LaplaceFamily, posterior: Posterior) -> tuple[LaplaceFamily, float]:
    """Return the problem with own parameters that suit the posterior better, and the nats that they gain."""
    if not problem.has_own_parameters:
        return problem, 0.0
    if not (isinstance(problem, Student) and is_gaussian(problem) and problem.own.observed.known is None):
        return cast(tuple[LaplaceFamily, float], problem.refitted(posterior))
    noise, observed = problem.own, problem.own.observed
    errors = observed.y - posterior.at_rows.outputs[0, observed.row]
    squares, left = (
        observed.weights @ (errors**2 / noise.variances),
        observed.weights.sum() - determined(posterior).sum(),
    )
    level, gain = best_level(noise, float(squares), float(left))
    return Student(problem.dictionary, replace(noise, level=level)), gain


def best_level(noise: Noise, squares: float, left: float) -> tuple[float, float]:
    """Return the level of (7.88) and its gain, given the scaled squared errors and the rows less Σγ."""
    if not noise.learns_level or left <= 0:
        return noise.level, 0.0
    level = float(np.log(max(np.exp(noise.level) * squares / left, LEAST_VARIANCE)))
    return level, left * (level - noise.level) ** 2 / 4
