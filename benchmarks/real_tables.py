"""`AutoRVR` and `AutoRVC` beside default CatBoost and a linear model, on real tables. Prints Markdown tables."""

import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd
import peers
from joblib import Parallel, delayed
from quality import SEEDS, show, size
from scipy.stats import gmean
from sklearn.metrics import log_loss
from tables import AMOUNTS, CLASSES, air_passengers, rms, split

from bayes_prml import AutoRVC, AutoRVR


def ours_on_amounts(X, X_test, y, y_test):
    model = AutoRVR().fit(X, y)
    stated = model.predict_distribution(X_test)
    mean, (low, high) = stated.mean(), stated.interval(0.95)
    inside, thirds = (low <= y_test) & (y_test <= high), np.array_split(np.argsort(mean), 3)
    return {
        "functions": size(model),
        "ours": rms(mean - y_test),
        "our interval": peers.interval_score(low, high, y_test),
        "Lowest third, %": 100 * inside[thirds[0]].mean(),
        "Highest third, %": 100 * inside[thirds[2]].mean(),
        "Negative bounds, %": 100 * np.mean(low < 0),
    }


def ours_on_classes(X, X_test, y, y_test):
    model = AutoRVC().fit(X, y)
    return {"functions": size(model), "ours": log_loss(y_test, model.predict_proba(X_test))}


def measure(names, *methods, seeds=SEEDS):
    """Return each table's figures, averaged over its splits."""
    cases = [(name, seed) for name in names for seed in seeds]
    columns = [
        pd.DataFrame(Parallel(-1)(delayed(_on)(method, *case) for case in cases)) for method in methods
    ]
    return pd.concat(columns, axis=1).groupby([name.split("/")[1] for name, _ in cases], sort=False).mean()


def _on(method, name, seed):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has not seen")  # Test rows have some categories of their own.
        return method(*split(name, seed))


def against_the_peers(found):
    table = found[["catboost", "linear", "ours"]].set_axis(["CatBoost", "Linear", "Ours"], axis=1)
    return table.assign(
        Ratio=found["ours"] / found[["catboost", "linear"]].min(axis=1), Functions=found["functions"]
    )


def summarise(table):
    print(
        f"Ratio to the better peer: geometric mean {gmean(table['Ratio']):.3f}, worst {table['Ratio'].max():.3f}"
    )
    print(f"Median of the functions kept: {table['Functions'].median():.0f}\n")


def report_amounts(found):
    table = against_the_peers(found)
    table["Interval ratio"] = found["our interval"] / found.filter(like="interval: ").min(axis=1)
    table = table.join(found.filter(like=", %"))
    show(table)
    summarise(table)
    print(f"Interval score over the best peer's, as a geometric mean: {gmean(table['Interval ratio']):.3f}")
    print(table.filter(like=", %").mean().round(1).to_string(), "\n")


def report_classes(found):
    show(table := against_the_peers(found))
    summarise(table)


def report_forecast():
    """Forecast the last two years of a series from the command line, with no flag but the target."""
    series = air_passengers()
    with tempfile.TemporaryDirectory() as folder:
        series[:-24].to_csv(f"{folder}/past.csv", index=False)
        series[-24:].to_csv(f"{folder}/future.csv", index=False)
        for words in (
            "fit past.csv --target passengers --out fit",
            "predict fit future.csv --out forecast.csv",
        ):
            command = [sys.executable, "-m", "bayes_prml", *words.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        forecast = pd.read_csv(f"{folder}/forecast.csv")
    inside = forecast["passengers"].between(forecast["lower"], forecast["upper"]).sum()
    error = rms(forecast["prediction"] - forecast["passengers"])
    print(f"AirPassengers: RMS error {error:.1f}, with {inside} of 24 months inside their intervals\n")


if __name__ == "__main__":
    report_amounts(measure(AMOUNTS, ours_on_amounts, peers.on_amounts))
    report_classes(measure(CLASSES, ours_on_classes, peers.on_classes))
    report_forecast()
