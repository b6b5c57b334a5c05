"""Measures the checks: how often they fail a correct fit, and how long they take.

python benchmarks/checks.py false-failures [--seeds 20] [--data DIR] [--cases NAME ...]
python benchmarks/checks.py time
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_prml as bp

# name: (estimator, reference table, target, rows drawn for each seed)
CASES = {
    "PolynomialRegressor": (lambda: bp.PolynomialRegressor(10), "nist/filip", "y", 70),
    "PolynomialRegressor, ridge": (
        lambda: bp.PolynomialRegressor(9, penalty=1e-3),
        "bishop/curvefitting",
        "t",
        9,
    ),
    "BayesianPolynomialRegressor": (lambda: bp.BayesianPolynomialRegressor(), "mass/mcycle", "accel", 120),
    "RVR": (lambda: bp.RVR(gamma=0.02), "mass/mcycle", "accel", 120),
    "RVC, two classes": (lambda: bp.RVC(), "mass/ripley_synth_train", None, 200),
    "RVC, three classes": (lambda: bp.RVC(), "bishop/oil_train", None, 150),
    "SVC": (lambda: bp.SVC(), "raetsch/banana", None, 400),
    "SVC, reduced problem": (lambda: bp.SVC(), "raetsch/banana", None, 3000),
    "SVC, hard margin, three classes": (lambda: bp.SVC(C=np.inf), "bishop/oil_train", None, 200),
    "SVR": (lambda: bp.SVR(C=100, epsilon=5, gamma=0.02), "mass/mcycle", "accel", 120),
    "PlattScaling": (lambda: bp.PlattScaling(bp.SVC()), "mass/ripley_synth_train", None, 200),
}
TIMED = {
    "PolynomialRegressor": (lambda: bp.PolynomialRegressor(3), 0),
    "BayesianPolynomialRegressor": (lambda: bp.BayesianPolynomialRegressor(), 0),
    "RVR": (lambda: bp.RVR(), 0),
    "RVC, two classes": (lambda: bp.RVC(), 2),
    "RVC, three classes": (lambda: bp.RVC(), 3),
    "SVC": (lambda: bp.SVC(), 2),
    "SVR": (lambda: bp.SVR(), 0),
    "PlattScaling": (lambda: bp.PlattScaling(bp.SVC()), 2),
}


def read(folder: Path, name: str, target: str | None) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(folder / f"{name}.csv")
    y = table.pop(target or table.columns[-1]).to_numpy()
    # The oil table's other columns are further targets.
    return (table.filter(regex=r"^x\d+$") if "oil" in name else table).to_numpy(dtype=float), y


def false_failures(folder: Path, seeds: int, names: list[str]) -> None:
    """Each seed draws its own rows, so that the fit varies as well as the sampler."""
    print("| Check | Data | Rows | Passed | Inconclusive | Failed |\n|---|---|--:|--:|--:|--:|")
    for name in names:
        make, table, target, count = CASES[name]
        X, y = read(folder, table, target)
        outcomes: Counter[str] = Counter()
        for seed in range(seeds):
            rows = np.random.default_rng(seed).permutation(len(y))[:count]
            result = bp.cross_check(make().fit(X[rows], y[rows]), X[rows], y[rows], random_state=seed)
            outcomes[result.status] += 1
            if not result.passed:
                print(f"{name}, seed {seed}: {result}", file=sys.stderr)
        counts = " | ".join(str(outcomes[status]) for status in ("passed", "inconclusive", "failed"))
        print(f"| {name} | {table} | {count:,} | {counts} |", flush=True)


def time_one(name: str) -> None:
    """Time a check on 500 rows of Friedman's first function, or of its quantile classes."""
    from sklearn.datasets import make_friedman1

    make, classes = TIMED[name]
    X, y = make_friedman1(500, n_features=5, noise=1.0, random_state=0)
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    model = make().fit(X, y)
    start = time.perf_counter()
    result = bp.cross_check(model, X, y, random_state=0)
    print(f"| {name} | {time.perf_counter() - start:.1f} | {result.status} |")


def wall_times() -> None:
    """Give each check a new process and empty caches; the time includes importing PyMC or CVXPY."""
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores\n")
    print("| Check | Seconds | Status |\n|---|--:|---|", flush=True)
    for name in TIMED:
        with tempfile.TemporaryDirectory() as empty:
            caches = {
                "PYTENSOR_FLAGS": f"base_compiledir={empty}/pytensor",
                "NUMBA_CACHE_DIR": f"{empty}/numba",
            }
            subprocess.run(
                [sys.executable, __file__, "time", "--only", name], env=os.environ | caches, check=True
            )


def main() -> None:
    default_data = os.environ.get("BAYES_PRML_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["false-failures", "time"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--data", type=Path, default=default_data, help="the folder of reference data")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--only", choices=TIMED, help="time one check, in this process")
    arguments = parser.parse_args()
    if arguments.mode == "false-failures":
        false_failures(arguments.data, arguments.seeds, arguments.cases)
    elif arguments.only:
        time_one(arguments.only)
    else:
        wall_times()


if __name__ == "__main__":
    main()
