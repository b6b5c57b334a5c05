"""Columns that describe the rows without being inputs: each row's group, time, weight and known error."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.errors import InputError, quoted
from bayes_prml.tables.categories import read_labels
from bayes_prml.tables.cells import Cells, Style
from bayes_prml.tables.columns import in_one_spelling, infer_column
from bayes_prml.tables.names import Names
from bayes_prml.tables.numbers import looks_numeric, read_numbers
from bayes_prml.tables.reading.source import Table


@dataclass(frozen=True)
class Roles:
    """The columns named by the flags of the same names."""

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    y_std: str | None = None

    def found(self, names: Names, target: str) -> "Roles":
        """Return the columns as the table spells them."""
        if self.group is not None and self.time is not None:
            raise InputError(
                "--group and --time cannot be combined. Use --group if the model is for new subjects, and --time if "
                "it is for later rows."
            )
        found = {}
        for role in (field.name for field in fields(self) if getattr(self, field.name) is not None):
            flag = f"--{role.replace('_', '-')}"
            found[role] = names.find(getattr(self, role), flag)
            if found[role] == target:
                raise InputError(f"{quoted(target)} is the target, so it cannot be the column of {flag} too.")
        return Roles(**found)

    @property
    def not_inputs(self) -> list[str]:
        """A time stays an input, since later rows will have one. New rows need none of the others."""
        return [name for name in (self.group, self.weight, self.y_std) if name is not None]


@dataclass(frozen=True)
class RowFacts:
    """What those columns hold. Groups are numbered, and times are ranks that equal times share."""

    groups: Ints | None = None
    times: Ints | None = None
    weights: Floats | None = None
    y_std: Floats | None = None

    def __getitem__(self, rows: Ints | Mask) -> "RowFacts":
        return RowFacts(*(None if values is None else values[rows] for values in vars(self).values()))


def read_facts(table: Table, roles: Roles, notices: list[str]) -> RowFacts:
    """Read the columns of `roles`, each of which must be complete."""

    def read(name: str | None, reader: Any, *more: Any) -> Any:
        return None if name is None else reader(table.column(name), *more)

    return RowFacts(
        read(roles.group, _groups, notices),
        read(roles.time, _times, table.style),
        read(roles.weight, _sizes, table.style, "a weight"),
        read(roles.y_std, _sizes, table.style, "a standard deviation"),
    )


def _groups(cells: Cells, notices: list[str]) -> Ints:
    codes = in_one_spelling(cells.name, read_labels(cells), notices).codes
    _refuse_any(cells, codes < 0, "names no group", "--group needs one in every row.")
    return np.asarray(codes, dtype=np.intp)


def _times(cells: Cells, style: Style) -> Ints:
    column, values = infer_column(cells, style, [])
    if column.kind == "category":
        raise InputError(f"{cells.place} holds text, but --time needs dates or numbers.")
    _refuse_any(cells, np.isnan(values), "is not a time", "--time needs one in every row.")
    return np.unique(values, return_inverse=True)[1]


def _sizes(cells: Cells, style: Style, what: str) -> Floats:
    values = read_numbers(cells, style).values if looks_numeric(cells) else np.full(len(cells.values), np.nan)
    _refuse_any(cells, ~(values >= 0), f"is not {what}", "Every row needs a number that is 0 or more.")
    return values


def _refuse_any(cells: Cells, faulty: NDArray[np.bool_], cause: str, advice: str) -> None:
    if faulty.any():
        cells.refuse(pd.Series(faulty), cause, advice)
