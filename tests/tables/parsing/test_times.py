"""A moment or a duration means the same to a model however it is written, or it is refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_prml.errors import InputError
from bayes_prml.tables.encoding.encoder import ColumnEncoder

DAYS = pd.date_range("2023-12-20", periods=40)
# Summer time starts among these.
HOURS = pd.date_range("2024-03-29", periods=96, freq="h", tz="Europe/Berlin")
LOCAL, WINTER = HOURS.tz_localize(None), HOURS[:24]


def trained(values, name="c"):
    return ColumnEncoder().fit(pd.DataFrame({name: values}))


def read(encoder, values):
    return encoder.parse(pd.DataFrame({encoder.columns_[0].name: values})).frame.iloc[:, 0].to_numpy()


def text(moments):
    return [moment.isoformat() for moment in moments]


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (HOURS, LOCAL),
        (HOURS, HOURS.tz_convert("Asia/Tokyo")),
        (HOURS, text(HOURS.tz_convert("UTC"))),
        (HOURS, pd.arrays.ArrowExtensionArray(pa.array(HOURS))),
        (LOCAL, HOURS),
        (LOCAL, text(HOURS)),
        (text(HOURS), HOURS),
        (text(HOURS), LOCAL),
        (text(WINTER), HOURS.tz_convert("America/New_York")[:24]),
        (LOCAL.tz_localize("UTC"), LOCAL.tz_localize("UTC").tz_convert("Europe/Berlin")),
    ],
)
def test_a_model_keeps_to_the_local_clock_of_its_training_rows(training, new):
    assert_array_equal(read(trained(training), new), LOCAL[: len(new)])


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (LOCAL, HOURS.tz_convert("UTC"), "is in UTC, but the training times had no zone"),
        (
            text(HOURS),
            HOURS.tz_convert("UTC"),
            r"another offset than the training times \('\+01:00', '\+02:00'\)",
        ),
        (text(WINTER), text(HOURS), "another offset"),
        (["58:20", "45:10"], ["1:02:10"], "whether 58:20 counts hours or minutes"),
        (["0:58:20", "1:02:10"], ["58:20"], "whether 58:20 counts hours or minutes"),
    ],
)
def test_what_nothing_settles_is_refused(training, new, message):
    with pytest.raises(InputError, match=message):
        read(trained(training), new)


def test_new_times_are_read_as_those_in_training_were():
    assert_allclose(read(trained(["58:20", "1:02:10"]), ["45:00", "1:30"]), [0.75, 0.025])
    assert_allclose(read(trained(["14:30", "9:15"]), ["00:30:00", "1:30"]), [0.5, 1.5])


NUMBERS = {
    "sold": DAYS.strftime("%Y%m%d").astype(int),
    "when": DAYS.strftime("%Y%m%d"),
    "OrderDate": (DAYS - pd.Timestamp("1899-12-30")).days,
    "date_of_sale": (DAYS - pd.Timestamp("1899-12-30")).days.astype(str),
    "timestamp": (DAYS - pd.Timestamp("1970-01-01")).total_seconds(),
    "datetime": (DAYS - pd.Timestamp("1970-01-01")).total_seconds() * 1000,
    "period": DAYS.to_period("D"),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_dates_that_are_written_as_numbers(name):
    for encoder in (trained(NUMBERS[name], name), trained(DAYS)):
        assert encoder.columns_[0].kind == "date"
        assert_array_equal(read(encoder, NUMBERS[name]), DAYS)
        assert_array_equal(read(encoder, DAYS), DAYS)


def test_a_month_as_a_number():
    assert_array_equal(read(trained([202311, 202401], "month"), [202312]), pd.to_datetime(["2023-12-01"]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", 45_000 + np.arange(40)),
        ("sales_per_day", 45_000 + np.arange(40)),
        ("update_count", 45_000 + np.arange(40)),
        ("day", np.arange(40)),
        ("price", 20_240_101 + np.arange(40)),
        ("price", 202_401 + np.arange(10)),
    ],
)
def test_amounts_stay_amounts(name, values):
    assert trained(values, name).columns_[0].kind == "number"


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d/%m/%y", "%b %d, %y", "%d.%m.%y"])
@pytest.mark.parametrize("years", [[1970], [1955, 1968, 1969, 1999], [1998, 2003, 2024], [2024, 2045]])
def test_short_years_follow_one_rule_and_stay_together(form, years):
    days = pd.to_datetime([f"{year}-03-{day}" for year in years for day in (15, 16)])
    encoder = trained(days.strftime(form))
    assert_array_equal(read(encoder, days.strftime(form)), days)
    assert_array_equal(read(trained(days), days.strftime(form)[-1:]), days[-1:])
    assert encoder.codings_[0].low == (days[0] - pd.Timestamp("1970-01-01")).days
