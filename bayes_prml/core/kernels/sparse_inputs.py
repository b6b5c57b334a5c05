"""Kernels between sparse rows. The work follows the inputs that two rows share, and not the number of inputs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled
from bayes_prml.core.kernels.functions import Kernel
from bayes_prml.core.sparse_rows import SparseRows


class Side(NamedTuple):
    """Sparse rows with γ folded in, and each row's distance from the origin."""

    starts: Ints
    columns: Ints
    values: Floats
    sizes: Floats

    @classmethod
    def of(cls, X: SparseRows, name: str, gamma: float | Floats) -> "Side":
        starts, columns, values = X.arrays()
        own = gamma[columns] if isinstance(gamma, np.ndarray) else gamma
        values = values * (1.0 if name == "linear" else own if name == "laplacian" else np.sqrt(own))
        with np.errstate(over="ignore"):
            parts = np.abs(values) if name == "laplacian" else values**2
        sizes = np.bincount(np.repeat(np.arange(len(X)), np.diff(starts)), parts, len(X))
        return cls(starts, columns, values, sizes.astype(np.float64))


@dataclass(frozen=True)
class Sparse(Kernel):
    """A named kernel between two sparse matrices. Its points are their row numbers, as for a `Lookup`."""

    name: str
    degree: int
    coef0: float
    n_inputs: int
    left: Side
    right: Side

    def formula(self, X: Floats, Y: Floats) -> Floats:
        rows, others, absolute = X[:, 0].astype(np.intp), Y[:, 0].astype(np.intp), self.name == "laplacian"
        sums = _overlaps(self.left, rows, self.right, others, self.n_inputs, absolute)
        match self.name:
            case "linear":
                return sums
            case "poly":
                return (sums + self.coef0) ** self.degree
            case "sigmoid":
                return np.asarray(np.tanh(sums + self.coef0))
        sums *= 2
        sums -= np.add.outer(self.left.sizes[rows], self.right.sizes[others])
        return np.asarray(np.exp(np.clip(sums, -138.0, 0.0, out=sums), out=sums))  # 1e-60, as for dense rows

    def transposed(self) -> Kernel:
        return replace(self, left=self.right, right=self.left)


@compiled
def _overlaps(left: Side, rows: Ints, right: Side, others: Ints, n_inputs: int, absolute: bool) -> Floats:
    """Return Σ xy for each pair of rows or, if `absolute`, Σ (|x| + |y| − |x − y|) / 2. Both are 0 where x or y is."""
    slots, starts, owners, values = _by_column(right, others, n_inputs)
    out = np.zeros((len(rows), len(others)))
    for i in range(len(rows)):
        sums = out[i]
        for a in range(left.starts[rows[i]], left.starts[rows[i] + 1]):
            x, slot = left.values[a], slots[left.columns[a]]
            if absolute:
                for b in range(starts[slot], starts[slot + 1]):
                    sums[owners[b]] += min(abs(x), abs(values[b])) * ((x > 0) == (values[b] > 0))
            else:
                for b in range(starts[slot], starts[slot + 1]):
                    sums[owners[b]] += x * values[b]
    return out


@compiled
def _by_column(side: Side, rows: Ints, n_inputs: int) -> tuple[Ints, Ints, Ints, Floats]:
    """Sort these rows' values by column. Each column in use gets a slot, and all the others share the empty slot 0."""
    total = (side.starts[rows + 1] - side.starts[rows]).sum()
    slots, starts, used = np.zeros(n_inputs, np.int32), np.zeros(total + 2, np.intp), 0
    for row in rows:
        for a in range(side.starts[row], side.starts[row + 1]):
            if not slots[side.columns[a]]:
                used += 1
                slots[side.columns[a]] = used
            starts[slots[side.columns[a]] + 1] += 1
    starts = np.cumsum(starts[: used + 2])
    owners, values, free = np.empty(total, np.intp), np.empty(total), starts.copy()
    for position in range(len(rows)):
        for a in range(side.starts[rows[position]], side.starts[rows[position] + 1]):
            slot = slots[side.columns[a]]
            owners[free[slot]], values[free[slot]] = position, side.values[a]
            free[slot] += 1
    return slots, starts, owners, values  # type: ignore[return-value]
