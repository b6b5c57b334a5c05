"""The values that the terms are functions of: the inputs, warped copies of them, and the numbers of their levels."""

from bisect import bisect_right
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.terms.factors import TermFunctions
from bayes_prml.core.tied.surface import without_gaps

NEW = -1.0  # the number of any level that the training rows did not have


@dataclass(frozen=True, eq=False)
class Warp:
    """A broken line through (`knots`, `heights`) in one column of Z. It is level beyond them, and NaN in a gap."""

    column: int
    knots: Floats
    heights: Floats

    def values(self, X: Floats) -> Floats:
        return np.asarray(np.interp(X[:, self.column], self.knots, self.heights))

    def value(self, row: list[float]) -> float:
        (knots, heights), x = self._listed, row[self.column]
        if not knots[0] < x < knots[-1]:
            return heights[0] if x <= knots[0] else heights[-1] if x >= knots[-1] else x
        k = bisect_right(knots, x)
        return (heights[k] - heights[k - 1]) / (knots[k] - knots[k - 1]) * (x - knots[k - 1]) + heights[k - 1]

    @cached_property
    def _listed(self) -> tuple[list[float], list[float]]:
        return self.knots.tolist(), self.heights.tolist()


@dataclass(frozen=True, eq=False)
class Levels:
    """The position among the sorted `labels` of a row's key, `X[:, columns] @ factors`; or else `NEW`.

    A category has one column, and is NaN in a gap. Subjects have several, and a row with a gap is a new subject. The
    key of a `weekly` one is the day of the week. Groups have no column, so every new row belongs to a new group.
    """

    columns: Ints
    factors: Floats
    labels: Floats
    tolerance: float = 0.0
    weekly: bool = False

    def keys(self, X: Floats) -> Floats:
        keys = np.zeros(len(X))
        for column, factor in zip(self.columns, self.factors, strict=True):
            keys += factor * X[:, column]
        return np.floor(keys) - 7 * np.floor(np.floor(keys) / 7) if self.weekly else keys

    def values(self, X: Floats) -> Floats:
        if not len(self.columns):
            return np.full(len(X), NEW)
        keys = self.keys(X)
        nearest = np.minimum(np.searchsorted(self.labels, keys - self.tolerance), len(self.labels) - 1)
        numbers = np.where(np.abs(keys - self.labels[nearest]) <= self.tolerance, nearest, NEW)
        return np.where(np.isnan(keys), np.nan, numbers) if len(self.columns) == 1 else numbers

    def value(self, row: list[float]) -> float:
        known = self._numbers.get(row[self.columns[0]]) if self._numbers else None
        return float(self.values(np.array([row]))[0]) if known is None else known

    @cached_property
    def _numbers(self) -> dict[float, float]:
        """The levels of a plain category."""
        plain = self.factors.tolist() == [1.0] and not (self.weekly or self.tolerance)
        return {label: float(number) for number, label in enumerate(self.labels.tolist() * plain)}


@dataclass(frozen=True, eq=False)
class Index:
    """A weighted sum of `lines`, which are functions of earlier columns of Z. Each is 0 in a gap."""

    lines: TermFunctions
    weights: Floats

    def values(self, X: Floats) -> Floats:
        return self.weights @ without_gaps(self.lines.centred(X))

    def value(self, row: list[float]) -> float:
        return float(self.values(np.array([row]))[0])


@dataclass(frozen=True, eq=False)
class Derived:
    """Z has the `n_inputs` columns of X, and then one for each of `parts`."""

    n_inputs: int
    parts: tuple[Warp | Levels | Index, ...]

    def values(self, X: Floats, needed: Container[int] | None = None) -> Floats:
        """Return Z, with 0 in columns that are not `needed`. Training rows have any groups in one more column of X."""
        if X.shape == (1, self.n_inputs):  # Each of NumPy's calls would cost more than all of the arithmetic.
            row = X[0].tolist()
            for place, part in enumerate(self.parts, self.n_inputs):
                row.append(part.value(row) if needed is None or place in needed else 0.0)
            return np.array([row])
        Z = np.zeros((len(X), self.n_inputs + len(self.parts)), order="F")
        Z[:, : self.n_inputs] = X[:, : self.n_inputs]
        for place, part in enumerate(self.parts, self.n_inputs):
            of_groups = isinstance(part, Levels) and not len(part.columns) and X.shape[1] > self.n_inputs
            if needed is None or place in needed:
                Z[:, place] = X[:, -1] if of_groups else part.values(Z)
        return Z

    def behind(self, functions: Iterable[TermFunctions]) -> set[int]:
        """Return the columns of Z that these functions read, themselves or through other columns."""
        found = {int(column) for each in functions for column in (*each.first.columns, *each.second.columns)}
        for place, part in reversed([*enumerate(self.parts, self.n_inputs)]):
            if place in found:
                read = part.lines.first if isinstance(part, Index) else part
                found.update([read.column] if isinstance(read, Warp) else read.columns.tolist())
        return found

    def part(self, place: int) -> Warp | Levels | Index | None:
        """Return what makes this column of Z, unless it is an input itself."""
        return None if place < self.n_inputs else self.parts[place - self.n_inputs]

    def indices(self) -> dict[int, Index]:
        """Return the columns of Z that are sums over several inputs."""
        return {
            place: part for place, part in enumerate(self.parts, self.n_inputs) if isinstance(part, Index)
        }

    def places(self) -> list[list[int]]:
        """Return, for each input, the columns of Z that depend on it alone."""
        found = [[column] for column in range(self.n_inputs)]
        sources = dict(enumerate(found))
        for place, part in enumerate(self.parts, self.n_inputs):
            read = [part.column] if isinstance(part, Warp) else [*getattr(part, "columns", ())]
            if len(read) == 1 and read[0] in sources:
                sources[place] = sources[read[0]]
                sources[place].append(place)
        return found
