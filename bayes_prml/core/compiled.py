"""The one way in which this package calls Numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from bayes_prml.core.simd import WIDTH

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def _fingerprint() -> str:
    """Digest the vector width and every file with compiled code in it.

    Numba's cache notices a change to a function's own file, but not to a helper from another that it has inlined.
    """
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    compiled = [source for source in sources if b"numba" in source or b"core.compiled" in source]
    return hashlib.sha256(b"".join([str(WIDTH).encode(), *compiled])).hexdigest()[:12]


_FINGERPRINT = _fingerprint()


def _cached(function: Function, liberties: set[str]) -> Function:
    """Compile on first call and cache on disk, beside the source or else in the user's cache folder."""
    function.__qualname__ += f"_{_FINGERPRINT}"  # Numba names the cache's files after this.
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
