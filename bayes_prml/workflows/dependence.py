"""Finds rows that are a series or visits of subjects, for which a score on shuffled rows would flatter the model."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_prml.core.arrays import Ints
from bayes_prml.core.tied.derived import NEW
from bayes_prml.core.tied.subjects import repeated_traits
from bayes_prml.core.tied.table import numbered
from bayes_prml.errors import listed, quoted
from bayes_prml.tables.dataset import Dataset
from bayes_prml.tables.encoding.codings import as_numbers
from bayes_prml.tables.parsing.names import words_of
from bayes_prml.tables.parsing.roles import Roles
from bayes_prml.tables.parsing.subjects import LARGEST_SHARE, repeated_identifier
from bayes_prml.tables.parsing.table import Table

_TIME_WORDS = {
    "t",
    "time",
    "date",
    "year",
    "yr",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "period",
    "trend",
}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_FEWEST_DATES, _FEWEST_STEPS = 5, 12
_ONE_MEASUREMENT = 0.99  # a correlation of ranks


@dataclass(frozen=True)
class Dependence:
    """Each row's subject or time, as `--group` or `--time` would have given it."""

    roles: Roles
    notice: str
    groups: Ints | None = None
    times: Ints | None = None


def dependences(table: Table, data: Dataset) -> list[Dependence]:
    """Return them, the surest first, unless the user has named subjects or times."""
    if data.roles.group is not None or data.roles.time is not None:
        return []
    named = [*_named_subjects(table, data)]
    return [*named, *_times(data), *(() if named else _repeated_subjects(data))]


def _named_subjects(table: Table, data: Dataset) -> Iterator[Dependence]:
    others = [data.target, *(name for name in table.cells if {*words_of(name)} <= _TIME_WORDS)]
    if name := repeated_identifier(table, besides=others):
        groups = numbered(pd.factorize(table.cells[name][data.X.index])[0], apart=-1)
        notice = (
            f"{quoted(name)} seems to name {groups.max() + 1:,} subjects, so the model was also scored on new ones. "
            f"To fit it for new subjects alone, pass --group {shlex.quote(name)}."
        )
        yield Dependence(Roles(group=name), notice, groups=groups)


def _repeated_subjects(data: Dataset) -> Iterator[Dependence]:
    X = np.column_stack(
        [each.cat.codes if each.dtype == "category" else as_numbers(each) for _, each in data.X.items()]
    ).astype(float)
    # The first rows decide, and a table may be sorted.
    sample = X[np.random.default_rng(0).permutation(len(X))]
    if (traits := repeated_traits(sample, np.arange(X.shape[1]))) is None:
        return
    groups, ranks = numbered(traits.values(X), apart=NEW), pd.DataFrame(X[:, traits.columns]).corr("spearman")
    # Minutes and their price are one measurement twice, and a value that many rows have is nobody's own.
    if ranks.abs().min(axis=None) < _ONE_MEASUREMENT and np.bincount(groups).max() <= LARGEST_SHARE * len(X):
        names = listed(data.X.columns[np.sort(traits.columns)])
        notice = (
            f"Rows that agree in {names} seem to be one subject, so the model was also scored on new ones."
        )
        yield Dependence(Roles(group="subject"), notice, groups=groups)


def _times(data: Dataset) -> Iterator[Dependence]:
    for column in data.columns:
        words = {*words_of(column.name)}
        if column.kind == "category" or words & _BIRTH_WORDS:
            continue
        values = as_numbers(data.X[column.name])
        distinct = np.unique(values[~np.isnan(values)])
        named = len(words) == 1 and words <= _TIME_WORDS and not column.clock
        if len(distinct) >= _FEWEST_DATES and (
            column.kind == "date" or (named and _steps(distinct, len(values)))
        ):
            notice = (
                f"The rows seem to be a series in {quoted(column.name)}, so the model was also scored on later ones. "
                f"To fit it for forecasts alone, pass --time {shlex.quote(column.name)}."
            )
            times = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
            yield Dependence(Roles(time=column.name), notice, times=times)
            return


def _steps(distinct: np.ndarray, n_rows: int) -> bool:
    """Numbers count time if they go in even steps, and are years or have a row each, as months 1 to 12 do not."""
    steps = np.diff(distinct)
    even = np.mean(np.isclose(steps, np.median(steps), rtol=0.15, atol=0)) >= 0.7
    years = distinct[0] >= 1500 and distinct[-1] <= 2200
    return bool(even and (years or len(distinct) >= max(_FEWEST_STEPS, 0.9 * n_rows)))
