"""A Parquet file, or a folder of them as Spark and Dask write it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from bayes_prml import limits
from bayes_prml.errors import InputError, PathLike, listed, quoted

# Spark's timestamps reach the year 9999. In Arrow's usual nanoseconds those would wrap round to 1816.
_TIMESTAMPS = {"coerce_int96_timestamp_unit": "us"}
_TABLE_FORMATS = {
    "_delta_log": "a Delta Lake",
    "metadata/*.metadata.json*": "an Iceberg",
    ".hoodie": "a Hudi",
}


@dataclass(frozen=True)
class _File:
    path: str
    name: str
    rows: range  # counted from 0 through all the files
    keys: dict[str, Any]  # the columns that its subfolders name

    def read(self, rows: range, schema: Any, size: int) -> Iterator[Any]:
        """Yield those of `rows` that are in this file, as Arrow tables of at most `size` rows."""
        from pyarrow.parquet import ParquetFile

        # With a buffer, Arrow holds a page of each column, and not a whole row group.
        options = {"buffer_size": 2**16, "pre_buffer": False, **_TIMESTAMPS}
        with (
            _explaining(f"Cannot read {self.name}", "Export it again."),
            ParquetFile(self.path, **options) as file,
        ):
            if file.metadata.num_rows != len(self.rows):
                raise InputError(f"{self.name} changed while it was being read.")
            names, end = [name for name in schema.names if name not in self.keys], self.rows.start
            for group in range(file.num_row_groups):
                at, end = end, end + file.metadata.row_group(group).num_rows
                if end <= rows.start:
                    continue
                for batch in file.iter_batches(size, [group], names, use_threads=False):
                    if at >= rows.stop:
                        return
                    if len(wanted := batch[max(rows.start - at, 0) : rows.stop - at]):
                        yield self._conformed(wanted, schema)
                    at += len(batch)

    def _conformed(self, batch: Any, schema: Any) -> Any:
        columns = []
        for name, kind in zip(schema.names, schema.types, strict=True):
            column = pa.repeat(self.keys[name], len(batch)) if name in self.keys else batch[name]
            cause = f"{self.name}, column {quoted(name)} holds {column.type}, but the first file has {kind}"
            with _explaining(cause, "Export every file with the same types."):
                columns.append(column if column.type == kind else column.cast(kind))
        return pa.table(columns, schema=pa.schema([field.with_nullable(True) for field in schema]))


@dataclass(frozen=True)
class Stored:
    """Some `rows` of a file or a folder, counted from 0. They are still on the disk, so this is cheap to send."""

    name: str
    schema: Any
    names: tuple[str, ...]  # what the schema's columns are called
    files: tuple[_File, ...]
    rows: range
    n_bytes: int  # of all the files, unpacked

    def __getitem__(self, which: slice) -> Self:
        rows = self.rows[which]
        files = (file for file in self.files if file.rows.start < rows.stop and rows.start < file.rows.stop)
        return replace(self, files=tuple(files), rows=rows)

    def only(self, names: Sequence[str]) -> Self:
        """Return the same rows with these columns alone."""
        kept = {name: field for name, field in zip(self.names, self.schema, strict=True) if name in names}
        return replace(self, schema=pa.schema(kept.values()), names=tuple(kept))

    def enforce_limits(self) -> None:
        """Refuse rows that are too many to be held at once."""
        limits.enforce_shape(len(self.rows), len(self.schema), self.name)
        limits.enforce_unpacked(self.n_bytes, self.name)

    def read(self) -> pd.DataFrame:
        """Return the cells, with the first row of the first file numbered 1."""
        return self._joined(list(self._tables(2**16)), self.rows.start)

    def batches(self, size: int) -> Iterator[pd.DataFrame]:
        """Yield the cells in order, at most `size` rows at a time."""
        pending, count, start = list[Any](), 0, self.rows.start
        for table in self._tables(size):
            if count + len(table) > size:
                yield self._joined(pending, start)
                pending, count, start = [], 0, start + count
            pending.append(table)
            count += len(table)
        yield self._joined(pending, start)

    def _tables(self, size: int) -> Iterator[Any]:
        return (table for file in self.files for table in file.read(self.rows, self.schema, size))

    def _joined(self, tables: list[Any], start: int) -> pd.DataFrame:
        with _explaining(f"Cannot read {self.name}", "Export it again."):
            stored = pa.concat_tables(tables) if tables else self.schema.empty_table()
            return _cells(stored.rename_columns([*self.names]), start)


def recognises(data: bytes) -> bool:
    return data.startswith(b"PAR1") and (b"\0" in data[:1000] or data.endswith(b"PAR1"))


def read_file(data: bytes, name: str) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with _explaining(f"{name} is a damaged Parquet file", "Export it again."):
        file = ParquetFile(pa.BufferReader(data), **_TIMESTAMPS)
        limits.enforce_shape(file.metadata.num_rows, file.metadata.num_columns, name)
        limits.enforce_unpacked(_unpacked_bytes(file.metadata), name)
        return _cells(file.read(), 0)


def open_file(path: PathLike, name: str) -> Stored:
    """Read no more of a file than its description."""
    from pyarrow.parquet import ParquetFile

    with (
        _explaining(f"{name} is a damaged Parquet file", "Export it again."),
        ParquetFile(path, **_TIMESTAMPS) as file,
    ):
        rows = range(file.metadata.num_rows)
        files = (_File(os.path.abspath(path), name, rows, {}),)
        return Stored(
            name,
            file.schema_arrow,
            tuple(file.schema_arrow.names),
            files,
            rows,
            _unpacked_bytes(file.metadata),
        )


def open_folder(name: str) -> Stored:
    """Stack the files in order of their paths. A subfolder named like `year=2024` adds that column."""
    from pyarrow import dataset
    from pyarrow.parquet import ParquetFile

    cause = f"Cannot read {name}: it is a folder, and not one of Parquet files alone"
    advice = "Give a file, or start the names of other files with _ or a point."
    _refuse_table_formats(name)
    with _explaining(cause, advice):
        # Polars keeps a subfolder's key in the files too, and Arrow would refuse its two types. The files' is taken.
        options = {"format": dataset.ParquetFileFormat(**_TIMESTAMPS)}
        plain = dataset.dataset(name, **options)
        paths = [os.path.relpath(path, name).split(os.sep)[:-1] for path in plain.files]
        in_paths = {folder.partition("=")[0] for path in paths for folder in path if "=" in folder}
        parts = (
            plain
            if in_paths <= {*plain.schema.names}
            else dataset.dataset(name, partitioning="hive", **options)
        )
        files, schemas, n_rows, n_bytes = list[_File](), list[Any](), 0, 0
        for part in parts.get_fragments():
            with (
                _explaining(f"{cause}. See {part.path}", advice),
                ParquetFile(part.path, **_TIMESTAMPS) as file,
            ):
                schema, rows = file.schema_arrow, range(n_rows, n_rows + file.metadata.num_rows)
                n_rows, n_bytes = rows.stop, n_bytes + _unpacked_bytes(file.metadata)
            if schemas and (odd := sorted({*schema.names} ^ {*schemas[0].names})):
                raise InputError(f"{part.path} and {files[0].name} differ in the columns {listed(odd)}.")
            if schema not in schemas:
                schemas.append(schema)
            keys = dict.fromkeys({*parts.schema.names} - {*schema.names})
            keys |= dataset.get_partition_keys(part.partition_expression)
            files.append(_File(os.path.abspath(part.path), part.path, rows, keys))
    if not files:
        raise InputError(f"Cannot read {name}: it is a folder without any Parquet files.")
    schema = pa.schema([_widest(field, schemas) for field in parts.schema])
    return Stored(name, schema, tuple(schema.names), tuple(files), range(n_rows), n_bytes)


def _refuse_table_formats(name: str) -> None:
    """These keep the files of deleted and replaced rows, and only their logs say which files count."""
    folder = Path(name).resolve()
    # A table may also be named by one of its partitions, or by Iceberg's subfolder of data.
    tables = [
        each.parent
        for each in takewhile(lambda each: "=" in each.name or each.name == "data", (folder, *folder.parents))
    ]
    for signs, kind in _TABLE_FORMATS.items():
        if any(folder.rglob(signs)) or any(any(parent.glob(signs)) for parent in tables):
            raise InputError(
                f"{name} belongs to {kind} table, whose files also hold rows that were deleted or replaced. Read it "
                "with that format's own library, and write the rows as plain Parquet."
            )


def _widest(field: Any, schemas: list[Any]) -> Any:
    """One file may have whole numbers, or only gaps, where another has fractions."""
    alike = [pa.schema([schema.field(field.name)]) for schema in schemas if field.name in schema.names]
    try:
        return pa.unify_schemas([pa.schema([field]), *alike], promote_options="permissive").field(0)
    except pa.ArrowException:  # The other files' values may yet be written in the first one's type.
        return field


@contextmanager
def _explaining(cause: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{cause}: it is gone, or a worker does not see it under the same path.") from error
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{cause} ({quoted(error, 120)}). {advice}") from error


def _unpacked_bytes(metadata: Any) -> int:
    return sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))


def _frequency(field: Any) -> str | None:
    """pandas stores periods as counts. Arrow knows their type only once pandas has registered it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    about = field.metadata or {}
    is_period = about.get(b"ARROW:extension:name") == b"pandas.period"
    return str(json.loads(about[b"ARROW:extension:metadata"])["freq"]) if is_period else None


def _cells(stored: Any, start: int) -> pd.DataFrame:
    stored.validate(full=True)
    cells = stored.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    for position, column in enumerate(stored.schema):
        if frequency := _frequency(column):
            counts = pa.chunked_array(
                [getattr(part, "storage", part) for part in stored[position].chunks], pa.int64()
            )
            periods = pd.PeriodIndex.from_ordinals(counts.fill_null(pd.NaT.value).to_numpy(), freq=frequency)
            cells.isetitem(position, periods.to_timestamp())
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            cells.isetitem(position, cells.iloc[:, position].map(str, na_action="ignore"))
    return cells.set_axis(range(start + 1, start + len(cells) + 1))
