"""The basis functions of a fitted model with tied precisions, and the terms that they make up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_prml.core.arrays import Floats, consecutive_slices
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.tied.cells import CellEffects
from bayes_prml.core.tied.derived import Derived
from bayes_prml.core.tied.surface import Surface, without_gaps
from bayes_prml.core.workers import Workers


@dataclass(frozen=True)
class TiedTerm:
    """`count` consecutive functions of these `inputs`, whose weights share one precision."""

    kind: str  # a key of `evidence.TYPICAL`
    inputs: tuple[int, ...]
    count: int
    typical: float  # the centre of the hyperprior of ln(1/α)
    size: float  # the deviation of the term's fitted values over the training rows


@dataclass(frozen=True, eq=False)
class TiedFunctions:
    """In this order: the `effects` times their `gains`; the `surface`'s functions; the mean and the deviation of all
    the `cells` together; the surface's remainder; the `unseen`.

    The `terms` cover the effects and the surface's functions. The last two kinds are for what the training rows cannot
    show: a new level, a gap, a value beyond the range, or a place far from every centre. Their weights keep their
    priors, and so widen the bands of such rows. A function of an input that has a gap is 0.
    """

    derived: Derived
    terms: tuple[TiedTerm, ...]
    effects: TermFunctions  # of Z
    gains: Floats
    surface: Surface | None
    unseen: TermFunctions  # of Z
    # The share of the surface's variance that its functions miss at a training row.
    usual_remainder: float = 0.0
    cells: tuple[CellEffects, ...] = ()

    @property
    def slices(self) -> list[slice]:
        """Each term's functions."""
        return consecutive_slices(np.array([term.count for term in self.terms], dtype=np.intp))

    @property
    def n_in_terms(self) -> int:
        """The number of functions that the `terms` cover."""
        return sum(term.count for term in self.terms)

    @property
    def means(self) -> Floats:
        """The functions are centred already."""
        on_surface = 0 if self.surface is None else len(self.surface.centres) + 1
        return np.zeros(len(self.gains) + on_surface + 2 * bool(self.cells) + len(self.unseen.means))

    def cost(self) -> float:
        return 30.0 * len(self.means) + (0 if self.surface is None else len(self.surface.centres) ** 2)

    def of_terms(self, Z: Floats) -> Floats:
        """Return the functions that the `terms` cover, shape (m, n)."""
        return np.concatenate([self._effects(Z), *([self.surface.values(Z)] if self.surface else [])])

    @cached_property
    def columns(self) -> set[int]:
        """Those of Z that any function needs."""
        return self.derived.behind(
            [self.effects, self.unseen, *([self.surface.coordinates] if self.surface else [])]
        )

    def centred(self, X: Floats) -> Floats:
        Z, surface, remainder = self.derived.values(X, self.columns), [], []
        if self.surface is not None:
            surface = [own := self.surface.values(Z)]
            missed = 1 - np.einsum("cn,cn->n", own, own) - self.usual_remainder
            remainder = [np.sqrt(np.maximum(missed, 0.0))[None]]
        return np.concatenate([self._effects(Z), *surface, *self._cells(X), *remainder, self._unseen(Z)])

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        """The surface's weights are whitened in place of its kernels. That of its remainder is always 0."""
        effects, rest = weights[..., : len(self.gains)], weights[..., len(self.gains) :]
        if (surface := self.surface) is not None:
            coefficients, rest = (
                rest[..., : len(surface.centres)] @ surface.whitener,
                rest[..., len(surface.centres) :],
            )
        unseen = rest[..., rest.shape[-1] - len(self.unseen.means) :]

        def block(part: slice) -> Floats:
            Z = self.derived.values(X[part], self.columns)
            sums = (
                effects @ self._effects(Z)
                + unseen @ self._unseen(Z)
                + sum(rest[..., :2] @ each for each in self._cells(Z))
            )
            return sums if surface is None else sums + coefficients @ surface.profile(surface.points(Z))[0]

        blocks = workers.map(block, len(X), 512, 30.0 * len(self.means) * len(X))
        return np.concatenate(blocks, axis=-1)

    def _effects(self, Z: Floats) -> Floats:
        effects = without_gaps(self.effects.centred(Z))
        effects *= self.gains[:, None]
        return effects

    def _cells(self, X: Floats) -> list[Floats]:
        if not self.cells:
            return []
        means, variances = np.sum([each.moments(X) for each in self.cells], axis=0)
        return [np.array([means, np.sqrt(variances)])]

    def _unseen(self, Z: Floats) -> Floats:
        return without_gaps(self.unseen.centred(Z))
