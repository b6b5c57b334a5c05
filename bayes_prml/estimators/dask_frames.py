"""Keeps the rows of Dask DataFrames and Series in line. Imported only when an estimator is given a Dask collection.

Dask optimises each collection by itself, and may then cut or shuffle X otherwise than y. So the partitions are taken
from the graphs as they were written, where X and y share every step up to the one that parts them.
"""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

_REMEDY = "Take them all from one Dask DataFrame, as in fit(frame[inputs], frame[target])."


def computed(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with every Dask collection among them in memory."""
    lazy = {name: value for name, value in given.items() if dask.is_dask_collection(value)}
    if not (partitions := _partitions(lazy)):
        return given | dict(zip(lazy, dask.compute(*lazy.values()), strict=True))
    parts = dask.compute(*partitions)
    return given | {name: pd.concat([part[name] for part in parts]) for name in lazy}


def as_arrays(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with Dask arrays in the place of Dask's frames. Their graphs must not be optimised apart."""
    lazy = {name: value for name, value in given.items() if dask.is_dask_collection(value)}
    if not (partitions := _partitions(lazy)):
        return given
    lengths = dask.compute(*(dask.delayed(len)(part["X"]) for part in partitions))

    def array(name: str) -> Any:
        width = (len(lazy[name].columns),) if lazy[name].ndim == 2 else ()
        kind = np.float64 if width else np.asarray(pd.Series(dtype=lazy[name].dtype)).dtype
        pieces = (dask.delayed(_values)(part[name]) for part in partitions)
        return da.concatenate(
            [da.from_delayed(piece, (n, *width), kind) for piece, n in zip(pieces, lengths, strict=True) if n]
            or [da.empty((0, *width))]
        )

    return given | {name: array(name) for name in lazy}


def _partitions(lazy: dict[str, Any]) -> list[Any]:
    """Return a delayed dict of the frames' pieces for each partition; or none, if these are all arrays."""
    frames = [name for name, value in lazy.items() if not isinstance(value, da.Array)]
    if frames and (arrays := [name for name in lazy if name not in frames]):
        raise ValueError(
            f"{frames[0]} is a Dask DataFrame or Series and {arrays[0]} is a Dask array, so their rows may not be "
            f"in the same order. {_REMEDY}"
        )
    pieces = [lazy[name].to_delayed(optimize_graph=False) for name in frames]
    if len({*map(len, pieces)}) > 1:
        raise ValueError(f"The partitions of {' and '.join(frames)} differ in number. {_REMEDY}")
    return [dask.delayed(_in_line)(frames, *own) for own in zip(*pieces, strict=True)]


def _in_line(names: list[str], *pieces: Any) -> dict[str, Any]:
    for name, piece in zip(names[1:], pieces[1:], strict=True):
        if not piece.index.equals(pieces[0].index):
            raise ValueError(f"The partitions of {names[0]} and {name} differ in their index. {_REMEDY}")
    return dict(zip(names, pieces, strict=True))


def _values(piece: Any) -> Any:
    return piece.to_numpy(np.float64, na_value=np.nan) if piece.ndim == 2 else np.asarray(piece)
