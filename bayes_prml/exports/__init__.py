"""Writes a fitted model as ONNX or as C. The core, run on `symbols`, gives the `formulas` that both translate."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bayes_prml.arguments import require_level
from bayes_prml.errors import InputError, PathLike, listed
from bayes_prml.exports.c_source import c_source
from bayes_prml.exports.program import Program, state
from bayes_prml.persistence.atomic import write_files
from bayes_prml.resources import working


def export(
    model: Any, path: PathLike, *, level: float | None = None, overwrite: bool = False
) -> tuple[str, ...]:
    """Write a fitted model so that it predicts without this package.

    Parameters
    ----------
    model
        Any fitted estimator of this package, or a model from `load`. A pipeline may put a `StandardScaler` before it.
    path : str or Path
        A name that ends in `.onnx`, or in `.c` for one file of C99, whose functions are named after the file.
    level : float, optional
        The probability inside each exported interval. By default it is that of `fit --level`, or else 0.95.
    overwrite : bool
        Replace an existing file even if this package did not write it.

    Returns
    -------
    tuple of str
        Sentences that say which labels of the training table the file holds.
    """
    path, level = Path(path), getattr(model, "level_", 0.95) if level is None else level
    require_level(level)
    match path.suffix.lower():
        case ".c":
            content: str | bytes = c_source(program := _program(model, level), c_name(path))
        case ".onnx":
            if find_spec("onnx") is None:
                raise InputError("Writing ONNX needs the onnx package. Install it with: pip install onnx")
            from bayes_prml.exports.onnx_graph import onnx_bytes

            content = onnx_bytes(program := _program(model, level))
        case _:
            raise InputError(f"Cannot export to {path}: the name must end in .onnx or .c.")
    write_files({path: content}, overwrite=overwrite)
    classes = () if program.labels is None else (f"It holds the classes {listed(program.labels, 20)}.",)
    close = getattr(getattr(model, "estimator_", model), "noise", None) == "little"
    rows = ["It holds the inputs of every training row."] * close
    return (*(field.describe() for field in program.fields if field.categories), *classes, *rows)


def _program(model: Any, level: float) -> Program:
    with working(memory_mb=1024):  # BLAS then rounds as it does in `predict`.
        return state(model, level)


def c_name(path: Path) -> str:
    """Return the file's stem as an identifier of C."""
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    return name if name[0].isalpha() else f"model_{name}"
