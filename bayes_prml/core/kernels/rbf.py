"""The RBF kernel in compiled tiles of four rows by `WIDTH` columns, from distance to sum in registers.

These functions take points already multiplied by √(γ / ln 2), so that the kernel is 2^(−‖x − y‖²).
"""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from bayes_prml.core.arrays import Floats
from bayes_prml.core.compiled import compiled, compiled_sums, inlined
from bayes_prml.core.simd import WIDTH, add_to_exponent, full, load, minimum, multiply_add, store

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
# ‖x‖² − 2xᵀy + ‖y‖² takes half the work of summing squared differences, but cancels. It is used where that pays,
# and only while ‖y‖² is small enough to leave the kernel right to 1e-13.
_MANY_INPUTS = 8
_NEAR_ORIGIN = 100.0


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
def _tile(X: Floats, squares: Floats, first: int, panel: Floats) -> tuple[Any, Any, Any, Any]:
    """Return the kernel between four rows of X and the panel's points. Past X's end the last row repeats."""
    last, inputs = len(X) - 1, X.shape[1]
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    # One of the two loops is empty. An `if` between them makes Numba count references on every tile.
    expanded = panel[inputs, 0] > 0
    own = load(panel, inputs * WIDTH)
    sum0, sum1 = own + expanded * squares[first], own + expanded * squares[second]
    sum2, sum3 = own + expanded * squares[third], own + expanded * squares[fourth]
    for k in range(inputs * expanded):
        y = load(panel, k * WIDTH)
        sum0, sum1 = multiply_add(y, X[first, k], sum0), multiply_add(y, X[second, k], sum1)
        sum2, sum3 = multiply_add(y, X[third, k], sum2), multiply_add(y, X[fourth, k], sum3)
    for k in range(inputs * expanded, inputs):
        y = load(panel, k * WIDTH)
        d0, d1, d2, d3 = y - X[first, k], y - X[second, k], y - X[third, k], y - X[fourth, k]
        sum0, sum1 = multiply_add(d0, d0, sum0), multiply_add(d1, d1, sum1)
        sum2, sum3 = multiply_add(d2, d2, sum2), multiply_add(d3, d3, sum3)
    return _decay(sum0), _decay(sum1), _decay(sum2), _decay(sum3)


@compiled_sums
def _squares(X: Floats) -> Floats:
    squares = np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for k in range(X.shape[1]):
            total += X[i, k] * X[i, k]
        squares[i] = min(total, 1e300)
    return squares


@compiled
def _aligned_zeros(size: int) -> Floats:
    """A vector that straddles cache lines takes twice as long to load."""
    memory = np.zeros(size + 8)
    skip = np.intp(-np.intp(memory.ctypes.data) % 64 // 8)
    return memory[skip : skip + size]


@compiled
def _panels(Y: Floats) -> Floats:
    """Regroup points as (panel, input, point within the panel), padded with zeros, and with one more row.

    A panel holds either −2y with ‖y‖² in that row, or y with 0 there.
    """
    count, inputs, squares = -(-len(Y) // WIDTH), Y.shape[1], _squares(Y)
    panels = _aligned_zeros(count * (inputs + 1) * WIDTH).reshape((count, inputs + 1, WIDTH))
    for p in range(count):
        start, expand = p * WIDTH, inputs >= _MANY_INPUTS
        for j in range(start, min(start + WIDTH, len(Y))):
            expand &= squares[j] < _NEAR_ORIGIN
        for j in range(start, min(start + WIDTH, len(Y))):
            panels[p, inputs, j - start] = max(squares[j], 1e-300) if expand else 0.0
            for k in range(inputs):
                panels[p, k, j - start] = -2 * Y[j, k] if expand else Y[j, k]
    return panels


@compiled
def fill(X: Floats, Y: Floats, out: Floats) -> None:
    """Write the kernel between X (n, d) and Y (m, d) into the C-contiguous `out` (n, m)."""
    panels, squares, spare = _panels(Y), _squares(X), np.empty(WIDTH)
    rows, columns = len(X), len(Y)
    for band in range(0, rows, 16):  # Few enough rows that writing them stays sequential.
        for p in range(len(panels)):
            panel, start = panels[p], p * WIDTH
            for first in range(band, min(band + 16, rows), 4):
                tile = _tile(X, squares, first, panel)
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
    panels, squares = _panels(Y), _squares(X)
    sums, padded = np.zeros(len(panels) * WIDTH), np.zeros(len(X) + 3)
    for i in range(len(X)):
        padded[i] = weights[i]
    for band in range(0, len(X), 256):  # Few enough rows to stay in the cache.
        for p in range(len(panels)):
            panel, total = panels[p], load(sums, p * WIDTH)
            for first in range(band, min(band + 256, len(X)), 4):
                k0, k1, k2, k3 = _tile(X, squares, first, panel)
                total = multiply_add(k1, padded[first + 1], multiply_add(k0, padded[first], total))
                total = multiply_add(k3, padded[first + 3], multiply_add(k2, padded[first + 2], total))
            store(sums, p * WIDTH, total)
    return sums[: len(Y)]


@compiled
def project(weights: Floats, X: Floats, Y: Floats) -> Floats:
    """Return Σᵢ weights[i, c] k(xᵢ, y), shape (len(Y), columns), with k² in place of k in the last column.

    Each kernel value is used for every column while it is still in a register. `weights` is padded with rows of
    zeros to a multiple of four.
    """
    panels, squares, columns = _panels(Y), _squares(X), weights.shape[1]
    out, sums, last = np.empty((len(Y), columns)), _aligned_zeros(columns * WIDTH), columns - 1
    for p in range(len(panels)):
        panel = panels[p]
        for i in range(0, len(X), 4):
            k0, k1, k2, k3 = _tile(X, squares, i, panel)
            for c in range(last):
                total = multiply_add(k0, weights[i, c], load(sums, c * WIDTH))
                total = multiply_add(k2, weights[i + 2, c], multiply_add(k1, weights[i + 1, c], total))
                store(sums, c * WIDTH, multiply_add(k3, weights[i + 3, c], total))
            total = multiply_add(k0 * k0, weights[i, last], load(sums, last * WIDTH))
            total = multiply_add(
                k2 * k2, weights[i + 2, last], multiply_add(k1 * k1, weights[i + 1, last], total)
            )
            store(sums, last * WIDTH, multiply_add(k3 * k3, weights[i + 3, last], total))
        for c in range(columns):
            for j in range(min(WIDTH, len(Y) - p * WIDTH)):
                out[p * WIDTH + j, c] = sums[c * WIDTH + j]
            store(sums, c * WIDTH, full(0.0))
    return out
