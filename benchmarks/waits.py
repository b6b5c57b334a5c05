"""What a user waits for, from `--help` to a million rows, beside the boosted trees. Prints Markdown.

    python benchmarks/waits.py [commands] [rows] [rate] [one_row] [classes] [cluster]

Each job runs once, on all cores, in a fresh process. Needs Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from large import peak_megabytes
from peers import catboost, with_categories, with_named_gaps
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss
from tables import real, rms, split

import bayes_prml
from bayes_prml.core.progress import watching

TEST_ROWS = 20_000
MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from bayes_prml.cli import main
main()
"""
FIRST_FIT = """
import time, numpy
start = time.perf_counter()
from bayes_prml import AutoRVR
X = numpy.random.default_rng(0).random((300, 5))
AutoRVR().fit(X[:, 1:], X.sum(axis=1)).predict(X[:, 1:], return_std=True)
print(time.perf_counter() - start)
"""


def friedman(n_rows, n_inputs=10):
    X, y = make_friedman1(n_rows, n_inputs, noise=1.0, random_state=0)
    return pd.DataFrame(X.round(5)).add_prefix("x"), y


def flights(n_rows):
    """The minutes in the air, from what is known at take-off."""
    table = real("nycflights13/flights").dropna(subset="air_time").sample(n_rows, random_state=0)
    unused = ["air_time", "arr_time", "arr_delay", "tailnum", "flight", "year", "time_hour"]
    return table.drop(columns=unused), table["air_time"].to_numpy(float)


def late_flights(n_rows):
    """Whether each arrives over 15 minutes late, from the same inputs."""
    X, _ = flights(n_rows)
    return X, real("nycflights13/flights")["arr_delay"][X.index].to_numpy() > 15


def hundred_classes(n_rows):
    options = {"n_informative": 16, "n_clusters_per_class": 1, "class_sep": 2.0, "random_state": 0}
    X, y = make_classification(n_rows, 20, n_classes=100, **options)
    return pd.DataFrame(X).add_prefix("x"), y


def write_tables(folder):
    real("modeldata/ames").to_csv(f"{folder}/ames.csv", index=False)
    X, y = friedman(2000, 200)
    X.assign(y=y.round(4)).to_csv(f"{folder}/wide.csv", index=False)
    X, y = friedman(1_000_000)
    X["shop"] = np.array(["north", "south", "east", "west"])[np.arange(len(X)) % 4]
    X.assign(y=y.round(4))[:2000].to_csv(f"{folder}/small.csv", index=False)
    X.to_csv(f"{folder}/million.csv", index=False)
    X.to_parquet(f"{folder}/million.parquet")


def commands(folder):
    write_tables(folder)
    print("\n| Command | Seconds | Peak MB |\n|---|--:|--:|")
    for words in (
        "--version",
        "--help",
        "fit small.csv --target y --out small",
        "fit ames.csv --target Sale_Price --out ames",
        "fit wide.csv --target y --out wide",
        "predict small million.csv --out first.csv",
        "predict small million.parquet --out second.csv",
    ):
        command, start = [sys.executable, "-c", MEASURED, *words.split()], time.perf_counter()
        printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        print(f"| `{words}` | {seconds:.3g} | {int(printed.split()[-1]) / 1024:,.0f} |", flush=True)
    fresh = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/nothing compiled"}
    seconds = float(subprocess.check_output([sys.executable, "-c", FIRST_FIT], cwd=folder, env=fresh))
    print(f"| A first `AutoRVR` fit of 300 rows, with the import | {seconds:.3g} | |")


def fit_here(method, table, n_rows):
    """Return the seconds, the peak megabytes and the test error."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    warnings.simplefilter("ignore")
    (X, y), of_classes = table(n_rows + TEST_ROWS), table in (hundred_classes, late_flights)
    if method == "Ours":
        model = bayes_prml.AutoRVC() if of_classes else bayes_prml.AutoRVR()
    elif method == "CatBoost":
        model, X = catboost(X, classes=of_classes, threads=-1), with_named_gaps(X)
    else:
        model = (LGBMClassifier if of_classes else LGBMRegressor)(verbose=-1)
        X = with_categories(X)
    start = time.perf_counter()
    model.fit(X[:n_rows], y[:n_rows])
    found, (X, y) = (time.perf_counter() - start, peak_megabytes()), (X[n_rows:], y[n_rows:])
    return *found, log_loss(y, model.predict_proba(X)) if of_classes else rms(model.predict(X) - y)


def compare(table, n_rows, methods=("Ours", "CatBoost", "LightGBM")):
    found = []
    for method in methods:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            found.append(process.submit(fit_here, method, table, n_rows).result())
        seconds, megabytes, error = found[-1]
        name, lead = (
            (f"{table.__name__}, {n_rows:,}", "")
            if method == "Ours"
            else ("", f"{seconds / found[0][0]:.1f}×")
        )
        print(f"| {name} | {method} | {seconds:.3g} | {lead} | {megabytes:,.0f} | {error:.4g} |", flush=True)


HEADER = "\n| Table | Method | Seconds | Ours faster by | Peak MB | Test error |\n|---|---|--:|--:|--:|--:|"


def rows(_):
    print(HEADER)
    for table, n_rows in ((flights, 50_000), (flights, 300_000), (friedman, 50_000), (friedman, 1_000_000)):
        compare(table, n_rows)


def two_classes(_):
    print(HEADER)
    for n_rows in (50_000, 300_000):
        compare(late_flights, n_rows)


def rate(_):
    """Count the multiply-adds of the whitening and of ΦᵀΦ, as triangles, against those of a plain product."""
    X, y = (np.asarray(each) for each in friedman(1_000_000))
    square, marks = np.random.default_rng(0).random((3000, 3000)), []
    peak = len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=3))
    with watching(lambda status: marks.append(time.perf_counter()) if status.startswith("Pass") else None):
        functions = bayes_prml.AutoRVR().fit(X, y).estimator_.record_.functions[-1]
    seconds, centres = time.perf_counter() - marks[0], len(functions.surface.centres)
    work = len(marks) * len(X) * ((len(functions.gains) + centres) ** 2 + centres**2) / 2
    print(
        f"\n{centres} centres, {seconds:.1f} s: {work / seconds / peak:.0%} of {peak / 1e9:.0f} × 10⁹ a second"
    )


def classes(_):
    print(HEADER)
    compare(hundred_classes, 1000, ("Ours", "CatBoost"))


def shops(number):
    """Return 100,000 rows, in which each of 50 shops has an effect of its own in each of 50 weeks."""
    rng, effects = np.random.default_rng(number + 1), np.random.default_rng(0).standard_normal((50, 50))
    (shop, week), price = rng.integers(50, size=(2, 100_000)), rng.random(100_000)
    y = rng.normal(np.sin(4 * price) + effects[shop, week])
    return pd.DataFrame(
        {"shop": np.char.add("shop ", shop.astype(str)), "week": week, "price": price, "y": y}
    )


def fit_on_a_cluster(n_parts, folder):
    import dask.dataframe as dd
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with Client(n_workers=2, threads_per_worker=1, **options):
        table, start = dd.from_map(shops, range(n_parts)), time.perf_counter()
        model, new = bayes_prml.AutoRVR().fit(table[["shop", "week", "price"]], table["y"]), shops(n_parts)
        return time.perf_counter() - start, peak_megabytes(), rms(model.predict(new) - new["y"])


def cluster(folder):
    print("\n| Rows | Seconds | The client's peak MB | Test error |\n|--:|--:|--:|--:|")
    for n_parts in (5, 20):
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            seconds, megabytes, error = process.submit(fit_on_a_cluster, n_parts, folder).result()
        print(f"| {100_000 * n_parts:,} | {seconds:.3g} | {megabytes:,.0f} | {error:.4g} |", flush=True)


def one_row(_):
    """Each model is given its row as it was given its table."""
    warnings.simplefilter("ignore")
    X, new, y, _ = split("mosaicData/SaratogaHouses", 10)
    numbers = (each.select_dtypes("number").to_numpy(float) for each in (X, new))
    print("\n| One row of | Ours with its interval, µs | CatBoost's `predict`, µs |\n|---|--:|--:|")
    for name, (table, row) in {"A DataFrame": (X, new), "An array": numbers}.items():
        ours, row = bayes_prml.AutoRVR().fit(table, y), row[:1]
        trees = catboost(pd.DataFrame(table), classes=False, threads=-1).fit(table, y)
        calls = (
            lambda m=ours, x=row: m.predict_distribution(x).interval(0.95),
            lambda m=trees, x=row: m.predict(x),
        )
        times = (1e6 * np.median(timeit.repeat(call, number=1, repeat=300)) for call in calls)
        print(f"| {name} | {' | '.join(f'{each:,.0f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in (commands, rows, two_classes, rate, one_row, classes, cluster):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section(scratch)
