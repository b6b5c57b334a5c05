"""The DataFrames of pandas, Polars and Arrow, as tables."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from bayes_prml.errors import InputError
from bayes_prml.tables.files.source import ReadOptions, check_names, style_of
from bayes_prml.tables.parsing.table import Table


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X) or _is_lazy(X)


def _is_lazy(X: Any) -> bool:
    return nw.dependencies.is_polars_lazyframe(X)


def in_pandas(X: Any) -> Any:
    """Return any library's DataFrame as one of pandas, and anything else as it is."""
    if isinstance(X, pd.DataFrame) or not is_frame(X):
        return X
    if nw.dependencies.is_pyarrow_table(X):  # The only kind besides pandas whose names can repeat.
        check_names(X.column_names, "The DataFrame")
    return nw.from_native(X.collect() if _is_lazy(X) else X, eager_only=True).to_pandas()


def as_table(X: Any) -> Table:
    """Take a DataFrame as a table. Its rows go by their index in messages."""
    if not is_frame(X):
        raise InputError(f"X must be a DataFrame of pandas, Polars or Arrow, not {type(X).__name__}.")
    frame = in_pandas(X)
    table = Table("The DataFrame", frame.set_axis(list(map(str, frame.columns)), axis=1))
    check_names(table.cells.columns, table.name)
    return replace(table, style=style_of(table, ReadOptions()))
