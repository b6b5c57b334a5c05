"""Files as people save them give the table that the clean file does, or a message that says why not."""

import datetime
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.files.source import read_table

HEADER = ["town", "sold", "area", "price"]
ROWS = [
    ["Zürich", "2024-01-31", "1250.5", "10.25"],
    ["Genève", "2024-02-01", "-0.125", "20.5"],
    ["Zürich", "2023-12-05", "", "30"],
    ["Genève", "2024-03-04", "7", "41.75"],
]


def written(rows=(HEADER, *ROWS), separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = written()
SPACED = CLEAN.replace(",,", ",NA,")
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": written(separator=";").replace(".", ","),
    "tabs": written(separator="\t"),
    "bars": written(separator="|"),
    "single spaces": SPACED.replace(",", " "),
    "aligned": "".join("".join(f"{cell:>12}" for cell in line.split(",")) + "\n" for line in SPACED.split()),
    "spaces below a title of as many words": "Sales in two towns\n" + SPACED.replace(",", " "),
    "NumPy header": "# " + SPACED.replace(",", " "),
    "R row names": "\n".join(f"{n or ''} {line}".replace(",", " ") for n, line in enumerate(SPACED.split())),
    "pandas index": "\n".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.split())),
    "space after separator": written(separator=", "),
    "all quoted": written([[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)]),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": written(separator="\t", end="\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "old Mac line ends": written(end="\r"),
    "doubled line ends": written(end="\r\r\n"),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales 2024,,,\n,,,\n" + CLEAN,
    "export details": "Exported:,2024-05-01\nRows:,4\n\n" + CLEAN,
    "group names": "Where,When,Size,\n" + CLEAN,
    "units": written([HEADER, ["", "-", "m2", "[EUR]"], *ROWS]),
    "separator hint": "sep=;\n" + written(separator=";"),
    "empty rows": CLEAN.replace("\nGen", "\n\n,,,\n  \nGen") + ",,,\n",
    "empty columns": written(end=",,\n"),
    "totals and a note": CLEAN + "Total,,1257.375,102.5\nMean,,419,25.6\n\nSource: our books,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "names in capitals with spaces": written([[f" {name.upper()} " for name in HEADER], *ROWS]),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "padding NUL": CLEAN.replace("Zürich", "Zürich\0", 1),
    **{
        f"gap as {gap}": CLEAN.replace(",,", f",{gap},") for gap in ("NA", "n/a", "?", "-", "NULL", "#DIV/0!")
    },
}


def assert_is_the_sample(table):
    data = prepare(table, "price")
    town, sold, area = (values for _, values in data.X.items())
    assert list(town) == ["Zürich", "Genève", "Zürich", "Genève"]
    assert list(sold) == [pd.Timestamp(row[1]) for row in ROWS]
    np.testing.assert_array_equal(area, [1250.5, -0.125, np.nan, 7])
    np.testing.assert_array_equal(data.y, [10.25, 20.5, 30, 41.75])


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(table_of, form):
    assert_is_the_sample(table_of(FORMS[form]))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    table = read_table("-")
    assert table.name == "standard input"
    assert_is_the_sample(table)


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


TYPED = [[a, datetime.datetime.fromisoformat(b), float(c) if c else None, float(d)] for a, b, c, d in ROWS]


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": [HEADER, *TYPED]},
        {"Text": [HEADER, *ROWS]},
        {"Moved": [["Title"], [], *([None, *row] for row in (HEADER, *TYPED))]},
        {"Notes": [["About"], ["Nothing"]], "Data": [HEADER, *TYPED]},
        {"Mixed": [HEADER, ["Zürich", "31.01.2024", "1.250,5", 10.25], *TYPED[1:]]},
    ],
    ids=lambda sheets: next(iter(sheets)),
)
def test_workbooks(table_of, sheets):
    assert_is_the_sample(table_of(workbook(**sheets)))


def test_a_sheet_is_chosen_by_name_or_number(table_of):
    content = workbook(First=[["a", "b"], [1, 2]], Second=[HEADER, *TYPED])
    assert "'First', not 'Second'; --sheet" in table_of(content).notices[0]
    assert_is_the_sample(table_of(content, sheet="second"))
    assert_is_the_sample(table_of(content, sheet="2"))
    with pytest.raises(InputError, match=r"no sheet 'Third'.*'First', 'Second'"):
        table_of(content, sheet="Third")


def test_parquet(table_of):
    frame = pd.DataFrame(TYPED, columns=HEADER, index=[5, 9, 2, 7]).astype({"town": "category"})
    assert_is_the_sample(table_of(frame.to_parquet()))


def test_cells_and_row_numbers_are_the_files(table_of):
    table = table_of('Title\n\ncode,size\n007,"1,50"\n\n"two\nlines",1e3\nNA,\n')
    assert table.cells.to_dict("index") == {
        4: {"code": "007", "size": "1,50"},
        6: {"code": "two\nlines", "size": "1e3"},
        7: {"code": "NA", "size": ""},
    }
    assert "row 3 as the header" in table.notices[0]


def test_a_table_longer_than_a_chunk_keeps_every_row(table_of):
    values = np.arange(450 * 1000).reshape(450, 1000)
    table = table_of(pd.DataFrame(values).add_prefix("x").to_csv(index=False))
    np.testing.assert_array_equal(table.cells.to_numpy(dtype=int), values)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("x\n1.5\n2\n", ["x"], 2),
        ("my note,y\nthe cat sat on the mat,1\na dog lay on the rug,2\n", ["my note", "y"], 2),
        ("genres\ty\na|b|c|d\t1\ne|f|g|h\t2\n", ["genres", "y"], 2),
        ("x y\n1,5 2,5\n3,5 4,5\n", ["x", "y"], 2),
        ("400,410,protein\n1,2,3\n", ["400", "410", "protein"], 1),
        ("x,y\noops,\n1,2\n3,4\n", ["x", "y"], 3),
        ("x,y\nkg,1\n1,2\n3,4\n", ["x", "y"], 3),
        ("x,y\n,$\n1,2\n3,4\n", ["x", "y"], 2),
        ("0,1,2\n4,5,6\n", ["0", "1", "2"], 1),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "Unnamed: 1", "c"], 2),
        ("a,b,c\nx,,\n,,y\nx,z,y\nx,,\n", ["a", "b", "c"], 4),
        ("grade,size\nGood,1\nAverage,2\n", ["grade", "size"], 2),
        ("kind,size\nTotal,1\nPart,2\nTotal,3\n", ["kind", "size"], 3),
        ("Made by,Ann\n\nx,y\n1,2\n", ["x", "y"], 1),
        ("a,b\n\nred,NA\nblue,2\n", ["a", "b"], 2),
    ],
)
def test_header_and_last_row(table_of, content, names, n_rows):
    cells = table_of(content).cells
    assert (list(cells.columns), len(cells)) == (names, n_rows)


def test_options_override_what_is_worked_out(table_of):
    assert table_of("город,y\nМосква,1\n".encode("cp1251"), encoding="cp1251").cells["город"][2] == "Москва"
    assert list(table_of("x\n1,5\n2,5\n", separator=";").cells["x"]) == ["1,5", "2,5"]
    assert list(table_of("a,b\n400,410\n1,2\n", header_row=2).cells.columns) == ["400", "410"]


def test_a_guessed_encoding_is_announced(table_of):
    assert "--encoding" in table_of(FORMS["Windows-1252"]).notices[0]


@pytest.mark.parametrize("label", ["79 ℃, 83 µm, № 63", "肯杰嚼链", "É×ß¤¶", "👨‍🎨"])
def test_utf8_is_never_taken_for_another_encoding(table_of, label):
    assert table_of(f'a,b\n"{label}",1\n').cells["a"][2] == label


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (",,\n,,\n", {}, "is empty"),
        ("a,b\n", {}, "no rows below it"),
        ("1.5,2\n3,4\n", {}, "row 1 holds values"),
        ("a,b,a\n1,2,3\n", {}, "more than one column named 'a'"),
        ("a,b\n1,2\n1,234,5\n3,4\n", {}, "row 3 has 3 fields, but the header has 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", {}, "row 4 has 2 fields"),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, "row 3: a quotation mark"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
        (CLEAN, {"encoding": "klingon"}, "--encoding 'klingon'"),
        (CLEAN, {"separator": "::"}, "--separator must be"),
        (CLEAN, {"decimal": ";"}, "--decimal must be"),
        (CLEAN, {"header_row": 9}, "row 9 is empty"),
        (b"\xd0\xcf\x11\xe0rest", {}, r"\.xls"),
        (b"PK\x03\x04rest", {}, "no xlsx, .xls or .ods workbook"),
        (b"PAR1\0rest", {}, "damaged Parquet"),
    ],
)
def test_refusals(table_of, content, options, message):
    with pytest.raises(InputError, match=message):
        table_of(content, **options)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
            read_table(path)
