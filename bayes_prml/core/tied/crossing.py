"""Finds the cells that matter in a large table, and fits their effects to what the other terms leave.

A term of cells may have tens of thousands of weights. Given the terms before it they are independent, so each needs
only two sums. The sample chooses the inputs, by how well a cell's other rows predict each of its rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from operator import add
from typing import cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.progress import announce
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.staged.rows import LocalRows, Rows, Total
from bayes_prml.core.tied.cells import CellEffects, cell_numbers, count_cells, places_on, strides
from bayes_prml.core.tied.derived import Levels
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.leftovers import Leftovers, OfAmounts, OfTwoClasses
from bayes_prml.core.tied.passes import scaled
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.table import SAMPLE_ROWS, Table
from bayes_prml.core.workers import Workers

_MOST_TERMS, _MOST_AXES, _MOST_CELLS = 4, 16, 2**17
# The precisions of a cell's effect under which candidates are compared, in those of an average row.
_RIDGES = np.array([0.5, 4.0, 32.0, 256.0])
# A term must lower the deviance of left-out rows by this share, and by so many standard errors.
_LEAST_GAIN, _SURE = 0.0025, 3.0
_ROUNDS = 30  # of the prior and the noise in turn
# Newton's steps in log odds are held within the first, and end once all are under so many deviations.
_LONGEST_STEP, _SETTLED, _MOST_PASSES = 1.5, 1e-4, 30
_LEAST_NOISE = 1e-6  # as a share of what it was without cells
_FEWEST_ROWS = 1.5  # A cell of one row would tell that row's target.
_FEWEST_CELLS = 10  # Fewer would not show how a new one scatters.

Axes = tuple[Levels, ...]


def with_cells(model: SparseModel, spec: TiedSpec, table: Table, rows: Rows, workers: Workers) -> SparseModel:
    """Add terms of cells to a model of Gaussian noise or of two classes, one at a time, for as long as one gains."""
    observed, functions = table.observed, cast(TiedFunctions, model.functions[1])
    sums = _Sums(model, spec.response, table.copies, {} if isinstance(rows, LocalRows) else None)
    # The rows are in order, and copies of one are left out together. Without its copies, a class would leave the other.
    first = np.diff(observed.row, prepend=-1) != 0
    if sums.kind.is_gaussian:
        first[1:] |= np.diff(observed.y) != 0
    if len(X := observed.X[first]) <= SAMPLE_ROWS or not (axes := _axes(X, table.columns, functions)):
        return model
    own = sums.of_rows(observed.as_data(), workers).merged(np.flatnonzero(first))
    # A weight may be a survey's, or count copies. Either way its row shows the cell's effect only once (Kish 1965).
    design_effect = float(own.weights @ own.weights / own.weights.sum())
    own, sums = (
        replace(own, weights=own.weights / design_effect),
        replace(sums, copies=table.copies * design_effect),
    )
    sample = start = _Sample({axis: places_on(axis, X) for axis in axes}, own, own, np.zeros(len(X)))
    found = tuple[CellEffects, ...]()
    while len(found) < _MOST_TERMS and (chosen := sample.best([*_candidates(axes, found)], workers)):
        announce(f"Pass over the rows for the cells, term {len(found) + 1}")
        fitted = _term(
            chosen, partial(sums.of_cells, chosen, found), rows, sample, start.left_out.deviance / len(X)
        )
        if fitted is None:
            break
        term, sample = fitted
        found += (replace(term, design_effect=design_effect),)
    if not found:
        return model
    # The scale suited errors whose tails may have been the cells' effects, or log odds that those had diluted.
    before, after = (each.error_scale() if spec.calibrated else 1.0 for each in (start, sample))
    return replace(_recorded(model, functions, found), error_scale=model.error_scale * after / before)


def _term(
    axes: Axes, sums_at: Callable[[Floats, Data], Total], rows: Rows, sample: "_Sample", at_first: float
) -> tuple[CellEffects, "_Sample"] | None:
    """Find the effects by Newton's method, whose first step is exact under Gaussian noise."""
    effects = np.zeros(count_cells(axes))
    for _ in range(_MOST_PASSES):
        totals = rows.reduce(partial(sums_at, effects), add).value.reshape(3, -1) * _on_all_axes(axes)
        if np.count_nonzero(totals[0] >= _FEWEST_ROWS) < _FEWEST_CELLS:
            return None
        term, after = _fitted(axes, totals, effects, sample, at_first)
        steps = term.means - effects[term.numbers]
        if sample.own.is_gaussian or np.all(steps**2 < _SETTLED**2 * term.variances):
            break
        effects[term.numbers] += np.clip(steps, -_LONGEST_STEP, _LONGEST_STEP)
    return (term, after) if term.freedom > 1 else None


def _fitted(
    axes: Axes, totals: Floats, effects: Floats, sample: "_Sample", at_first: float
) -> tuple[CellEffects, "_Sample"]:
    """Return the term and the sample after it, given each cell's `Leftovers.sums` around these `effects`.

    The prior is that of (7.87). Any noise is what the left-out errors show, beside their mean square `at_first`.
    """
    numbers, kept, cases = sample.numbers(axes), np.flatnonzero(totals[0] >= _FEWEST_ROWS), sample.left_out
    others = totals[:, numbers] - sample.own.sums(effects[numbers])
    ridge, left = float(cases.curvatures.mean()), sample.noise
    for _ in range(_ROUNDS):
        shifts, doubts = _posterior(others, ridge)
        if cases.is_gaussian:
            stated = at_first * (sample.variances + left * (1 / cases.curvatures + doubts))
            ratio = np.mean((cases.y - cases.outputs - shifts) ** 2 / stated)
            left = float(np.clip(left * ratio, _LEAST_NOISE, sample.noise))
        means, variances = _posterior(totals[:, kept], ridge)
        prior, ridge = left / ridge, left * float(totals[1, kept] @ variances / (means @ means))
    size = float(np.sqrt(np.average(means**2, weights=totals[0, kept])))
    term = CellEffects(axes, kept, means, left * variances, prior, left, size)
    own = sample.own.moved(term.table[0, numbers])
    return term, _Sample(sample.places, own, cases.moved(shifts), sample.variances + left * doubts, left)


def without_cells(model: SparseModel) -> SparseModel:
    """Return a model that predicts for a cell without any effect. The cells of amounts are a part of its noise."""
    functions = cast(TiedFunctions, model.functions[1])
    if not functions.cells:
        return model
    last = functions.cells[-1]
    blank = replace(last, means=0 * last.means, variances=0 * last.means, prior=0.0)
    return replace(
        model,
        functions=(model.functions[0], replace(functions, cells=(blank,))),
        parameters=_with_noise_times(model, 1 / last.noise_left),
    )


def _with_noise_times(model: SparseModel, ratio: float) -> dict[str, float]:
    return model.parameters | (
        {"noise_precision": model.noise_precision / ratio} if model.noise_precision else {}
    )


@dataclass(frozen=True, eq=False)
class _Sums:
    """What the rows say of the cells, after the other terms of the `model`."""

    model: SparseModel
    response: Response
    copies: float  # divides the weights
    # Rows that are in memory anyway keep `of_rows` from one pass to the next, by the number of each block's first.
    kept: dict[int, Leftovers] | None

    @property
    def kind(self) -> type[Leftovers]:
        return OfAmounts if self.response.classes is None else OfTwoClasses

    def of_rows(self, rows: Data, workers: Workers) -> Leftovers:
        model, observed = self.model, scaled(self.response, Observations.of(rows, merged=False), self.copies)
        both = np.array([model.all_weights[0], model.all_weights[0] if model.pilot is None else model.pilot])
        outputs, pilot = both[:, :1] + model.functions[1].combine(both[:, 1:], rows.X, workers)
        levels = np.full(len(rows), model.noise_precision or 1.0)
        if model.noise is not None:
            levels /= model.noise.mean(np.column_stack([rows.X, pilot]), workers)
        return self.kind(observed.weights, observed.y, outputs, levels)

    def of_cells(self, axes: Axes, earlier: tuple[CellEffects, ...], effects: Floats, block: Data) -> Total:
        """Add up `Leftovers.sums` in each cell, after the `earlier` terms too."""
        kept = {} if self.kept is None else self.kept
        if not len(block := block[block.weights > 0]):
            return Total(np.zeros(3 * len(effects)))
        if (first := int(block.numbers[0])) not in kept:
            kept[first] = self.of_rows(block, Workers())
        numbers = cell_numbers(axes, block.X)
        sums = kept[first].moved(sum(each.moments(block.X)[0] for each in earlier)).sums(effects[numbers])
        return Total(np.concatenate([np.bincount(numbers, each, len(effects)) for each in sums]))


@dataclass(frozen=True, eq=False)
class _Sample:
    """The sample's different cases, as the cells so far fit them, and as those would if each case were left out."""

    places: dict[Levels, Ints]
    own: Leftovers
    left_out: Leftovers
    variances: Floats  # of the cells' effects, without the case itself
    noise: float = 1.0  # the share of its variance that the cells have left

    def numbers(self, axes: Axes) -> Ints:
        return np.asarray(strides(axes) @ [self.places[axis] for axis in axes])

    def error_scale(self) -> float:
        return self.left_out.error_scale(self.variances, self.noise)

    def best(self, candidates: list[Axes], workers: Workers) -> Axes | None:
        """Return the axes that gain most, if they gain enough."""
        cases = self.left_out
        if (
            not (sure := workers.each(partial(self._sure_gain, cases.tame_slopes), candidates))
            or max(sure) <= 0
        ):
            return None
        gain = self._gains(cases.slopes, chosen := candidates[int(np.argmax(sure))]).sum(axis=1).max()
        return chosen if gain > _LEAST_GAIN * cases.deviance else None

    def _sure_gain(self, slopes: Floats, axes: Axes) -> float:
        """Two rows of a cell each gain from the other, which doubles the variance of the sum."""
        gains = self._gains(slopes, axes)
        return float(np.max(gains.sum(axis=1) - _SURE * np.sqrt(2 * np.einsum("kn,kn->k", gains, gains))))

    def _gains(self, slopes: Floats, axes: Axes) -> Floats:
        """Return by how much each row's deviance falls, to second order, for each of the ridges."""
        numbers, curvatures = self.numbers(axes), self.left_out.curvatures
        others, pull = (np.bincount(numbers, each)[numbers] - each for each in (curvatures, slopes))
        known = np.all([self.places[axis] > 0 for axis in axes], axis=0)
        effects = pull * known / (others + _RIDGES[:, None] * curvatures.mean())
        return np.asarray(effects * (2 * slopes - curvatures * effects))


def _posterior(sums: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Return (7.82) and (7.83) for one weight, from `Leftovers.sums`. A cell of too few rows keeps its prior."""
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
        parameters=_with_noise_times(model, found[-1].noise_left),
    )
