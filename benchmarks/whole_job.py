"""Times the automatic models beside default CatBoost. Prints Markdown.

Each method fits every table once, on all cores, in a process of its own and after a warm-up that compiles.
"""

import json
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
from peers import catboost, with_named_gaps
from scipy.stats import gmean
from sklearn.metrics import log_loss
from tables import AMOUNTS, CLASSES, rms, split

import bayes_prml

SEED = 10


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


def tables():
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


if __name__ == "__main__":
    fit_here(sys.argv[2]) if sys.argv[1:2] == ["fit"] else tables()
