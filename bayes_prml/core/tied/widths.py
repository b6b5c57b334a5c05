"""Learns the joint surface's width in each input, by the slope of the same evidence that sets the precisions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.products import product
from bayes_prml.core.tied.centres import cluster_means, needed
from bayes_prml.core.tied.climb import Climb
from bayes_prml.core.tied.evidence import Slope, pooled_prior, pulls, steadied
from bayes_prml.core.tied.surface import Surface
from bayes_prml.core.tied.terms import Block, joined

_MOST_INPUTS = 40
# At first an input's gamma goes with its additive deviation, and they add up to this. One that has no effect of its
# own starts from this share of the strongest one's variance, so that the slope can still find it.
_TOTAL_GAMMA, _LEAST_SHARE = 0.5, 1e-3
# The deviation of the hyperprior of each ln gamma: its own, and as much again that all inputs share.
_DEVIATION = 1.0
# A close fit, to rows with little noise, can tell far more of the widths and needs more digits.
_CLOSE_GAMMA, _CLOSE_DEVIATION, _CLOSE_JITTER = 2.0, 3.0, 1e-10
_LONGEST_STEP = 1.2
# A centre is left out if the variance that it adds is under the noise's over √n, and under this share of the surface's.
_MOST_MISSED = 1e-3
# The RBF is tried on a surface with this many degrees of freedom, from a ln gamma this much higher, and must win by
# this many nats.
_FREEDOM_TO_JUDGE, _NARROWER, _MARGIN = 15.0, 1.0, 2.0


class Widths:
    """The surface of a climb, with ln gamma for each of its `inputs`."""

    def __init__(
        self,
        climb: Climb,
        blocks: list[Block],
        shares: Floats,
        kernel: str,
        n_centres: int,
        *,
        close: bool = False,
    ) -> None:
        self.inputs = tuple(block.inputs[0] for block in blocks)
        self._climb, deviations = climb, np.sqrt(shares / (shares.max() or 1.0) + _LEAST_SHARE)
        self._logs = self._first = np.log(
            (_CLOSE_GAMMA if close else _TOTAL_GAMMA) * deviations / deviations.sum()
        )
        self._deviation = _CLOSE_DEVIATION if close else _DEVIATION
        self._owners = np.repeat(np.arange(len(blocks)), [len(block.gains) for block in blocks])
        self._squared_gains = np.concatenate([block.gains for block in blocks]) ** 2
        self._surface = Surface(
            kernel, joined([block.functions for block in blocks]), self._gamma, np.empty(0)
        )
        self._points = self._surface.points(climb.Z)
        if close:
            self._set(centres=np.unique(self._points[:n_centres], axis=0), jitter=_CLOSE_JITTER)
        else:
            self._set(centres=cluster_means(self._points, self._gamma, n_centres))

    @classmethod
    def start(cls, climb: Climb, coordinates: list[Block], kernel: str, n_centres: int) -> Self | None:
        """Give the climb a surface in the inputs that matter most, unless there are too few inputs or rows."""
        found = climb.shares()
        shares = np.array([found.get(block.inputs[0], 0.0) for block in coordinates])
        chosen = np.sort(np.argsort(-shares, kind="stable")[:_MOST_INPUTS])
        if len(chosen) < 2 or len(climb.Z) < 4:
            return None
        return cls(climb, [coordinates[k] for k in chosen], shares[chosen], kernel, n_centres)

    def recentre(self, n_centres: int, n_rows: int) -> None:
        """Take at most so many centres, and only those that a table of so many rows can tell from the others."""
        climb, surface = self._climb, self._surface
        if n_centres > len(surface.centres) and len(self._points) > 2 * len(surface.centres):
            surface = replace(surface, centres=cluster_means(self._points, self._gamma, n_centres))
        curvature = max(float(each.at_rows.curvatures.mean()) for each in climb.posteriors)
        least = 1 / (np.exp(climb.variances.logs[-1]) * curvature * np.sqrt(n_rows))
        self._set(centres=surface.centres[needed(surface, min(least, _MOST_MISSED))])

    def step(self, share: float = 1.0) -> float:
        """Move the widths and the precisions together, settle the climb, and return the nats that were promised."""
        step, gain = self.slope().step()
        count, step = len(self._climb.variances.logs), share * step
        gain += self._climb.move(step[:count])
        self._logs = self._logs + np.clip(step[count:], -_LONGEST_STEP, _LONGEST_STEP)
        self._set(gamma=self._gamma)
        self._climb.settle()
        return gain

    def try_the_smoothest(self) -> None:
        """Take the Matérn kernel of infinite order, which is the RBF, if it has clearly the higher evidence."""
        climb = self._climb
        if self._surface.kernel == "rbf" or climb.freedoms()[-1] < _FREEDOM_TO_JUDGE:
            return
        to_beat, restore = climb.log_evidence() + _MARGIN, self._snapshot()
        self._logs, self._surface = self._logs + _NARROWER, replace(self._surface, kernel="rbf")
        self._set(gamma=self._gamma)
        climb.settle()
        self.step()
        self.step()
        if climb.log_evidence() < to_beat:
            restore()

    def ascend(self, tol: float, most: int) -> float:
        """Climb by steps that are shortened until they gain, and return the height reached."""
        height, share = self._height(), 1.0
        for _ in range(most):
            restore = self._snapshot()
            try:
                promised, higher = self.step(share), self._height()
            except np.linalg.LinAlgError:  # At these widths, rounding outweighs the jitter.
                promised, higher = np.inf, -np.inf
            if higher < height:
                restore()
            height, share, gained = (
                max(height, higher),
                min(2 * share, 1.0) if higher > height else share / 4,
                higher - height,
            )
            if promised < tol or 0 <= gained < tol / 10 or share < 0.01:
                break
        return height

    def _height(self) -> float:
        """Return the log evidence and the log hyperprior, but for a constant."""
        variances = self._climb.variances
        priors = variances.prior().gradient @ (
            variances.logs - variances.typical
        ) + self._prior().gradient @ (self._logs - self._first)
        return self._climb.log_evidence() + float(priors) / 2

    def _prior(self) -> Slope:
        return pooled_prior(self._logs - self._first, [0] * len(self._logs), self._deviation, self._deviation)

    def _snapshot(self) -> Callable[[], object]:
        """Return a function that puts the surface and the climb back as they are now."""
        own, its = vars(self).copy(), vars(self._climb) | {"outputs": [*self._climb.outputs]}
        return lambda: (vars(self).update(own), vars(self._climb).update(its))

    def slope(self) -> Slope:
        """Return the derivatives in the terms' ln(1/α), and then in each ln gamma."""
        climb, own = self._climb, Slope(np.zeros(len(self._logs)), np.zeros((len(self._logs),) * 2))
        terms, between = climb.slope(), np.zeros((len(climb.variances.logs), len(self._logs)))
        for posterior in climb.posteriors:
            moves, (_, (slopes,), ((curvatures,),)) = self.moves(posterior), posterior.at_rows
            absorbed = posterior.whitener @ (climb.phi @ (moves * curvatures).T)
            information = (moves * curvatures) @ moves.T - absorbed.T @ absorbed
            own += Slope((moves @ slopes - self._traces(posterior)) / 2, information / 2)
            between += pulls(posterior, climb.variances.owners).T @ absorbed / 2
        own = steadied(own) + self._prior()
        information = np.block([[terms.information, between], [between.T, own.information]])
        return Slope(np.r_[terms.gradient, own.gradient], information)

    def moves(self, posterior: Posterior) -> Floats:
        """Return the slope in each ln gamma of the rows' prior covariance, times their slopes: shape (inputs, n)."""
        centres, whitener, count = self._surface.centres, self._surface.whitener, len(self._surface.centres)
        coefficients, variance = posterior.mean[-count:] @ whitener, 1 / posterior.ridges[-1]
        direct = self._applied(self._to_rows.T, self._points, centres, coefficients)
        through_rows = self._applied(self._to_rows, centres, self._points, posterior.at_rows.slopes[0])
        through_centres = self._applied(self._among, centres, centres, coefficients)
        return np.asarray(
            direct + (variance * through_rows - through_centres) @ whitener.T @ self._climb.phi[-count:]
        )

    def _traces(self, posterior: Posterior) -> Floats:
        """Return the slope in each ln gamma of ln |C|, the other half of (7.85)."""
        centres, whitener, count = self._surface.centres, self._surface.whitener, len(self._surface.centres)
        workers = self._climb.workers
        # The covariance of the kernels' own coefficients with every weight.
        root = product(posterior.whitener[-count:, -count:], whitener, workers, lower=True)
        covariance = product(root.T, posterior.whitener[-count:], workers)
        with_rows = product(covariance, self._climb.phi, workers)
        with_rows *= posterior.at_rows.curvatures[0]
        with_rows *= self._to_rows
        among = (whitener.T @ whitener - posterior.ridges[-1] * (root.T @ root)) * self._among
        with_points = self._applied(with_rows, centres, self._points, np.ones(len(self._points)))
        return np.asarray(
            (2 * with_points - self._applied(among, centres, centres, np.ones(count))).sum(axis=1)
        )

    def _applied(self, slopes: Floats, left: Floats, right: Floats, vector: Floats) -> Floats:
        """Return Σⱼ slopes[i, j] vector[j] × each input's part of the squared distance from left[i] to right[j]."""
        width = right.shape[1]
        sums = product(
            (np.column_stack([right**2, right, np.ones(len(right))]) * vector[:, None]).T,
            slopes.T,
            self._climb.workers,
        ).T
        parts = (sums[:, :width] - 2 * left * sums[:, width:-1] + left**2 * sums[:, -1:]) * self._gamma
        return np.add.reduceat(parts, np.flatnonzero(np.diff(self._owners, prepend=-1)), axis=1).T

    @property
    def _gamma(self) -> Floats:
        return np.asarray(np.exp(self._logs)[self._owners] * self._squared_gains)

    def _set(self, **changes: Any) -> None:
        self._surface = surface = replace(self._surface, **changes)
        (kernels, self._to_rows), self._among = (
            surface.profile(self._points),
            surface.profile(surface.centres)[1],
        )
        self._climb.set_surface(surface, product(surface.whitener, kernels, self._climb.workers, lower=True))
