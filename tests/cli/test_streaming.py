"""`predict` in batches of a few rows must say what it says of the table in one piece."""

import gzip
import io
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from bayes_prml import RVR, limits, save
from bayes_prml.tables.files import delimited, layout, source
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.streaming import batches
from bayes_prml.workflows import predict

HEADER = "size;colour;day"
PLAIN = "2;red;2024-02-01"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained on decimal points, with the month first."""
    path, size = tmp_path_factory.mktemp("streaming") / "model.npz", np.linspace(0.5, 4, 24)
    days = pd.date_range("2024-01-01", periods=24, freq="10D").strftime("%m/%d/%Y")
    frame = pd.DataFrame({"size": size.astype(str), "colour": ["red", "blue"] * 12, "day": days})
    with pytest.warns(UserWarning, match="month first"):
        save(TableModel(RVR(noise_precision=100)).fit(frame, np.sin(size) + np.arange(24) / 9), path)
    return path


@pytest.fixture
def both_ways(run, model, monkeypatch):
    """Predict in one batch and in many, require the same outcome, and return it."""
    monkeypatch.setattr(source, "_STYLE_CELLS", 12)
    monkeypatch.setattr(layout, "_CHUNK_CELLS", 1)

    def both_ways(path, *options):
        whole = run("predict", model, path, *options)
        with monkeypatch.context() as patch:
            patch.setattr(batches, "_MOST_ROWS", 17)
            parts = run("predict", model, path, *options)
        assert (parts.code, parts.err) == (whole.code, whole.err)
        if not whole.code:
            pd.testing.assert_frame_equal(parts.table, whole.table, rtol=1e-11)
        echoes = [[line.rsplit(",", 4)[0] for line in ran.out.splitlines()] for ran in (whole, parts)]
        assert echoes[0] == echoes[1]
        return parts

    return both_ways


def written(*rows, encoding="utf-8"):
    Path("new.csv").write_text("\n".join(rows), encoding=encoding)
    return "new.csv"


@pytest.mark.parametrize(
    ("doubtful", "telling", "meant"),
    [
        ("1,250;red;2024-02-01", "1,5;red;2024-02-01", "1.25;red;2024-02-01"),
        ("1.250;red;2024-02-01", "1,5;red;2024-02-01", "1250;red;2024-02-01"),
        ("2;red;01/02/2024", "2;red;31/01/2024", PLAIN),
    ],
)
@pytest.mark.parametrize("at", [10, 50])
def test_one_cell_settles_how_every_batch_is_read(both_ways, run, model, doubtful, telling, meant, at):
    expected = run("predict", model, written(HEADER, meant)).table["prediction"][0]
    ran = both_ways(written(HEADER, *[doubtful] * at, telling, *[doubtful] * (50 - at)))
    np.testing.assert_allclose(ran.table["prediction"].drop(at), expected)
    assert "ambiguous" not in ran.err


@pytest.mark.parametrize(
    ("early", "late", "words"),
    [
        ("2;red;31/01/2024", "2;red;01/31/2024", "row 53: '01/31/2024' has the month first"),
        ("1.5;red;2024-02-01", "1,5;red;2024-02-01", "row 53: '1,5' has another decimal mark"),
        (PLAIN, "2 kg;red;2024-02-01", "row 53: '2 kg' differs"),
        (PLAIN, "2;red;2024-02-31", "row 53: '2024-02-31' is not a date"),
        (PLAIN, "2;red", "row 53 has 2 fields"),
    ],
)
def test_a_fault_on_the_last_row_is_named_and_nothing_is_written(both_ways, early, late, words):
    both_ways(written(HEADER, early, *[PLAIN] * 50, late)).refused(words)


class TestWithoutDates:
    """Batches of plain numbers are predicted before the rest of the file has been seen."""

    @pytest.fixture
    def model(self):
        size = np.linspace(0.5, 4, 24)
        frame = pd.DataFrame({"size": size, "colour": ["red", "blue"] * 12})
        save(TableModel(RVR(noise_precision=100)).fit(frame, np.sin(size)), "plain.npz")
        return "plain.npz"

    def test_the_file_is_read_once(self, both_ways, monkeypatch):
        monkeypatch.delattr(predict, "_examples")
        assert len(both_ways(written("size;colour", *["2;red", "NA;blue", "0.5;red"] * 20)).table) == 60

    def test_a_late_doubt_is_settled_by_a_later_cell(self, both_ways):
        ran = both_ways(written("size;colour", *["2;red"] * 40, *["1,250;red"] * 40, "1,25;red"))
        assert ran.table["prediction"][40:].round(9).nunique() == 1
        assert (len(ran.table), "ambiguous" in ran.err) == (81, False)

    def test_a_late_mark_is_held_against_the_early_ones(self, both_ways):
        both_ways(written("size;colour", *["1.5;red"] * 60, "1,5;red")).refused("another decimal mark")


def test_a_late_failure_leaves_the_earlier_file_and_no_trace(both_ways, monkeypatch):
    Path("old.csv").write_text(earlier := "x,prediction,std,lower,upper\n")
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "scratch")
    Path("new.gz").write_bytes(gzip.compress("\n".join([HEADER, *[PLAIN] * 40, "1e999;red;"]).encode()))
    both_ways("new.gz", "--out", "old.csv").refused("row 42")
    both_ways("new.gz", "--out", "deep/down/p.csv").refused("row 42")
    assert Path("old.csv").read_text() == earlier
    assert {str(path) for path in Path().rglob("*")} == {"old.csv", "scratch", "new.gz"}


def test_notices_are_summed_and_given_once(both_ways):
    rows = [
        f"{'' if n % 7 == 3 else 99 if n > 55 else 2};{'red' if n % 9 else n};01/02/2024" for n in range(60)
    ]
    ran = both_ways(written("Prices", "", HEADER, *rows, "Total;;"))
    for words in (
        "Took row 3 as the header",
        "Skipped row 64 below",
        "rows 4, 13, 22, 31, 40, ...: the model has not seen the categories '0', '18', '27', '36', '45', '54', '9'",
        "read like the training table",
        "Filled 9 gaps in 'size'",
        "3 values (rows 60, 61, 62) far outside",
    ):
        assert ran.err.count(words) == 1


def test_what_only_the_last_row_shows_of_the_file(both_ways, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    path = written(f"{HEADER};;", *[f"{PLAIN};;"] * 130, f"{PLAIN};;café", encoding="cp1252")
    ran = both_ways(path)
    assert list(ran.table.columns[:5]) == ["size", "colour", "day", "Unnamed: 4", "prediction"]
    assert ran.table["Unnamed: 4"].iloc[-1] == "café"
    assert "Windows-1252" in ran.err


@pytest.mark.parametrize("as_folder", [False, True])
def test_parquet_is_echoed_alike_in_every_batch(both_ways, as_folder):
    days = pd.date_range("2024-02-01", periods=40) + pd.to_timedelta([0] * 39 + [1500], "ms")
    sizes, spans = [*[2] * 39, None], days - days[0]
    table = pa.table({"size": sizes, "colour": ["red"] * 40, "day": days, "span": spans})
    if as_folder:
        parquet.write_to_dataset(table, "new", ["colour"], max_rows_per_file=7, row_group_size=5)
    else:
        parquet.write_table(table, "new", row_group_size=25)
    ran = both_ways("new")
    assert ran.table["day"][0] == "2024-02-01 00:00:00.000"
    assert (len(ran.table), ran.out.splitlines()[1][:2]) == (40, "2,")
    assert "Filled 1 gap" in ran.err


def test_streamed_input_has_no_limit_on_its_length(run, model, monkeypatch):
    monkeypatch.setattr(source, "_STYLE_CELLS", 12)
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, most=10))
    monkeypatch.setattr(limits, "FILE_MEGABYTES", replace(limits.FILE_MEGABYTES, most=0))
    content = gzip.compress("\n".join([HEADER, *[PLAIN] * 1200]).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert len(run("predict", model, "-").table) == 1200


def test_only_a_few_batches_are_held_at_a_time(run, model, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS", 600)
    monkeypatch.setattr(layout, "_CHUNK_CELLS", 2400)
    monkeypatch.setattr(source, "_STYLE_CELLS", 12)
    monkeypatch.setattr("bayes_prml.tables.files.delimited._BLOCK_BYTES", 2**16)
    held, before = [], pa.total_allocated_bytes()  # Arrow holds the cells.
    monkeypatch.setattr(predict, "announce", lambda _: held.append(pa.total_allocated_bytes() - before))
    path = written(f"{HEADER};note", *[f"{PLAIN};{'x' * 500}"] * 10_000)
    assert run("predict", model, path, "--out", "p.csv", "--separator", ";").code == 0
    assert 0.3e6 < max(held) < 2.5e6 < Path(path).stat().st_size / 2
