"""Tells the files that this program wrote from anyone else's, by their content."""

import json
import os
import re
import zipfile

from bayes_prml._version import __version__
from bayes_prml.errors import PathLike

FORMAT = "bayes-prml model"
_SIGNATURE = "bayes_prml_version"
_GLANCE = 2**20
_OPENINGS = re.compile(
    rb"/\* A model exported by bayes-prml "
    rb"|\x08.\x12\x0abayes-prml\x1a"  # ONNX starts with its version and its producer
    rb"|# Chapters 1 and 7, reproduced\n"
    rb'|[^\n]*,"?prediction(?:_[^\n]*,"?upper_[^\n]*|,std,lower,upper(?:,reason_\d,effect_\d)*|(?:,"?p_[^\n]*){2})\n',
    re.DOTALL,
)
_END_OF_A_PAGE = re.compile(
    rb'<p class="soft">bayes-prml [^<]*</p>\s*</section>\s*</main>\s*</body>\s*</html>\s*$'
)


def is_ours(path: PathLike) -> bool:
    """An empty file counts too, since nothing of it can be lost."""
    try:
        with open(path, "rb") as file:
            head = file.read(_GLANCE)
            file.seek(max(0, os.path.getsize(path) - 1000))
            tail = file.read()
        if head.startswith(b"PK"):
            return _is_model(path)
        if head.startswith(b"\x89HDF"):
            return _holds_draws(path)
    except Exception:  # Whatever cannot be read, for any reason, is not known to be ours.
        return False
    return not head or bool(_OPENINGS.match(head) or _END_OF_A_PAGE.search(tail))


def _is_model(path: PathLike) -> bool:
    with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
        return json.dumps({"format": FORMAT})[:-1].encode("utf-32-le") in header.read(1000)


def sign_draws(path: PathLike) -> None:
    """Mark a NetCDF file as ours, since ArviZ writes everyone's alike."""
    import h5netcdf

    with h5netcdf.File(path, "a") as file:
        file.attrs[_SIGNATURE] = __version__


def _holds_draws(path: PathLike) -> bool:
    import h5netcdf

    with h5netcdf.File(path) as file:
        return _SIGNATURE in file.attrs
