"""Joins the rows of several distributions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class Joined(Distribution):
    """The rows of distributions of several kinds, one part after another."""

    parts: tuple[Distribution, ...]

    def mean(self) -> Floats:
        return np.concatenate([part.mean() for part in self.parts])

    def std(self) -> Floats:
        return np.concatenate([part.std() for part in self.parts])

    def ppf(self, q: ArrayLike) -> Floats:
        return self._each("ppf", q)

    def cdf(self, x: ArrayLike) -> Floats:
        return self._each("cdf", x)

    def logpdf(self, x: ArrayLike) -> Floats:
        return self._each("logpdf", x)

    def mass(self, x: ArrayLike) -> Floats:
        return self._each("mass", x)

    def _each(self, method: str, argument: ArrayLike) -> Floats:
        ends = np.cumsum([len(part.mean()) for part in self.parts])
        pieces = np.split(argument + np.zeros(ends[-1]), ends[:-1], axis=-1)
        return np.concatenate(
            [getattr(part, method)(own) for part, own in zip(self.parts, pieces, strict=True)], -1
        )


Kind = TypeVar("Kind", bound=Any)


def concatenate(parts: Sequence[Kind]) -> Kind:
    """Join the rows of several distributions."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return cast(Kind, np.concatenate(parts))
    if len({*map(_kind, parts)}) > 1:
        return cast(Kind, Joined(tuple(parts)))
    names = [field.name for field in fields(parts[0])]
    joined: Kind = replace(
        parts[0], **{name: concatenate([getattr(part, name) for part in parts]) for name in names}
    )
    return joined


def _kind(part: Any) -> tuple[type, ...]:
    """A distribution may hold another."""
    return type(part), *(type(getattr(part, field.name)) for field in fields(part))
