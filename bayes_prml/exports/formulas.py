"""Formulas for one row, as trees. Every value is a vector of doubles, and one of size 1 stands for any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike

from bayes_prml.errors import InputError

Operand = Union["Value", float]


class CannotExport(InputError):
    def __init__(self, what: str, remedy: str = "") -> None:
        super().__init__(f"Cannot export {what}. {remedy}".strip())


@dataclass(frozen=True, eq=False)
class Value:
    """The result of an operation on some `operands`. One with a `name` is computed once, as a step of its own."""

    operation: str
    operands: tuple["Value", ...]
    size: int
    # A constant's numbers, the positions to take, a matrix's rows, or a call's name and formula.
    data: Any = None
    name: str = ""
    note: str = ""

    __array_ufunc__ = None  # so that NumPy's scalars leave the arithmetic to this class

    def step(self, name: str, note: str = "") -> "Value":
        """Name this value. A reader of the C source sees the name and the note."""
        return self if self.name else replace(self, name=name, note=note)

    def __getitem__(self, positions: ArrayLike) -> "Value":
        taken = np.atleast_1d(np.asarray(positions, dtype=np.int64))
        if self.operation == "join" and not self.name and np.all(taken < self.operands[0].size):
            return self.operands[0][taken]  # The other parts need never be computed.
        whole = np.array_equal(taken, np.arange(self.size))
        return self if whole else Value("take", (self,), len(taken), taken)

    def __add__(self, other: Operand) -> "Value":
        return self if _is(other, 0) else _as_value(other) if _is(self, 0) else each("add", self, other)

    def __radd__(self, other: float) -> "Value":
        return self if _is(other, 0) else each("add", other, self)

    def __sub__(self, other: Operand) -> "Value":
        return self if _is(other, 0) else each("subtract", self, other)

    def __rsub__(self, other: float) -> "Value":
        return each("subtract", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return self if _is(other, 1) else each("multiply", self, other)

    def __rmul__(self, other: float) -> "Value":
        return self if _is(other, 1) else each("multiply", other, self)

    def __truediv__(self, other: Operand) -> "Value":
        return self if _is(other, 1) else each("divide", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return each("divide", other, self)

    def __pow__(self, other: Operand) -> "Value":
        return self if _is(other, 1) else each("square", self) if _is(other, 2) else each("pow", self, other)

    def __neg__(self) -> "Value":
        return each("negate", self)


def _is(operand: Operand, number: float) -> bool:
    value = _as_value(operand)
    return value.operation == "constant" and value.size == 1 and value.data[0] == number


def _as_value(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else constant("", operand)


def variable(name: str, size: int = 1) -> Value:
    """Return a value that a writer supplies: the inputs, a matrix's current row, or the state of a loop."""
    return Value("variable", (), size, name=name)


def constant(name: str, values: ArrayLike) -> Value:
    numbers = np.ravel(np.asarray(values, dtype=np.float64))
    return Value("constant", (), len(numbers), numbers, name)


def per_entry(name: str, values: ArrayLike) -> Value:
    """Return a constant to combine with a vector entry by entry. If its numbers are all the same, one will do."""
    numbers = np.ravel(values)
    return constant(name, numbers[:1] if np.all(numbers == numbers[:1]) else numbers)


def each(operation: str, *operands: Operand) -> Value:
    """Apply an operation entry by entry."""
    values = tuple(map(_as_value, operands))
    return Value(operation, values, np.broadcast_shapes(*(value.size for value in values))[0])


exp, expm1, log, sqrt, tanh, sin, erfc, absolute, floor, square, power, minimum, maximum = (
    partial(each, name)
    for name in (
        *("exp", "expm1", "log", "sqrt", "tanh", "sin", "erfc", "fabs", "floor"),
        *("square", "pow", "fmin", "fmax"),
    )
)
# These take (a, b, then, otherwise), and the last takes (a, then, otherwise).
if_above, if_equal, if_missing = (partial(each, name) for name in ("if_above", "if_equal", "if_missing"))


def clip(value: Value, low: Operand, high: Operand) -> Value:
    value = value if _is(low, -np.inf) else maximum(value, low)
    return value if _is(high, np.inf) else minimum(value, high)


def polynomial(name: str, coefficients: ArrayLike, u: Value) -> Value:
    """Return Σₖ coefficientsₖ uᵏ for a single u."""
    terms = constant(name, coefficients)
    return total(terms * power(u, constant(f"{name}_powers", np.arange(terms.size))))


def join(*parts: Operand) -> Value:
    values = tuple(value for value in map(_as_value, parts) if value.size)
    return values[0] if len(values) == 1 else Value("join", values, sum(value.size for value in values))


def total(value: Value) -> Value:
    return Value("total", (value,), 1) if value.size else constant("", 0.0)


def largest(value: Value) -> Value:
    return Value("largest", (value,), 1)


def times(name: str, matrix: ArrayLike, vector: Value) -> Value:
    """Return the product of a matrix and a vector."""
    rows = np.atleast_2d(np.asarray(matrix, dtype=np.float64))
    if not rows.size:
        return constant(name, np.zeros(len(rows)))
    return Value("times", (Value("matrix", (), 0, rows, name), vector), len(rows))


def sum_for_rows(name: str, matrix: ArrayLike, summand: Callable[[Value], Value]) -> Value:
    """Return, for each row of a matrix, the sum of the entries of `summand(row)`. That may name no step."""
    rows = np.asarray(matrix, dtype=np.float64)
    row = variable("row", rows.shape[1])
    return Value("sum_for_rows", (Value("matrix", (), 0, rows, name), row, summand(row)), len(rows))


def interpolated(x: Value, knots: ArrayLike, heights: ArrayLike) -> Value:
    """Return the broken line through the points at a single x. It is level beyond them, and NaN at NaN."""
    places, values = constant("knots", knots), constant("heights", heights)
    left, right = np.arange(places.size - 1), np.arange(1, places.size)
    shares = (clip(x, places[left], places[right]) - places[left]) / (places[right] - places[left])
    line = float(values.data[0]) + total(shares * (values[right] - values[left]))
    return Value("call", (x, places, values), 1, ("interpolate", if_missing(x, np.nan, line)))


def position(key: Value, labels: ArrayLike, tolerance: float) -> Value:
    """Return the position of the label that a single key is within the tolerance of, or else −1. It is NaN at NaN."""
    known, near = constant("labels", labels), constant("", tolerance)
    hits = if_above(absolute(key - known), near, 0, constant("numbers", 1 + np.arange(known.size)))
    return Value("call", (key, known, near), 1, ("position", if_missing(key, np.nan, total(hits) - 1)))


def repeat(start: dict[Value, Operand], going: Value, updates: Sequence[tuple[Value, Value]]) -> Value:
    """Give each variable its start, and update them in turn while `going` is positive. Return the first of them."""
    starts = {state: _as_value(value) for state, value in start.items()}
    return Value("repeat", (going,), 1, (starts, updates))
