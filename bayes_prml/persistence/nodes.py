"""A fitted model as JSON and named arrays, and back, using only a fixed list of classes."""

import dataclasses
import math
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.errors import InputError

# The only classes that a file can name. It holds the keys, so the modules are free to move.
ESTIMATORS = {
    "BayesianPolynomialRegressor": "bayes_prml",
    "PlattScaling": "bayes_prml",
    "PolynomialRegressor": "bayes_prml",
    "RVC": "bayes_prml",
    "RVR": "bayes_prml",
    "SVC": "bayes_prml",
    "SVR": "bayes_prml",
    "TableModel": "bayes_prml.tables.table_model",
    "ColumnEncoder": "bayes_prml.tables.encoder",
}
RECORDS = {
    "Column": "bayes_prml.tables.columns",
    "Indicators": "bayes_prml.tables.encoder",
    "Scaling": "bayes_prml.tables.encoder",
}
ARRAY_KINDS = "biufUSMm"
_FITTED = re.compile(r"_?[A-Za-z][A-Za-z0-9_]*(?<!_)_")


def pack(value: Any, arrays: dict[str, np.ndarray], path: str) -> Any:
    """Return `value` as JSON, adding its arrays to `arrays` under names that start with `path`."""
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return _pack_array(value, arrays, path)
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
    if name in RECORDS and type(value) is _class(RECORDS, name):
        return {"record": name, "fields": _pack_each(dataclasses.asdict(value), arrays, path)}
    if name in ESTIMATORS and type(value) is _class(ESTIMATORS, name):
        state = {key: item for key, item in vars(value).items() if _FITTED.fullmatch(key)}
        parameters = _pack_each(value.get_params(deep=False), arrays, path)
        return {"estimator": name, "parameters": parameters, "state": _pack_each(state, arrays, path)}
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
        f"Cannot save {path}, of type {type(value).__name__}: a model file holds no code, "
        "only the estimators of bayes_prml with numbers, text and arrays as their parameters."
    )


def unpack(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Rebuild what `pack` described; anything else raises a ValueError, KeyError or TypeError."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [unpack(item, arrays) for item in node]
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(unpack(items, arrays))
        case {"dict": list(pairs)}:
            return dict(unpack(pairs, arrays))
        case {"array": str(name)}:
            return arrays[name]
        case {"scalar": str(name)}:
            return arrays[name][()]
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(unpack(items, arrays), dtype=object, count=len(items)).reshape(shape)
        case {"record": str(name), "fields": dict(fields)}:
            return _class(RECORDS, name)(**_unpack_each(fields, arrays))
        case {"estimator": str(name), "parameters": dict(parameters), "state": dict(state)}:
            estimator = _class(ESTIMATORS, name)(**_unpack_each(parameters, arrays))
            if not all(map(_FITTED.fullmatch, state)):
                raise ValueError(f"the state of {name} holds more than fitted attributes")
            vars(estimator).update(_unpack_each(state, arrays))
            return estimator
    raise ValueError("its header holds an entry of no known kind")


def _unpack_each(nodes: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {key: unpack(node, arrays) for key, node in nodes.items()}


def _class(homes: Mapping[str, str], name: str) -> Any:
    if name not in homes:
        raise ValueError(f"it names the class {name!r}, which is not one of bayes_prml's")
    return getattr(import_module(homes[name]), name)
