"""Times the staged solver on large tables, beside the sequential one and beside Nystroem features. Prints Markdown.

    python benchmarks/large.py [sequential] [nystroem] [million] [cluster]

Each fit runs once, on all cores, in a fresh process and after a warm-up that compiles. Needs Linux.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

TEST_ROWS = 50_000
# On the flights a narrower kernel is 2% more accurate, but the sequential solver then takes over ten minutes.
GAMMAS = {"flights": 0.005, "friedman1": 0.05, "clusters20": 0.02, "moons": 1.0}
CLASSES = ("clusters20", "moons")


def write_table(name, n_rows, folder):
    from speed_cases import DATA

    X, y = DATA[name](n_rows + TEST_ROWS)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[TEST_ROWS : TEST_ROWS + n_rows], order[:TEST_ROWS]
    np.savez(folder / "table.npz", X=X[train], y=y[train], X_test=X[test], y_test=y[test])


def build(method, name):
    from bayes_prml import RVC, RVR

    if method == "nystroem":
        features = Nystroem(gamma=GAMMAS[name], n_components=2000, random_state=0)
        return make_pipeline(
            features, LogisticRegression(C=100, max_iter=300) if name in CLASSES else Ridge(1e-4)
        )
    return (RVC if name in CLASSES else RVR)(gamma=GAMMAS[name], solver=method)


def peak_megabytes():
    """`getrusage` would count the peak of the parent process too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def fit_here(method, name, path):
    """Fit in this process, and print the figures as JSON."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = np.load(path).values()
    build(method, name).fit(X[:2100], y[:2100])
    start = time.perf_counter()
    model = build(method, name).fit(X, y)
    found = {
        "seconds": time.perf_counter() - start,
        "MB": peak_megabytes(),
    }
    if name in CLASSES:
        found |= {
            "error": 1 - model.score(X_test, y_test),
            "log loss": log_loss(y_test, model.predict_proba(X_test)),
        }
    else:
        found["error"] = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
    print(json.dumps(found | {"vectors": 2000 if method == "nystroem" else len(model.relevance_)}))


def compare(name, n_rows, methods, folder):
    write_table(name, n_rows, folder)
    ours = None
    for method in ("staged", *methods):
        command = [sys.executable, __file__, "fit", method, name, str(folder / "table.npz")]
        found = json.loads(subprocess.check_output(command))
        ours = ours or found
        cells = [
            f"{name}, {n_rows:,}" if found is ours else "",
            method,
            f"{found['seconds']:.3g}",
            "" if found is ours else f"{found['seconds'] / ours['seconds']:.1f}×",
            f"{found['MB']:,.0f}",
            f"{found['error']:.4g}",
            f"{found['log loss']:.4f}" if name in CLASSES else "",
            f"{found['vectors']:,}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def sequential(folder):
    for name in ("moons", "friedman1", "flights"):
        compare(name, 50_000, ["sequential"], folder)


def nystroem(folder):
    for name in ("flights", "friedman1", "clusters20"):
        compare(name, 200_000, ["nystroem"], folder)


def million(folder):
    for name in ("friedman1", "moons"):
        for n_rows in (100_000, 1_000_000):
            compare(name, n_rows, [], folder)


def cluster(folder):
    """Fit four chunks of 25,000 rows on two workers, and count what the workers send in each pass."""
    import dask.array as da
    from distributed import Client

    from bayes_prml.estimators.rvm.dask_rows import DaskRows

    def chunk(block_id=None):
        return np.column_stack(make_friedman1(25_000, noise=1.0, random_state=block_id[0]))

    def sent():
        return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    def counted(self, task, merge, reduce=DaskRows.reduce):
        before, found = sent(), reduce(self, task, merge)
        passes.append(f"{(sent() - before) / 1e6:.2f}")
        return found

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
    with (
        Client(n_workers=2, threads_per_worker=1, **options) as client,
        patch.object(DaskRows, "reduce", counted),
    ):
        table, passes = da.map_blocks(chunk, chunks=((25_000,) * 4, (11,)), meta=np.empty((0, 0))), []
        start = time.perf_counter()
        model = build("staged", "friedman1").fit((table[:, :-1] - 0.5) * 12**0.5, table[:, -1])
    print(
        f"\n100,000 rows on two workers: {time.perf_counter() - start:.0f} s, {len(model.tried_.rows):,} tried"
    )
    print("MB sent in each pass:", ", ".join(passes))


def main(words):
    print("| Table | Method | Seconds | Ours faster by | Peak MB | Test error | Log loss | Vectors |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for section in (sequential, nystroem, million, cluster):
            if section.__name__ in words or not words:
                section(Path(folder))


if __name__ == "__main__":
    fit_here(*sys.argv[2:]) if sys.argv[1:2] == ["fit"] else main(sys.argv[1:])
