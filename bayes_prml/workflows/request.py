"""What a user asks of `fit` or `compare`, and the rows that it comes to."""

from dataclasses import dataclass, field

import numpy as np

from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError, counted, listed, quoted
from bayes_prml.evaluation.splits import Plan, plan_splits
from bayes_prml.report.content import Provenance
from bayes_prml.tables.dataset import Dataset, Task, prepare
from bayes_prml.tables.reading.source import ReadOptions, read_table

#: Every fold must leave two rows to fit on, or there is no scatter to learn error bars from.
FEWEST_ROWS = 4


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

    @property
    def files(self) -> list[str]:
        """What no output may replace. Standard input may be a redirected file."""
        return ["/dev/stdin" if self.source == "-" else self.source]


@dataclass(frozen=True)
class Study:
    """A request's rows, their splits, and what the reader is told about both."""

    data: Dataset
    plan: Plan
    run: Provenance


def open_study(request: Request) -> Study:
    """Read the table and split it, refusing one on which nothing could be scored."""
    announce("Reading the table")
    table = read_table(request.source, request.reading)
    data = prepare(
        table,
        request.target,
        task=request.task,
        columns=request.columns,
        drop=request.drop,
        categorical=request.categorical,
    )
    _require_rows(data, table.name)
    classifying = data.task == "classification"
    plan = plan_splits(data.y, stratify=classifying, folds=request.folds, seed=request.seed)
    warnings = []
    if plan.lone_classes:
        warnings.append(
            f"Only one row has {'each of ' * (len(plan.lone_classes) > 1)}{listed(plan.lone_classes)} as its "
            f"{quoted(data.target)}. Such rows are fitted but never held out, so the scores leave them out."
        )
    run = Provenance(
        source=table.name,
        target=data.target,
        n_rows=len(data.y),
        method=plan.method,
        command=request.command,
        notices=data.notices,
        warnings=tuple(warnings),
    )
    return Study(data, plan, run)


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
