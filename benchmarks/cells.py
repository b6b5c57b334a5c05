"""What the terms of cells earn on large real tables, beside boosted trees. Prints Markdown."""

import sys
import warnings
from copy import deepcopy
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from peers import catboost, with_categories, with_named_gaps
from sklearn.metrics import log_loss
from tables import real, rms

from bayes_prml import AutoRVC, AutoRVR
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


_FLIGHTS = ["air_time", "arr_time", "tailnum", "flight", "year", "time_hour", "arr_delay"]
# Each question's table, the expression that answers it, and the columns that are left out.
QUESTIONS = {
    "flights, over 15 minutes late": ("nycflights13/flights", "arr_delay > 15", _FLIGHTS),
    "The same, before take-off": (
        "nycflights13/flights",
        "arr_delay > 15",
        [*_FLIGHTS, "dep_delay", "dep_time"],
    ),
    "weather, rain": ("nycflights13/weather", "precip > 0", ["precip", "time_hour", "year"]),
    "VietNamI, insured": ("Ecdat/VietNamI", "insurance > 0", ["insurance"]),
    "nassCDS, died": ("DAAG/nassCDS", "dead == 'dead'", ["dead", "caseid", "injSeverity"]),
    "MplsStops, searched": (
        "carData/MplsStops",
        "personSearch == 'YES'",
        ["personSearch", "vehicleSearch", "idNum", "date"],
    ),
    "lending_club, bad": ("modeldata/lending_club", "Class == 'bad'", ["Class"]),
    "Fertility, more children": ("AER/Fertility", "morekids == 'yes'", ["morekids"]),
    "GSSvocab, born abroad": ("carData/GSSvocab", "nativeBorn == 'no'", ["nativeBorn"]),
    "hotel_rates, a repeated guest": (
        "modeldata/hotel_rates",
        "is_repeated_guest > 0",
        ["is_repeated_guest", "arrival_date"],
    ),
    "Chicago, a busy day": ("modeldata/Chicago", "ridership > 18", ["ridership"]),
    "CPS1988, part time": ("AER/CPS1988", "parttime == 'yes'", ["parttime"]),
}


def shuffled(name, target):
    """Return at most 70,000 rows, and the five sevenths of their number that are for training."""
    table = real(name).dropna(subset=target).sample(frac=1, random_state=1)[:70_000]
    return table, len(table) * 5 // 7


def with_and_without_cells(model, X, y):
    """Fit, and return the number of terms of cells, with the model as it is and as it was before those."""
    with patch.object(fit, "with_cells", wraps=fit.with_cells) as added:
        model.fit(X, y)
    count, before = (model.terms_["kind"] == "cells").sum(), deepcopy(model)
    if count:
        before.estimator_.record_ = added.call_args.args[0]
    return count, (model, before)


def amounts():
    print(
        "| Table and target | Rows | Terms of cells | Error | Held | Error without | Held without | LightGBM's error |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (target, unused) in TABLES.items():
        table, n = shuffled(name, target)
        X, y = table.drop(columns=[target, *unused]), table[target].to_numpy(float)
        count, models = with_and_without_cells(AutoRVR(), X[:n], y[:n])
        figures = [f"{name.split('/')[1]}, {target}", f"{n:,}", str(count)]
        for model in models:
            stated = model.predict_distribution(X[n:])
            low, high = stated.interval(0.95)
            figures += [
                f"{rms(stated.mean() - y[n:]):,.4g}",
                f"{np.mean((low <= y[n:]) & (y[n:] <= high)):.1%}",
            ]
        X = with_categories(X)
        trees = rms(LGBMRegressor(verbose=-1).fit(X[:n], y[:n]).predict(X[n:]) - y[n:])
        print(f"| {' | '.join(figures)} | {trees:,.4g} |", flush=True)


def classes():
    print("| Table and question | Rows | Terms of cells | Log loss | Without cells | CatBoost | LightGBM |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for question, (name, answer, unused) in QUESTIONS.items():
        table, n = shuffled(name, answer.split()[0])
        X, y = table.drop(columns=unused), table.eval(answer).to_numpy(bool)
        count, models = with_and_without_cells(AutoRVC(), X[:n], y[:n])
        chances = [model.predict_proba(X[n:]) for model in models]
        for peer, own in (
            (catboost(X, classes=True, threads=2), with_named_gaps(X)),
            (LGBMClassifier(verbose=-1), with_categories(X)),
        ):
            chances.append(peer.fit(own[:n], y[:n]).predict_proba(own[n:]))
        losses = " | ".join(f"{log_loss(y[n:], each):.4f}" for each in chances)
        print(f"| {question} | {n:,} | {count} | {losses} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (amounts, classes):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
