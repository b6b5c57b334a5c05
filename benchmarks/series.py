"""`forecast` beside the automatic choice among ETS models and the airline ARIMA, from three origins of real series."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.statespace.sarimax import SARIMAX
from tables import real, rms

import bayes_prml

# The season and the horizon of each step.
STEPS = {"YS": (1, 6), "QS": (4, 8), "MS": (12, 12), "W-MON": (52, 26), "B": (5, 10), "D": (7, 14)}
LONGEST = 300


def all_series():
    """Yield each one's name, step, first date and values. Of a table of many series, some are taken at even spaces."""
    yield "AirPassengers", "MS", "1949", real("datasets/AirPassengers")["value"]
    yield "UKgas", "QS", "1960", real("datasets/UKgas")["value"]
    yield "souvenirs", "MS", "1987", real("fpp3/souvenirs")["Sales"]
    yield "canadian_gas", "MS", "1960", real("fpp3/canadian_gas")["Volume"]
    yield "elecdaily", "D", "2014", real("fpp2/elecdaily")["Demand"]
    yield "us_gasoline", "W-MON", "1991-02-04", real("fpp3/us_gasoline")["Barrels"]
    yield "aus_airpassengers", "YS", "1970", real("fpp3/aus_airpassengers")["Passengers"]
    yield "guinea_rice", "YS", "1970", real("fpp3/guinea_rice")["Production"]
    calls = real("fpp3/bank_calls")
    days = calls.groupby(pd.to_datetime(calls["DateTime"].str[:10]))["Calls"].sum()
    yield "bank_calls", "B", "2003-03-03", days.asfreq("B").interpolate()
    for name, rows in real("fpp3/aus_arrivals").groupby("Origin"):
        yield f"arrivals, {name}", "QS", "1981", rows["Arrivals"]
    for name, rows in [*real("fpp3/aus_accommodation").groupby("State")][::2]:
        yield f"takings, {name}", "QS", "1998", rows["Takings"]
    for name in ("Consumption", "Production"):
        yield f"us_change, {name}", "QS", "1970", real("fpp3/us_change")[name]
    for name in ("eggs", "chicken", "copper", "wheat"):
        yield f"prices, {name}", "YS", "1900", real("fpp3/prices").query("year >= 1900")[name].dropna()
    for name, rows in [*real("fpp3/us_employment").query("Month >= '2000'").dropna().groupby("Series_ID")][
        ::20
    ]:
        yield f"employment, {name}", "MS", "2000", rows["Employed"]


def further_series():
    """Of the defaults, only the treatment of outliers was chosen with these in view."""
    rooms, jobs = real("fpp3/aus_accommodation"), real("fpp3/us_employment").query("Month >= '2000'").dropna()
    for column, first in (("Takings", 1), ("Occupancy", 0)):
        for name, rows in [*rooms.groupby("State")][first::2]:
            yield f"{column.lower()}, {name}", "QS", "1998", rows[column]
    for name in ("Income", "Savings", "Unemployment"):
        yield f"us_change, {name}", "QS", "1970", real("fpp3/us_change")[name]
    for name in ("nails", "oil"):
        yield f"prices, {name}", "YS", "1900", real("fpp3/prices").query("year >= 1900")[name].dropna()
    for name, rows in [*jobs.groupby("Series_ID")][10::20]:
        yield f"employment, {name}", "MS", "2000", rows["Employed"]


def cases(series):
    """Yield the past and the future of each origin. The origins lie one horizon apart."""
    for name, step, first, values in series:
        y = pd.Series(values.to_numpy(float), pd.date_range(first, periods=len(values), freq=step))[-LONGEST:]
        horizon = STEPS[step][1]
        for end in len(y) - horizon * np.arange(1, 4):
            yield name, step, y[:end], y[end : end + horizon]


def ets(y, season, horizon):
    """Take the least AICc among Hyndman's usual models. A year of weeks is too long a season for them."""
    kinds = ["add", "mul"] if y.min() > 0 else ["add"]
    trends, seasons = [(None, False), ("add", False), ("add", True)], [None, *kinds * (1 < season <= 24)]
    fits = [
        ETSModel(y, error, trend, damped, seasonal, season if seasonal else None).fit(disp=False)
        for error, (trend, damped), seasonal in product(kinds, trends, seasons)
        if (error, seasonal) != ("add", "mul")
    ]
    return min(fits, key=lambda fit: np.nan_to_num(fit.aicc, nan=np.inf)).forecast(horizon).to_numpy()


def airline(y, season, horizon):
    """ARIMA(0, 1, 1)(0, 1, 1), on ln y where y is positive."""
    z, back = (np.log(y), np.exp) if y.min() > 0 else (y, np.asarray)
    return back(
        SARIMAX(z.to_numpy(), order=(0, 1, 1), seasonal_order=(0, 1, 1, season))
        .fit(disp=False)
        .forecast(horizon)
    )


def peers(name, step, past, future):
    warnings.simplefilter("ignore")
    season, horizon = STEPS[step]
    means = {"ETS": ets(past, season, horizon), "Repeating": np.resize(past[-season:], horizon)}
    means |= {"Airline": airline(past, season, horizon)} if season > 1 and "change" not in name else {}
    return {peer: rms(mean - future.to_numpy()) for peer, mean in means.items()}


def ours(name, step, past, future):
    table = pd.DataFrame({"date": past.index, "y": past.to_numpy()})
    found = bayes_prml.forecast(table, target="y", time="date", horizon=len(future)).set_index("date")
    inside, far = future.between(found["lower"], found["upper"]), len(future) * 3 // 4
    return {
        "Ours": rms(found["prediction"] - future),
        "Covered": inside.mean(),
        "Far end": inside[far:].mean(),
    }


def report(found):
    """Each series has its RMS error over the three origins."""
    errors = found.drop(columns=["Covered", "Far end"]).pow(2).groupby(level=0, sort=False).mean().pow(0.5)
    ratios = errors.drop(columns="Ours").rdiv(errors["Ours"], axis=0)
    print(ratios.join(found[["Covered", "Far end"]].groupby(level=0).mean()).round(2).to_string(), "\n")
    print(ratios.apply(lambda each: gmean(each.dropna())).round(3).to_string())
    print(found[["Covered", "Far end"]].mean().round(3).to_string())


if __name__ == "__main__":
    for every in ([*cases(all_series())], [*cases(further_series())]):
        columns = [
            pd.DataFrame(Parallel(-1)(delayed(each)(*case) for case in every)) for each in (ours, peers)
        ]
        report(pd.concat(columns, axis=1).set_axis([name for name, *_ in every]))
