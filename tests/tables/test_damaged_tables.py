"""Whatever a file holds, it is read into finite numbers or refused with a message that names it."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.encoding.encoder import ColumnEncoder
from bayes_prml.tables.files.output import csv_text

FRAME = pd.DataFrame(
    {
        "x": [1.5, -2, 3000, None],
        "town": ["Zürich", "Bern, BE"] * 2,
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-05-06", "2022-07-08"]),
        "y": [1.5, 2, 3, 4],
    }
)
FRAME.to_excel(WORKBOOK := io.BytesIO(), index=False)
FILES = {
    "csv": FRAME.to_csv(index=False).encode(),
    "utf-16": FRAME.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
    "xlsx": WORKBOOK.getvalue(),
    "parquet": FRAME.to_parquet(compression=None),
}
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4)), min_size=1, max_size=3)
PIECES = [*"0159.,;:-+/eE%$()' \"\t\n\0é−１", "NA", "kg", "inf", "2024", "31", "Jan", "000", "Total", "1e308"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def edited(content, edits):
    for place, removed, inserted in edits:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + removed :]
    return content


def refusal_of(table_of, content):
    """Return the message, or None after checking what was read."""
    try:
        table = table_of(content)
        data = prepare(table, "y")
    except InputError as error:
        return str(error)
    encoded = ColumnEncoder(columns=data.columns).fit_transform(data.X)
    assert len(encoded) == len(data.y)
    assert np.isfinite(encoded).all()
    assert csv_text(table.cells).count("\n") > len(table.cells)
    return None


def assert_read_or_refused(table_of, content):
    message = refusal_of(table_of, content)
    assert message is None or ("data.csv" in message and message.isprintable())


@pytest.mark.parametrize("kind", FILES)
@given(edits=EDITS)
def test_damaged_files(table_of, kind, edits):
    assert_read_or_refused(table_of, edited(FILES[kind], edits))


@settings(max_examples=20)
@given(edits=EDITS)
def test_a_damaged_sheet_in_a_sound_archive(table_of, edits):
    content = io.BytesIO()
    with zipfile.ZipFile(WORKBOOK) as sound, zipfile.ZipFile(content, "w") as damaged:
        for name in sound.namelist():
            damaged.writestr(name, edited(sound.read(name), edits if "sheet1" in name else []))
    assert_read_or_refused(table_of, content.getvalue())


@given(st.binary(max_size=60) | st.lists(CELLS, max_size=12).map("\n".join))
def test_arbitrary_content(table_of, content):
    assert_read_or_refused(table_of, content)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=2, max_size=4))
def test_arbitrary_cells(table_of, rows):
    assert_read_or_refused(table_of, pd.DataFrame(rows, columns=["x", "y"]).to_csv(index=False, quoting=1))


WRITTEN = [
    *(
        "2024-01-31",
        "31/01/24",
        "15-Mar-70",
        "March 3, 2021 10:00 PM",
        "9999-12-31T23:59:00.5-12:00",
        "2024Q1",
    ),
    *("20240131", "45000.5", "58:20", "1:02:10", "1 days 02:30:00", "1.234,5", "($5)", "5 kg", "12%", "-999"),
]


@st.composite
def mistyped(draw, written):
    text = draw(written)
    for _ in range(draw(st.integers(0, 2))):
        at, piece = draw(st.integers(0, len(text))), draw(st.sampled_from(["", *PIECES, "9" * 400]))
        text = text[:at] + piece + text[at + draw(st.integers(0, 1)) :]
    return text


@settings(max_examples=100)
@given(st.sampled_from(WRITTEN), st.sampled_from(["c", "date"]), st.data())
def test_mistyped_numbers_dates_and_times_in_training_and_afterwards(written, name, data):
    training, new = (
        data.draw(st.lists(mistyped(st.just(written)), min_size=2, max_size=3)) for _ in range(2)
    )
    try:
        encoder = ColumnEncoder().fit(pd.DataFrame({name: [*training, written] * 2}))
        found = encoder.transform(pd.DataFrame({name: new}))
    except InputError as error:
        found = str(error)
    assert f"{name!r}" in found if isinstance(found, str) else np.isfinite(found).all()


LINES = [
    "Sales 2024",
    "",
    ",,",
    "x,c,y",
    "kg,,m",
    "1,a,2",
    "2.5,b,3.5",
    "4,a,1.5",
    "3,,",
    "1,2,3,4",
    "Total,,7",
    "a note",
]


@given(st.lists(st.sampled_from(LINES), max_size=9), st.sampled_from(",;\t| "))
def test_arbitrary_layouts(table_of, lines, separator):
    assert_read_or_refused(table_of, "\n".join(lines).replace(",", separator))
