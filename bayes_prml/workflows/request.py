"""What a user asks of `fit` or `compare`, and the rows that it comes to."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.evaluation.splits import Plan, plan_splits
from bayes_prml.limits import FEWEST_ROWS
from bayes_prml.report.content import LIKE_THESE, Provenance
from bayes_prml.tables.dataset import Dataset, Task, prepare
from bayes_prml.tables.files.loss import read_loss
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.parsing.categories import match_labels, read_labels
from bayes_prml.tables.parsing.cells import Cells
from bayes_prml.tables.parsing.names import Names
from bayes_prml.tables.parsing.roles import Roles
from bayes_prml.tables.parsing.table import Table
from bayes_prml.workflows.dependence import dependences


@dataclass(frozen=True, kw_only=True)
class Request:
    """A table, what to predict in it and how to score that; the fields are the commands' options."""

    source: str
    target: str
    command: str
    reading: ReadOptions = field(default_factory=ReadOptions)
    task: Task | None = None
    columns: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    folds: int | None = None
    seed: int = 0
    roles: Roles = field(default_factory=Roles)
    order: tuple[str, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    level: float = 0.95
    loss: Path | None = None
    force: bool = False
    chooses_jobs: bool = False  # whether to start worker processes where they pay
    as_codes: bool = False  # whether the model takes the columns as tied precisions do

    @property
    def files(self) -> list[str]:
        """What no output may replace. Standard input may be a redirected file."""
        return ["/dev/stdin" if self.source == "-" else self.source, *map(str, filter(None, [self.loss]))]


@dataclass(frozen=True)
class Study:
    """A request's rows, their splits, what the reader is told about both, and what is to be scored."""

    data: Dataset
    plan: Plan
    run: Provenance
    level: float
    costs: Floats | None
    # The same rows, held out by the subjects or the times that they seem to have. These scores lead.
    further: tuple["Study", ...] = ()


def open_study(request: Request) -> Study:
    """Read the table and split it, refusing one on which nothing could be scored."""
    announce("Reading the table")
    table = read_table(request.source, request.reading)
    data, costs = prepared(request, table)
    study, further, notices = study_of(request, data, costs, table.name), [], data.notices
    for found in dependences(table, data):
        rows = replace(data.rows, groups=found.groups, times=found.times)
        with suppress(InputError):  # There are too few subjects or times to hold any out.
            further.append(study_of(request, replace(data, rows=rows, roles=found.roles), costs, table.name))
            notices += (found.notice,)
    return replace(study, run=replace(study.run, notices=notices), further=tuple(further))


def study_of(request: Request, data: Dataset, costs: Floats | None, source: str) -> Study:
    """Split the rows."""
    cells = _cells(data)
    plan = plan_splits(
        data.rows if cells is None else replace(data.rows, groups=cells),
        stratify=data.task == "classification",
        folds=request.folds,
        seed=request.seed,
        roles=data.roles,
    )
    _require_splits(plan, data, source)
    run = Provenance(
        source=source,
        target=data.target,
        n_rows=len(data.y),
        method=plan.method + ", with rows of equal inputs held out together" * (cells is not None),
        scored_for="new subjects" if data.roles.group else "later dates" if data.roles.time else LIKE_THESE,
        command=request.command,
        notices=data.notices,
        warnings=_unscored(plan, data),
    )
    return Study(data, plan, run, request.level, costs)


def _cells(data: Dataset) -> Ints | None:
    """Number the different inputs of a table of frequencies, whose rows repeat them with other targets.

    Such a row holds all the cases of its target. Held out alone, it would be predicted from the very cases that differ.
    """
    if data.rows.unequal_weights is None or data.is_sparse or data.roles.group or data.roles.time:
        return None
    _, cells = np.unique(pd.util.hash_pandas_object(data.X, index=False), return_inverse=True)
    return cells if FEWEST_ROWS <= cells.max() + 1 < len(cells) else None


def prepared(request: Request, table: Table) -> tuple[Dataset, Floats | None]:
    """Return the rows of `table` as the request wants them read, and the costs of --loss."""
    directions = _directions(request, table)
    data = prepare(
        table,
        request.target,
        task=request.task,
        columns=request.columns,
        drop=request.drop,
        categorical=request.categorical,
        keep=[*directions],
        roles=request.roles,
        as_codes=request.as_codes,
    )
    inputs = {column.name: column.kind for column in data.columns}
    for name in (name for name in directions if inputs.get(name, "category") == "category"):
        raise InputError(
            f"{table.name}: --increasing and --decreasing are for inputs that hold numbers or dates, and "
            f"{quoted(name)} {'holds categories' if name in inputs else 'is no input'}."
        )
    data = replace(data, monotone=directions, order=_order(request.order, data))
    return data, checked_costs(request, data, table.name)


def _directions(request: Request, table: Table) -> dict[str, int]:
    names = Names(table.cells.columns, table.name)
    rising, falling = (
        names.find_all(request.increasing, "--increasing"),
        names.find_all(request.decreasing, "--decreasing"),
    )
    if both := [name for name in rising if name in falling]:
        raise InputError(f"{listed(both)} cannot be both --increasing and --decreasing.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def _order(written: tuple[str, ...], data: Dataset) -> tuple[Any, ...]:
    """Return the classes themselves, whatever the case in which the user wrote them."""
    if not written:
        return ()
    classes = {str(label): label for label in np.unique(data.y).tolist()}
    matched, unknown = match_labels(read_labels(Cells(pd.Series(written), "", ""), ()), [*classes])
    faults = {
        "names the unknown class": unknown,
        "leaves out the class": [label for label in classes if label not in matched],
        "repeats the class": [label for label in classes if [*matched].count(label) > 1],
    }
    for fault, labels in faults.items():
        if labels:
            raise InputError(
                f"--order {fault} {listed(labels)}. The classes of {quoted(data.target)} are {listed(classes, 30)}."
            )
    return tuple(classes[label] for label in matched if label in classes)


def checked_costs(request: Request, data: Dataset, source: str) -> Floats | None:
    """Refuse rows that cannot be scored, and return the costs of --loss."""
    _require_rows(data, source)
    if request.loss is not None and data.task != "classification":
        raise InputError(
            f"--loss gives the costs of confusing classes, and {quoted(data.target)} holds amounts."
        )
    if request.loss is None:
        return None
    return read_loss(request.loss, np.unique(data.y), decimal=request.reading.decimal)


def _unscored(plan: Plan, data: Dataset) -> tuple[str, ...]:
    names, target = plan.unscored_classes, quoted(data.target)
    if not names:
        return ()
    if data.roles.group is None and data.roles.time is None:
        return (
            f"Only one row has {'each of ' * (len(names) > 1)}{listed(names)} as its {target}. Such rows are fitted "
            "but never held out, so the scores leave them out.",
        )
    return (
        f"Some rows with {listed(names)} as their {target} are fitted but not scored. Holding them out leaves a class "
        "with no row to learn from.",
    )


def _require_splits(plan: Plan, data: Dataset, source: str) -> None:
    if sum(len(split.test) for split in plan.splits) > 1:
        return
    each_class = ", and each class in more than one of them" * (data.task == "classification")
    if data.roles.time is not None:
        name, need = data.roles.time, f"--time needs at least three different times{each_class}"
    else:
        name, need = data.roles.group or data.target, f"--group needs at least two groups{each_class}"
    raise InputError(f"{source}, column {quoted(name)}: no rows can be held out. {need}.")


def _require_rows(data: Dataset, source: str) -> None:
    if len(data.y) < FEWEST_ROWS:
        raise InputError(
            f"{source} has only {counted(len(data.y), 'row')} with a value of {quoted(data.target)}. "
            f"It takes at least {FEWEST_ROWS} to fit a model and score it on rows that it has not seen."
        )
    _, sizes = np.unique(data.y, return_counts=True)
    if data.task == "classification" and (lone := np.sum(sizes == 1)) > len(data.y) / 2:
        raise InputError(
            f"{source}, column {quoted(data.target)}: {lone:,} of the {len(data.y):,} rows have a class to "
            "themselves, so there is nothing to learn from. Group the classes or, if the column holds "
            "amounts, pass --task regression."
        )
