"""The one way in which this package calls Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def _cached(function: Function, liberties: set[str]) -> Function:
    """Compile on first call and cache on disk, beside the source or else in the user's cache folder."""
    try:
        return cast(Function, numba.njit(cache=True, fastmath=liberties, **_OPTIONS)(function))
    except RuntimeError:  # Neither place is writable, so each process compiles for itself.
        return cast(Function, numba.njit(fastmath=liberties, **_OPTIONS)(function))


def compiled(function: Function) -> Function:
    """Compile with IEEE arithmetic, but for fused multiply-adds."""
    return _cached(function, {"contract"})


def compiled_sums(function: Function) -> Function:
    """Compile, and let sums be reordered so that they vectorise."""
    return _cached(function, {"contract", "reassoc", "nsz"})


def inlined(function: Function) -> Function:
    """Compile into each caller, so that vectors stay in registers."""
    return cast(Function, numba.njit(forceinline=True, fastmath={"contract"}, **_OPTIONS)(function))
