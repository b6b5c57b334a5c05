"""Makes the output rise or fall with some inputs, at every row and for every value.

Such an input stays off the joint surface, and all its functions are broken lines, alone or times a function of one
other input. So the output's slope is the same all along each segment between two kinks, and is least at a kink of
each other input. A ridge need only rise along its index.

Those are finitely many linear constraints, and the weights are the most probable that meet them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.optimize import nnls

from bayes_prml.core.arrays import Floats, Ints, covariance_root
from bayes_prml.core.sparse.model import Monotone, SparseModel
from bayes_prml.core.terms.factors import ONE, TermFunctions
from bayes_prml.core.tied.derived import Derived, Levels, Warp
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.surface import without_gaps

# Each rise is at least this many of its posterior deviations, so that rounding cannot turn it into a fall.
_MARGIN = 1e-7
_MOST_ROUNDS = 500


@dataclass(frozen=True, eq=False)
class Rises:
    """How much some functions rise along each segment of one input, shape (segments, places, functions).

    The places are those of one other input. An input's own functions have a single one.
    """

    functions: Ints
    values: Floats

    def least(self, weights: Floats) -> Floats:
        """Return the functions' rises where their sum is least, shape (segments, functions)."""
        return np.asarray(
            self.values[np.arange(len(self.values)), (self.values @ weights[self.functions]).argmin(axis=1)]
        )


def constrained(model: SparseModel, directions: Mapping[int, int], X: Floats) -> tuple[SparseModel, float]:
    """Return the model, and the mean square by which its output moved at the rows X.

    The covariance stays that of the free model: a monotone truth is no farther from the new weights than from the old.
    """
    functions, free = cast(TiedFunctions, model.functions[1]), np.r_[model.intercept, model.weights[0]]
    root = covariance_root(model.covariance)
    inputs = [[*_rises(functions, *each)] for each in directions.items()]
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if term.kind == "ridge":  # Each of its ramps must rise.
            inputs.append([Rises(np.arange(span.start, span.stop), np.eye(term.count)[:, None])])
    move = root @ _shortest_move(free[1:], root[1:], inputs)
    phi = np.vstack([np.ones(len(X)), functions.of_terms(functions.derived.values(X))])
    monotone = Monotone(dict(directions), free)
    moved = replace(model, weights=(free + move)[None, 1:], intercept=(free + move)[:1], monotone=monotone)
    return moved, float(np.mean(np.square(move @ phi)))


def _shortest_move(weights: Floats, root: Floats, inputs: list[list[Rises]]) -> Floats:
    """Return the shortest z for which `weights` + `root` z meets every constraint, by adding the worst ones in turn.

    Each round is a least-distance problem, which Lawson and Hanson (1974) reduce to non-negative least squares.
    """
    z, cuts = np.zeros(root.shape[1]), np.empty((0, root.shape[1] + 1))
    for _ in range(_MOST_ROUNDS):
        rows = np.vstack(
            [np.empty((0, len(weights))), *(_worst(each, weights + root @ z) for each in inputs if each)]
        )
        rows = rows[rows.any(axis=1)]
        rows /= np.linalg.norm(rows @ root, axis=1, keepdims=True)
        if not len(rows := rows[rows @ (weights + root @ z) < 0]):
            return z
        cuts = np.vstack([cuts, np.column_stack([rows @ root, _MARGIN - rows @ weights])])
        # In units of the greatest shortfall, the residual's last entry keeps its digits.
        unit = np.r_[np.ones(len(z)), max(float(np.linalg.norm(z)), float(cuts[:, -1].max()))]
        last = np.arange(len(unit)) == len(z)
        multipliers = nnls((cuts / unit).T, last.astype(float), maxiter=50 * len(cuts) + 100)[0]
        residual = multipliers @ (cuts / unit) - last
        z, cuts = (
            -unit[-1] * residual[:-1] / residual[-1],
            cuts[(multipliers > 0) | (np.arange(len(cuts))[::-1] < 400)],
        )
    raise ValueError(
        "The monotone constraints could not be met. Constrain fewer inputs, or leave out the interactions."
    )


def _worst(parts: list[Rises], weights: Floats) -> Floats:
    rows = np.zeros((len(parts[0].values), len(weights)))
    for part in parts:
        rows[:, part.functions] = part.least(weights)
    return rows


def _rises(functions: TiedFunctions, column: int, direction: int) -> Iterator[Rises]:
    by_partner, derived = defaultdict[int, list[int]](list), functions.derived
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if column in term.inputs and term.kind not in ("gaps", "ridge"):
            by_partner[next((k for k in term.inputs if k != column), column)] += range(span.start, span.stop)
    if not by_partner:
        return
    grid = _kinks(derived, functions.effects[np.concatenate([*by_partner.values()])], column)
    for partner, own in ((partner, np.array(own)) for partner, own in by_partner.items()):
        places = [0.0] if partner == column else [*_kinks(derived, functions.effects[own], partner), np.nan]
        X = np.zeros((len(grid), len(places), derived.n_inputs))
        X[..., partner] = places
        X[..., column] = grid[:, None]
        values = without_gaps(functions.effects[own].centred(derived.values(X.reshape(-1, derived.n_inputs))))
        values = (values.T * functions.gains[own]).reshape(len(grid), len(places), -1)
        yield Rises(own, direction * np.diff(values, axis=0))


def _kinks(derived: Derived, functions: TermFunctions, column: int) -> Floats:
    """Return the values of an input at which these functions bend, or its labels, and one more beyond each end."""
    found = list[float]()
    for factor in (factor for term in functions.listed() for factor in term if factor.shape != ONE):
        part = derived.part(factor.column)
        if isinstance(part, Warp) and part.column == column:
            found += part.knots.tolist()
        elif isinstance(part, Levels) and column in part.columns:
            found += part.labels.tolist()
        elif factor.column == column:
            found += (
                [factor.low, factor.high]
                if np.isfinite(factor.low)
                else [factor.location, factor.location + factor.scale]
            )
    kinks = np.unique(found)
    return np.asarray(np.r_[kinks[0] - np.ptp(kinks), kinks, kinks[-1] + np.ptp(kinks)])
