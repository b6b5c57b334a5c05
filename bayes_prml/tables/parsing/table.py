"""A table as it was given, before any column is parsed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from bayes_prml.core.arrays import Mask
from bayes_prml.tables.parsing.cells import Cells, Style


@dataclass(frozen=True)
class Table:
    """A table whose cells are still as the file has them.

    Attributes
    ----------
    name : str
        The file, for messages.
    cells : DataFrame
        Text, or the values that a workbook or Parquet file stores, indexed by the file's row numbers.
    notices : tuple of str
        What was passed over or assumed.
    omits_zeros : bool
        Whether the format leaves out a numbered column that holds nothing but zeros.
    examples : mapping
        If these are only some of the rows: for each column, cells that show how all of it is written.
    is_sample : bool
        Whether these rows stand for a larger table.
    """

    name: str
    cells: pd.DataFrame
    style: Style = field(default_factory=Style)
    notices: tuple[str, ...] = ()
    omits_zeros: bool = False
    examples: Mapping[str, pd.Series] = field(default_factory=dict)
    is_sample: bool = False

    def __getitem__(self, rows: Mask) -> "Table":
        return replace(self, cells=self.cells.loc[rows])

    def column(self, name: str) -> Cells:
        """Return one column, by its exact name."""
        return Cells(typed(self.cells[name]), name, self.name).without(self.style.missing)

    def among_examples(self, name: str) -> pd.Series:
        """Return one column's cells and its examples, in the file's order."""
        own = self.cells[name]
        others = self.examples.get(name, own.iloc[:0])
        others = others[~others.index.isin(own.index)]
        return pd.concat([own, others]).sort_index() if len(others) else own

    def with_examples(self, name: str) -> tuple[Cells, Any]:
        """Return one column among its examples, and a mask of the rows that are this table's own."""
        values = self.among_examples(name)
        cells = Cells(typed(values), name, self.name, whole=not self.examples)
        return cells.without(self.style.missing), values.index.isin(self.cells.index)

    def with_zeros_for(self, names: Iterable[str]) -> "Table":
        """Add any of these columns that the file's format has left out."""
        absent = [name for name in names if self.omits_zeros and name.isdigit() and name not in self.cells]
        if not absent:
            return self
        return replace(self, cells=self.cells.reindex(columns=[*self.cells.columns, *absent], fill_value=0.0))


def typed(values: pd.Series) -> pd.Series:
    """Give objects the type that they share, and take a period as its first moment."""
    values = values.infer_objects()
    return values.dt.to_timestamp() if isinstance(values.dtype, pd.PeriodDtype) else values
