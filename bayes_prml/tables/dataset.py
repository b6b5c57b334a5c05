"""Split a table into a target and the inputs to predict it from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Ints
from bayes_prml.errors import InputError, counted, in_rows, listed, quoted
from bayes_prml.tables.categories import read_labels
from bayes_prml.tables.cells import BLANKS, GAPS, NOTHINGS, Cells, Style
from bayes_prml.tables.columns import Column, in_one_spelling, infer_column, infer_inputs
from bayes_prml.tables.encoder import ColumnEncoder
from bayes_prml.tables.names import Names
from bayes_prml.tables.numbers import is_number
from bayes_prml.tables.reading.source import Table
from bayes_prml.tables.roles import Roles, RowFacts, read_facts
from bayes_prml.tables.suspects import far_values, gap_words
from bayes_prml.tables.table_model import TableModel
from bayes_prml.tables.tallies import sentences

Task = Literal["regression", "classification"]

# Whole numbers are class codes if there are this few, with this many rows to each on average.
MOST_CODES = 10
_ROWS_PER_CODE = 5


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target, ready to be split into folds.

    Attributes
    ----------
    X : DataFrame
        Floats, moments and categoricals with their gaps unfilled, indexed by the file's row numbers. The inputs of
        a wide svmlight file are `SparseRows`.
    y : ndarray of shape (n_rows,)
        Floats for regression; integers or text for classification.
    notices : tuple of str
        Everything that was done to the file.
    roles, facts
        The columns that give each row's group, time, weight or known error, and their values.
    """

    X: pd.DataFrame
    y: np.ndarray
    target: str
    task: Task
    columns: tuple[Column, ...]
    notices: tuple[str, ...]
    roles: Roles = field(default_factory=Roles)
    facts: RowFacts = field(default_factory=RowFacts)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, pd.DataFrame)

    def inputs(self, rows: Ints) -> Any:
        return self.X[rows] if self.is_sparse else self.X.iloc[rows]

    def model(self, estimator: Any) -> TableModel:
        """Wrap `estimator` so that it can be fitted on any rows of `X`."""
        return TableModel(estimator, columns=self.columns, target=self.target)


def prepare(
    table: Table,
    target: str,
    *,
    task: Task | None = None,
    columns: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    roles: Roles | None = None,
) -> Dataset:
    """Read the `target` of `table` and its inputs.

    Parameters
    ----------
    task : {"regression", "classification"}, optional
        By default text, two values, or a few whole numbers mean classification.
    columns, drop, categorical : sequence of str
        The only inputs to use, inputs to leave out, and inputs to take as categories whatever they hold.
    """
    names = Names(table.cells.columns, table.name)
    target = names.find(target, "--target")
    chosen, dropped = names.find_all(columns, "--columns"), names.find_all(drop, "--drop")
    forced = names.find_all(categorical, "--categorical")
    roles = (roles or Roles()).found(names, target)
    dropped += [name for name in roles.not_inputs if name not in (*chosen, *forced)]
    if target in dropped:
        raise InputError(f"{table.name}: {quoted(target)} is the target, so --drop cannot leave it out.")

    notices = list(table.notices)
    values = _read_target(table.column(target), table.style, task, target in forced, notices)
    known = values.notna().to_numpy()
    if not known.all():
        rows = table.cells.index[~known]
        notices.append(f"Dropped {counted(len(rows), 'row')} without {quoted(target)} ({in_rows(rows)}).")
    table, values = replace(table, cells=table.cells.loc[known]), values[known]
    facts = read_facts(table, roles, notices)
    if facts.weights is not None and not (kept := facts.weights > 0).all():
        if not kept.any():
            raise InputError(f"{table.name}, column {quoted(roles.weight)}: every weight is 0.")
        rows = table.cells.index[~kept]
        notices.append(f"Dropped {counted(len(rows), 'row')} of weight 0 ({in_rows(rows)}).")
        table, values, facts = replace(table, cells=table.cells.loc[kept]), values[kept], facts[kept]
    y, task = _as_task(values, table.column(target), task, notices)

    used = [name for name in table.cells if name not in (target, *dropped) and (not chosen or name in chosen)]
    inputs = infer_inputs(replace(table, cells=table.cells[used]), keep=chosen, categorical=forced)
    encoder = ColumnEncoder(columns=inputs.columns).fit(replace(table, cells=inputs.frame))
    notices += [*sentences(inputs.notices), *encoder.notices_]
    return Dataset(inputs.frame, y, target, task, inputs.columns, tuple(notices), roles, facts)


def prepare_target(
    table: Table, target: str, task: Task | None, notices: list[str]
) -> tuple[str, np.ndarray, Task]:
    """Return the name, the values and the task of a target without gaps, whose inputs are held elsewhere."""
    cells = table.column(Names(table.cells.columns, table.name).find(target, "--target"))
    return cells.name, *_as_task(_read_target(cells, table.style, task, False, notices), cells, task, notices)


def _read_target(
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
            notices += [*remarks, *far_values(cells, pd.Series(values))]
            return pd.Series(values)
    if task == "regression":
        words = ~is_number(cells.filled) | verbatim
        cells.refuse(words, "is not a number", "Regression needs numbers; pass --task classification.")
    signs = {"-"} if cells.text.eq("+").any() else set()
    gaps = BLANKS if verbatim else GAPS | {mark for mark in NOTHINGS - signs if not mark.isalpha()}
    labels = read_labels(cells, gaps)
    notices += gap_words(cells, labels, verbatim=verbatim)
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
