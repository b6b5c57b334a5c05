"""Tables in other formats, and with other habits, give the data that the clean file does."""

import bz2
import gzip
import io
import lzma
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from bayes_prml import RVR, limits, load, save
from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.notices import sentences

NAMES = ("site", "dose", "temp", "growth")


@pytest.fixture(scope="module")
def files(data_dir):
    return data_dir / "files"


@pytest.fixture(scope="module")
def clean(files):
    return pd.read_csv(files / "clean.csv")


def data_of(path, target="growth", categorical=(), **options):
    return prepare(read_table(path, ReadOptions(**options)), target, categorical=categorical)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.X.reset_index(drop=True), expected.X.reset_index(drop=True))
    np.testing.assert_array_equal(found.y, expected.y)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("no_header.data", {"no_header": True, "names": NAMES}),
        ("no_header.data", {"names": NAMES}),
        ("merged_cells.xlsx", {}),
        ("pandas_index.parquet", {}),
        ("table.arff", {}),
    ],
)
def test_the_reference_files(files, name, options):
    assert_same(data_of(files / name, **options), data_of(files / "clean.csv"))


def as_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Trial")
    sheet.write_merge(0, 0, 0, 3, "A title across the table")
    for row, cells in enumerate([frame.columns, *frame.to_numpy().tolist()], start=1):
        for column, cell in enumerate(cells):
            if column or row == 1:
                sheet.write(row, column, cell)
            elif row % 10 == 2:
                sheet.write_merge(row, row + 9, 0, 0, cell)
    book.save(path)


def as_folder(frame, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for part in range(2):
        frame[20 * part : 20 * part + 20].to_parquet(path / f"part-{part}.parquet")


WRITERS = {
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "bzip2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv(index=False).encode())),
    "xz": lambda frame, path: path.write_bytes(lzma.compress(frame.to_csv(index=False).encode())),
    "ods": lambda frame, path: frame.to_excel(path, engine="odf", index=False),
    "xls": as_xls,
    "folder": as_folder,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_other_formats_and_their_limits(files, clean, tmp_path, monkeypatch, kind):
    WRITERS[kind](clean, tmp_path / "table.ods")  # The content decides the format, not the name.
    assert_same(data_of(tmp_path / "table.ods"), data_of(files / "clean.csv"))
    monkeypatch.setattr(limits, "CELLS", replace(limits.CELLS, most=100))
    with pytest.raises(InputError, match="more than 100 cells"):
        read_table(tmp_path / "table.ods")


def test_a_compressed_file_is_unpacked_no_further_than_the_limit(table_of, monkeypatch):
    monkeypatch.setattr(limits, "FILE_MEGABYTES", replace(limits.FILE_MEGABYTES, most=1))
    with pytest.raises(InputError, match="unpacked, has more than 1 MB"):
        table_of(gzip.compress(b"1,2\n" * 2**20))
    with pytest.raises(InputError, match="damaged compressed"):
        table_of(gzip.compress(b"a,b\n1,2\n")[:-9])


def test_a_parquet_folder_keeps_its_partitions_and_refuses_odd_files(clean, tmp_path):
    clean.to_parquet(tmp_path, partition_cols=["site"], index=False)
    assert read_table(tmp_path).cells.groupby("site")["growth"].sum().to_dict() == pytest.approx(
        clean.groupby("site")["growth"].sum().to_dict()
    )
    clean.assign(extra=1).drop(columns="site").to_parquet(tmp_path / "site=west" / "z.parquet")
    with pytest.raises(InputError, match="differ in the columns 'extra'"):
        read_table(tmp_path)


def test_svmlight_and_its_columns_of_zeros(files, clean, table_of):
    data = data_of(files / "table.svmlight", "label")
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), clean[["dose", "temp", "growth"]])
    model = TableModel(RVR()).fit(data.rows.X, data.y)
    rows = model.encoder_.read(table_of("0 2:14.3\n0 2:21 # a remark\n")).frame
    np.testing.assert_allclose(model.predict(rows), model.predict(data.X[:2]))


def test_arff_with_text_dates_gaps_and_sparse_rows(table_of):
    head = "@RELATION t\n@attribute 'day sold' date \"yyyy-MM-dd\"\n@attribute town string\n@attribute code {1,2}\n"
    rows = "@attribute y real\n@data\n2024-01-31,'Zürich, CH',1,?\n{0 2024-02-01, 1 Bern, 2 2, 3 1.5}\n"
    cells = table_of(head + rows).cells
    assert cells.iloc[:, :3].to_numpy().tolist() == [
        ["2024-01-31T00:00:00", "Zürich, CH", "1"],
        ["2024-02-01T00:00:00", "Bern", "2"],
    ]
    assert (cells["code"].dtype, cells["y"].fillna(0).tolist()) == ("category", [0, 1.5])


def test_sparks_last_date_is_read_and_remarked_on(files):
    data = data_of(files / "spark_timestamps.parquet")
    assert data.X["valid_until"].max() == pd.Timestamp("9999-12-31")
    assert any("--missing 9999-12-31" in notice for notice in data.notices)
    assert (
        data_of(files / "spark_timestamps.parquet", missing=("9999-12-31",)).X["valid_until"].max().year
        == 2024
    )


def test_unsaved_formulas_are_refused_and_new_errors_are_gaps(files, table_of):
    with pytest.raises(InputError, match="cell C2: its formulas have no saved values"):
        read_table(files / "unsaved_formulas.xlsx")
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["x", "y"], [1, 1.5], ["#SPILL!", 2.5], [3, 0.5], ["#CALC!", 4.5]]:
        book.active.append(row)
    book.save(content)
    np.testing.assert_array_equal(prepare(table_of(content.getvalue()), "y").X["x"], [1, np.nan, 3, np.nan])


@pytest.mark.parametrize(
    "content",
    [
        "north,0,14.3\nsouth,5,21.0\nnorth,10,12.8\n",
        "a17,3,14.3\nb52,5,21.0\nc08,1,12.8\nd11,4,13.0\n",
        "low,small,no\nhigh,small,yes\nlow,big,no\nhigh,big,no\n",
    ],
    ids=["a category", "identifiers", "only text"],
)
def test_a_first_row_of_values_is_never_taken_for_names(table_of, content):
    with pytest.raises(InputError, match=r"row 1 holds values.*--no-header.*--names"):
        table_of(content)
    cells = table_of(content, no_header=True).cells
    assert (list(cells), len(cells)) == (["column1", "column2", "column3"], content.count("\n"))
    with pytest.raises(InputError, match=r"--names lists 2 names, but .* has 3 columns"):
        table_of(content, names=("a", "b"))


def test_years_and_wavelengths_are_still_names(table_of):
    assert list(table_of("land,2019,2020\nPeru,3.5,4.1\nChad,1.5,2.0\n").cells) == ["land", "2019", "2020"]


def test_a_code_for_gaps_is_refused_in_the_target_until_it_is_named_and_then_remembered(files, tmp_path):
    with pytest.raises(InputError, match="column 'growth' holds -200 in 2 rows"):
        data_of(files / "gaps_as_numbers.csv")
    expected = data_of(files / "gaps_empty.csv")
    assert_same(data := data_of(files / "gaps_as_numbers.csv", missing=("-200",)), expected)
    save(TableModel(RVR()).fit(data.rows.X, data.y), tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    coded, empty = (pd.read_csv(files / f"gaps_{name}.csv") for name in ("as_numbers", "empty"))
    np.testing.assert_array_equal(model.predict(coded), model.predict(empty))


def test_one_stray_cell_is_named_and_sets_no_scale(table_of):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    frame.loc[7, "x"] = -4321
    data = prepare(table_of(frame.to_csv(index=False)), "y")
    assert ["column 'x', row 9: -4321 lies far" in notice for notice in data.notices] == [True]
    assert ColumnEncoder().fit(data.rows.X).codings_[0].scale == pytest.approx(frame["x"].drop(7).std(ddof=0))


def test_a_label_like_na_is_a_label_and_as_a_class_needs_categorical(table_of):
    table = table_of("region,plan,y\n" + "NA,None,1.5\nEU,Gold,2.5\n,Gold,0.5\nNA,Gold,3.5\nEU,None,1.0\n")
    data = prepare(table, "y")
    assert [column.categories for column in data.columns] == [("EU", "NA"), ("Gold", "None")]
    rows = ColumnEncoder().fit(data.rows.X).read(table).frame
    pd.testing.assert_frame_equal(rows, data.X)
    assert prepare(table, "region", categorical=["region"]).y.tolist() == ["NA", "EU", "NA", "EU"]


def test_a_date_beyond_the_training_period_is_remarked_on(table_of):
    days = pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d")
    data = prepare(table_of(pd.DataFrame({"day": days, "y": np.arange(40) / 3}).to_csv(index=False)), "y")
    encoder = ColumnEncoder().fit(data.rows.X)
    notices = encoder.read(table_of("day\n2024-02-09\n2024-02-10\n")).notices
    assert [
        "(row 3) beyond the training period, 2024-01-01 to 2024-02-09" in notice
        for notice in sentences(notices)
    ] == [True]
