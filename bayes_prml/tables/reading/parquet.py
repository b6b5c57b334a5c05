"""A Parquet file, or a folder of them as Spark and Dask write it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from bayes_prml import limits
from bayes_prml.errors import InputError, listed, quoted

# Spark's timestamps reach the year 9999. In Arrow's usual nanoseconds those would wrap round to 1816.
_TIMESTAMPS = {"coerce_int96_timestamp_unit": "us"}


def recognises(data: bytes) -> bool:
    return data.startswith(b"PAR1") and (b"\0" in data[:1000] or data.endswith(b"PAR1"))


def read_file(data: bytes, name: str) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with _explaining(f"{name} is a damaged Parquet file", "Export it again."):
        file = ParquetFile(pa.BufferReader(data), **_TIMESTAMPS)
        _enforce_limits([file.metadata], name)
        return _cells(file.read())


def read_folder(name: str) -> pd.DataFrame:
    """Stack the files in order of their paths. A subfolder named like `year=2024` adds that column."""
    from pyarrow import dataset

    with _explaining(
        f"Cannot read {name}: it is a folder, and not one of Parquet files alone", "Give a file."
    ):
        parts = dataset.dataset(name, format=dataset.ParquetFileFormat(**_TIMESTAMPS), partitioning="hive")
        if not (files := list(parts.get_fragments())):
            raise InputError(f"Cannot read {name}: it is a folder without any Parquet files.")
        for file in files:  # Arrow would go by the first file's columns, and drop any others silently.
            if odd := sorted({*file.physical_schema.names} ^ {*files[0].physical_schema.names}):
                raise InputError(f"{file.path} and {files[0].path} differ in the columns {listed(odd)}.")
        _enforce_limits([file.metadata for file in files], name)
        return _cells(parts.to_table())


@contextmanager
def _explaining(cause: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{cause} ({quoted(error, 120)}). {advice}") from error


def _enforce_limits(files: Sequence[Any], name: str) -> None:
    limits.enforce_shape(sum(file.num_rows for file in files), files[0].num_columns, name)
    groups = [file.row_group(number) for file in files for number in range(file.num_row_groups)]
    limits.enforce_unpacked(sum(group.total_byte_size for group in groups), name)


def _cells(stored: Any) -> pd.DataFrame:
    stored.validate(full=True)
    cells = stored.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    for position, column in enumerate(stored.schema):
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            cells.isetitem(position, cells.iloc[:, position].map(str, na_action="ignore"))
    return cells.set_axis(range(1, len(cells) + 1))
