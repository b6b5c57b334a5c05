"""Columns that describe the rows without being inputs: each row's group, time, weight and the like."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.errors import InputError, counted, quoted
from bayes_prml.tables.parsing.categories import caseless, read_labels
from bayes_prml.tables.parsing.cells import NO_VALUE, Cells, Style
from bayes_prml.tables.parsing.inference import in_one_spelling, infer_column
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.numbers import looks_numeric, read_numbers
from bayes_prml.tables.parsing.table import Table

_SIZES = {"y_std": "a standard deviation", "exposure": "an exposure"}


@dataclass(frozen=True)
class Roles:
    """The columns named by the flags of the same names."""

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    y_std: str | None = None
    exposure: str | None = None
    censored: str | None = None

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
        """A time stays an input, since later rows will have one. None of the others is one."""
        return [
            name
            for name in (self.group, self.weight, self.y_std, self.exposure, self.censored)
            if name is not None
        ]


def read_roles(table: Table, roles: Roles, notices: list[str]) -> dict[str, Any]:
    """Read the columns of `roles`, each of which must be complete, as the fields of `Rows` that they fill."""
    readers: dict[str, tuple[str | None, Callable[[Cells], Any]]] = {
        "groups": (roles.group, lambda cells: _groups(cells, notices)),
        "times": (roles.time, lambda cells: _times(cells, table.style)),
        "weights": (roles.weight, lambda cells: _sizes(cells, table.style, "a weight")),
        "y_std": (roles.y_std, lambda cells: _sizes(cells, table.style, _SIZES["y_std"])),
        "exposure": (roles.exposure, lambda cells: _sizes(cells, table.style, _SIZES["exposure"])),
        "censored": (roles.censored, lambda cells: _sides(cells, table.style, notices)),
    }
    return {field: read(table.column(name)) for field, (name, read) in readers.items() if name is not None}


def read_row_columns(table: Table, names: Mapping[str, str]) -> dict[str, Floats]:
    """Read those of new rows' "y_std" and "exposure" that the table has. A row may lack an error, but no exposure."""
    found = {}
    for role, name in names.items():
        if (own_name := Names(table.cells.columns, table.name).get(name)) is not None:
            cells, own = table.with_examples(own_name)
            values = read_numbers(cells, table.style).values
            values = np.nan_to_num(values) if role == "y_std" else values
            _refuse_any(cells, ~(values >= 0), f"is not {_SIZES[role]}", "Write a number that is 0 or more.")
            found[role] = values[own]
    return found


def _sides(cells: Cells, style: Style, notices: list[str]) -> Floats:
    values = read_numbers(cells, style).values
    advice = "Write 1 where the truth is at least the target, -1 where it is at most that, and 0 where it is exact."
    _refuse_any(cells, ~np.isin(values, (-1, 0, 1)), "is no mark of censoring", advice)
    notices.append(
        f"By {quoted(cells.name)}, the truth is at least the target in {counted(int(np.sum(values > 0)), 'row')}, "
        f"at most that in {np.sum(values < 0):,}, and exact in {np.sum(values == 0):,}."
    )
    return values


def _groups(cells: Cells, notices: list[str]) -> Ints:
    codes = in_one_spelling(cells.name, read_labels(cells, NO_VALUE), notices).codes
    _require_groups(cells, codes)
    return np.asarray(codes, dtype=np.intp)


def group_keys(cells: Cells) -> Floats:
    """Return a number for each row's group, which is the same in every part of a table."""
    labels = read_labels(cells, NO_VALUE)
    _require_groups(cells, labels.codes)
    hashes = pd.util.hash_array(np.array([*map(caseless, labels.categories)], dtype=object))
    return np.asarray((hashes >> np.uint64(11))[labels.codes], dtype=np.float64)


def _require_groups(cells: Cells, codes: Ints) -> None:
    _refuse_any(cells, codes < 0, "names no group", "--group needs one in every row.")


def require_times(cells: Cells, values: Any) -> None:
    _refuse_any(cells, np.isnan(values), "is not a time", "--time needs one in every row.")


def _times(cells: Cells, style: Style) -> Ints:
    column, values = infer_column(cells, style, [])
    if column.kind == "category":
        raise InputError(f"{cells.place} holds text, but --time needs dates or numbers.")
    require_times(cells, values)
    return np.unique(values, return_inverse=True)[1]


def _sizes(cells: Cells, style: Style, what: str) -> Floats:
    values = read_numbers(cells, style).values if looks_numeric(cells) else np.full(len(cells.values), np.nan)
    _refuse_any(cells, ~(values >= 0), f"is not {what}", "Every row needs a number that is 0 or more.")
    return values


def _refuse_any(cells: Cells, faulty: NDArray[np.bool_], cause: str, advice: str) -> None:
    if faulty.any():
        cells.refuse(pd.Series(faulty), cause, advice)
