import csv
import io

import numpy as np
import pandas as pd
import pytest

from bayes_prml.tables.files.output import beside, csv_text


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
