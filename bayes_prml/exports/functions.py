"""The formulas of a model's basis functions: kernels, terms, columns and polynomials."""

from functools import reduce
from operator import mul

import numpy as np
from scipy.sparse import issparse

from bayes_prml.core.arrays import Floats
from bayes_prml.core.polynomial.model import PolynomialModel
from bayes_prml.core.sparse_rows import dense
from bayes_prml.core.terms.factors import GAP, LEVEL, LOG, ONE, ROOT, STEP, WAVE, Factors, TermFunctions
from bayes_prml.core.terms.functions import ColumnFunctions, Functions, KernelFunctions, StepFunctions
from bayes_prml.core.units import in_units
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import CannotExport, Value

_MOST_NUMBERS = 10_000_000
_LESS_THE_MEANS = "Each term, less its mean over the training rows."


def centred(functions: Functions, x: Value) -> Value:
    """Return the functions less their means, as `Functions.centred` does."""
    if not len(functions.means):
        return f.constant("nothing", [])
    match functions:
        case KernelFunctions():
            return _kernels(functions, x).step("kernels", "The kernel between the row and each vector.")
        case TermFunctions():
            return term_values(functions, x).step("terms", _LESS_THE_MEANS)
        case ColumnFunctions():
            values = x[functions.columns]
        case StepFunctions():
            u = f.join(x, f.times("direction", functions.direction, x))[functions.columns]
            knots, widths = f.per_entry("knots", functions.knots), f.per_entry("spans", functions.widths)
            values = f.tanh((u - knots) / widths)
        case _:
            raise CannotExport(f"basis functions of the kind {type(functions).__name__}")
    means = f.per_entry("term_means", functions.means)
    return (values - means).step("terms", _LESS_THE_MEANS)


def term_values(functions: TermFunctions, x: Value, *, gaps: bool = False) -> Value:
    """With `gaps`, a function of a missing input is NaN, which neither C's nor ONNX's maximum is sure to pass on."""
    values = _factors(functions.first, x, "first", gaps)
    if (functions.second.shapes != ONE).any():
        values = values * _factors(functions.second, x, "second", gaps)
    return values - f.per_entry("term_means", functions.means)


def radial(name: str, centres: Floats, gamma: float | Floats, x: Value, *, squared: bool = True) -> Value:
    """Return the RBF kernel, or else the Laplacian one, between x and each centre. Idle inputs are left out."""
    widths = np.broadcast_to(gamma, x.size)
    used = np.flatnonzero(widths) if widths.any() else np.arange(1)
    factor, size = f.per_entry(f"{name}_gamma", widths[used]), f.square if squared else f.absolute
    near = x[used].step(f"{name}_inputs")
    distances = f.sum_for_rows(name, centres[:, used], lambda centre: factor * size(near - centre))
    return f.exp(-distances.step(f"{name}_distances"))


def over_unit(name: str, x: Value, unit: float | Floats) -> Value:
    """Return the inputs in the units of a model that was fitted to extreme sizes."""
    if np.all(unit == 1):
        return x
    return (x / f.per_entry(f"{name}_unit", np.broadcast_to(unit, x.size))).step(f"{name}_in_units")


def _kernels(functions: KernelFunctions, x: Value) -> Value:
    kernel, centres = functions.kernel, functions.centres
    if issparse(centres):
        if np.prod(centres.shape) > _MOST_NUMBERS:
            raise CannotExport(
                f"{len(centres):,} sparse vectors of {centres.shape[1]:,} inputs",
                f"They would pass {_MOST_NUMBERS:,} numbers. A sparse linear model keeps only a few columns.",
            )
        centres = dense(centres)
    x, centres = over_unit("vectors", x, kernel.unit), in_units(centres, kernel.unit)
    match kernel.name:
        case "precomputed":
            return x[functions.rows]
        case "rbf" | "laplacian":
            return radial("vectors", centres, kernel.gamma, x, squared=kernel.name == "rbf")
        case "linear":
            return f.times("vectors", centres, x)
        case "poly" | "sigmoid":
            products = f.times("scaled_vectors", centres * kernel.gamma, x).step("products") + kernel.coef0
            return f.tanh(products) if kernel.name == "sigmoid" else f.power(products, kernel.degree)
        case "spline":
            return reduce(mul, (_spline(x[k], f.constant("knots", own)) for k, own in enumerate(centres.T)))
    name = getattr(kernel.name, "__name__", type(kernel.name).__name__)
    raise CannotExport(f"the kernel {name}, which is a Python function", "Fit with a built-in kernel.")


def _spline(x: Value, knots: Value) -> Value:
    m = f.minimum(x, knots).step("lesser")
    return (1 + x * knots * (1 + m) + m * m * (m / 3 - (x + knots) / 2)).step("spline")


def _factors(factors: Factors, x: Value, side: str, gaps: bool) -> Value:
    def table(name: str) -> Value:
        return f.per_entry(f"{side}_{name}", getattr(factors, name))

    held = f.clip(x[factors.columns], table("lows"), table("highs"))
    values = u = ((held - table("locations")) / table("scales")).step(f"{side}_u")
    shapes = f.constant(f"{side}_shapes", factors.shapes)
    formulas = {ONE: f.constant("", 1), STEP: (1 + f.tanh(u)) / 2, WAVE: f.sin(u), LOG: f.log(u)}
    formulas |= {LEVEL: f.if_equal(u, 0, 1, 0), GAP: f.constant("", 0), ROOT: f.sqrt(u)}
    for shape, formula in formulas.items():
        if shape in factors.shapes:
            values = f.if_equal(shapes, shape, formula, values)
    if gaps:
        in_a_gap = f.per_entry(f"{side}_in_a_gap", np.where(np.isin(factors.shapes, (ONE, GAP)), 1.0, np.nan))
        values = f.if_missing(x[factors.columns], in_a_gap, values)
    return values.step(
        f"{side}_factors", f"The {side} factor of each term, such as a line, a step or a wave."
    )


def polynomial_terms(model: PolynomialModel, x: Value) -> Value:
    """Return the used terms of the orthonormal basis, by the recurrence of `OrthonormalBasis`."""
    basis, powers = model.basis, model.powers[model.used]
    u = ((x - f.constant("centres", basis.centre)) / f.constant("scales", basis.scale)).step("u")
    p = [f.constant("", 0), f.constant("", 1)]
    for m in range(powers.max()):
        needed = powers.max(axis=0) > m
        a, b, c = (
            f.constant(f"{name}{m}", np.where(needed, values, 1.0))
            for name, values in {"a": basis.a[:, m], "b": basis.b[:, m + 1], "c": basis.c[:, m]}.items()
        )
        note = f"Each input's orthonormal polynomial of degree {m + 1}."
        p.append((((u - a) * p[-1] - c * p[-2]) / b).step(f"degree{m + 1}", note))
    table = f.join(*p[1:]).step("factors")
    # A term's factors, as places in the table. Place 0 holds the 1 that fills the shorter terms.
    places = -np.sort(-np.where(powers > 0, 1 + (powers - 1) * x.size + np.arange(x.size), 0), axis=1)
    count = max(1, np.count_nonzero(powers, axis=1).max())
    return reduce(mul, (table[column] for column in places.T[:count])).step("terms")
