"""Every limit on the size of the input, each with what to do past it."""

from dataclasses import dataclass

from bayes_prml.errors import InputError

MEGABYTE = 2**20
_UNLIMITED = (
    "A folder of Parquet files may have any length in fit and predict, and so may a CSV file in predict."
)


@dataclass(frozen=True)
class Limit:
    """The largest count of something that is accepted."""

    most: int
    what: str
    advice: str

    def enforce(self, count: float, subject: str) -> None:
        """Refuse `subject`, a file or a column, if its `count` is past the limit."""
        if count > self.most:
            raise InputError(f"{subject} has more than {self.most:,} {self.what}, the limit. {self.advice}")


# Every fold must leave two rows to fit on, or there is no scatter to learn error bars from.
FEWEST_ROWS = 4
FILE_MEGABYTES = Limit(256, "MB of data", f"Keep fewer rows or columns. {_UNLIMITED}")
ROWS = Limit(1_000_000, "rows", f"Take a sample. {_UNLIMITED}")
COLUMNS = Limit(5_000, "columns", "Remove some columns, or check that each row of the file is one case.")
CELLS = Limit(25_000_000, "cells", f"Keep fewer rows or columns. {_UNLIMITED}")
# Past this, time that grows with the square of the rows is too long. An RVM then goes in stages, and a folder in parts.
TRAINING_ROWS = Limit(200_000, "rows for an SVM", "Take a random sample, or use --model auto.")
SPARSE_ROWS = Limit(50_000, "sparse rows to fit", "Take a random sample, or fit it from Python.")
CATEGORIES = Limit(1_000, "categories", "Group the rare ones, or leave the column out, as --drop does.")
INPUTS = Limit(
    5_000,
    "inputs once its categories are encoded",
    "Choose fewer columns, as --columns and --drop do. In Python, an array of numbers has no such limit.",
)
ENCODED_CELLS = Limit(
    50_000_000,
    "numbers once its categories are encoded",
    "Keep fewer rows, or leave out columns of many categories. In Python, an array of numbers has no such limit.",
)
CLASSES = Limit(100, "classes", "Group the rare ones or, if it holds amounts, pass --task regression.")
ORDERED_CLASSES = Limit(
    30, "ordered classes", "Merge neighbouring ones, or predict their numbers as an amount."
)
HORIZON = Limit(5_000, "steps to forecast", "Forecast fewer, or add the rows up into longer periods.")
SERIES_INPUTS = Limit(50, "inputs of a series", "Leave some columns out.")
SUGGESTED_RUNS = Limit(500, "runs to suggest", "Make some of them, fit again, and ask for more.")
MODEL_MEGABYTES = Limit(1_024, "MB of arrays when unpacked", "Fit a model with fewer vectors or inputs.")
MODEL_HEADER_MEGABYTES = Limit(64, "MB of header", "Fit a model with fewer columns or categories.")


def enforce_shape(n_rows: int, n_columns: int, subject: str) -> None:
    """Refuse a table past the limits on its rows, columns or cells."""
    ROWS.enforce(n_rows, subject)
    COLUMNS.enforce(n_columns, subject)
    CELLS.enforce(n_rows * n_columns, subject)


def enforce_unpacked(n_bytes: int, subject: str) -> None:
    """Refuse a compressed file that unpacks to more than a plain one may hold."""
    FILE_MEGABYTES.enforce(n_bytes / MEGABYTE, f"{subject}, unpacked,")
