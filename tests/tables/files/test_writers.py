"""Files as other libraries really write them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.streaming.batches import open_batches

FRAME = pd.DataFrame({"year": [2023, 2023, 2024, 2024], "town": ["a", "a", "b", "b"], "y": [0.5, 1, 2, 4]})


def test_formulas_that_were_never_computed_are_refused(table_of):
    def workbook(**value):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["x", "y"])
            for row in range(1, 4):
                sheet.write(row, 0, 0)
                sheet.write_formula(row, 1, f"=A{row + 1}+2", **value)
        return content.getvalue()

    with pytest.raises(InputError, match="cell B2: its formulas have no saved values"):
        table_of(workbook())
    assert table_of(workbook(value=2)).cells.to_numpy().tolist() == [[0, 2]] * 3


@pytest.mark.parametrize(
    ("log", "name"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")],
)
@pytest.mark.parametrize("given", [".", "table", "table/data", "table/data/year=2023"])
def test_a_folder_whose_log_says_which_rows_count_is_refused_by_name(tmp_path, log, name, given):
    FRAME.to_parquet(tmp_path / "table" / "data", partition_cols=["year"])
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).write_text("{}")
    with pytest.raises(InputError, match=f"{name} table"):
        read_table(tmp_path / given)


@pytest.mark.parametrize("keys", [["year"], ["town"], ["year", "town"]])
def test_a_folder_that_polars_partitioned(tmp_path, keys):
    pl.from_pandas(FRAME).write_parquet(tmp_path / "parts", partition_by=keys)
    assert read_table(tmp_path / "parts").cells.to_numpy().tolist() == FRAME.to_numpy().tolist()


def test_periods_in_parquet_are_dates(tmp_path):
    months = pd.PeriodIndex(["2023-11", None, "2024-01", "2024-02"], freq="M")
    FRAME.assign(month=months).to_parquet(path := tmp_path / "periods.parquet")
    assert_array_equal(prepare(read_table(path), "y").X["month"], months.to_timestamp())
    with open_batches(path, ReadOptions()) as batches:
        assert_array_equal(batches.top.cells["month"], months.to_timestamp())


@pytest.mark.slow
def test_periods_are_dates_in_a_process_that_never_wrote_any(tmp_path):
    FRAME.assign(month=pd.Period("2024-02", "M")).to_parquet(tmp_path / "0.parquet")
    script = (
        "import sys; from bayes_prml.tables.files.source import read_table\n"
        "for path in sys.argv[1:]: print(read_table(path).cells['month'].iloc[0])"
    )
    command = [sys.executable, "-c", script, tmp_path / "0.parquet", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "2024-02-01 00:00:00\n" * 2


@pytest.mark.parametrize(
    ("declared", "cells"),
    [
        ('"dd/MM/yyyy"', ["01/02/2024", "03/04/2024"]),
        ('"MM/dd/yyyy"', ["02/01/2024", "04/03/2024"]),
        ("yyyyddMM", ["20240102", "20240304"]),
        ("\"yyyy-dd-MM'T'HH:mm\"", ["2024-01-02T00:00", "2024-03-04T00:00"]),
        ("'d MMM yy'", ["'1 Feb 24'", "'3 Apr 24'"]),
        ("", ["2024-02-01T00:00:00", "2024-04-03T00:00:00"]),
    ],
)
def test_arff_honours_a_date_format_and_keeps_the_fraction_of_an_integer(table_of, declared, cells):
    head = f"@relation t\n@attribute day date {declared}\n@attribute n INTEGER\n@attribute y real\n@data\n"
    data = prepare(table_of(f"{head}{cells[0]},2.5,0.5\n{cells[1]},3,1.5\n?,4,2.5\n"), "y")
    assert_array_equal(data.X["day"], pd.to_datetime(["2024-02-01", "2024-04-03", None]))
    assert_array_equal(data.X["n"], np.array([2.5, 3, 4]))


@pytest.mark.parametrize(
    ("declared", "message"),
    [("dd/MM/yyyy", "row 1: '2024-01-31' is not a date like"), ("GGww", "date format 'GGww'")],
)
def test_an_arff_date_that_cannot_be_read_is_refused(table_of, declared, message):
    with pytest.raises(InputError, match=message):
        table_of(f"@relation t\n@attribute day date {declared}\n@attribute y real\n@data\n2024-01-31,1\n")
