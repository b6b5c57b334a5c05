"""Sequential minimal optimisation on a small dense problem, with the second-order choice of pair of Fan, Chen
and Lin (2005). The problem and its notation are in `dual`.

Arrays here have a multiple of `WIDTH` entries; the caller pads them with variables whose bounds are both 0.
"""

from typing import Any

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.compiled import compiled, inlined
from bayes_prml.core.simd import (
    WIDTH,
    full,
    largest,
    load,
    maximum,
    minimum,
    multiply_add,
    store,
    where_above,
)

_TURN = 16


@compiled
def offsets(coef: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """Return what ε|c| and the box add to the dual's slope as c rises, and as it falls."""
    rising = -np.inf if coef >= upper else (epsilon if coef < 0 else -epsilon)
    falling = np.inf if coef <= lower else (-epsilon if coef > 0 else epsilon)
    return rising, falling


@compiled
def slopes(
    residual: Floats, coef: Floats, lower: Floats, upper: Floats, epsilon: float
) -> tuple[Floats, Floats]:
    """Return each variable's slope upwards and downwards. At the optimum max(up) ≤ b ≤ min(down)."""
    up, down = np.empty(len(coef)), np.empty(len(coef))
    for n in range(len(coef)):
        rising, falling = offsets(coef[n], lower[n], upper[n], epsilon)
        up[n], down[n] = residual[n] + rising, residual[n] + falling
    return up, down


@inlined
def _position(values: Any, positions: Any) -> tuple[float, int]:
    best = largest(values)
    return best, int(largest(where_above(best, values, 0.0, positions)))


@compiled
def optimise(
    gram: Floats,
    residual: Floats,
    coef: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    tolerance: float,
    max_steps: int,
) -> int:
    """Move pairs of `coef` in place until no pair's slopes differ by more than `tolerance`; count the steps."""
    size = len(coef)
    rising, falling, diagonal, numbers = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    least_curvature = 1e-300  # Rounding, or an indefinite kernel, can leave a pair with none.
    for n in range(size):
        rising[n], falling[n] = offsets(coef[n], lower[n], upper[n], epsilon)
        diagonal[n], numbers[n] = gram[n, n], n
        least_curvature = max(least_curvature, 1e-15 * abs(gram[n, n]))

    i, j, step = 0, 0, 0.0
    for count in range(max_steps + 1):
        # Apply the last step, and find the variable that most wants to rise.
        highest, lowest, where = full(-np.inf), full(np.inf), full(0.0)
        for n in range(0, size, WIDTH):
            moved = multiply_add(load(gram, j * size + n) - load(gram, i * size + n), step, load(residual, n))
            store(residual, n, moved)
            up = moved + load(rising, n)
            where, highest = where_above(up, highest, load(numbers, n), where), maximum(up, highest)
            lowest = minimum(moved + load(falling, n), lowest)
        top, i = _position(highest, where)
        if count == max_steps or not tolerance < top + largest(0.0 - lowest) < 1e100:
            return count

        # Its partner is the one that gains most: (difference of slopes)² / curvature.
        highest, where = full(0.0), full(0.0)
        for n in range(0, size, WIDTH):
            lead = maximum(top - (load(residual, n) + load(falling, n)), 0.0)
            bend = multiply_add(load(gram, i * size + n), -2.0, load(diagonal, n) + diagonal[i])
            gain = lead * lead / maximum(bend, least_curvature)
            where, highest = where_above(gain, highest, load(numbers, n), where), maximum(gain, highest)
        best, j = _position(highest, where)
        if not best > 0:
            return count

        # A step ends at a bound, or at 0, where the slope of ε|c| jumps.
        ceiling, floor = (0.0 if coef[i] < 0 else upper[i]), (0.0 if coef[j] > 0 else lower[j])
        curvature = max(diagonal[i] + diagonal[j] - 2 * gram[i, j], least_curvature)
        step = min((top - residual[j] - falling[j]) / curvature, ceiling - coef[i], coef[j] - floor)
        coef[i] = ceiling if step == ceiling - coef[i] else min(coef[i] + step, ceiling)
        coef[j] = floor if step == coef[j] - floor else max(coef[j] - step, floor)
        rising[i], falling[i] = offsets(coef[i], lower[i], upper[i], epsilon)
        rising[j], falling[j] = offsets(coef[j], lower[j], upper[j], epsilon)
    return max_steps


@compiled
def optimise_sides(
    gram: Floats,
    residual: Floats,
    coef: Floats,
    lower: Floats,
    upper: Floats,
    sides: Mask,
    tolerance: float,
    max_steps: int,
) -> int:
    """Move only pairs on one side, so that each side keeps its sum. The sides take short turns."""
    count, settled, side = 0, 0, True
    while settled < 2 and count < max_steps:
        low, high = np.where(sides == side, lower, coef), np.where(sides == side, upper, coef)
        steps = optimise(gram, residual, coef, low, high, 0.0, tolerance, min(_TURN, max_steps - count))
        count, settled, side = count + steps, 0 if steps else settled + 1, not side
    return count


@compiled
def solve_small(
    gram: Floats, rows: Ints, targets: Floats, lower: Floats, upper: Floats, tolerance: float, max_steps: int
) -> tuple[Floats, Floats, int]:
    """Solve a whole problem with ε = 0 on some `rows` of `gram`; return the coefficients, residuals and steps."""
    count = len(rows)
    size = -(-count // WIDTH) * WIDTH
    part, padded = np.zeros((size, size)), np.zeros((4, size))
    for i in range(count):
        padded[0, i], padded[2, i], padded[3, i] = targets[i], lower[i], upper[i]
        for j in range(count):
            part[i, j] = gram[rows[i], rows[j]]
    steps = optimise(part, padded[0], padded[1], padded[2], padded[3], 0.0, tolerance, max_steps)
    for i in range(count):  # Afresh, free of the rounding of all those steps.
        padded[0, i] = targets[i]
    for i in range(count):
        for j in range(count):
            padded[0, j] -= padded[1, i] * part[i, j]
    return padded[1, :count], padded[0, :count], steps
