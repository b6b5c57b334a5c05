"""A fitted sparse Bayesian model, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayes_prml.core import families
from bayes_prml.core.arrays import (
    Floats,
    Ints,
    Mask,
    as_triangle,
    consecutive_slices,
    covariance_root,
    pivoted_root,
)
from bayes_prml.core.distributions import Steadied, concatenate
from bayes_prml.core.families.base import Family, Outputs
from bayes_prml.core.sparse.diagnostics import Diagnostics
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.core.terms.functions import Functions
from bayes_prml.core.terms.products import squared_lengths
from bayes_prml.core.tracing import step
from bayes_prml.core.transforms import TRANSFORMS, Clipped, Limited
from bayes_prml.core.workers import OneBlock, Workers

_BAND_DRAWS = 2000


class Moments(NamedTuple):
    """All that a prediction needs of the basis functions, at n rows."""

    X: Floats
    means: Floats  # of the outputs, (n, K)
    covariances: Floats  # (n, K, K)
    unexplained: Floats | None  # by the model's `coverage`, if it has one
    noise_factors: Floats  # the mean of the noise model, or ones


@dataclass(frozen=True, eq=False)
class Monotone:
    directions: dict[int, int]  # by input: 1 if the output never falls with it, and −1 if it never rises
    free: Floats  # the intercept and the terms' weights without the constraints


@dataclass(frozen=True, eq=False)
class SparseModel:
    """K outputs aₖ(x) = Σᵢ weights[k, i] φᵢ(x) + intercept[k], and a likelihood that links them to the target."""

    functions: tuple[Functions, ...]  # m functions in all
    likelihood: str
    weights: Floats  # (K, m), 0 where pruned
    intercept: Floats  # (K,)
    alpha: Floats  # (K, 1 + m), infinite where pruned; the bias is first, and absent unless `has_bias`
    # Of each output's bias and unpruned weights, output after output. Independent outputs that keep every function
    # have one matrix each, shape (K, 1 + m, 1 + m).
    covariance: Floats
    has_bias: bool
    offset: float = 0.0  # what was taken off y for the fit; the intercept includes it
    # The family's own, such as "noise_precision", "degrees_of_freedom" or "dispersion".
    parameters: dict[str, float] = field(default_factory=dict)
    coverage: Coverage | None = None  # adds to the outputs' variance away from the training rows
    transform: str | None = None  # the outputs and the noise are then those of ln y or √y
    noise: "SparseModel | None" = None  # its output is added to the logarithm of the noise variance
    # The least and greatest mean, and the greatest variance, of an output whose exponential is taken.
    bounds: tuple[float, float, float] | None = None
    # Multiplies the deviations of the outputs and the learned noise; divides log odds.
    error_scale: float = 1.0
    nonnegative: bool = False  # whether a Gaussian prediction of y itself is cut off at 0
    # Weights of the constant and the functions. Their sum is one more input of the `noise`, after those of X.
    pilot: Floats | None = None
    limits: tuple[float, float] | None = None  # the floor and the ceiling of an amount
    has_exposure: bool = False  # whether the output is for one unit of an exposure
    balance: float | None = None  # Added to the output, it gives the training rows their total.
    monotone: Monotone | None = None
    # The variance of the outputs and the factor of the noise at a usual row. If they are given, the mean of an amount
    # and the probabilities of classes use them in place of the row's own, and so depend on its outputs alone.
    steady: tuple[float, float] | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    @property
    def family(self) -> type[Family]:
        return families.named(self.likelihood)

    @property
    def noise_precision(self) -> float | None:
        return self.parameters.get("noise_precision")

    @property
    def deviations(self) -> Floats:
        """Each function's weight's posterior deviation, shape (K, m), and 0 where it is pruned."""
        found = np.zeros(self.alpha.shape)
        found[self.in_covariance] = np.sqrt(self.covariance.diagonal(axis1=-2, axis2=-1).ravel())
        return found[:, int(self.has_bias) :]

    @property
    def effective_parameters(self) -> float:
        """Σγ of (7.89): how many of the weights the rows determine."""
        alpha, variances = (
            self.alpha[self.in_covariance],
            self.covariance.diagonal(axis1=-2, axis2=-1).ravel(),
        )
        kept = np.isfinite(alpha)
        return float(np.sum(1 - alpha[kept] * variances[kept]))

    def mean(self, X: Floats, workers: Workers, exposure: Floats | None = None) -> Floats:
        """Return the mean of a regression's predictive distribution, (7.90)."""
        if self._output_is_the_mean:
            return self.output(X, workers)
        return np.asarray(self.predictive(X, workers, exposure=exposure).mean())

    @property
    def _output_is_the_mean(self) -> bool:
        return self.family.link == "identity" and not (self.transform or self.nonnegative or self.limits)

    def predictive(
        self,
        X: Floats,
        workers: Workers,
        *,
        include_noise: bool = True,
        y_std: Floats | None = None,
        exposure: Floats | None = None,
    ) -> Any:
        """Return the distribution of each row's target, averaged over the posterior of the weights."""
        # Computed as for `mean`, so that the two agree to the last digit.
        output = self.output(X, workers) if self.family.link == "identity" and not self._is_tied else None
        unexplained = None if self.coverage is None else self.coverage.unexplained(X, workers)

        def block(part: slice) -> Any:
            phi = self.design(rows := X[part])
            moments = Moments(
                rows,
                self._outputs(phi) if output is None else output[part, None],
                self._output_covariances(phi[:, 0 if self.has_bias else 1 :]),
                None if unexplained is None else unexplained[part],
                self.noise_factors(rows, phi),
            )
            return self.distribution(
                moments, include_noise, *(None if each is None else each[part] for each in (y_std, exposure))
            )

        return concatenate(self._in_blocks(block, len(X), workers))

    def _in_blocks(self, task: Callable[[slice], Any], n_rows: int, workers: Workers) -> list[Any]:
        length = workers.block_length(2048, len(self.weights) * self.covariance.shape[-1])
        return workers.map(task, n_rows, length, n_rows * self._cost)

    @cached_property
    def _cost(self) -> float:
        return sum(each.cost() for each in self.functions) + self.covariance.size

    @property
    def _is_tied(self) -> bool:
        return hasattr(self.functions[-1], "surface")

    def distribution(
        self,
        at: Moments,
        include_noise: bool = True,
        y_std: Floats | None = None,
        exposure: Floats | None = None,
    ) -> Any:
        """Go from the outputs' moments to the target's distribution. Exports run this too: see `tracing`."""
        if self.steady is None or self._output_is_the_mean or self.family.link == "log":
            return self._law(at, include_noise, y_std, exposure)
        (variance, noise), ones = self.steady, np.ones(len(at.means))
        covariances = variance * ones[:, None, None] * np.eye(len(self.weights))
        usual = self._law(at._replace(covariances=covariances, noise_factors=noise * ones), True, None, None)
        if self.family.target == "class":
            return usual
        return Steadied(self._law(at, include_noise, y_std, None), usual.mean())

    def _law(self, at: Moments, include_noise: bool, y_std: Floats | None, exposure: Floats | None) -> Any:
        if self.family.target == "class":
            means, covariances = (
                at.means if self.error_scale == 1 else at.means / self.error_scale,
                at.covariances,
            )
        else:
            means, covariances = self._banded(at)
        noise = at.noise_factors * (1 / (self.noise_precision or np.inf)) * self.error_scale**2
        if y_std is not None:
            noise = noise + TRANSFORMS[self.transform].variances(means[:, 0], y_std)
        noise = step(noise, "noise", "The squared scale of the noise at this row.")
        scale = Clipped() if self.nonnegative else TRANSFORMS[self.transform]
        limited = Limited(self.transform, self.limits) if self.limits else scale
        # An exposure of 0 leaves a mean that is as good as 0, and a distribution that is still defined.
        sizes = 1.0 if exposure is None else step(np.maximum(exposure, 1e-100), "exposure")
        means = means if exposure is None else means + np.log(sizes)[:, None]
        return self.family.predictive(
            Outputs(means, covariances, noise, include_noise, self.parameters, limited, sizes)
        )

    def _banded(self, at: Moments) -> tuple[Floats, Floats]:
        """Return the one output's mean and variance, with all that the error bars add to (7.91), within the bounds."""
        least, greatest, widest = self.bounds or (-np.inf, np.inf, np.inf)
        mean, near = np.clip(at.means[:, 0], least, greatest), at.covariances[:, 0, 0] * self.error_scale**2
        for drift in self.coverage.drifts if self.coverage else ():
            near = near + step(drift.variance(at.X), "drift", "A variance that grows past the last date.")
        variance = near = step(np.minimum(near, widest), "near_variance")
        if self.coverage is not None and at.unexplained is not None:
            variance = step(np.minimum(near + self.coverage.rise(at.unexplained), widest), "full_variance")
            # That a row is unlike the others is no reason to predict more for it.
            if self.transform == "log":
                mean = mean - (variance - near) / 2
        return step(mean + (self.balance or 0.0), "location")[:, None], variance[:, None, None]

    def probability_band(self, X: Floats, level: float) -> Floats:
        """Return the central interval of each class's probability under the posterior, shape (2, n, classes)."""
        phi, likelihood = self.design(X), self.family
        covariances, count = self._output_covariances(phi[:, 0 if self.has_bias else 1 :]), len(self.weights)
        normals = np.random.default_rng(0).standard_normal((_BAND_DRAWS // 2, count))
        normals, certain = np.vstack([normals, -normals]), np.broadcast_to(0.0, (_BAND_DRAWS, count, count))
        ends = []
        for mean, covariance in zip(phi @ self.all_weights.T, covariances, strict=True):
            root = covariance_root(covariance)
            drawn = Outputs(
                (mean + normals[:, : root.shape[1]] @ root.T) / self.error_scale,
                certain,
                np.zeros(_BAND_DRAWS),
                False,
                self.parameters,
                TRANSFORMS[None],
            )
            chances = likelihood.predictive(drawn).probabilities()
            ends.append(np.quantile(chances, [(1 - level) / 2, (1 + level) / 2], axis=0))
        return np.stack(ends, axis=1)

    def output_root(self, X: Floats, workers: Workers) -> Floats:
        """Return a matrix R for which RRᵀ is the covariance of the one output between the rows of X."""
        root = self.design(X)[:, 0 if self.has_bias else 1 :] @ covariance_root(self.covariance)
        root *= self.error_scale
        return root if self.coverage is None else np.hstack([root, self.coverage.root(X, workers)])

    def noise_factors(self, X: Floats, phi: Floats) -> Floats:
        if self.noise is None:
            return np.ones(len(X))
        return self.noise.mean(
            X if self.pilot is None else np.column_stack([X, phi @ self.pilot]), OneBlock()
        )

    def design(self, X: Floats) -> Floats:
        return np.concatenate(
            [np.ones((1, len(X))), *(each.centred(X) for each in self.functions[self._is_tied :])]
        ).T

    @cached_property
    def in_covariance(self) -> Mask:
        """Mark the entries of `alpha` that `covariance` covers. A pruned bias keeps its place."""
        covered = np.isfinite(self.alpha)
        if self.has_bias:
            covered[:, 0] = True
        return covered

    @cached_property
    def root(self) -> Floats:
        """R, with RRᵀ = Σ. Wide kernels make φᵀΣφ a difference of huge terms, where ‖φᵀR‖² keeps its digits."""
        if self.covariance.ndim == 2:
            return pivoted_root(self.covariance)
        roots = [pivoted_root(each) for each in self.covariance]
        return np.array([np.pad(root, ((0, 0), (0, len(root) - root.shape[1]))) for root in roots])

    @cached_property
    def _triangles(self) -> list[tuple[Floats, Ints]]:
        """Each output's root as a triangle, which halves the work, if they are independent and keep every function."""
        if self.covariance.ndim == 3:
            return [*map(as_triangle, self.root)]
        return (
            [as_triangle(self.root)]
            if self._is_tied and len(self.weights) == 1 and self.in_covariance.all()
            else []
        )

    @cached_property
    def all_weights(self) -> Floats:
        """The weights of a constant and of the centred functions, shape (K, 1 + m)."""
        means = np.concatenate([each.means for each in self.functions])
        return np.column_stack([self.intercept + self.weights @ means, self.weights])

    def _outputs(self, phi: Floats) -> Floats:
        return phi @ self.all_weights.T

    def output(self, X: Floats, workers: Workers) -> Floats:
        if self._is_tied:
            return np.concatenate(
                self._in_blocks(lambda part: self._outputs(self.design(X[part]))[:, 0], len(X), workers)
            )
        parts = consecutive_slices(np.array([len(each.means) for each in self.functions]))
        sums = [
            each.combine(self.weights[0, part], X, workers)
            for each, part in zip(self.functions, parts, strict=True)
        ]
        return np.asarray(sum(sums) + self.all_weights[0, 0])

    def _output_covariances(self, phi: Floats) -> Floats:
        """Return (4.150) between the outputs at each row, shape (n, K, K). The columns of Φ match `alpha`."""
        if self._triangles:
            variances = np.array(
                [squared_lengths(lower, phi.T[order], OneBlock()) for lower, order in self._triangles]
            )
            return np.asarray(variances.T[:, :, None] * np.eye(len(variances)))
        outputs, columns = np.nonzero(self.in_covariance)
        spreads = [phi[:, columns[outputs == k]] @ self.root[outputs == k] for k in range(len(self.alpha))]
        stacked = np.stack(spreads, axis=1)
        return np.asarray(stacked @ stacked.transpose(0, 2, 1))
