"""The rows of a fit, as one record."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Data:
    """Each field has one entry for each row, or is None. Slicing and joining take every field along."""

    X: Floats  # or `SparseRows`
    y: NDArray[Any]  # amounts, or class labels
    weights: Floats  # frequencies; a row of weight 0 counts for nothing
    numbers: Ints  # each row's position in the caller's table
    y_std: Floats | None = None  # each target's known measurement error
    groups: NDArray[Any] | None = None  # rows that share a label are held out together
    exposure: Floats | None = None  # what each target's mean is in proportion to
    censored: Floats | None = None  # +1 where the truth is at least y, −1 where at most y, and else 0

    @classmethod
    def of(cls, X: Any, y: NDArray[Any], weights: Floats | None = None, **more: Any) -> Self:
        """Return a whole table."""
        return cls(X, y, np.ones(len(y)) if weights is None else weights, np.arange(len(y)), **more)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._columns().items()})

    def __add__(self, other: Self) -> Self:
        joined: dict[str, Any] = {
            name: np.concatenate([values, getattr(other, name)]) for name, values in self._columns().items()
        }
        return replace(self, **joined)

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides whether to move a task to its data, or the data to a task."""
        return sum(values.nbytes for values in self._columns().values())

    def _columns(self) -> dict[str, Any]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in found.items() if values is not None}
