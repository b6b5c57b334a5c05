"""A fitted model as JSON and named arrays, and back, using only a fixed list of classes."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.sparse_rows import SparseRows
from bayes_prml.errors import InputError
from bayes_prml.persistence import migrations, schema

ARRAY_KINDS = "biufUSMm"


def pack(value: Any, arrays: dict[str, np.ndarray], path: str) -> Any:
    """Return `value` as JSON, adding its arrays to `arrays` under names that start with `path`."""
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return _pack_array(value, arrays, path)
    if isinstance(value, SparseRows):
        parts = {"values": value.data, "columns": value.indices, "starts": value.indptr}
        return {"sparse": _pack_each(parts, arrays, path), "shape": [*map(int, value.shape)]}
    if isinstance(value, pd.DataFrame):
        return {"frame": pack({name: column.to_numpy() for name, column in value.items()}, arrays, path)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        items = [pack(item, arrays, f"{path}.{position}") for position, item in enumerate(value)]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {"dict": pack([list(item) for item in value.items()], arrays, path)}
    name = type(value).__name__
    if schema.RECORDS.get(name) is type(value):
        contents = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"record": name, "fields": _pack_each(contents, arrays, path)}
    if name in schema.ESTIMATORS and schema.ESTIMATORS[name].kind is type(value):
        parameters = _pack_each(value.get_params(deep=False), arrays, f"{path}.parameters")
        record, attributes = schema.ESTIMATORS[name].contents(value)
        return {
            "estimator": name,
            "parameters": parameters,
            "fitted": pack(record, arrays, path),
            "attributes": _pack_each(attributes, arrays, path),
        }
    raise InputError(_why_not(value, path))


def _pack_each(values: Mapping[str, Any], arrays: dict[str, np.ndarray], path: str) -> dict[str, Any]:
    return {key: pack(value, arrays, f"{path}.{key}") for key, value in values.items()}


def _pack_array(value: Any, arrays: dict[str, np.ndarray], path: str) -> Any:
    array = np.asarray(value)
    if array.dtype == object:
        return {"objects": pack(array.ravel().tolist(), arrays, path), "shape": list(array.shape)}
    if array.dtype.kind not in ARRAY_KINDS:
        raise InputError(_why_not(value, path))
    arrays[path] = array
    return {"scalar" if isinstance(value, np.generic) else "array": path}


def _why_not(value: Any, path: str) -> str:
    if callable(value) and path.endswith(".kernel"):
        return (
            "Cannot save a model with a callable kernel: a model file holds no code. "
            "Use a named kernel, or kernel='precomputed'."
        )
    return (
        f"Cannot save {path.replace('.parameters', '')}, of type {type(value).__name__}: a model file holds no code, "
        "only the estimators of bayes_prml with numbers, text and arrays as their parameters."
    )


class Reader:
    """Rebuilds what `pack` described, or what an earlier format `version` did.

    Anything else raises a ValueError, KeyError or TypeError.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], version: int) -> None:
        self._arrays, self._version = arrays, version

    def unpack(self, node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [self.unpack(item) for item in node]
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(self.unpack(items))
            case {"dict": list(pairs)}:
                return dict(self.unpack(pairs))
            case {"sparse": dict(parts), "shape": [int(n_rows), int(n_columns)]}:
                arrays = tuple(self.unpack(parts[name]) for name in ("values", "columns", "starts"))
                rows = SparseRows(arrays, shape=(n_rows, n_columns), dtype=np.float64)
                rows.check_format(full_check=True)  # Compiled code checks no bounds.
                return rows
            case {"frame": {"dict": list()} as columns}:
                return pd.DataFrame(self.unpack(columns))
            case {"array": str(name)}:
                return self._arrays[name]
            case {"scalar": str(name)}:
                return self._arrays[name][()]
            case {"objects": list(items), "shape": list(shape)}:
                return np.fromiter(self.unpack(items), dtype=object, count=len(items)).reshape(shape)
            case {"record": str(name), "fields": dict(contents)}:
                values = self._unpack_each(contents)
                values = migrations.record_from_version_2(name, values) if self._version < 3 else values
                return _known(schema.RECORDS, name)(**values)
            case {"estimator": str(name), "parameters": dict(parameters)}:
                return self._estimator(name, self._unpack_each(parameters), node)
        raise ValueError("its header holds an entry of no known kind")

    def _estimator(self, name: str, parameters: dict[str, Any], node: dict[str, Any]) -> Any:
        layout = _known(schema.ESTIMATORS, name)
        if self._version == 1:
            record, attributes = migrations.from_version_1(name, parameters, self._unpack_each(node["state"]))
        else:
            record, attributes = self.unpack(node["fitted"]), self._unpack_each(node["attributes"])
        if self._version < 3:
            parameters = migrations.arguments_from_version_2(name, parameters)
            record, attributes = migrations.from_version_2(record, attributes)
        return layout.build(parameters, record, attributes)

    def _unpack_each(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.unpack(node) for key, node in nodes.items()}


def _known(table: Mapping[str, Any], name: str) -> Any:
    if name not in table:
        raise ValueError(f"it names the class {name!r}, which is not one of bayes_prml's")
    return table[name]
