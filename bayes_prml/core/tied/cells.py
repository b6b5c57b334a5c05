"""A random effect for each combination of a few inputs' values, such as each day or each shop in each month."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.tied.derived import NEW, Levels


def count_cells(axes: Sequence[Levels]) -> int:
    """Each axis has one more place than labels, for gaps and new values."""
    return prod(len(axis.labels) + 1 for axis in axes)


def strides(axes: Sequence[Levels]) -> Ints:
    return np.array([count_cells(axes[:k]) for k in range(len(axes))])


def places_on(axis: Levels, X: Floats) -> Ints:
    """Count the labels from 1. A gap and a new value are 0."""
    return (np.fmax(axis.values(X), NEW) + 1).astype(np.intp)


def cell_numbers(axes: Sequence[Levels], X: Floats) -> Ints:
    return np.asarray(strides(axes) @ [places_on(axis, X) for axis in axes])


@dataclass(frozen=True, eq=False)
class CellEffects:
    """The posterior of the cells with these `numbers`. Any other cell has the mean 0 and the `prior` variance."""

    axes: tuple[Levels, ...]
    numbers: Ints
    means: Floats
    variances: Floats
    prior: float
    noise_left: float  # the share of the noise's variance that remains after this term and the earlier ones
    size: float  # the deviation of the effect over the training rows
    design_effect: float = 1.0  # what the rows' weights were divided by, since they were uneven

    @property
    def inputs(self) -> tuple[int, ...]:
        return tuple(int(axis.columns[0]) for axis in self.axes)

    @property
    def freedom(self) -> float:
        """Σγ of (7.89)."""
        return float(np.sum(1 - self.variances / self.prior))

    def moments(self, X: Floats) -> Floats:
        """Return the mean and the variance at each row, shape (2, n)."""
        return self.table[:, cell_numbers(self.axes, X)]

    @cached_property
    def table(self) -> Floats:
        """The mean and the variance of every cell, by its number."""
        table = np.repeat([[0.0], [self.prior]], count_cells(self.axes), axis=1)
        table[:, self.numbers] = self.means, self.variances
        return table
