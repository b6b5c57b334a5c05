"""Checks of single arguments, worded alike wherever they are given."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def require_number(
    name: str, value: Any, *, above: float | None = None, at_least: float | None = None, whole: bool = False
) -> None:
    """Raise unless `value` is a finite number in the stated range."""
    valid = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    valid = valid and bool(np.isfinite(float(value)))
    valid = valid and (above is None or value > above) and (at_least is None or value >= at_least)
    if not valid:
        wanted = "a whole number" if whole else "a finite number"
        wanted += "" if above is None else f" above {above:g}"
        wanted += "" if at_least is None else f" of at least {at_least:g}"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def require_level(level: Any) -> None:
    """Raise unless `level` is a share that an interval can hold."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must lie between 0 and 1, not {level!r}. Write 95% as 0.95.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_flag(name: str, value: object) -> None:
    """Raise unless `value` is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
