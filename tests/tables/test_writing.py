"""Nothing is lost by a failed write, and nothing runs when a spreadsheet opens the output."""

import csv
import errno
import io

import numpy as np
import pandas as pd
import pytest

from bayes_prml.errors import InputError
from bayes_prml.persistence.atomic import write_files
from bayes_prml.tables.output import beside, csv_text


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_are_written_and_stale_ones_removed(tmp_path):
    out = tmp_path / "new" / "folder"
    write_files({out / "a": b"old", out / "stale": "x"})
    (out / "a").chmod(0o600)
    write_files({out / "a": "é", out / "b": lambda path: path.write_bytes(b"2"), out / "stale": None})
    assert contents(out) == {"a": "é".encode(), "b": b"2"}
    assert (out / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_leaves_every_previous_file_whole(tmp_path, failure, raised):
    def half(path):
        path.write_text("hal")
        raise failure

    write_files({tmp_path / "model": "old model", tmp_path / "page": "old page", tmp_path / "draws": "old"})
    before = contents(tmp_path)
    with pytest.raises(raised):
        write_files({tmp_path / "draws": None, tmp_path / "model": "new model", tmp_path / "page": half})
    assert contents(tmp_path) == before


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("precious")
    (tmp_path / "link.csv").symlink_to(data)
    for path in (data, tmp_path / "link.csv", tmp_path / "absent" / ".." / "data.csv"):
        with pytest.raises(InputError, match="an input of this command"):
            write_files({path: "x"}, inputs=[data])
    assert data.read_text() == "precious"


def test_paths_that_cannot_be_files(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        write_files({tmp_path: "x"})
    with pytest.raises(InputError, match="is a file, not a folder"):
        write_files({tmp_path / "file" / "below": "x"})


def parsed(frame):
    return list(csv.reader(io.StringIO(csv_text(frame), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-E1", "＝1", "-1-1"])
def test_formulas_stay_text(text):
    assert parsed(pd.DataFrame({text: [text], "n": [1]})) == [[f"'{text}", "n"], [f"'{text}", "1"]]


@pytest.mark.parametrize("text", ["-1", "-1.5e-3", "+2", "-1.234,5", "-5%", "-", "a=b", "007", 'say "x", y'])
def test_numbers_and_plain_text_are_unchanged(text):
    assert parsed(pd.DataFrame({"a": [text], "b": [-0.1 - 0.2]}))[1] == [text, repr(-0.1 - 0.2)]


def test_a_carriage_return_cannot_start_a_row():
    assert parsed(pd.DataFrame({"a": ["x\r=1", None], "b": [1, np.nan]}))[1:] == [["x\n=1", "1.0"], ["", ""]]


def test_results_never_hide_an_input():
    cells = pd.DataFrame({"std": ["a"], "input_std": ["b"]}, index=[7])
    assert parsed(beside(cells, pd.DataFrame({"std": [1]}))) == [
        ["input_input_std", "input_std", "std"],
        ["a", "b", "1"],
    ]
