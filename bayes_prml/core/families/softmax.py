"""Several classes in one model, equations (7.120) to (7.122), with a precision for each class and function."""

from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.linalg import solve_triangular

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions import Categorical
from bayes_prml.core.distributions.classes import log_sum_exp
from bayes_prml.core.families.base import Family, Outputs, RowDesign
from bayes_prml.core.families.bernoulli import LEAST_PROBABILITY, moderated_logit
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.solvers.posterior import Posterior, cholesky
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.products import weighted_gram
from bayes_prml.core.tracing import step
from bayes_prml.core.workers import OneBlock

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# From so many classes on, the full scans would take most of a fit.
_MANY_CLASSES = 8


class Softmax(LaplaceFamily):
    """`counts` (classes, N) holds how often each class was seen at each row."""

    target, link = "class", "logit"

    def __init__(self, dictionary: Dictionary, counts: Floats) -> None:
        super().__init__(dictionary, n_outputs=len(counts))
        self._counts, self._totals = counts, counts.sum(axis=0)

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        return [cls(dictionary, observed.class_counts())]

    def log_density(self, outputs: Floats) -> tuple[float, Floats]:
        logits = outputs - outputs.max(axis=0)
        odds = np.exp(logits)
        normaliser = odds.sum(axis=0)
        total = np.vdot(self._counts, logits) - self._totals @ np.log(normaliser)
        return float(total), np.maximum(odds / normaliser, LEAST_PROBABILITY)

    def slope(self, fitted: Floats) -> Floats:
        return np.asarray(self._counts - self._totals * fitted)

    def curvature(self, fitted: Floats, k: int) -> Floats:
        """Return Bₖⱼ = yₖ(Iₖⱼ − yⱼ): equation (4.110) with its sign put right."""
        curvature: Floats = -self._totals * fitted[k] * fitted
        curvature[k] = self._own_curvature(fitted, k)
        return curvature

    def hessian(self, fitted: Floats, design: RowDesign) -> Floats:
        """Blocks on the diagonal are formed apart, because y − y² would cancel."""
        phi, workers = design.values, self.dictionary.workers
        hessian = -weighted_gram(phi * fitted[design.outputs], self._totals, workers)
        for k, own in enumerate(design.by_output(self.n_outputs)):
            hessian[own, own] = weighted_gram(phi[own], self._own_curvature(fitted, k), workers)
        return hessian

    def rough_scan(self, posterior: Posterior) -> Floats | None:
        """Score each class as if the other classes' weights could not move, which can only raise Sᵢ.

        A full scan multiplies each function by all the active ones once for each class, and this only once.
        """
        if self.n_outputs < _MANY_CLASSES or self.dictionary.sparse:
            return None
        active, fitted, slopes = (
            cast(RowDesign, posterior.design),
            posterior.at_rows.fitted,
            posterior.at_rows.slopes,
        )
        curvatures = np.array([self._own_curvature(fitted, k) for k in range(self.n_outputs)])
        whitened = active.values * curvatures[active.outputs]
        for own in active.by_output(self.n_outputs):
            if len(probes := whitened[own]):
                factor = cholesky(probes @ active.values[own].T, posterior.ridges[own])
                whitened[own] = solve_triangular(factor, probes, lower=True, check_finite=False)
        owners = (active.outputs == np.arange(self.n_outputs)[:, None]).astype(np.float64)

        def block(span: slice) -> Floats:
            phi = self.dictionary.values(np.arange(span.start, span.stop), OneBlock()).T
            diagonal = curvatures @ phi**2
            sparsity = diagonal - owners @ (whitened @ phi) ** 2
            return np.stack([sparsity, slopes @ phi, diagonal, np.zeros_like(diagonal)], axis=2)

        size, workers = self.dictionary.size, self.dictionary.workers
        cost = size * self.n_rows * (len(whitened) + 2 * self.n_outputs)
        blocks = workers.map(block, size, workers.block_length(256, self.n_rows), cost)
        return np.concatenate(blocks, axis=1).reshape(-1, 4)

    @staticmethod
    def predictive(outputs: Outputs) -> Categorical:
        """Write softmaxₖ = 1 / Σⱼ exp(aⱼ − aₖ), and moderate each difference on its own.

        For two classes this is exactly (4.155), and it is blind to any term that all logits share.
        """
        means, covariances = outputs.means, outputs.covariances
        own = np.einsum("nkk->nk", covariances)
        variances = own[:, :, None] + own[:, None, :] - 2 * covariances
        differences = moderated_logit(means[:, None, :] - means[:, :, None], variances)
        leads = step(differences, "leads", "The moderated lead of each class over each other, (4.155).")
        return Categorical.from_log_odds(-log_sum_exp(leads)[:, :, 0])

    def _own_curvature(self, y: Floats, k: int) -> Floats:
        """Return Bₖₖ. Summing the other classes keeps B positive definite where yₖ rounds to 1."""
        return np.asarray(self._totals * y[k] * (y[:k].sum(axis=0) + y[k + 1 :].sum(axis=0)))
