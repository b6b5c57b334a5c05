"""Dask's collections as the rows of a staged fit. Imported only when a fit is given one."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import dask
import numpy as np
from dask.base import get_scheduler
from distributed import Client
from sklearn.utils import check_array

from bayes_prml.core.data import Data
from bayes_prml.core.sparse.staged.rows import BLOCK, Result, blocks
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.tied.sample import draw
from bayes_prml.estimators.dask_frames import as_arrays, folded, in_chunks, unmasked, with_known_chunks
from bayes_prml.estimators.validation import PER_ROW, refuse_masked, require_labels, without_unexposed
from bayes_prml.resources import working


def large_table(
    X: Any,
    y: Any,
    sample_weight: Any,
    per_row: dict[str, Any],
    *,
    classes: bool,
    categories: tuple[int, ...] | None,
) -> LargeTable:
    """Return the rows, checked chunk by chunk, with their sample.

    `per_row` holds the other fields of `Data`. `categories` are None unless the precisions are tied.
    """
    given = {name: values for name, values in per_row.items() if values is not None}
    weights = 1.0 if sample_weight is None else sample_weight
    columns = as_arrays({"X": X, "y": y, "sample_weight": weights, **given})
    refuse_masked(**columns)
    columns = {name: unmasked(name, values) for name, values in columns.items()}
    if "y_std" in columns and not np.any(columns["y_std"]):
        del columns["y_std"]
    X = columns.pop("X")
    rows = DaskRows(X, columns, classes=classes, gaps=categories is not None)
    table = (
        LargeTable.of(rows, classes=classes)
        if categories is None
        else draw(rows, categories, classes=classes, grouped="groups" in columns)
    )
    if not table.n_rows:
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    return table


class DaskRows:
    """Each chunk is summed where it is held, and only the sums travel. Dask recomputes what a lost worker held."""

    def __init__(self, X: Any, columns: dict[str, Any], *, classes: bool, gaps: bool = False) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, rows and inputs, but it has {X.ndim}.")
        X = with_known_chunks(X)
        if not X.size:
            raise ValueError(f"X has shape {X.shape}, so there is nothing to fit.")
        edges = np.unique(np.r_[0, np.cumsum(X.chunks[0])[:-1] // BLOCK * BLOCK, len(X)])
        sizes = tuple(np.diff(edges).tolist())
        pieces = [
            X.rechunk((sizes, -1)).to_delayed(optimize_graph=False).ravel(),
            *(
                in_chunks(name, values, sizes).to_delayed(optimize_graph=False)
                for name, values in columns.items()
            ),
        ]
        self._chunks = [
            dask.delayed(_checked)(start, *own, names=[*columns][2:], classes=classes, gaps=gaps)
            for start, *own in zip(edges[:-1].tolist(), *pieces, strict=True)
        ]
        # A cluster keeps the rows between passes. Without one they are read afresh, since they may not fit in memory.
        if isinstance(client := getattr(get_scheduler(), "__self__", None), Client):
            self._chunks = client.persist(self._chunks)

    def reduce(self, task: Callable[[Data], Result], merge: Callable[[Result, Result], Result]) -> Result:
        shared = dask.delayed((task, merge), traverse=False)
        found: Result = folded(merge, [dask.delayed(_over_blocks)(shared, chunk) for chunk in self._chunks])
        return found


def _checked(
    start: int, X: Any, y: Any, weights: Any, *more: Any, names: list[str], classes: bool, gaps: bool
) -> Data:
    X = check_array(
        X, dtype=np.float64, order="C", input_name="X", ensure_all_finite="allow-nan" if gaps else True
    )
    y = check_array(y, dtype=None if classes else np.float64, ensure_2d=False, input_name="y")
    if classes:
        require_labels(y)
    # A chunk whose known errors are all 0 must still have the field, like the other chunks.
    checked = {name: PER_ROW[name](values, len(X)) for name, values in zip(names, more, strict=True)}
    fields = {name: np.zeros(len(X)) if values is None else values for name, values in checked.items()}
    weights = check_array(
        weights, dtype=np.float64, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight"
    )
    return without_unexposed(Data(X, y, weights, np.arange(start, start + len(X)), **fields))


def _over_blocks(
    shared: tuple[Callable[[Data], Result], Callable[[Result, Result], Result]], chunk: Data
) -> Result:
    task, merge = shared
    with working(memory_mb=1024):  # Dask runs the threads here, so BLAS must not run its own.
        return reduce(merge, map(task, blocks(chunk)))
