"""The estimators' warnings, which a search can keep to themselves."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack

from bayes_prml.errors import advised

_quiet = ContextVar("quiet", default=False)
_PACKAGE = str(Path(__file__).parent) + os.sep


@contextmanager
def quietly() -> Iterator[None]:
    """Silence `warn` in this thread alone. `warnings.catch_warnings` would change the whole process's filters."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(
    cause: str, *, python: str = "", shell: str | None = None, kind: type[Warning] = UserWarning
) -> None:
    """Warn at the user's own line, with a remedy for Python and, if it differs, one for the command line."""
    if not _quiet.get():
        inside = [frame.f_code.co_filename.startswith(_PACKAGE) for frame, _ in walk_stack(currentframe())]
        warnings.warn(
            advised(kind, cause, python=python, shell=shell or python),
            stacklevel=[*inside, False].index(False) + 1,
        )
