"""Predictive distributions, one for each row. Every interval, score and band is asked of these."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from bayes_prml.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Normal:
    """Gaussians, with the methods of a frozen SciPy distribution. Unlike SciPy's, a deviation may be 0."""

    loc: Floats
    scale: Floats

    def mean(self) -> Floats:
        return self.loc

    def std(self) -> Floats:
        return self.scale

    def interval(self, confidence: ArrayLike) -> tuple[Floats, Floats]:
        """Return the ends of the central interval that holds this share of the probability."""
        reach = ndtri((1 + np.asarray(confidence)) / 2) * self.scale
        return self.loc - reach, self.loc + reach


@dataclass(frozen=True, eq=False)
class Categorical:
    """Classes. `scores` is the second class's logit (n,) for two, and the log probabilities (n, K) for more."""

    scores: Floats

    def probabilities(self) -> Floats:
        """Return each class's probability, shape (n, K)."""
        scores = self.scores
        return np.asarray(expit(np.column_stack([-scores, scores])) if scores.ndim == 1 else np.exp(scores))

    def mode(self) -> Ints:
        """Return the number of the most probable class."""
        scores = self.scores
        return np.asarray((scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1))


Distribution = TypeVar("Distribution", bound=Any)


def concatenate(parts: Sequence[Distribution]) -> Distribution:
    """Join the rows of several distributions of one kind."""
    names = [field.name for field in fields(parts[0])]
    joined: Distribution = replace(
        parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    )
    return joined
