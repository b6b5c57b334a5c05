"""Which rows are held out of which fit: random rows, whole groups, or later times."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from bayes_prml.core.arrays import Ints
from bayes_prml.errors import counted, quoted
from bayes_prml.selection.splitters import DealtKFold, Fold
from bayes_prml.tables.dataset import Rows
from bayes_prml.tables.parsing.roles import Roles

_DEFAULT_FOLDS = 5
#: Above this, one fold holds out enough rows to score on, and more folds only multiply the cost.
MOST_ROWS_TO_CROSS_VALIDATE = 2_000
_FEWEST_GROUPS_FOR_ONE_FOLD = 100


@dataclass(frozen=True)
class Split:
    """Row positions to fit on, and others to score on."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Plan:
    """The splits, their name in a sentence, and the classes some of whose rows could not be scored."""

    splits: tuple[Split, ...]
    method: str
    unscored_classes: tuple[str, ...]


def plan_splits(
    rows: Rows, *, stratify: bool, folds: int | None, seed: int, roles: Roles | None = None
) -> Plan:
    """Deal shuffled rows or groups into folds, class by class; or, given times, forecast one period after another.

    `folds=None` holds out one fold of a large table. A row whose class is missing from the rows fitted is not
    scored, as no model could name it. There may be no split left.
    """
    y, roles = rows.y, roles or Roles()
    groups = len(y) if rows.groups is None else len(np.unique(rows.groups))
    single = folds is None and len(y) > MOST_ROWS_TO_CROSS_VALIDATE and groups >= _FEWEST_GROUPS_FOR_ONE_FOLD
    count, due = folds or _DEFAULT_FOLDS, np.arange(len(y))
    if rows.times is None:
        pairs = list(DealtKFold(count, stratify=stratify, seed=seed).split(y, y, rows.groups))
    else:
        # The latest periods, with most rows before them, are the most like those that the final model will meet.
        pairs = _forecasts(rows.times, 2, 2 / 5)[-1:] if single else _forecasts(rows.times, count, 1 / 3)
        due = due[np.isin(due, np.concatenate([[], *(test for _, test in pairs)]))]
    if stratify:
        pairs = [
            (train, test[np.isin(y[test], y[train])]) for train, test in pairs if len(np.unique(y[train])) > 1
        ]
    splits = tuple(Split(train, test) for train, test in pairs if len(train) > 1 and len(test))
    unscored = (
        np.setdiff1d(due, np.concatenate([[], *(split.test for split in splits)])) if stratify else due[:0]
    )
    if single:
        splits = splits[:1]
    return Plan(splits, _method(splits, single, roles), tuple(map(str, np.unique(y[unscored]))))


def inner_folds(rows: Rows, *, stratify: bool) -> list[Fold] | None:
    """Return the folds for a search within these rows, which respect their groups or times; None for independent rows.

    Each fold trains on every class.
    """
    if rows.groups is None and rows.times is None:
        return None
    y = rows.y
    if rows.times is None:
        pairs = list(DealtKFold(_DEFAULT_FOLDS, stratify=stratify).split(y, y, rows.groups))
    else:
        pairs = _forecasts(rows.times, _DEFAULT_FOLDS, None)
    return [
        (train, test)
        for train, test in pairs
        if len(train) > 1 and not (stratify and np.setdiff1d(y, y[train]).size)
    ]


@dataclass(frozen=True)
class LaterTimes:
    """A splitter that makes the folds of `inner_folds` from the times in this `column` of X."""

    column: int
    goes_by_inputs = True

    def split(self, X: Any, y: Any = None, groups: Any = None) -> list[Fold]:
        return _forecasts(X[:, self.column], _DEFAULT_FOLDS, None)


def clusters(rows: Rows) -> Ints | None:
    """Number the sets of rows whose errors may be correlated: groups, or about √T stretches of T times."""
    if rows.times is None:
        return rows.groups
    times, rank = np.unique(rows.times, return_inverse=True)
    return rank * math.ceil(math.sqrt(len(times))) // len(times)


def _forecasts(times: Ints, count: int, share: float | None) -> list[Fold]:
    """Cut this last `share` of the distinct times into periods, or else all but a first period."""
    distinct, rank = np.unique(times, return_inverse=True)
    if len(distinct) < 3:
        return []
    count = min(count, len(distinct) - 1)
    length = None if share is None else math.ceil(share * len(distinct) / count)
    periods = TimeSeriesSplit(count, test_size=length).split(distinct)
    return [
        (np.flatnonzero(rank <= past[-1]), np.flatnonzero(np.isin(rank, coming))) for past, coming in periods
    ]


def _method(splits: tuple[Split, ...], single: bool, roles: Roles) -> str:
    if roles.time is not None:
        return (
            f"forecasting {counted(len(splits), 'late period')} of {quoted(roles.time)} from the rows before"
        )
    method = (
        f"a random hold-out of {len(splits[0].test):,} rows"
        if single and splits
        else f"{len(splits)}-fold cross-validation"
    )
    return method if roles.group is None else f"{method}, with each {quoted(roles.group)} held out whole"
