"""One pass over the rows: the log likelihood to second order, around some values of a few weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.data import Data
from bayes_prml.core.families.base import Own, RowDesign
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.sparse.staged.rows import Rows, Total, lots
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.functions import Functions
from bayes_prml.core.workers import OneBlock

Observer = Callable[[Data], Observations]

# A row whose class is given less than 90% is always summed, and no row has less than one chance in fifty.
_TELLING, _LEAST_CHANCE = 0.1, 0.02


@dataclass(frozen=True)
class Expansion:
    at: Floats
    value: float
    gradient: Floats
    hessian: Floats  # H = ΦᵀBΦ, which is minus the second derivative
    n_observations: float
    log_jacobian: float

    def among(self, positions: Ints) -> Floats:
        """Return H among some of the weights."""
        return self.hessian.take(positions, axis=0).take(positions, axis=1)


@dataclass(frozen=True)
class Problem:
    """All that a block needs to add its part to an expansion. It holds no rows but the kernels' centres."""

    response: Response
    number: int  # among the likelihood's independent problems
    own: Own
    observe: Observer
    share: float  # of the rows, which are chosen by lot
    functions: tuple[Functions, ...]
    places: Ints  # each weight's function, counting from 1; the bias is 0
    outputs: Ints  # the output that each weight feeds
    # Each row's chance to be summed, with its weight raised to match.
    thinning: Callable[[Data], Floats] | None = None

    def expand(self, rows: Rows, at: Floats, hessian: Floats | None = None) -> Expansion:
        """Pass over the rows. If the `hessian` is known, the pass is far quicker."""
        size = len(at)
        sums = rows.reduce(partial(self._sums, at=at, curved=hessian is None), add).value
        if hessian is None:
            upper = lapack.dtpttr(size, sums[3 + size :])[0] if size else np.empty((0, 0))
            hessian = np.ascontiguousarray(upper.T + np.triu(upper, 1))
        return Expansion(at, float(sums[0]), sums[3 : 3 + size], hessian, float(sums[1]), float(sums[2]))

    def chances(self, block: Data, *, at: Floats) -> Floats:
        """Return a `thinning` for classes. A row that the weights `at` get right with confidence says little."""
        observed = self.observe(block)
        likelihood, design = self._on(block, observed)
        fitted = likelihood.log_density(design.combine(at, likelihood.n_outputs))[1]
        missed = np.abs(likelihood.slope(fitted)).max(axis=0) / observed.weights
        return np.asarray(np.clip(missed / _TELLING, _LEAST_CHANCE, 1.0))

    def _sums(self, block: Data, *, at: Floats, curved: bool) -> Total:
        block, size = self._chosen(block), len(at)
        if not len(block.numbers):
            return Total(np.zeros(3 + size + curved * size * (size + 1) // 2))
        observed = self.observe(block)
        likelihood, design = self._on(block, observed)
        value, fitted = likelihood.log_density(design.combine(at, likelihood.n_outputs))
        sums: list[Any] = [
            [value, observed.weights.sum(), observed.log_jacobian],
            design.project(likelihood.slope(fitted)),
        ]
        if curved and size:
            sums.append(lapack.dtrttp(likelihood.hessian(fitted, design).T)[0])
        return Total(np.concatenate(sums))

    def _chosen(self, block: Data) -> Data:
        if self.share == 1 and self.thinning is None and block.weights.all():
            return block
        drawn = lots(block) / self.share
        used = (block.weights > 0) & (drawn < 1)
        block = block[used]
        if self.thinning is None or not used.any():
            return block
        chances = self.thinning(block)
        return replace(block, weights=block.weights / chances)[drawn[used] < chances]

    def _on(self, block: Data, observed: Observations) -> tuple[LaplaceFamily, RowDesign]:
        nothing = Dictionary([], len(block.X), OneBlock(), bias=False)
        problems = self.response.family.given(nothing, observed, self.response, self.own)
        return problems[self.number], RowDesign(
            np.arange(len(self.places)), self.outputs, self._values(block.X)
        )

    def _values(self, X: Floats) -> Floats:
        values = np.vstack(
            [np.ones(len(X)), *(each.centred(X) for each in self.functions if len(each.means))]
        )
        return values if np.array_equal(self.places, np.arange(len(values))) else values[self.places]
