"""The formulas of the basis functions of a model with tied precisions, whose inputs may have gaps."""

from dataclasses import replace

import numpy as np

from bayes_prml.core.terms.factors import ONE, Factors, TermFunctions
from bayes_prml.core.tied.cells import CellEffects, strides
from bayes_prml.core.tied.derived import NEW, Derived, Index, Levels, Warp
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.surface import PROFILES, Surface
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value
from bayes_prml.exports.functions import term_values
from bayes_prml.exports.symbols import Symbols, formula


def tied_values(functions: TiedFunctions, x: Value) -> Value:
    """Return what `TiedFunctions.centred` does."""
    z, surface = _Columns(functions.derived, x), functions.surface
    effects = (
        z.values(functions.effects) * f.per_entry("gains", functions.gains)
        if len(functions.gains)
        else f.constant("", [])
    )
    parts = [effects.step("effects", "The functions of one or two inputs.")]
    if surface is not None:
        parts.append(whitened := _surface(surface, z.values(surface.coordinates).step("coordinates")))
    if functions.cells:
        means, variances = (
            f.total(f.join(*each)) for each in zip(*map(z.cell, functions.cells), strict=True)
        )
        parts += [
            means.step("cells", "The effects of the row's cells."),
            f.sqrt(variances).step("cell_deviation"),
        ]
    if surface is not None:
        parts.append(f.sqrt(f.maximum(1 - f.total(f.square(whitened)) - functions.usual_remainder, 0.0)))
    note = "Functions that are 0 unless the row has a gap, a new level or a value beyond the training range."
    return f.join(*parts, z.values(functions.unseen).step("unseen", note))


class _Columns:
    """The columns of Z, each of which is stated only if some function reads it."""

    def __init__(self, derived: Derived, x: Value) -> None:
        self._derived, self._x, self._stated = derived, x, dict[int, Value]()

    def values(self, functions: TermFunctions) -> Value:
        """Return the functions less their means, and 0 in a gap."""
        if not len(functions.means):
            return f.constant("", [])
        sides = functions.first, functions.second
        read = np.unique(np.concatenate([side.columns[side.shapes != ONE] for side in sides]))
        made = read[read >= self._derived.n_inputs]
        z = f.join(self._x, *map(self._column, made.tolist())).step("z")

        def renumbered(side: Factors) -> Factors:
            own = self._derived.n_inputs + np.searchsorted(made, side.columns)
            return replace(side, columns=np.where(side.columns < self._derived.n_inputs, side.columns, own))

        values = term_values(
            TermFunctions(renumbered(sides[0]), renumbered(sides[1]), functions.means), z, gaps=True
        ).step("values")
        return f.if_missing(values, 0, values)

    def cell(self, effects: CellEffects) -> tuple[Value, Value]:
        """Return what `CellEffects.moments` does."""
        places = f.join(*map(self._level, effects.axes)).step("places")
        number = f.total(
            (f.if_missing(places, NEW, places) + 1) * f.constant("strides", strides(effects.axes))
        )
        found = f.position(number.step("cell"), effects.numbers, 0.0).step("known_cell")
        knots = np.arange(NEW, len(effects.numbers))
        return (
            f.interpolated(found, knots, np.r_[0.0, effects.means]).step("cell_mean"),
            f.interpolated(found, knots, np.r_[effects.prior, effects.variances]).step("cell_variance"),
        )

    def _column(self, place: int) -> Value:
        if (part := self._derived.part(place)) is None:
            return self._x[place]
        if place not in self._stated:
            self._stated[place] = (
                f.times("index_weights", part.weights, self.values(part.lines).step("lines")).step("index")
                if isinstance(part, Index)
                else f.interpolated(self._column(part.column), part.knots, part.heights).step("warped")
                if isinstance(part, Warp)
                else self._level(part)
            )
        return self._stated[place]

    def _level(self, levels: Levels) -> Value:
        if not len(levels.columns):
            return f.constant("", NEW)
        key = self._x[levels.columns] * f.per_entry("key_factors", levels.factors)
        key = key if key.size == 1 else f.total(key).step("key")
        found = f.position(
            f.floor(key) - 7 * f.floor(f.floor(key) / 7) if levels.weekly else key,
            levels.labels,
            levels.tolerance,
        )
        return (found if len(levels.columns) == 1 else f.if_missing(key, NEW, found)).step("level")


def _surface(surface: Surface, point: Value) -> Value:
    gamma = f.per_entry("gamma", surface.gamma)
    squares = f.sum_for_rows(
        "centres", surface.centres, lambda centre: gamma * f.square(point - centre)
    ).step("squares")
    kernels = formula(PROFILES[surface.kernel](Symbols.row(squares))[0])
    note = "The joint surface: the kernel to each centre, whitened."
    return f.times("whitener", surface.whitener, kernels.step("kernels")).step("surface", note)
