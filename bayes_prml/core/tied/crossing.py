"""Finds the cells that matter in a large table, and fits their effects to what the other terms leave.

A term of cells may have tens of thousands of weights. Given the terms before it they are independent, so each needs
only two sums. The sample chooses the inputs, by how well a cell's other rows predict each of its rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from operator import add
from typing import cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.data import Data
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.calibration import factor_on_errors
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.staged.rows import LocalRows, Rows, Total, blocks
from bayes_prml.core.tied.cells import CellEffects, cell_numbers, count_cells, places_on, strides
from bayes_prml.core.tied.derived import Levels
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.table import SAMPLE_ROWS, Table
from bayes_prml.core.transforms import TRANSFORMS
from bayes_prml.core.workers import Workers

_MOST_TERMS, _MOST_AXES, _MOST_CELLS = 4, 16, 2**17
# The precisions of a cell's effect under which candidates are compared, in those of an average row.
_RIDGES = np.array([0.5, 4.0, 32.0, 256.0])
# A term must lower the squares of the left-out errors by this share, and by so many standard errors.
_LEAST_GAIN, _SURE = 0.0025, 3.0
_FAR = 3.0  # In the choice of the inputs, no error counts for more than this many deviations.
_ROUNDS = 30  # of the prior and the noise in turn
_LEAST_NOISE = 1e-6  # as a share of what it was without cells
_FEWEST_ROWS = 1.5  # A cell of one row would tell that row's target.
_FEWEST_CELLS = 10  # Fewer would not show how a new one scatters.

Axes = tuple[Levels, ...]


def with_cells(
    model: SparseModel, table: Table, rows: Rows, workers: Workers, *, calibrated: bool
) -> SparseModel:
    """Add terms of cells to a model with Gaussian noise, one at a time, for as long as one gains."""
    observed, functions = table.observed, cast(TiedFunctions, model.functions[1])
    # The rows are in order, and copies of one are left out together.
    first = np.r_[True, (np.diff(observed.row) != 0) | (np.diff(observed.y) != 0)]
    if len(X := observed.X[first]) <= SAMPLE_ROWS or not (axes := _axes(X, table.columns, functions)):
        return model
    # A weight may be a survey's, or count copies. Either way its row shows the cell's effect only once (Kish 1965).
    weights = np.add.reduceat(observed.weights, np.flatnonzero(first)) / table.copies
    design_effect = float(weights @ weights / weights.sum())
    sums = _Sums(model, table.copies * design_effect, {} if isinstance(rows, LocalRows) else None)
    of_rows = np.hstack(workers.each(sums.of_rows, [*blocks(observed.as_data())]))
    own_sums = np.add.reduceat(of_rows, np.flatnonzero(first), axis=1)
    sample = start = _Sample(
        {axis: places_on(axis, X) for axis in axes}, own_sums[1], own_sums[2] / own_sums[1], 0 * own_sums[1]
    )
    found = tuple[CellEffects, ...]()
    while len(found) < _MOST_TERMS and (chosen := sample.best([*_candidates(axes, found)], workers)):
        announce(f"Pass over the rows for the cells, term {len(found) + 1}")
        totals = rows.reduce(partial(sums.of_cells, chosen, found), add).value.reshape(3, -1) * _on_all_axes(
            chosen
        )
        if np.count_nonzero(totals[0] >= _FEWEST_ROWS) < _FEWEST_CELLS:
            break
        term, sample = _fitted(chosen, totals, own_sums, sample, start.squares.mean())
        own_sums = own_sums - np.outer([0, 0, 1], own_sums[1] * term.moments(X)[0])
        found += (replace(term, design_effect=design_effect),)
    if not found:
        return model
    # The factor on the error bars suited errors whose tails may have been the cells' effects.
    before, after = (each.factor(own_sums[0]) if calibrated else 1.0 for each in (start, sample))
    return replace(_recorded(model, functions, found), error_scale=model.error_scale * after / before)


def _fitted(
    axes: Axes, totals: Floats, own_sums: Floats, sample: "_Sample", at_first: float
) -> tuple[CellEffects, "_Sample"]:
    """Return the term and the sample after it, given the `_Sums` of each cell and of each sampled case.

    The prior is that of (7.87). The noise is what the left-out errors show, beside their mean square `at_first`.
    """
    own, kept = sample.numbers(axes), np.flatnonzero(totals[0] >= _FEWEST_ROWS)
    others, ridge, left = totals[:, own] - own_sums, float(sample.precisions.mean()), sample.noise
    for _ in range(_ROUNDS):
        shifts, doubts = _posterior(others, ridge)
        stated = at_first * (sample.variances + left * (1 / sample.precisions + doubts))
        left = float(
            np.clip(left * np.mean((sample.errors - shifts) ** 2 / stated), _LEAST_NOISE, sample.noise)
        )
        means, variances = _posterior(totals[:, kept], ridge)
        prior, ridge = left / ridge, left * float(totals[1, kept] @ variances / (means @ means))
    size = float(np.sqrt(np.average(means**2, weights=totals[0, kept])))
    after = replace(
        sample, errors=sample.errors - shifts, variances=sample.variances + left * doubts, noise=left
    )
    return CellEffects(axes, kept, means, left * variances, prior, left, size), after


def without_cells(model: SparseModel) -> SparseModel:
    """Return a model that predicts as it did before it had cells, when they were a part of the noise."""
    functions = cast(TiedFunctions, model.functions[1])
    if not functions.cells:
        return model
    last = functions.cells[-1]
    blank = replace(last, means=0 * last.means, variances=0 * last.means, prior=0.0)
    return replace(
        model,
        functions=(model.functions[0], replace(functions, cells=(blank,))),
        parameters=model.parameters
        | {"noise_precision": model.parameters["noise_precision"] * last.noise_left},
    )


@dataclass(frozen=True, eq=False)
class _Sums:
    """What the rows say of the cells, after the other terms of the `model`."""

    model: SparseModel
    copies: float  # divides the weights
    # Rows that are in memory anyway keep `of_rows` from one pass to the next, by the number of each block's first.
    kept: dict[int, Floats] | None

    def of_rows(self, block: Data) -> Floats:
        """Return each row's weight, its precision, and that times its error, shape (3, n)."""
        model, X, weights = self.model, block.X, block.weights / self.copies
        both = np.array([model.all_weights[0], model.all_weights[0] if model.pilot is None else model.pilot])
        outputs, pilot = both[:, :1] + model.functions[1].combine(both[:, 1:], X, Workers())
        precisions = weights * model.parameters["noise_precision"]
        if model.noise is not None:
            precisions /= model.noise.mean(np.column_stack([X, pilot]), Workers())
        return np.array(
            [weights, precisions, precisions * (TRANSFORMS[model.transform].forward(block.y) - outputs)]
        )

    def of_cells(self, axes: Axes, earlier: tuple[CellEffects, ...], block: Data) -> Total:
        """Add those up in each cell, with the `earlier` terms taken off the errors."""
        kept, count = {} if self.kept is None else self.kept, count_cells(axes)
        if not len(block := block[block.weights > 0]):
            return Total(np.zeros(3 * count))
        if (first := int(block.numbers[0])) not in kept:
            kept[first] = self.of_rows(block)
        (weights, precisions, pulls), numbers = kept[first], cell_numbers(axes, block.X)
        pulls = pulls - precisions * sum(each.moments(block.X)[0] for each in earlier)
        return Total(
            np.concatenate([np.bincount(numbers, each, count) for each in (weights, precisions, pulls)])
        )


@dataclass(frozen=True, eq=False)
class _Sample:
    """The sample's different cases, with the errors that each would have if it were left out of the cells."""

    places: dict[Levels, Ints]
    precisions: Floats
    errors: Floats
    variances: Floats  # of the cells' effects, without the case itself
    noise: float = 1.0  # the share of its variance that the cells have left

    @property
    def squares(self) -> Floats:
        return self.precisions * self.errors**2

    def numbers(self, axes: Axes) -> Ints:
        return np.asarray(strides(axes) @ [self.places[axis] for axis in axes])

    def factor(self, counts: Floats) -> float:
        """Return the factor on the deviations that these errors ask for. Each case stands for so many rows."""
        return factor_on_errors(
            self.errors / np.sqrt(self.variances + self.noise * counts / self.precisions), counts, np.inf
        )

    def best(self, candidates: list[Axes], workers: Workers) -> Axes | None:
        """Return the axes that gain most, if they gain enough."""
        ridges, reach = (
            _RIDGES * self.precisions.mean(),
            _FAR * np.sqrt(self.squares.mean() / self.precisions),
        )
        tame = replace(self, errors=np.clip(self.errors, -reach, reach))
        if not (sure := workers.each(partial(tame._sure_gain, ridges), candidates)) or max(sure) <= 0:
            return None
        gain = self._gains(chosen := candidates[int(np.argmax(sure))], ridges).sum(axis=1).max()
        return chosen if gain > _LEAST_GAIN * self.squares.sum() else None

    def _sure_gain(self, ridges: Floats, axes: Axes) -> float:
        """Two rows of a cell each gain from the other, which doubles the variance of the sum."""
        gains = self._gains(axes, ridges)
        return float(np.max(gains.sum(axis=1) - _SURE * np.sqrt(2 * np.einsum("kn,kn->k", gains, gains))))

    def _gains(self, axes: Axes, ridges: Floats) -> Floats:
        """Return by how much each row's weighted square falls, for each of the ridges."""
        numbers, precisions, pulls = self.numbers(axes), self.precisions, self.precisions * self.errors
        others, pull = (np.bincount(numbers, each)[numbers] - each for each in (precisions, pulls))
        effects = pull * np.all([self.places[axis] > 0 for axis in axes], axis=0) / (others + ridges[:, None])
        return np.asarray(effects * (2 * pulls - precisions * effects))


def _posterior(sums: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Return (7.82) and (7.83) for one weight, from `_Sums`. A cell of too few rows keeps its prior."""
    _, precisions, pulls = sums * (sums[0] >= _FEWEST_ROWS)
    return pulls / (precisions + ridge), 1 / (precisions + ridge)


def _axes(X: Floats, columns: Ints, functions: TiedFunctions) -> list[Levels]:
    """Return the values that repeat, for the inputs in which most do. The inputs with the largest terms come first."""
    sizes, found = np.zeros(X.shape[1]), []
    for term in (term for term in functions.terms if len(term.inputs) == 1):
        sizes[term.inputs[0]] += term.size**2
    for column in columns[np.argsort(-sizes[columns], kind="stable")]:
        values, counts = np.unique(X[~np.isnan(X[:, column]), column], return_counts=True)
        if len(labels := values[counts > 1]) > 1 and counts[counts > 1].sum() > len(X) / 2:
            found.append(Levels(np.array([column]), np.ones(1), labels, 1e-13 * float(np.abs(labels).max())))
    return found[:_MOST_AXES]


def _candidates(axes: list[Levels], found: tuple[CellEffects, ...]) -> Iterator[Axes]:
    """Yield each input, each pair, and the cells of each earlier term split by one more input."""
    finer = [(*each.axes, axis) for each in found for axis in axes if axis not in each.axes]
    seen = {frozenset(each.axes) for each in found}
    for each in (*combinations(axes, 1), *combinations(axes, 2), *finer):
        if count_cells(each) <= _MOST_CELLS and frozenset(each) not in seen:
            seen.add(frozenset(each))
            yield each


def _on_all_axes(axes: Axes) -> Mask:
    """Mark the cells that have a label on every axis."""
    places = np.unravel_index(
        np.arange(count_cells(axes)), [len(axis.labels) + 1 for axis in axes], order="F"
    )
    return np.asarray(np.all(places, axis=0))


def _recorded(model: SparseModel, functions: TiedFunctions, found: tuple[CellEffects, ...]) -> SparseModel:
    """The effects are one function, whose weight is 1. Their deviation is another, whose weight is 0 ± 1."""
    at, variances = [1 + functions.n_in_terms] * 2, np.array([1e-12, 1.0])
    covariance = np.insert(np.insert(model.covariance, at, 0.0, axis=0), at, 0.0, axis=1)
    covariance[at[0] : at[0] + 2, at[0] : at[0] + 2] = np.diag(variances)
    return replace(
        model,
        functions=(model.functions[0], replace(functions, cells=found)),
        weights=np.insert(model.weights[0], np.subtract(at, 1), [1.0, 0.0])[None],
        alpha=np.insert(model.alpha[0], at, 1 / variances)[None],
        covariance=covariance,
        pilot=None if model.pilot is None else np.insert(model.pilot, at, 0.0),
        parameters=model.parameters
        | {"noise_precision": model.parameters["noise_precision"] / found[-1].noise_left},
    )
