"""What is clean takes a quicker path, which must give just what the careful one gives."""

import csv
import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from bayes_prml import AutoRVR
from bayes_prml.core.terms.factors import Factors, cosine
from bayes_prml.errors import InputError
from bayes_prml.tables.files.delimited import open_delimited
from bayes_prml.tables.files.output import csv_text
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.parsing.cells import NO_VALUE, TEXT, Cells, Style
from bayes_prml.tables.parsing.numbers import TOP, plain_numbers, read_numbers
from bayes_prml.tables.streaming.batches import open_batches

LINES = [f'{k},"a, ""b""",{k / 7}' for k in range(12_000)]


def rows_of(lines, **options):
    data = "\n".join(lines).encode()
    return [*open_delimited(lambda: io.BytesIO(data), "it", "utf-8", ",").rows(**options)]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text('a1," \n\r\t\\\0\ufeff\xa0é', max_size=4), min_size=3, max_size=3), st.booleans())
def test_arrow_splits_a_line_as_python_does(cells, quoted):
    lines = [*LINES[:200], ",".join(f'"{cell}"' if quoted else cell for cell in cells), *LINES[:200]]
    try:
        expected = rows_of(lines)
    except InputError:
        with pytest.raises(InputError):
            rows_of(lines, in_bulk=True)
        return
    parts = (
        [part] if isinstance(part, list) else zip(*part.to_pydict().values(), strict=True)
        for part in rows_of(lines, in_bulk=True)
    )
    assert [[*row] for part in parts for row in part] == expected


@pytest.mark.parametrize("odd", ["", ",,", '1,"two\nlines",3', "1, 2, 3", "1,2,3,"])
def test_batches_have_the_cells_and_the_row_numbers_of_the_whole(tmp_path, odd):
    assert len(rows_of(LINES, in_bulk=True)) < len(LINES) / 5
    lines = ["A title", "", "n,text,x", *LINES[:3000], odd, *LINES[3000:], "", "Total,,9"]
    (path := tmp_path / "table.csv").write_text("\r\n".join(lines))
    with open_batches(path, ReadOptions()) as batches:
        assert_frame_equal(pd.concat(batches.frames(5000)), (whole := read_table(path)).cells)
        assert batches.notices == [*whole.notices]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["0.5", "12", "1.234"]),
    st.text("019.,e-+ xn_", max_size=6)
    | st.sampled_from(["inf", "1e999", "0x1p3", "1d3", "1f", "nAn", *sorted(NO_VALUE)]),
    st.sampled_from([1, TOP]),
)
def test_plain_numbers_are_read_as_any_others(usual, odd, count):
    column = pd.Series([usual] * count + [odd], dtype=TEXT)
    assert (plain_numbers(column.replace(odd, usual)) is None) == (usual == "1.234")
    if (quick := plain_numbers(column)) is not None:
        careful = read_numbers(Cells(column[-2:].astype(object), "x", "it"), Style(point_is_usual=False))
        assert_array_equal(quick.values[-2:], careful.values)
        assert (quick.decimal, quick.marks) == (careful.decimal, careful.marks)


@pytest.mark.parametrize("start", [0, 1, 7, 2 * TOP, 3 * TOP])
def test_plain_numbers_are_read_from_any_slice_of_a_column(start):
    values = np.where(np.arange(3 * TOP) % 5, np.arange(3 * TOP) / 2, np.nan)
    column = pd.Series(values).astype(TEXT).mask(np.arange(3 * TOP) % 10 == 5, "NA")
    assert_array_equal(plain_numbers(column[start:]).values, values[start:])
    assert_array_equal(plain_numbers(pd.concat([column[start:]] * 2)).values, np.tile(values[start:], 2))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text('a1," \n', max_size=5), st.floats(), st.integers(-(2**63), 2**63 - 1))
def test_written_cells_are_read_back_unchanged(text, number, whole):
    frame = pd.DataFrame({'a,"b"': [text], "x": [number], "n": [whole], "flag": [True]})
    names, (cell, x, n, flag) = csv.reader(io.StringIO(csv_text(frame)))
    assert (names, cell, int(n), flag) == ([*frame], text, whole, "True")
    assert_array_equal(float(x or "nan"), number)


def test_a_run_of_cosines_has_the_values_of_each_alone():
    orders = [(0, 1), (0, 2), (0, 3), (1, 1), (1, 3), (0, 2), *((1, k) for k in range(1, 9)), (0, 1), (1, 2)]
    X = np.random.default_rng(0).uniform(-1, 2, (100, 2))
    X[0] = np.nan
    expected = [np.cos(np.pi * k * X[:, column]) for column, k in orders]
    assert_allclose(Factors.of([cosine(*each) for each in orders]).values(X), expected, atol=1e-13)


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float64"])
def test_floats_of_any_width_are_written(dtype):
    assert csv_text(pd.DataFrame({"x": [2, 0.5, None]}, dtype=dtype)) == "x\n2.0\n0.5\n\n"


def test_a_gap_among_numbers_is_guarded_as_it_is_among_words():
    for gap in NO_VALUE:
        quick, careful = (csv_text(pd.DataFrame({"x": [first, gap]}), header=False) for first in ("1", "a"))
        assert quick[1:] == careful[1:]


def test_a_whole_float_keeps_its_point():
    assert csv_text(pd.DataFrame({"x": [-2.0, 0.5, 1e300, np.inf, np.nan]})).split("\n")[1:-1] == [
        "-2.0",
        "0.5",
        "1e+300",
        "inf",
        "",
    ]


def test_one_row_is_predicted_as_among_many():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.lognormal(size=300), "n": rng.integers(0, 9, 300), "shop": rng.choice([*"xyz"], 300)}
    )
    model = AutoRVR(monotonic_cst={"a": 1}).fit(
        X, np.log(X["a"]) * (1 + X["n"]) + (X["shop"] == "x") + rng.normal(size=300)
    )
    X.loc[:3, "a"], X.loc[4, "shop"], X.loc[5, "shop"] = [np.nan, -5, 1e4, X["a"].min()], "X", None
    assert [k for k in range(30) if model.encoder_.encode_plain(X[k : k + 1]) is None] == [4, 5]
    alone = [model.predict(X[k : k + 1][["shop", "n", "a"]], return_std=True) for k in range(30)]
    assert_allclose(np.squeeze(alone).T, np.array(model.predict(X, return_std=True))[:, :30], rtol=1e-10)


@pytest.mark.slow
def test_the_automatic_models_compile_nothing(tmp_path):
    script = """
import numpy, bayes_prml
X = numpy.random.default_rng(0).random((5000, 3))
bayes_prml.AutoRVR().fit(X[:, 1:], X.sum(axis=1)).predict(X[:, 1:], return_std=True)
bayes_prml.AutoRVC().fit(X[:300, 1:], X[:300].sum(axis=1).round()).predict(X[:, 1:])
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True
    )
    assert not [*tmp_path.rglob("*.nbc")]
