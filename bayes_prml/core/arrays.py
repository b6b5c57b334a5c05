"""Names for the array types that the solvers pass around, and a way to cut an array into runs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def consecutive_slices(lengths: Ints) -> list[slice]:
    """Return the slices that cut an array into consecutive runs of these lengths."""
    edges = [0, *np.cumsum(lengths).tolist()]
    return list(map(slice, edges, edges[1:]))
