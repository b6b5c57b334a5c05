"""`AutoRVR` and `AutoRVC` beside default CatBoost and a linear model, on real tables. Prints Markdown tables."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from joblib import Parallel, delayed
from quality import SEEDS, show
from scipy.stats import gmean
from sklearn.metrics import log_loss
from tables import AMOUNTS, CLASSES, air_passengers, rms, split

from bayes_prml import AutoRVC, AutoRVR, export


def ours_on_amounts(X, X_test, y, y_test):
    model, small = AutoRVR().fit(X, y), AutoRVR(max_functions=50).fit(X, y)
    stated = model.predict_distribution(X_test)
    mean, (low, high) = stated.mean(), stated.interval(0.95)
    inside, thirds = (low <= y_test) & (y_test <= high), np.array_split(np.argsort(mean), 3)
    return {
        "small": rms(small.predict(X_test) - y_test),
        "KB": kilobytes(small),
        "ours": rms(mean - y_test),
        "our interval": peers.interval_score(low, high, y_test),
        "Lowest third, %": 100 * inside[thirds[0]].mean(),
        "Highest third, %": 100 * inside[thirds[2]].mean(),
        "All, %": 100 * inside.mean(),
    }


def ours_on_classes(X, X_test, y, y_test):
    model, small = AutoRVC().fit(X, y), AutoRVC(max_functions=50).fit(X, y)
    losses = [log_loss(y_test, each.predict_proba(X_test)) for each in (model, small)]
    return {"ours": losses[0], "small": losses[1], "KB": kilobytes(small)}


def kilobytes(model):
    """Return the size of the model's C source."""
    with tempfile.TemporaryDirectory() as folder:
        export(model, path := Path(folder) / "model.c")
        return path.stat().st_size / 1000


def measure(names, *methods, seeds=SEEDS):
    """Return each table's figures, averaged over its splits."""
    cases = [(name, seed) for name in names for seed in seeds]
    columns = [
        pd.DataFrame(Parallel(-1)(delayed(_on)(method, *case) for case in cases)) for method in methods
    ]
    return pd.concat(columns, axis=1).groupby([name.split("/")[1] for name, _ in cases], sort=False).mean()


def _on(method, name, seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of new categories, constant columns and the like
        return method(*split(name, seed))


def against_the_peers(found):
    table = found[["catboost", "linear", "ours"]].set_axis(["CatBoost", "Linear", "Ours"], axis=1)
    table["Ratio"] = found["ours"] / found[["catboost", "linear"]].min(axis=1)
    return table.assign(**{"50 functions": found["small"] / found["ours"], "KB of C": found["KB"]})


def summarise(table):
    ratios = table["Ratio"].drop("meats", errors="ignore")  # One table of spectra must not carry the mean.
    print(f"Ratio to the better peer: geometric mean {gmean(ratios):.3f}, worst {ratios.max():.3f}\n")


def report_amounts(found):
    table = against_the_peers(found)
    table["Interval ratio"] = found["our interval"] / found.filter(like="interval: ").min(axis=1)
    table = table.join(found.filter(like=", %"))
    show(table)
    summarise(table)
    print(
        f"Interval score over the best peer's, but for meats: {gmean(table['Interval ratio'].drop('meats')):.3f}"
    )
    print(table.filter(like=", %").mean().round(1).to_string(), "\n")


def report_classes(found):
    show(table := against_the_peers(found))
    summarise(table)


def report_others(found):
    table = pd.DataFrame(
        {"Ours / EBM": found["ours"] / found["ebm"], "Ours / NGBoost": found["ours"] / found["ngboost"]}
    )
    if "our interval" in found:
        table["Interval ratio"] = found["our interval"] / found["ngboost's interval"]
        table["NGBoost's coverage, %"] = 100 * found["ngboost's coverage"]
    show(table)
    print(table.drop("meats", errors="ignore").apply(gmean).round(3).to_string(), "\n")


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
    # The explainable boosting machine takes minutes on each table, so these have one split.
    report_others(measure(AMOUNTS, ours_on_amounts, peers.others, seeds=SEEDS[:1]))
    report_others(measure(CLASSES, ours_on_classes, peers.others, seeds=SEEDS[:1]))
    report_forecast()
