"""Dask arrays as the rows of a staged fit. Imported only when a fit is given one."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from numbers import Real
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import get_client
from sklearn.utils import check_array

from bayes_prml.core.sparse.staged.rows import BLOCK, Block, Result
from bayes_prml.estimators.validation import require_labels
from bayes_prml.resources import working

_MERGED_AT_ONCE = 4


class DaskRows:
    """Each chunk is summed where it is held, and only the sums travel. Dask recomputes what a lost worker held."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, y_std: Any, *, numeric: bool) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, rows and inputs, but it has {X.ndim}.")
        X = _with_known_chunks(X)
        if not X.size:
            raise ValueError(f"X has shape {X.shape}, so there is nothing to fit.")
        edges = np.unique(np.r_[0, np.cumsum(X.chunks[0])[:-1] // BLOCK * BLOCK, len(X)])
        sizes = tuple(np.diff(edges).tolist())
        columns = {"y": y, "sample_weight": 1.0 if sample_weight is None else sample_weight}
        if y_std is not None and bool(da.asarray(y_std).any()):
            columns["y_std"] = y_std
        pieces = [
            X.rechunk((sizes, -1)).to_delayed().ravel(),
            *(_column(name, values, sizes).to_delayed() for name, values in columns.items()),
        ]
        self._chunks = [
            dask.delayed(_checked)(start, *own, numeric=numeric)
            for start, *own in zip(edges[:-1].tolist(), *pieces, strict=True)
        ]
        # A cluster keeps the rows between passes. Without one they are read afresh, since they may not fit in memory.
        with suppress(ValueError):
            client = get_client()
            self._chunks = client.persist(self._chunks)

    def reduce(self, task: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        shared = dask.delayed((task, merge), traverse=False)
        results = [dask.delayed(_over_blocks)(shared, chunk) for chunk in self._chunks]
        while len(results) > 1:
            groups = (results[k : k + _MERGED_AT_ONCE] for k in range(0, len(results), _MERGED_AT_ONCE))
            results = [dask.delayed(reduce)(merge, group) for group in groups]
        found: Result = results[0].compute()
        return found


def _with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _column(name: str, values: Any, sizes: tuple[int, ...]) -> Any:
    """Return one value for each row, in chunks of these sizes. A single number stands for every row."""
    if isinstance(values, Real) and name != "y":
        return da.full(sum(sizes), values, chunks=(sizes,))
    column = _with_known_chunks(da.asarray(values))
    if column.shape != (sum(sizes),):
        raise ValueError(f"{name} has shape {column.shape}, but there are {sum(sizes)} rows.")
    return column.rechunk((sizes,))


def _checked(start: int, X: Any, y: Any, weights: Any, y_std: Any = None, *, numeric: bool) -> Block:
    X = check_array(X, dtype=np.float64, order="C", input_name="X")
    y = check_array(y, dtype=np.float64 if numeric else None, ensure_2d=False, input_name="y")
    if not numeric:
        require_labels(y)
    weights, y_std = (
        None
        if values is None
        else check_array(values, dtype=np.float64, ensure_2d=False, ensure_non_negative=True, input_name=name)
        for name, values in {"sample_weight": weights, "y_std": y_std}.items()
    )
    return Block(np.arange(start, start + len(X)), X, y, weights, y_std)


def _over_blocks(
    shared: tuple[Callable[[Block], Result], Callable[[Result, Result], Result]], chunk: Block
) -> Result:
    task, merge = shared
    with working(memory_mb=1024):  # Dask runs the threads here, so BLAS must not run its own.
        return reduce(merge, map(task, chunk.blocks()))
