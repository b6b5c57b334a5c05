"""The RBF kernel in compiled tiles of four rows by `WIDTH` columns, from distance to sum in registers.

Both functions take points already multiplied by √(γ / ln 2), so that the kernel is 2^(−‖x − y‖²). Distances
are sums of squared differences, which do not cancel as ‖x‖² − 2xᵀy + ‖y‖² does far from the origin.
"""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled, inlined
from bayes_prml.core.lanes import WIDTH, add_to_exponent, full, load, minimum, multiply_add, store

# (2ᶠ − 1) / f on [−½, ½], highest power first. With it 2ᶠ is right to 1e-15, and 2⁰ is exactly 1.
_SERIES = tuple(
    Chebyshev.interpolate(lambda f: np.expm1(f * np.log(2)) / f, 9, domain=[-0.5, 0.5])
    .convert(kind=Polynomial)
    .coef[::-1]
)
# Adding this rounds a double to a whole number and leaves that number in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
# The kernel stops falling at 1e-60. Products of smaller values would be subnormal, which is very slow.
_FARTHEST = 200.0


@inlined
def _decay(distance: Any) -> Any:
    """Return 2^(−distance) as 2ⁿ 2ᶠ, with n whole and |f| ≤ ½."""
    distance = minimum(distance, _FARTHEST)
    rounded = _ROUNDER - distance
    fraction = (_ROUNDER - rounded) - distance
    series = full(_SERIES[0])
    for power in range(1, len(_SERIES)):
        series = multiply_add(series, fraction, _SERIES[power])
    return add_to_exponent(multiply_add(series, fraction, 1.0), rounded)


@inlined
def _tile(X: Floats, first: int, panel: Floats) -> tuple[Any, Any, Any, Any]:
    """Return the kernel between four rows of X and the panel's points. Past X's end the last row repeats."""
    last = len(X) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    sum0 = sum1 = sum2 = sum3 = full(0.0)
    for k in range(X.shape[1]):
        y = load(panel, k * WIDTH)
        d0, d1, d2, d3 = y - X[first, k], y - X[second, k], y - X[third, k], y - X[fourth, k]
        sum0, sum1 = multiply_add(d0, d0, sum0), multiply_add(d1, d1, sum1)
        sum2, sum3 = multiply_add(d2, d2, sum2), multiply_add(d3, d3, sum3)
    return _decay(sum0), _decay(sum1), _decay(sum2), _decay(sum3)


@compiled
def _panels(Y: Floats) -> Floats:
    """Regroup points as (panel, input, lane), padded with zeros and aligned to cache lines."""
    count, inputs = -(-len(Y) // WIDTH), Y.shape[1]
    memory = np.zeros(count * inputs * WIDTH + 8)
    skip = np.intp(-np.intp(memory.ctypes.data) % 64 // 8)
    panels = memory[skip : skip + count * inputs * WIDTH].reshape((count, inputs, WIDTH))
    for j in range(len(Y)):
        for k in range(inputs):
            panels[j // WIDTH, k, j % WIDTH] = Y[j, k]
    return panels


@compiled
def fill(X: Floats, Y: Floats, out: Floats) -> None:
    """Write the kernel between X (n, d) and Y (m, d) into the C-contiguous `out` (n, m)."""
    panels, spare = _panels(Y), np.empty(WIDTH)
    rows, columns = len(X), len(Y)
    for band in range(0, rows, 16):  # Few enough rows that writing them stays sequential.
        for p in range(len(panels)):
            panel, start = panels[p], p * WIDTH
            for first in range(band, min(band + 16, rows), 4):
                tile = _tile(X, first, panel)
                if first + 4 <= rows and start + WIDTH <= columns:
                    store(out, first * columns + start, tile[0])
                    store(out, (first + 1) * columns + start, tile[1])
                    store(out, (first + 2) * columns + start, tile[2])
                    store(out, (first + 3) * columns + start, tile[3])
                    continue
                for i in range(min(4, rows - first)):
                    store(spare, 0, tile[i])
                    for j in range(min(WIDTH, columns - start)):
                        out[first + i, start + j] = spare[j]


@compiled
def combine(weights: Floats, X: Floats, Y: Floats) -> Floats:
    """Return Σᵢ weightsᵢ k(xᵢ, y) for each row y of Y, without storing the kernel."""
    panels = _panels(Y)
    sums, padded = np.zeros(len(panels) * WIDTH), np.zeros(len(X) + 3)
    for i in range(len(X)):
        padded[i] = weights[i]
    for band in range(0, len(X), 256):  # Few enough rows to stay in the cache.
        for p in range(len(panels)):
            panel, total = panels[p], load(sums, p * WIDTH)
            for first in range(band, min(band + 256, len(X)), 4):
                k0, k1, k2, k3 = _tile(X, first, panel)
                total = multiply_add(k1, padded[first + 1], multiply_add(k0, padded[first], total))
                total = multiply_add(k3, padded[first + 3], multiply_add(k2, padded[first + 2], total))
            store(sums, p * WIDTH, total)
    return sums[: len(Y)]
