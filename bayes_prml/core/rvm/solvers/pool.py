"""The steps from one posterior to the next, within a pool of a few hundred weights whose H = ΦᵀBΦ is known."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.rvm import moves
from bayes_prml.core.rvm.posterior import Design, Likelihood, Posterior, cholesky, project
from bayes_prml.core.rvm.solvers.climb import Swept, climb
from bayes_prml.core.rvm.solvers.damping import Pace

_BROAD_SWEEPS = 10
# The nats that a step may lose. Some loss is needed: the moves do not settle where Laplace's evidence is highest.
_SETBACK = 2.0


@dataclass(frozen=True)
class Pool:
    likelihood: Likelihood
    design: Design
    gram: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, posterior: Posterior, design: Design) -> "Pool":
        return cls(likelihood, design, likelihood.gram(posterior, design))

    def at_posterior(self, posterior: Posterior) -> "Pool":
        """Return this pool with the H of another posterior."""
        return self if self.likelihood.exact else Pool.at(self.likelihood, posterior, self.design)

    def broad_start(self, empty: Posterior) -> Posterior:
        """Switch the whole pool on under a broad prior, and make a few sweeps of (7.87) and (7.88).

        Wide kernels are useful only in groups whose weights nearly cancel. Single additions to the empty model
        never find such groups, and can stop hundreds of nats short.
        """
        diagonal, projections = self.gram.diagonal(), project(self.design, empty.errors)
        count, least, greatest = self.likelihood.noise()
        kept = self._independent(projections)
        ridges = 1e-4 * diagonal[kept]
        for _ in range(_BROAD_SWEEPS):
            if not len(kept):
                break
            whitener = lapack.dtrtri(cholesky(self._among(kept), ridges), lower=1, overwrite_c=1)[0]
            mean = whitener @ projections[kept] @ whitener
            gamma = 1 - ridges * np.einsum("ij,ij->j", whitener, whitener)
            residual = empty.misfit - mean @ projections[kept] - ridges @ mean**2
            freedom = max(count - gamma.sum(), 1e-3 * count)
            beta = max(least, freedom / max(residual, freedom / greatest))
            alive = (gamma > 1e-4) & (beta * ridges * mean**2 > 1e-6 * gamma)
            kept = kept[alive]
            ridges = np.maximum(gamma[alive] / (beta * mean[alive] ** 2), moves.LEAST_RIDGE * diagonal[kept])
        return self._posterior(kept, ridges, np.zeros(len(kept)))

    def climb(
        self, posterior: Posterior, tolerance: float, max_steps: int, pace: Pace | None = None
    ) -> Posterior:
        """Make single moves from `posterior`, and go as far towards where they lead as `pace` allows.

        A classifier's moves trust a quadratic that knows nothing of the rows it already fits well, and may
        delete the very weights that fit them. So a step that costs much of the true evidence is shortened.
        """
        places = np.searchsorted(self.design.numbers, posterior.design.numbers)
        old, old_mean = np.zeros((2, len(self.gram)))
        old[places], old_mean[places] = 1 / posterior.ridges, posterior.mean
        exchanging = pace is not None and not pace.caution
        for attempt in range(8):
            if attempt != 1:
                new, new_mean = self._moves(
                    posterior, places, tolerance, max(1, max_steps >> 2 * attempt), exchanging
                )
            if attempt == 0:
                stride = 1.0 if pace is None else pace.strides(self.design.numbers, new - old)
            variances, mean = (1 - stride) * old + stride * new, (1 - stride) * old_mean + stride * new_mean
            if np.isfinite(variances.sum() + mean.sum()):
                kept = np.flatnonzero(variances)
                trial = self._posterior(kept, 1 / variances[kept], mean[kept])
                if trial.log_evidence > posterior.log_evidence - _SETBACK:
                    return trial
            stride = stride / 2
        return posterior

    def _moves(
        self, posterior: Posterior, places: Ints, tolerance: float, max_steps: int, exchanging: bool
    ) -> tuple[Floats, Floats]:
        """Return the pool's prior variances and posterior means after a climb."""
        size, whitener = len(self.gram), posterior.whitener
        explained = whitener @ self.gram[places]
        explained[:, places] = whitener
        table = np.empty((size, size))
        np.matmul(whitener.T, explained, out=table[: len(places)])
        spread, fit = self.gram.diagonal().copy(), project(self.design, posterior.errors)
        variances = np.zeros(size)
        spread[places], fit[places], variances[places] = 0.0, -posterior.mean, 1 / posterior.ridges
        spread -= np.einsum("ij,ij->j", explained, explained)
        state = Swept(
            self.gram, self.gram.diagonal().copy(), table, spread, fit, variances, np.resize(places, size)
        )
        climb(state, len(places), posterior.misfit, self.likelihood.noise(), tolerance, max_steps, exchanging)
        return variances, np.where(variances > 0, -fit, 0.0)

    def _independent(self, projections: Floats) -> Ints:
        """Return as many of the pool's weights as have numerically independent functions."""
        usable = np.flatnonzero(self.gram.diagonal() > 1e-200)
        if not len(usable):
            return usable
        lengths = np.sqrt(self.gram.diagonal()[usable])
        fit = np.abs(projections[usable]) / lengths
        scales = (1 + fit / (fit.max() + 1e-200)) / lengths  # The targets, not the row order, break ties.
        _, pivots, rank, _ = lapack.dpstrf(
            self._among(usable) * scales * scales[:, None], tol=moves.LEAST_NEWS
        )
        return np.sort(usable[pivots[:rank] - 1])

    def _among(self, kept: Ints) -> Floats:
        return self.gram[kept][:, kept]

    def _posterior(self, kept: Ints, ridges: Floats, start: Floats) -> Posterior:
        return self.likelihood.posterior(self.design[kept], ridges, start, self._among(kept))
