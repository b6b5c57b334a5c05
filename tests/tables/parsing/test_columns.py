"""Cells are read right or refused by column and row; they never quietly become something else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_prml.errors import InputError
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.parsing.cells import Cells, Style
from bayes_prml.tables.parsing.inference import infer_column


def infer(cells, **style):
    values = pd.Series(cells, index=range(2, len(cells) + 2))
    return infer_column(Cells(values, "c", "f.csv"), Style(**style), [])


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["+1", ".5", "5.", "-2E-3", " 007 ", ""], [1, 0.5, 5, -0.002, 7, np.nan]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "2,5", "1,5e3"], [1.234, 2.5, 1500]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "1 000", "1'000"], [1234.5, 1000, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["$1,200.50", "-$3", "$-4", "($5)"], [1200.5, -3, -4, -5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["5 kg", "6.5kg"], [5, 6.5]),
        (["1 day", "2 days"], [1, 2]),
        (["20 m²", "30 m²"], [20, 30]),
        (["12%", "-50 %"], [0.12, -0.5]),
        (["1:30", "12:15 AM", "1:00:36 pm"], [1.5, 0.25, 13.01]),
        (["58:20", "1:02:10", "45:00"], [58 / 60 + 20 / 3600, 1 + 2 / 60 + 10 / 3600, 0.75]),
        (["12:30", "1:02:24"], [12.5 / 60, 1.04]),
        (["14:30", "09:15:36", "0:30"], [14.5, 9.26, 0.5]),
        (["3:36.0", "4:30"], [0.06, 0.075]),
        (["1 days 02:30:00", "-1 days +23:00:00"], [26.5, -1]),
        (["1", "0", "TRUE", "0", "false"], [1, 0, 1, 0, 0]),
        (["１２．５", "٣٤"], [12.5, 34]),
        ([1.234, "2,5", 3], [1.234, 2.5, 3]),
        (pd.to_timedelta(["90min", "2h"]).to_numpy(), [1.5, 2]),
    ],
)
def test_numbers(cells, expected):
    column, values = infer(cells)
    assert column.kind == "number"
    np.testing.assert_allclose(values, expected, rtol=1e-15)


@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=5))
def test_floats_are_read_to_the_last_bit(values):
    assert list(infer([repr(value) for value in values])[1]) == values


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} kg", "€{}"]),
)
def test_grouped_amounts(cents, marks, form):
    cells = [form.format(f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks))) for cent in cents]
    assert list(infer(cells)[1]) == [cent / 100 for cent in cents]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "oops", "4"], "row 4: 'oops' is not a finite number"),
        (["1", "2", "no", "no", "no"], r"row 4: 'no' .*2 more cells"),
        (["1", "2", "<0.5"], "row 4: '<0.5'"),
        (["1", "2", "10²"], "row 4"),
        (["1", "inf", "3"], "row 3"),
        (["1", "1e999"], "row 3: '1e999' is infinite"),
        ([1.0, np.inf], "row 3: 'inf' is infinite"),
        (["1", "2", "1.2.3"], "row 4"),
        (["1", "2", "--3"], "row 4"),
        (["5 kg", "300 g", "6 kg"], "row 3: '300 g' differs .* 'kg'"),
        (["5", "6", "7%"], "row 4: '7%' differs"),
        (["5 m", "6 m", "7 ms"], "row 4"),
        (["1.5", "2.5", "3,5"], "row 4: '3,5' has another decimal mark than '1.5' in row 2"),
        (["999", "1,234"], "row 3: '1,234' is ambiguous.*--decimal"),
        (["1:30", "2:00", "noon"], "row 4: 'noon' is not a time"),
        (["01/01/2024", "01/02/2024"], "row 3: '01/02/2024' is ambiguous.*--day-first or --month-first"),
        (["13/02/2024", "02/13/2024"], "row 3: .*month first, but '13/02/2024' in row 2"),
        (["2024-01-31", "2024-02-30"], "row 3: '2024-02-30' is not a date"),
        (["2024-01-31", "2024-13-01"], "row 3: '2024-13-01' is not a date"),
        (["2024-01-31", "2024-02-01", "soon"], "row 4: 'soon' is not a date"),
    ],
)
def test_refusals_name_the_file_column_and_row(cells, message):
    with pytest.raises(InputError, match=f"f.csv, column 'c', {message}"):
        infer(cells)


def test_what_settles_an_ambiguous_number(table_of):
    def first(content, **options):
        return prepare(table_of(content, **options), "y").X["x"].iloc[0]

    assert first("x;y\n1.234;1,5\n2.345;2\n") == 1234
    assert first("x;y\n1.234;1.5\n2.345;2\n") == 1.234
    assert first("x;y\n1.234;1\n2.345;2\n", decimal=",") == 1234
    assert first('x,y\n"1,234",1.5\n5,2\n') == 1234
    with pytest.raises(InputError, match="--decimal"):
        first("x;y\n1.234;1\n2.345;2\n")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%a, %d %b %Y",
    ],
)
def test_dates(form):
    days = pd.to_datetime(["2024-01-31", "1999-02-03", "2010-12-01"])
    column, values = infer([*days.strftime(form), "NA"])
    assert column.kind == "date"
    np.testing.assert_array_equal(values, [*days.to_numpy(), np.datetime64("NaT", "us")])


def test_a_month_or_a_quarter_is_its_first_day():
    cells = ["2024-04", "04/2024", "April 2024", "2024Q2", "2024-Q2", "2024 Q2", "Q2 2024", "2024 Apr"]
    assert set(infer(cells)[1]) == {np.datetime64("2024-04-01", "us")}


def test_times_keep_their_own_clocks():
    cells = ["2024-01-31T10:00:00+02:00", "2024-01-31 10:00", "1/31/2024 10:00 AM", "2024-01-31T10:00:00Z"]
    column, values = infer(cells)
    assert ({*values}, column.zones) == ({np.datetime64("2024-01-31T10:00", "us")}, ("+00:00", "+02:00"))


@pytest.mark.parametrize(("day_first", "expected"), [(True, "2024-02-01"), (False, "2024-01-02")])
def test_the_option_settles_the_order(day_first, expected):
    assert infer(["01/02/2024"], day_first=day_first)[1][0] == np.datetime64(expected)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["1st", "2nd", "3rd"], ("1st", "2nd", "3rd")),
        (["1. Single", "2. Married", "2. Married"], ("1. Single", "2. Married")),
        (["18-24", "25-34", "65+"], ("18-24", "25-34", "65+")),
        (["4WD", "4WD", "FWD"], ("4WD", "FWD")),
        (["May", "June"], ("June", "May")),
        (["Na", "K", "NA"], ("K", "Na", "NA")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["yes", "yes", "Yes ", "YES.", "no"], ("no", "yes")),
        ([True, False], ("False", "True")),
    ],
)
def test_categories(cells, categories):
    assert infer(cells)[0].categories == categories


N = 30
USEFUL = {"x": np.linspace(0, 1, N), "y": np.linspace(1, 2, N)}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("id", range(N), "identifies the rows"),
        ("CustomerID", np.arange(N) * 7919 % 1009, "identifies the rows"),
        ("SortedID", np.arange(N) ** 2, "identifies the rows"),
        ("order_no", np.arange(N)[::-1] + 100, "identifies the rows"),
        ("ticket_id", [*range(N - 1), "A-7"], "identifies the rows"),
        ("name", [f"P{n}x" for n in range(N)], "identifier or free text"),
        ("address", [f"{n} {'ABCDEFGHIJ'[n % 10]}lm Street" for n in range(N)], "identifier or free text"),
        ("remark", [f"this is what buyer {n} said" for n in range(N)], "is free text"),
        ("blank", [""] * N, "is empty"),
        ("same", [3] * N, "only one value"),
    ],
)
def test_useless_columns_are_left_out_with_a_notice(table_of, name, values, reason):
    data = prepare(table_of(csv(**{name: values}, **USEFUL)), "y")
    assert list(data.X) == ["x"]
    assert data.notices[0].startswith(f"Left out '{name}'")
    assert reason in data.notices[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", range(1990, 1990 + N)),
        ("index", np.linspace(1.3, 1.6, N)),
        ("ticked", ["x", ""] * (N // 2)),
        ("NO", np.arange(N) * 7919 % 1009),
        ("index", np.arange(N) ** 2),
        ("ID", 50 * np.arange(N) + np.arange(N) * 7919 % 211),
    ],
)
def test_lookalikes_are_kept(table_of, name, values):
    assert name in prepare(table_of(csv(**{name: values}, **USEFUL)), "y").X


def test_choosing_columns(table_of):
    table = table_of(csv(id=range(N), zone=[1, 2, "3+"] * 10, **USEFUL))
    assert list(prepare(table, "y", drop=["Zone"]).X) == ["x"]
    assert list(prepare(table, "y", columns=["ID, x"]).X) == ["id", "x"]
    assert prepare(table, "y", categorical=["zone"]).columns[0].categories == ("1", "2", "3+")
    with pytest.raises(InputError, match=r"no column 'zome' \(--drop\). Did you mean 'zone'"):
        prepare(table, "y", drop=["zome"])
    with pytest.raises(InputError, match="is the target"):
        prepare(table, "y", drop=["y"])
    with pytest.raises(InputError, match=r"no column to predict from.*'id'"):
        prepare(table, "y", drop=["x", "zone"])


def test_finding_the_target(table_of):
    table = table_of("x,X,Sale Price\n1,2,3.5\n2,1,4\n")
    assert prepare(table, "sale_price").target == "Sale Price"
    assert prepare(table, "X").target == "X"
    with pytest.raises(InputError, match="Did you mean 'Sale Price'"):
        prepare(table, "saleprise")


@pytest.mark.parametrize(
    ("y", "asked", "task", "distinct"),
    [
        (["a", "b", "c"], None, "classification", ["a", "b", "c"]),
        (["none", "mild", "NA"], None, "classification", ["mild", "none"]),
        (["+", "-", "+"], None, "classification", ["+", "-"]),
        ([-1, 1, 1], None, "classification", [-1, 1]),
        ([0.0, 2.0, 10.0], None, "classification", [0, 2, 10]),
        ([0, 2, 10], "regression", "regression", [0, 2, 10]),
        ([0.5, 1, 2], None, "regression", [0.5, 1, 2]),
        ([0.5, 1, 2], "classification", "classification", ["0.5", "1.0", "2.0"]),
        ([1, 2, "3+"], "classification", "classification", ["1", "2", "3+"]),
        ([4, 4, 4], None, "regression", [4]),
        (list(range(15)), None, "regression", list(range(15))),
    ],
)
def test_the_task(table_of, y, asked, task, distinct):
    data = prepare(table_of(csv(x=USEFUL["x"], y=y * (N // len(y)))), "y", task=asked)
    assert (data.task, np.unique(data.y).tolist()) == (task, distinct)


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        ([1.5, 2, "high"], None, "row 4: 'high'"),
        (["a", "b", "c"], "regression", "row 2: 'a' is not a number"),
        (["a", "a", "a"], None, "two classes"),
        (["", "NA", ""], None, "empty in every row"),
        (["2024-01-01"] * 3, None, "holds dates"),
    ],
)
def test_unusable_targets(table_of, y, task, message):
    with pytest.raises(InputError, match=f"column 'y'.*{message}"):
        prepare(table_of(csv(x=[1, 2, 3], y=y)), "y", task=task)


def test_dropped_rows_and_filled_gaps_are_counted(table_of):
    data = prepare(table_of("x,y\n1,1.5\nunread,\n,2.5\n5,NA\n4,3\n"), "y")
    assert list(data.X.index) == [2, 4, 6]
    assert data.notices == (
        "Dropped 2 rows without 'y' (rows 3, 5).",
        "Filled 1 gap in 'x' with the training median, 2.5.",
    )
