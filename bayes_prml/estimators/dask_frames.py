"""Keeps the rows of Dask DataFrames and Series in line. Imported only when an estimator is given a Dask collection.

Dask optimises each collection by itself, and may then cut or shuffle X otherwise than y. So the partitions are taken
from the graphs as they were written, where X and y share every step up to the one that parts them.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from numbers import Real
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from bayes_prml.estimators.validation import refuse_masked

_MERGED_AT_ONCE = 4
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
    if all(isinstance(value, da.Array) for value in lazy.values()):
        return given
    (parts, sizes), layout = in_parts(lazy), {}
    for name, frame in lazy.items():
        layout[name] = (
            np.empty((0, len(frame.columns))) if frame.ndim == 2 else np.asarray(pd.Series(dtype=frame.dtype))
        )
    return given | stacked([dask.delayed(_as_values)(part) for part in parts], sizes, layout)


def stacked(made: list[Any], sizes: list[int], layout: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Join delayed dicts of arrays, which are like those of `layout` and have these numbers of rows."""
    return {
        name: da.concatenate(
            [
                da.from_delayed(arrays[name], (size, *like.shape[1:]), meta=like)
                for arrays, size in zip(made, sizes, strict=True)
            ]
            or [da.from_array(like)]
        )
        for name, like in layout.items()
    }


def in_parts(given: dict[str, Any]) -> tuple[list[Any], list[int]]:
    """Return a delayed dict of the arguments' pieces for each part of X that has rows, and the lengths of those."""
    refuse_masked(**given)
    lazy = {name: value for name, value in given.items() if dask.is_dask_collection(value)}
    if parts := _partitions(lazy):
        sizes = dask.compute(*(dask.delayed(len)(part["X"]) for part in parts))
        pieces = {name: [part[name] for part in parts] for name in lazy}
    else:
        X = with_known_chunks(unmasked("X", given["X"])).rechunk({1: -1})
        sizes, pieces = X.chunks[0], {"X": [*X.to_delayed(optimize_graph=False).ravel()]}
    for name in (name for name in given if name not in pieces):
        pieces[name] = [*in_chunks(name, unmasked(name, given[name]), sizes).to_delayed(optimize_graph=False)]
    filled = [k for k, size in enumerate(sizes) if size]
    return [{name: own[k] for name, own in pieces.items()} for k in filled], [sizes[k] for k in filled]


def folded(merge: Callable[[Any, Any], Any], results: list[Any]) -> Any:
    """Merge delayed results in their order, a few at a time and where they lie, and compute the whole."""
    while len(results) > 1:
        groups = (results[k : k + _MERGED_AT_ONCE] for k in range(0, len(results), _MERGED_AT_ONCE))
        results = [dask.delayed(reduce)(merge, group) for group in groups]
    return results[0].compute()


def unmasked(name: str, values: Any) -> Any:
    """Refuse masked cells chunk by chunk, before any joining of chunks can drop their mask."""

    def checked(chunk: Any) -> Any:
        refuse_masked(**{name: chunk})
        return np.asarray(chunk)

    if not isinstance(values, da.Array):
        return values
    return values.map_blocks(checked, meta=np.empty((0,) * values.ndim, values.dtype))


def with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def in_chunks(name: str, values: Any, sizes: tuple[int, ...]) -> Any:
    """Return one value for each row, in chunks of these sizes. A single number stands for every row."""
    if isinstance(values, Real) and name != "y":
        return da.full(sum(sizes), values, chunks=(sizes,))
    if not dask.is_dask_collection(values):  # Dask cannot choose the chunks of text by itself.
        values = da.from_array(np.asarray(values), chunks=-1)
    column = with_known_chunks(da.asarray(values))
    if column.shape != (sum(sizes),):
        raise ValueError(f"{name} has shape {column.shape}, but there are {sum(sizes)} rows.")
    return column.rechunk((sizes,))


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


def _as_values(part: dict[str, Any]) -> dict[str, Any]:
    return {
        name: piece.to_numpy(np.float64, na_value=np.nan) if piece.ndim == 2 else np.asarray(piece)
        for name, piece in part.items()
    }
