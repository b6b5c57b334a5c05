"""The size and speed of exported models beside their peers, and the cost of fitting sparse rows. Prints Markdown.

    python benchmarks/small.py [exports] [wide]

Needs Linux and a C compiler.
"""

import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from large import peak_megabytes
from scipy import sparse
from sklearn import svm
from threadpoolctl import threadpool_limits

import bayes_prml as bp

TIMER = """
#include <stdio.h>
#include <time.h>
void model_predict(const double *x, double *out);
int main(void) {
    static double x[ROWS][COLUMNS];
    double out[4];
    if (fread(x, sizeof x, 1, stdin) != 1) return 1;
    clock_t start = clock();
    for (int i = 0; i < 50 * ROWS; i++) model_predict(x[i % ROWS], out);
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / (50 * ROWS));
}
"""


def per_row(predict, X):
    """Return the microseconds for a row by itself, and for each row of the whole table."""
    times = []
    for rows in [X[:1], X] * 9:
        start = time.perf_counter()
        predict(rows)
        times.append(1e6 * (time.perf_counter() - start) / len(rows))
    return np.median(times[::2]), np.median(times[1::2])


def in_c(model, X, folder):
    bp.export(model, folder / "model.c")
    (folder / "timer.c").write_text(TIMER)
    shape = f"-DROWS={len(X)} -DCOLUMNS={X.shape[1]}"
    subprocess.run(f"cc -O2 -c model.c && cc {shape} timer.c model.o -lm", shell=True, cwd=folder, check=True)
    each = 1e6 * float(subprocess.check_output(folder / "a.out", input=X.tobytes()))
    return (folder / "model.o").stat().st_size, each, each


def exports(folder):
    """Every model gets the same encoded inputs, so that none is timed on reading a DataFrame."""
    import onnxruntime
    from catboost import CatBoostRegressor
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from tables import rms, split

    from bayes_prml.tables.encoding.encoder import ColumnEncoder

    X, X_test, y, y_test = split("mosaicData/SaratogaHouses", 10)
    X, X_test = map(ColumnEncoder().fit(X).transform, (X, X_test))
    ours = bp.AutoRVR(max_functions=50).fit(X, y)
    process = GaussianProcessRegressor(1.0 * kernels.RBF(5.0) + kernels.WhiteKernel(), normalize_y=True).fit(
        X, y
    )
    trees = CatBoostRegressor(verbose=False, allow_writing_files=False).fit(X, y)
    bp.save(ours, folder / "model.npz")
    bp.export(ours, folder / "model.onnx")
    trees.save_model(folder / "model.cbm")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    size = {path.suffix: path.stat().st_size for path in folder.glob("model.*")}
    with threadpool_limits(1):
        rows = {
            "Ours, compiled C": in_c(ours, np.ascontiguousarray(X_test), folder),
            "Ours, ONNX Runtime": (size[".onnx"], *per_row(lambda X: session.run(None, {"X": X}), X_test)),
            "Ours, Python": (size[".npz"], *per_row(partial(ours.predict, return_std=True), X_test)),
            "Gaussian process, pickled": (
                len(pickle.dumps(process)),
                *per_row(partial(process.predict, return_std=True), X_test),
            ),
            "CatBoost, without error bars": (
                size[".cbm"],
                *per_row(partial(trees.predict, thread_count=1), X_test),
            ),
        }
    print("| Model | KB | µs for one row | µs a row, in a batch | RMS error |\n|---|--:|--:|--:|--:|")
    for (name, (n_bytes, alone, batched)), model in zip(
        rows.items(), [ours] * 3 + [process, trees], strict=True
    ):
        error = rms(model.predict(X_test) - y_test)
        print(f"| {name} | {n_bytes / 1000:,.0f} | {alone:,.1f} | {batched:.1f} | {error:,.0f} |", flush=True)


def documents(n_rows=4000, n_words=500_000):
    """Rows of unit length with 150 words each, as common as Zipf's law says. Forty common words decide the amount."""
    rng = np.random.default_rng(0)
    words = (n_words ** rng.random(150 * n_rows)).astype(np.int32)
    counts = sparse.csr_matrix(
        (np.ones(len(words)), words, np.arange(0, len(words) + 1, 150)), (n_rows, n_words)
    )
    counts.sum_duplicates()
    X = sparse.csr_matrix(counts.multiply(1 / np.sqrt(counts.power(2).sum(axis=1))))
    y = X[:, 10:50] @ rng.normal(size=40)
    return X, (y - np.median(y)) / y.std() + rng.normal(0, 0.3, n_rows)


def fit_sparse(model):
    warnings.simplefilter("ignore")
    X, y = documents()
    y = y > 0 if hasattr(model, "class_weight") else y
    model.fit(X[:100, :1000], y[:100])
    start = time.perf_counter()
    model.fit(X[:3000], y[:3000])
    return time.perf_counter() - start, peak_megabytes(), model.score(X[3000:], y[3000:])


def wide(_):
    print(
        "\n| 3,000 × 500,000 | Seconds | Peak MB of the process | Test accuracy, or R² |\n|---|--:|--:|--:|"
    )
    for name, model in {
        "libsvm's SVC": svm.SVC(),
        **{name: getattr(bp, name)() for name in ("SVC", "SVR", "RVC")},
        'RVR(sparsity="auto")': bp.RVR(sparsity="auto"),
        **{name: getattr(bp, name)() for name in ("SparseBayesClassifier", "SparseBayesRegressor")},
    }.items():
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            seconds, megabytes, score = process.submit(fit_sparse, model).result()
        print(f"| {name} | {seconds:.3g} | {megabytes:,.0f} | {score:.3f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in (exports, wide):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section(Path(scratch))
