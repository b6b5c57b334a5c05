"""Save a fitted model as one .npz file of arrays with a JSON header, and load it without running code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayes_prml import limits
from bayes_prml._version import __version__
from bayes_prml.errors import InputError, PathLike, quoted
from bayes_prml.persistence.atomic import write_files
from bayes_prml.persistence.nodes import ARRAY_KINDS, Reader, pack
from bayes_prml.persistence.ownership import FORMAT
from bayes_prml.persistence.schema import LaterRelease

FORMAT_VERSION = 3


def save(model: Any, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a fitted estimator of this package to `path`, atomically.

    An existing file is replaced only if this package wrote it, or with `overwrite`.

    Raises
    ------
    ValueError
        If the model is not fitted, holds code such as a callable kernel, or cannot be written.
    """
    write_files({Path(path): model_bytes(model)}, overwrite=overwrite)


def model_bytes(model: Any) -> bytes:
    """Return the content of the file that `save` writes."""
    arrays: dict[str, Any] = {}
    tree = pack(model, arrays, "model")
    check_is_fitted(model)
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": _digest(tree, arrays),
        "model": tree,
    }
    arrays["header"] = np.array(json.dumps(header, allow_nan=False))
    # A file that could not be loaded again is not written.
    _check_size({name: array.nbytes for name, array in arrays.items()}, "The model")
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def load(path: PathLike) -> Any:
    """Read a model written by `save` or by the command line; the latter takes the raw DataFrame.

    Raises
    ------
    ValueError
        If the file cannot be read, or is damaged, too large, or in a later format.
    """
    try:
        file = open(path, "rb")  # noqa: SIM115 (a missing file and a damaged one get different messages)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    try:
        with file:
            return _read(file, str(path))
    except InputError:
        raise
    except LaterRelease as error:
        raise InputError(
            f"{path} was written by a later release of bayes-prml than this one ({__version__}): {error}. "
            "Upgrade bayes-prml."
        ) from error
    except Exception as error:  # Damage surfaces as whatever the zip, NumPy and JSON readers happen to raise.
        raise InputError(
            f"{path} is damaged or is not a bayes-prml model file: {quoted(error, 120)}. "
            "Copy it again, or fit the model anew."
        ) from error


def _read(file: BinaryIO, name: str) -> Any:
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        _check_size({key: member.file_size for key, member in members.items()}, name)
        if "header" not in members:
            raise ValueError("it has no header")
        header = json.loads(_read_array(archive, members.pop("header")).item())
        _check_version(header, name)
        arrays = {key: _read_array(archive, member) for key, member in members.items()}
    if header["sha256"] != _digest(header["model"], arrays):
        raise ValueError("its content does not match its checksum")
    model = Reader(arrays, header["format_version"]).unpack(header["model"])
    check_is_fitted(model)
    return model


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    # Other methods unpack without a bound on memory, whatever size the archive states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is compressed by an unknown method")
    with archive.open(member) as content:
        array: np.ndarray = np.lib.format.read_array(content, allow_pickle=False)
    if array.dtype.kind not in ARRAY_KINDS or not array.itemsize:
        raise ValueError(f"{member.filename} holds neither numbers nor text")
    return array


def _check_version(header: Any, name: str) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("its header is another program's")
    version = header.get("format_version")
    if type(version) is not int or version < 1:
        raise ValueError("its header has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} is in model format version {version}, which is newer than this release of bayes-prml "
            f"({__version__}, format version {FORMAT_VERSION}) can read. Upgrade bayes-prml."
        )


def _check_size(sizes: Mapping[str, int], name: str) -> None:
    limits.MODEL_MEGABYTES.enforce(sum(sizes.values()) / limits.MEGABYTE, name)
    limits.MODEL_HEADER_MEGABYTES.enforce(sizes.get("header", 0) / limits.MEGABYTE, name)


def _digest(tree: Any, arrays: Mapping[str, np.ndarray]) -> str:
    """Cover what the archive's own checksums do not: an array removed, or swapped for another."""
    digest = hashlib.sha256(json.dumps(tree, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
