"""Times the automatic models beside default CatBoost. Prints Markdown.

    python benchmarks/whole_job.py [tables] [ames]

Each method fits every table once, on all cores, in a process of its own and after a warm-up that compiles.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from peers import catboost, with_named_gaps
from scipy.stats import gmean
from sklearn.metrics import log_loss
from tables import AMOUNTS, CLASSES, real, rms, split

import bayes_prml

SEED = 10
AMES_ROWS = 1500


def fitted(method, X, y, *, classes):
    if method == "ours":
        return (bayes_prml.AutoRVC if classes else bayes_prml.AutoRVR)().fit(X, y)
    return catboost(X, classes=classes, threads=-1).fit(X, y)


def fit_here(method):
    """Fit every table in this process, and print the seconds and the held-out errors as JSON."""
    warnings.simplefilter("ignore")
    found = {}
    for name in ("ISLR/Carseats", "ISLR/OJ", *AMOUNTS, *CLASSES):  # The first two are the warm-up.
        X, X_test, y, y_test = split(name, SEED)
        if method == "CatBoost":
            X, X_test = with_named_gaps(X), with_named_gaps(X_test)
        start = time.perf_counter()
        model = fitted(method, X, y, classes=name in CLASSES)
        seconds = time.perf_counter() - start
        error = (
            log_loss(y_test, model.predict_proba(X_test))
            if name in CLASSES
            else rms(model.predict(X_test) - y_test)
        )
        found[name] = seconds, error
    print(json.dumps([found[name] for name in AMOUNTS | CLASSES]))


def tables(folder):
    seconds, errors = (
        pd.DataFrame(index=[name.split("/")[1] for name in AMOUNTS | CLASSES]) for _ in range(2)
    )
    for method in ("ours", "CatBoost"):
        printed = subprocess.check_output([sys.executable, __file__, "fit", method])
        seconds[method], errors[method] = np.transpose(json.loads(printed))
    ratios = errors[["CatBoost"]].rdiv(errors["ours"], axis=0)
    table = pd.concat([seconds, ratios], axis=1)
    amounts, classes = (
        table[: len(AMOUNTS)].drop("meats"),
        table[len(AMOUNTS) :],
    )  # meats would carry the mean
    means = {"Amounts but meats": amounts, "Classes": classes, "All but meats": table.drop("meats")}
    table = pd.concat(
        [table, pd.DataFrame([gmean(rows) for rows in means.values()], [*means], table.columns)]
    )
    print("| Table | Ours, s | CatBoost, s | Our error over CatBoost's |")
    print("|---|--:|--:|--:|")
    for name, *cells in table.itertuples():
        print(f"| {name} | {' | '.join(f'{cell:.3g}' for cell in cells)} |", flush=True)


def ames(folder):
    """Time the command from its start to its report. A first run on a few rows compiles."""
    table = real("modeldata/ames").sample(AMES_ROWS, random_state=SEED)
    table.to_csv(f"{folder}/ames.csv", index=False)
    table[["Sale_Price", "Gr_Liv_Area", "Year_Built"]][:200].to_csv(f"{folder}/few.csv", index=False)
    for file, jobs in (("few.csv", 1), ("ames.csv", 1), ("ames.csv", -1)):
        words = f"fit {file} --target Sale_Price --out {file[:-4]} --jobs {jobs} --json".split()
        command, start = [sys.executable, "-m", "bayes_prml", *words], time.perf_counter()
        printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
        seconds, scores = time.perf_counter() - start, json.loads(printed)["held_out"]
        if file == "ames.csv":
            print(f"\n`fit --jobs {jobs}` on Ames: {seconds:.1f} s, held-out {scores}", flush=True)


def main(words):
    with tempfile.TemporaryDirectory() as folder:
        for section in (tables, ames):
            if section.__name__ in words or not words:
                section(folder)


if __name__ == "__main__":
    fit_here(sys.argv[2]) if sys.argv[1:2] == ["fit"] else main(sys.argv[1:])
