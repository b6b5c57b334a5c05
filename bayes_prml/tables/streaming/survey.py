"""Choose the rows that stand for a table too large to hold: random ones, and one of everything that is rare.

Every row draws a lot between 0 and 1. Each part names its winners, and two parts' winners give those of both.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_prml import limits
from bayes_prml.core.arrays import Ints, Mask
from bayes_prml.tables.parsing.cells import BLANKS, GAPS, Cells
from bayes_prml.tables.parsing.table import Table
from bayes_prml.tables.streaming.examples import MOST_FORMS, forms

# However few rows have a target, no more than this share of them is held out.
_HELD_OUT_SHARE = 0.2
_ROWS_OF_A_CLASS = 10


class _Contest(NamedTuple):
    """The rows of lowest lot win: `n_rows` of them for each of the first `n_keys` different keys."""

    about: str
    column: str | None
    n_keys: int
    n_rows: int = 1

    def winners(self, entries: pd.DataFrame) -> pd.DataFrame:
        entries = entries.sort_values("lot", kind="stable")
        entries = entries.assign(code=pd.factorize(entries["key"], use_na_sentinel=False)[0])
        return entries[entries["code"] < self.n_keys].groupby("code").head(self.n_rows)[["key", "lot"]]


@dataclass(frozen=True)
class Winners:
    """For each contest, the keys and lots of its winners, indexed by row number."""

    contests: dict[_Contest, pd.DataFrame]

    def __add__(self, other: "Winners") -> "Winners":
        joined = dict(self.contests)
        for contest, entries in other.contests.items():
            joined[contest] = (
                contest.winners(pd.concat([joined[contest], entries])) if contest in joined else entries
            )
        return Winners(joined)

    @property
    def rows(self) -> Ints:
        """The numbers of all the rows chosen."""
        return self._rows({contest.about for contest in self.contests})

    @property
    def held_out(self) -> Ints:
        """Those to score on. A rare class has too few rows to spare any."""
        return np.setdiff1d(self._rows({"held out"}), self._rows({"target", "sign"}))

    def _rows(self, about: Collection[str]) -> Ints:
        chosen = [entries.index for contest, entries in self.contests.items() if contest.about in about]
        return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *chosen]))


@dataclass(frozen=True, kw_only=True)
class Survey:
    """What to look for. A target with more than `most_classes` different values holds amounts, or is refused."""

    target: str
    weight: str | None
    categorical: tuple[str, ...]
    most_classes: int
    n_sampled: int
    n_held_out: int
    seed: int

    def has_target(self, table: Table) -> Mask:
        """Mark the rows whose target is not plainly missing."""
        cells = table.column(self.target)
        if cells.values.dtype.kind in "biuf":
            return np.asarray(cells.values.notna())
        return np.asarray(~cells.text.isin(BLANKS if self.target in self.categorical else GAPS), dtype=bool)

    def has_weight(self, table: Table) -> Mask:
        """Mark the rows whose weight is not 0."""
        if self.weight is None:
            return np.ones(len(table.cells), dtype=bool)
        return np.asarray(_plain_numbers(table.column(self.weight)) != 0)

    def winners(self, table: Table) -> Winners:
        """Hold every contest among these rows."""
        lots = np.random.default_rng([self.seed, table.cells.index[0]]).random(len(table.cells))
        order = np.argsort(lots)
        order = order[(self.has_target(table) & self.has_weight(table))[order]]
        if not len(order):
            return Winners({})
        table = Table(table.name, table.cells.iloc[order], table.style)
        lot, found = pd.Series(lots[order], index=table.cells.index), {}

        def hold(contest: _Contest, keys: object, lot: pd.Series = lot) -> None:
            entries = contest.winners(pd.DataFrame({"key": keys, "lot": lot}))
            # As text, since one part may have whole numbers where another has them among gaps.
            text = Cells(entries["key"], "", "").text.str.removesuffix(".0")
            found[contest] = entries.assign(key=text)

        spare = lot > 1 - _HELD_OUT_SHARE
        hold(_Contest("sample", None, 1, self.n_sampled), 0, lot[~spare])
        hold(_Contest("held out", None, 1, self.n_held_out), 0, -lot[spare])
        target = table.column(self.target)
        hold(_Contest("target", None, self.most_classes + 1, _ROWS_OF_A_CLASS), target.values)
        # One zero rules out the logarithm, and one fraction the likelihoods of counts.
        amounts = _plain_numbers(target)
        hold(_Contest("sign", None, MOST_FORMS), np.sign(amounts) + 3 * (amounts != np.round(amounts)))
        for name in table.cells.columns:
            cells = table.column(name)
            stored = cells.values.dtype.kind in "biufMm" and name not in self.categorical
            first = cells.values.drop_duplicates()
            if name != self.target:  # Two values show that a column of numbers is no constant.
                hold(
                    _Contest("values", name, 3 if stored else limits.CATEGORIES.most + 2),
                    first,
                    lot[first.index],
                )
            for kind in ("number",) if stored else ("number", "date"):
                hold(
                    _Contest(kind, name, MOST_FORMS),
                    forms(Cells(first, name, table.name), kind),
                    lot[first.index],
                )
        return Winners(found)


def _plain_numbers(cells: Cells) -> np.ndarray:
    values = cells.values if cells.values.dtype.kind in "biuf" else pd.to_numeric(cells.text, errors="coerce")
    return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
