"""The basis functions of a fitted model with tied precisions, and the terms that they make up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_prml.core.arrays import Floats, consecutive_slices
from bayes_prml.core.terms.factors import TermFunctions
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
    """In this order: the `effects` times their `gains`; the `surface`'s functions and its remainder; the `unseen`.

    The `terms` cover the effects and the surface's functions. The others are for what the training rows cannot show:
    a new level, a gap, a value beyond the range, or a place far from every centre. Their weights keep their priors,
    and so widen the bands of such rows. A function of an input that has a gap is 0.
    """

    derived: Derived
    terms: tuple[TiedTerm, ...]
    effects: TermFunctions  # of Z
    gains: Floats
    surface: Surface | None
    unseen: TermFunctions  # of Z
    # The share of the surface's variance that its functions miss at a training row.
    usual_remainder: float = 0.0

    @property
    def slices(self) -> list[slice]:
        """Each term's functions."""
        return consecutive_slices(np.array([term.count for term in self.terms], dtype=np.intp))

    @property
    def means(self) -> Floats:
        """The functions are centred already."""
        on_surface = 0 if self.surface is None else len(self.surface.centres) + 1
        return np.zeros(len(self.gains) + on_surface + len(self.unseen.means))

    def cost(self) -> float:
        return 30.0 * len(self.means) + (0 if self.surface is None else len(self.surface.centres) ** 2)

    def of_terms(self, Z: Floats) -> Floats:
        """Return the functions that the `terms` cover, shape (m, n)."""
        effects = without_gaps(self.effects.centred(Z))
        effects *= self.gains[:, None]
        return effects if self.surface is None else np.concatenate([effects, self.surface.values(Z)])

    @cached_property
    def columns(self) -> set[int]:
        """Those of Z that any function needs."""
        return self.derived.behind(
            [self.effects, self.unseen, *([self.surface.coordinates] if self.surface else [])]
        )

    def centred(self, X: Floats) -> Floats:
        parts = [fitted := self.of_terms(Z := self.derived.values(X, self.columns))]
        if self.surface is not None:
            own = fitted[len(self.gains) :]
            missed = 1 - np.einsum("cn,cn->n", own, own) - self.usual_remainder
            parts.append(np.sqrt(np.maximum(missed, 0.0))[None])
        return np.concatenate([*parts, without_gaps(self.unseen.centred(Z))])

    def combine(self, weights: Floats, X: Floats, workers: Workers) -> Floats:
        length = workers.block_length(1024, len(weights))
        blocks = workers.map(
            lambda part: weights @ self.centred(X[part]), len(X), length, self.cost() * len(X)
        )
        return np.concatenate(blocks)
