"""Split a table into a target and the inputs to predict it from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.data import Data
from bayes_prml.errors import InputError, listed, quoted
from bayes_prml.estimators.validation import PER_ROW
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.parsing.categories import read_labels
from bayes_prml.tables.parsing.cells import BLANKS, GAPS, NOTHINGS, Cells, Style
from bayes_prml.tables.parsing.codes import refuse_codes
from bayes_prml.tables.parsing.columns import Column, Inputs
from bayes_prml.tables.parsing.inference import in_one_spelling, infer_column, infer_inputs
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.notices import dropped_rows, sentences
from bayes_prml.tables.parsing.numbers import is_number
from bayes_prml.tables.parsing.roles import Roles, read_roles
from bayes_prml.tables.parsing.suspects import far_values, lost_classes
from bayes_prml.tables.parsing.table import Table

Task = Literal["regression", "classification"]

# Whole numbers are class codes if there are this few, with this many rows to each on average.
MOST_CODES = 10
_ROWS_PER_CODE = 5


@dataclass(frozen=True, eq=False)
class Rows(Data):
    """A table's rows, whose X is the parsed `Inputs`, or `SparseRows` for a wide svmlight file."""

    X: Any
    times: Ints | None = None  # ranks, which equal times share; they only decide which rows are held out

    @property
    def unequal_weights(self) -> Floats | None:
        """The weights, unless every row counts once."""
        return None if (self.weights == 1).all() else self.weights

    def arguments(self, *, besides: Collection[str] = ()) -> dict[str, Any]:
        """Return what `fit` takes besides X and y. Each optional field of `Data` goes by its own name."""
        given = {"sample_weight": self.unequal_weights} | {name: getattr(self, name) for name in PER_ROW}
        return {name: values for name, values in given.items() if values is not None and name not in besides}


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target, and what they mean. It is sliced as its `rows` are.

    Attributes
    ----------
    rows : Rows
        Their y is floats for regression, and integers or text for classification.
    notices : tuple of str
        Everything that was done to the file.
    roles : Roles
        The columns that gave each row's group, time, weight and the like.
    monotone, order
        What the user has said of the inputs' effects, and of the classes.
    """

    rows: Rows
    target: str
    task: Task
    columns: tuple[Column, ...]
    notices: tuple[str, ...]
    roles: Roles = field(default_factory=Roles)
    monotone: Mapping[str, int] = field(default_factory=dict)
    order: tuple[Any, ...] = ()

    def __getitem__(self, rows: Ints | Mask) -> "Dataset":
        return replace(self, rows=self.rows[rows])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.rows.X, Inputs)

    @property
    def X(self) -> Any:
        """The inputs as a DataFrame that is indexed by the file's row numbers, unless they are sparse."""
        return self.rows.X if self.is_sparse else self.rows.X.frame

    @property
    def y(self) -> np.ndarray:
        return self.rows.y


def prepare(
    table: Table,
    target: str,
    *,
    task: Task | None = None,
    columns: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    keep: Sequence[str] = (),
    roles: Roles | None = None,
    as_codes: bool = False,
) -> Dataset:
    """Read the `target` of `table` and its inputs.

    Parameters
    ----------
    task : {"regression", "classification"}, optional
        By default text, two values, or a few whole numbers mean classification.
    as_codes : bool
        Whether the notices and the limits are those of a model with tied precisions.
    columns, drop, categorical : sequence of str
        The only inputs to use, inputs to leave out, and inputs to take as categories whatever they hold.
    keep : sequence of str
        Inputs that stay even if they look like identifiers.
    """
    names = Names(table.cells.columns, table.name)
    target = names.find(target, "--target")
    chosen, dropped = names.find_all(columns, "--columns"), names.find_all(drop, "--drop")
    forced = names.find_all(categorical, "--categorical")
    roles = (roles or Roles()).found(names, target)
    dropped += [
        name
        for name in roles.not_inputs
        if name not in (*chosen, *forced) or name in (roles.exposure, roles.censored)
    ]
    if target in dropped:
        raise InputError(f"{table.name}: {quoted(target)} is the target, so --drop cannot leave it out.")

    notices = list(table.notices)
    values = read_target(table.column(target), table.style, task, target in forced, notices)
    known = values.notna().to_numpy()
    lost = [dropped_rows(f"without {quoted(target)}", table.cells.index[~known])]
    table, values = table[known], values[known]
    per_row = read_roles(table, roles, notices)
    if not (kept := per_row.get("weights", np.ones(len(values))) > 0).any():
        raise InputError(f"{table.name}, column {quoted(roles.weight)}: every weight is 0.")
    lost += [dropped_rows("of weight 0", table.cells.index[~kept])]
    table, per_row = table[kept], {name: each[kept] for name, each in per_row.items()}
    y, task = _as_task(values[kept], table.column(target), task, notices)

    used = [name for name in table.cells if name not in (target, *dropped) and (not chosen or name in chosen)]
    inputs = infer_inputs(
        replace(table, cells=table.cells[used]),
        y,
        per_row.get("weights"),
        keep=(*chosen, *keep),
        categorical=forced,
    )
    inputs = replace(inputs, notices=sentences([*lost, *inputs.notices]))
    encoder = ColumnEncoder(as_codes=as_codes).fit(inputs)
    notices += [*encoder.findings_, *encoder.notices_]
    return Dataset(Rows.of(inputs, y, **per_row), target, task, inputs.columns, tuple(notices), roles)


def prepare_target(
    table: Table, target: str, task: Task | None, notices: list[str]
) -> tuple[str, np.ndarray, Task]:
    """Return the name, the values and the task of a target without gaps, whose inputs are held elsewhere."""
    cells = table.column(Names(table.cells.columns, table.name).find(target, "--target"))
    return cells.name, *_as_task(read_target(cells, table.style, task, False, notices), cells, task, notices)


def read_target(
    cells: Cells, style: Style, task: Task | None, verbatim: bool, notices: list[str]
) -> pd.Series:
    if cells.filled.empty:
        raise InputError(f"{cells.place}: the target is empty in every row.")
    if task == "regression":
        cells = (
            replace(cells, values=cells.values.astype(object)) if cells.values.dtype == "category" else cells
        )
    as_labels = verbatim or (task == "classification" and not is_number(cells.filled).all())
    if not as_labels:
        column, values = infer_column(cells, style, remarks := list[str]())
        if column.kind == "date":
            raise InputError(f"{cells.place}: the target holds dates. Predict a number of days instead.")
        if column.kind == "number":
            if not style.keep_codes:
                refuse_codes(values, cells.place)
            notices += [*remarks, *far_values(cells, pd.Series(values))]
            return pd.Series(values)
    if task == "regression":
        words = ~is_number(cells.filled) | verbatim
        cells.refuse(words, "is not a number", "Regression needs numbers; pass --task classification.")
    signs = {"-"} if cells.text.eq("+").any() else set()
    gaps = BLANKS if verbatim else GAPS | {mark for mark in NOTHINGS - signs if not mark.isalpha()}
    labels = read_labels(cells, gaps)
    notices += lost_classes(cells, labels)
    return pd.Series(labels if verbatim else in_one_spelling(cells.name, labels, notices))


def _as_task(
    values: pd.Series, cells: Cells, task: Task | None, notices: list[str]
) -> tuple[np.ndarray, Task]:
    distinct = values.nunique()
    if values.dtype == "category":
        return _classes(values.to_numpy(dtype=str), cells), "classification"
    y = values.to_numpy(dtype=np.float64)
    whole = bool(np.all((y == np.round(y)) & (np.abs(y) < 2**53)))
    if task is None and whole and 2 <= distinct <= max(2, min(MOST_CODES, len(y) / _ROWS_PER_CODE)):
        task = "classification"
        notices.append(
            f"Took the {distinct} whole numbers in {quoted(cells.name)} as classes. "
            "If they are amounts, pass --task regression."
            + " If they are counts, pass --likelihood negative_binomial."
            * bool(distinct > 2 and y.min() >= 0)
        )
    if task == "classification":
        return _classes(y.astype(np.int64 if whole else str), cells), task
    return y, "regression"


def _classes(y: np.ndarray, cells: Cells) -> np.ndarray:
    classes = pd.unique(y)
    limits.CLASSES.enforce(len(classes), cells.place)
    if len(classes) < 2:
        raise InputError(
            f"{cells.place}: classification needs two classes, but there is only {listed(classes)}."
        )
    return y
