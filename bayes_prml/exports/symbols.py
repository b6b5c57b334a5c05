"""Arrays of formulas that NumPy's functions accept, so that the core's own code states a prediction."""

from collections.abc import Callable
from functools import partial
from operator import add, mul, neg, sub, truediv
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import CannotExport, Value

_UFUNCS: dict[str, Callable[..., Value]] = {
    **{"add": add, "subtract": sub, "multiply": mul, "divide": truediv, "negative": neg, "power": pow},
    **{name: getattr(f, name) for name in ("exp", "expm1", "log", "sqrt", "tanh", "square", "absolute")},
    **dict.fromkeys(("maximum", "fmax"), lambda a, b: f.clip(a, b, np.inf)),
    **dict.fromkeys(("minimum", "fmin"), lambda a, b: f.clip(a, -np.inf, b)),
    # The quotient puts back what rounding took from 1 + a.
    "log1p": lambda a: f.if_equal(u := 1 + a, 1, a, f.log(u) * (a / (u - 1))),
    "ndtr": lambda a: f.erfc(-a / 2**0.5) / 2,
    "expit": lambda a: 1 / (1 + f.exp(-a)),
    "log_expit": lambda a: f.minimum(a, 0) - f.log(1 + f.exp(-f.absolute(a))),
}


class Symbols(NDArrayOperatorsMixin):
    """An array whose entries lie at these `places` of a formula. Its first axis is for the rows, and has length 1."""

    def __init__(self, source: Value, places: Any = None) -> None:
        """Without `places`, the formula is one number for the row."""
        self.source, self.places = source, np.zeros(1, int) if places is None else np.asarray(places)
        self.shape, self.ndim = self.places.shape, self.places.ndim

    @classmethod
    def row(cls, vector: Value) -> Any:
        """Return the shape (1, size)."""
        return cls(vector, np.arange(vector.size)[None])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, key: Any) -> "Symbols":
        return Symbols(self.source, self.places[key])

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise CannotExport("a prediction that needs its numbers in a NumPy array")

    def step(self, name: str, note: str = "") -> "Symbols":
        return _shaped(formula(self).step(name, note), self.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc.__name__ in ("greater", "less"):
            return _Above(*inputs[:: 1 if ufunc is np.greater else -1])
        if ufunc.__name__ not in _UFUNCS or method != "__call__" or options:
            raise CannotExport(f"a prediction that uses {ufunc.__name__}")
        return _elementwise(_UFUNCS[ufunc.__name__], *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            raise CannotExport(f"a prediction that uses {function.__name__}")
        return _FUNCTIONS[function](*args, **options)


class _Above(NamedTuple):
    """A comparison, which only `np.where` can use."""

    high: Any
    low: Any

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _elementwise(f.if_above, *self, *args[1:]) if function is np.where else NotImplemented

    def __bool__(self) -> bool:
        raise CannotExport("a prediction that branches on a row's values")


def formula(array: Any, shape: tuple[int, ...] | None = None) -> Value:
    """Return the entries of symbols or of numbers as one vector, after broadcasting them to any `shape`."""
    if not isinstance(array, Symbols):
        return f.per_entry("numbers", np.broadcast_to(array, shape or np.shape(array)))
    places = array.places if shape is None or array.places.size == 1 else np.broadcast_to(array.places, shape)
    return array.source[places.ravel()]


def _shaped(value: Value, shape: tuple[int, ...]) -> Symbols:
    return Symbols(value, np.arange(np.prod(shape)).reshape(shape) % value.size)


def _elementwise(operation: Callable[..., Value], *arrays: Any) -> Symbols:
    shape = np.broadcast_shapes(*(getattr(array, "shape", ()) for array in arrays))
    return _shaped(operation(*(formula(array, shape) for array in arrays)), shape)


def _reduced(
    operation: Callable[[Value], Value], array: Symbols, axis: int, keepdims: bool = False
) -> Symbols:
    lines = np.moveaxis(array.places, axis, -1)
    source = array.source if lines[..., 0].size == 1 else array.source.step("entries")
    found = _shaped(
        f.join(*(operation(source[line]) for line in lines.reshape(-1, lines.shape[-1]))), lines.shape[:-1]
    )
    return Symbols(found.source, np.expand_dims(found.places, axis)) if keepdims else found


def _diagonal(subscripts: str, array: Symbols) -> Symbols:
    if subscripts != "nkk->nk":
        raise CannotExport(f"a prediction that uses einsum({subscripts!r})")
    return Symbols(array.source, np.einsum(subscripts, array.places))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.clip: partial(_elementwise, f.clip),
    np.sum: partial(_reduced, f.total),
    np.max: partial(_reduced, f.largest),
    np.einsum: _diagonal,
    np.column_stack: lambda columns: Symbols.row(f.join(*map(formula, columns))),
}
