"""What the terms of cells earn on large real tables, beside LightGBM. Prints Markdown."""

import warnings
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMRegressor
from peers import text_columns
from tables import real, rms

from bayes_prml import AutoRVR
from bayes_prml.core.tied import fit

# Each table's target, and the columns that are left out because they name the rows or give the target away.
TABLES = {
    "nycflights13/flights": ("arr_delay", ["air_time", "arr_time", "tailnum", "flight", "year", "time_hour"]),
    "nycflights13/weather": ("temp", ["dewp", "time_hour", "year"]),
    "mosaicData/Birthdays": ("births", ["date"]),
    "ggplot2/txhousing": ("median", ["volume", "date"]),
    "ggplot2/diamonds": ("price", []),
    "modeldata/hotel_rates": ("avg_price_per_room", ["arrival_date"]),
    "modeldata/deliveries": ("time_to_delivery", []),
    "Ecdat/Computers": ("price", []),
    "AER/CPS1988": ("wage", []),
    "AER/CPSSW8": ("earnings", []),
    "Ecdat/VietNamI": ("lnhhexp", []),
}


def compare(name):
    """Train on five sevenths of at most 70,000 rows."""
    target, unused = TABLES[name]
    table = real(name).dropna(subset=target).sample(frac=1, random_state=1)[:70_000]
    X, y, n = table.drop(columns=[target, *unused]), table[target].to_numpy(float), len(table) * 5 // 7
    with patch.object(fit, "with_cells", wraps=fit.with_cells) as added:
        model = AutoRVR().fit(X[:n], y[:n])
    figures, count = [], (model.terms_["kind"] == "cells").sum()
    for record in (model.estimator_.record_, added.call_args.args[0] if count else model.estimator_.record_):
        model.estimator_.record_ = record
        stated = model.predict_distribution(X[n:])
        low, high = stated.interval(0.95)
        figures += [f"{rms(stated.mean() - y[n:]):,.4g}", f"{np.mean((low <= y[n:]) & (y[n:] <= high)):.1%}"]
    X = X.astype(dict.fromkeys(text_columns(X), "category"))
    trees = rms(LGBMRegressor(verbose=-1).fit(X[:n], y[:n]).predict(X[n:]) - y[n:])
    print(
        f"| {name.split('/')[1]}, {target} | {n:,} | {count} | {' | '.join(figures)} | {trees:,.4g} |",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(
        "| Table and target | Rows | Terms of cells | Error | Held | Error without | Held without | LightGBM's error |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for each in TABLES:
        compare(each)
