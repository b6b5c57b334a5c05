"""The error for bad input, and the wording that its messages share."""

import os
from collections.abc import Iterable
from typing import TypeVar

Problem = TypeVar("Problem", bound=Exception)
PathLike = str | os.PathLike[str]


class InputError(ValueError):
    """A file or an option cannot be used; the message tells the user why, and what to do."""


def quoted(value: object, longest: int = 60) -> str:
    """Show a user's value on one short line, with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 3] + "...")


def listed(values: Iterable[object], most: int = 8) -> str:
    """Show the first few of a user's values, and count the rest."""
    items = list(values)
    shown = ", ".join(map(quoted, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_rows(rows: Iterable[object], most: int = 5) -> str:
    """Write "row 3" or "rows 3, 8, ...", for the first few of `rows`."""
    items = list(rows)
    shown = ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")
    return f"row {shown}" if len(items) == 1 else f"rows {shown}"


def advised(kind: type[Problem], cause: str, *, python: str, shell: str) -> Problem:
    """Make an error or a warning whose remedy is worded for Python, and for `in_shell_terms` too."""
    problem = kind(f"{cause} {python}".rstrip())
    vars(problem)["shell_message"] = f"{cause} {shell}".rstrip()
    return problem


def in_shell_terms(problem: BaseException | str) -> str:
    """Return the message, with a remedy that names the command line's flags and not Python's arguments."""
    return str(getattr(problem, "shell_message", problem))
