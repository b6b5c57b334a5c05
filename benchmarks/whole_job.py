"""Times the automatic models beside default CatBoost and the first release's learned widths. Prints Markdown.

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
import release
from scipy.stats import gmean
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from tables import AMOUNTS, CLASSES, real, rms, split

SEED = 10
AMES_ROWS = 1500


def fitted(method, X, y, *, classes):
    """The release's model is the one that its command line fits by default."""
    import bayes_prml

    if method == "ours":
        return (bayes_prml.AutoRVC if classes else bayes_prml.AutoRVR)().fit(X, y)
    if method == "CatBoost":
        from peers import catboost

        return catboost(X, classes=classes, threads=-1).fit(X, y)
    from bayes_prml.storage.encoder import ColumnEncoder

    machine = bayes_prml.RVC if classes else bayes_prml.RVR
    return make_pipeline(ColumnEncoder(), machine(gamma="learn_per_input")).fit(X, y)


def fit_here(method):
    """Fit every table in this process, and print the seconds and the held-out errors as JSON."""
    from peers import with_named_gaps

    warnings.simplefilter("ignore")
    found = {}
    for name in ("ISLR/Carseats", "ISLR/OJ", *AMOUNTS, *CLASSES):  # The first two are the warm-up.
        X, X_test, y, y_test = split(name, SEED)
        if method == "CatBoost":
            X, X_test = with_named_gaps(X), with_named_gaps(X_test)
        if method == "release":  # It would take a label such as "2. Married" for a number with a unit.
            X, X_test = (rows.replace(r"^(\d\. )", r"no \1", regex=True) for rows in (X, X_test))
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
    for method in ("ours", "CatBoost", "release"):
        variables = release.environment(folder) if method == "release" else None
        printed = subprocess.check_output([sys.executable, __file__, "fit", method], env=variables)
        seconds[method], errors[method] = np.transpose(json.loads(printed))
    ratios = errors[["CatBoost", "release"]].rdiv(errors["ours"], axis=0)
    table = pd.concat([seconds, ratios], axis=1)
    table.loc["Amounts"], table.loc["Classes"], table.loc["All"] = (
        gmean(rows) for rows in (table[: len(AMOUNTS)], table[len(AMOUNTS) :], table.copy())
    )
    print("| Table | Ours, s | CatBoost, s | Release, s | Our error over CatBoost's | Over the release's |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, *cells in table.itertuples():
        print(f"| {name} | {' | '.join(f'{cell:.3g}' for cell in cells)} |", flush=True)


def ames(folder):
    """Time the command from its start to its report. A first run on a few rows compiles."""
    table = real("modeldata/ames").sample(AMES_ROWS, random_state=SEED)
    table.to_csv(f"{folder}/ames.csv", index=False)
    table[["Sale_Price", "Gr_Liv_Area", "Year_Built"]][:200].to_csv(f"{folder}/few.csv", index=False)
    for method, variables in {"ours": None, "release": release.environment(folder)}.items():
        for file, jobs in (("few.csv", 1), ("ames.csv", 1), ("ames.csv", -1)):
            words = f"fit {file} --target Sale_Price --out {method}-{file[:-4]} --jobs {jobs} --json".split()
            start = time.perf_counter()
            printed = subprocess.check_output(
                [sys.executable, "-m", "bayes_prml", *words],
                cwd=folder,
                env=variables,
                stderr=subprocess.DEVNULL,
            )
            seconds, scores = time.perf_counter() - start, json.loads(printed)["held_out"]
            if file == "ames.csv":
                print(
                    f"\n`fit --jobs {jobs}` on Ames, {method}: {seconds:.1f} s, held-out {scores}", flush=True
                )


def main(words):
    with tempfile.TemporaryDirectory() as folder:
        for section in (tables, ames):
            if section.__name__ in words or not words:
                section(folder)


if __name__ == "__main__":
    fit_here(sys.argv[2]) if sys.argv[1:2] == ["fit"] else main(sys.argv[1:])
