"""The weights and the precisions from all the rows of a large table, which contribute only sums."""

from dataclasses import dataclass, replace
from operator import add

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.data import Data
from bayes_prml.core.families.base import Own
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.families.student import Student
from bayes_prml.core.progress import announce
from bayes_prml.core.solvers.posterior import Posterior, log_occam
from bayes_prml.core.sparse.staged.rows import Rows as StoredRows
from bayes_prml.core.sparse.staged.rows import Total
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.evidence import Variances, determined
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.likelihood import Rows, best_level, is_gaussian, no_functions
from bayes_prml.core.tied.noise import VaryingNoise
from bayes_prml.core.tied.roster import Roster
from bayes_prml.core.workers import OneBlock

_MOST_PASSES, _MOST_STEPS = 50, 100
# The last pass gives the curvature too, so it must be made within so many nats of the mode.
_AT_THE_MODE = 1e-5
_IN_THE_CACHE = 512  # rows


@dataclass(frozen=True, eq=False)
class Pass:
    """Sums a block's parabolas around the `weights`, which have a row for each problem."""

    functions: TiedFunctions
    response: Response
    own: Own
    noise: VaryingNoise | None
    copies: float
    least: float  # of the positive targets
    weights: Floats
    roster: Roster | None = None

    def __call__(self, block: Data) -> Total:
        """Return the numbers of `Sums`, and then each problem's slope and H."""
        block, workers, count = block[block.weights > 0], OneBlock(), self.weights.shape[1]
        if not len(block):
            return Total(np.zeros(4 + len(self.weights) * count * (count + 1)))
        block = block if self.roster is None else self.roster(block)
        observed = scaled(self.response, Observations.of(block, merged=False), self.copies, self.least)
        Z, own = self.functions.derived.values(block.X, self.functions.columns), self.own
        phi = np.ones((1 + self.functions.n_in_terms, len(Z)))
        for part in (slice(start, start + _IN_THE_CACHE) for start in range(0, len(Z), _IN_THE_CACHE)):
            phi[1:, part] = self.functions.of_terms(Z[part])
        if self.noise is not None:
            inputs = np.column_stack([Z[:, : self.functions.derived.n_inputs], self.noise.pilot @ phi])
            logs = np.log(self.noise.model.mean(inputs, workers))
            own = own._replace(log_noise=lambda _: logs)
        problems = self.response.family.given(no_functions(observed, workers), observed, self.response, own)
        value, sums = 0.0, []
        for problem, weights in zip(problems, self.weights, strict=True):
            rows = Rows.at(problem, weights.reshape(-1, len(phi)) @ phi)
            value += problem.log_density(rows.outputs)[0]
            sums += [(rows.slopes @ phi.T).ravel(), rows.hessian(phi, workers).ravel()]
        squares = np.sum(rows.slopes**2 / rows.curvatures[0]) if is_gaussian(problem) else 0.0
        return Total(np.concatenate([[observed.weights.sum(), observed.log_jacobian, value, squares], *sums]))


def scaled(response: Response, observed: Observations, copies: float, least: float = np.inf) -> Observations:
    """Take the targets to the model's scale. Copies of a row count once, in classes too."""
    return response.scaled(replace(observed, weights=observed.weights / copies), least=least)


@dataclass(frozen=True, eq=False)
class Sums:
    """The log likelihood as a parabola around the `weights`."""

    weights: Floats
    slopes: Floats
    hessians: Floats
    count: float
    log_jacobian: float
    value: float
    squares: float  # the squared errors over their variances, if the noise is Gaussian

    @classmethod
    def of(cls, total: Floats, weights: Floats) -> "Sums":
        arrays = total[4:].reshape(len(weights), -1, weights.shape[1])
        return cls(weights, arrays[:, 0], arrays[:, 1:], *total[:4].tolist())

    def linear(self) -> Floats:
        return self.at(0 * self.weights).slopes

    def height(self, variances: Variances) -> float:
        """Return the log posterior of the weights, but for a constant."""
        ridges = variances.ridges(self.weights.shape[1] // len(variances.owners))
        return self.value - float(np.sum(self.weights**2 @ ridges)) / 2

    def bend(self, weights: Floats) -> float:
        """Return the nats that lie between these weights and the parabola's own."""
        return float(np.vdot(self.slopes - self.at(weights).slopes, weights - self.weights)) / 2

    def at(self, weights: Floats) -> "Sums":
        move = weights - self.weights
        slopes = self.slopes - np.einsum("pij,pj->pi", self.hessians, move)
        rise = float(np.vdot(self.slopes + slopes, move)) / 2
        return replace(
            self, weights=weights, slopes=slopes, value=self.value + rise, squares=self.squares - 2 * rise
        )

    def with_noise_times(self, ratio: float) -> "Sums":
        value = self.value + (self.squares * (1 - 1 / ratio) - self.count * float(np.log(ratio))) / 2
        slopes, hessians = self.slopes / ratio, self.hessians / ratio
        return replace(self, slopes=slopes, hessians=hessians, value=value, squares=self.squares / ratio)


@dataclass(frozen=True, eq=False)
class Summit:
    posteriors: list[Posterior]
    variances: Variances
    log_evidence: float
    converged: bool


def over_all_rows(climb: Climb, rows: StoredRows, task: Pass, tol: float, *, known_errors: bool) -> Summit:
    """Alternate between a pass over the rows and the precisions.

    Gaussian noise needs one pass, and its level is learned again. Other parameters stay as the sample had them.
    """
    variances, problem, last = climb.variances, climb.problems[0], None
    for number in range(1, _MOST_PASSES + 1):
        announce(f"Pass {number} over the rows")
        here = Sums.of(rows.reduce(task, add).value, task.weights)
        # The parabolas of a level whose class the sample lacked are flat, and send its weight much too far.
        if last is not None and not here.height(variances) > last.height(variances) - _AT_THE_MODE:
            task = replace(task, weights=(last.weights + task.weights) / 2)
            continue
        sums = last = here
        for _ in range(_MOST_STEPS):
            posteriors = [
                variances.posterior(*each) for each in zip(sums.hessians, sums.linear(), strict=True)
            ]
            sums = sums.at(np.array([each.mean for each in posteriors]))
            step, gain = variances.slope(posteriors).step()
            if isinstance(problem, Student) and is_gaussian(problem) and not known_errors:
                level, more = best_level(
                    problem.own, sums.squares, sums.count - determined(posteriors[0]).sum()
                )
                if (gain := gain + more) >= tol:
                    sums = sums.with_noise_times(float(np.exp(level - problem.own.level)))
                    problem = Student(problem.dictionary, replace(problem.own, level=level))
            if gain < tol:
                break
            variances = variances.moved(step, posteriors)
        if done := is_gaussian(problem) or sums.bend(task.weights) < _AT_THE_MODE:
            break
        task = replace(task, weights=sums.weights)
    climb.problems[0] = problem
    priors = sum(
        log_occam(each.cholesky, each.ridges) - float(each.ridges @ each.mean**2) / 2 for each in posteriors
    )
    evidence = sums.value + priors + sums.log_jacobian - sums.count * float(np.log(problem.scale))
    return Summit(posteriors, variances, evidence, done and gain < tol)
