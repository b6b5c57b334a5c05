"""Times our solvers beside fastrvm, libsvm and oneDAL in one run, and prints the tables of docs/performance.md.

    python benchmarks/speed.py [WORD ...]    only the cases whose name has every word; "large" for the large ones

Each library runs in a fresh forked process, on one and on two threads, after a warm-up that compiles. Linux only.
"""

import importlib.util
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import audit
import fastrvm
import numpy as np
import pandas as pd
import sklearn.svm
from joblib.externals.loky import get_reusable_executor
from matplotlib.figure import Figure
from sklearn.metrics import log_loss
from speed_cases import CASES, LARGE
from threadpoolctl import threadpool_info, threadpool_limits

import bayes_prml

PLOT = Path(__file__).parents[1] / "docs" / "images" / "scaling.png"


def build(library, case, threads):
    # fastrvm never prunes its intercept. Without one, both sides maximise the same evidence.
    settings = case.settings | (
        {}
        if case.model not in ("RVR", "RVC") or case.data in ("digits", "100 classes")
        else {"fit_intercept": False}
    )
    if library == "ours":
        # fastrvm has only the book's variance.
        return getattr(bayes_prml, case.model)(
            **settings, **{"variance": "book"} if case.model == "RVR" else {}
        )
    if library == "fastrvm":
        return getattr(fastrvm, case.model)(**settings, n_jobs=threads)
    if library == "libsvm":
        return getattr(sklearn.svm, case.model)(**settings, cache_size=1024)
    return importlib.import_module("sklearnex.svm").SVC(**settings, cache_size=1024, n_jobs=threads)


def median_time(action):
    """Repeat five times, and a quick action for longer; stop once three seconds are spent."""
    times = []
    while sum(times) < 3 and (len(times) < 5 or sum(times) < 0.3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def judge(model, case, X, y, X_test, y_test):
    gamma, two = case.settings["gamma"], len(np.unique(y)) == 2
    if case.model == "RVR":
        error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
        return error, len(model.relevance_), audit.regression_evidence(model, X, y, gamma)
    if case.model == "NuSVR":
        return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)), len(model.support_), np.nan
    error = np.mean(model.predict(X_test) != (1 if case.model == "OneClassSVM" else y_test))
    if case.job == "ν machines":
        return error, len(model.support_), np.nan
    if case.model == "SVC":
        gap = audit.relative_duality_gap(model, X, y, gamma, case.settings["C"]) if two else np.nan
        return error, len(model.support_), gap
    if two:
        return error, len(model.relevance_), audit.laplace_evidence(model, X, y, gamma)
    vectors = len(np.unique(np.concatenate([np.ravel(rows) for rows in model.relevance_])))
    return error, vectors, log_loss(y_test, model.predict_proba(X_test))


def measure(library, case, threads):
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = case.load()
    model, row = build(library, case, threads), {}
    with threadpool_limits(threads):
        # An SVM of a few rows is solved in one piece, which would leave the rounds to be compiled in the timed fit.
        few = slice(100 if case.model in ("RVR", "RVC") else 2000)
        build(library, case, threads).fit(
            X[few], y[few] % 3 if case.data == "100 classes" else y[few]
        ).predict(X[few])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        row["seconds"] = median_time(lambda: model.fit(X, y))
        row["MB"] = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        if case.job == "SVC fit":
            row["predict"] = median_time(lambda: model.predict(X_test[:5000]))
    row["error"], row["vectors"], row["optimum"] = judge(model, case, X, y, X_test[:5000], y_test[:5000])
    get_reusable_executor().shutdown()  # A peer's idle joblib workers would keep this process waiting.
    return row


def run(case):
    """Yield each library's figures at the number of threads that suits it best."""
    peers = {"SVC": ["libsvm", "oneDAL"], "RVR": ["fastrvm"], "RVC": ["fastrvm"]}.get(case.model, ["libsvm"])
    for library in ["ours", *(peers if case.job != "large" else [])]:
        if library == "oneDAL" and not importlib.util.find_spec("sklearnex"):
            continue
        rows = {}
        for threads in (1,) if library == "libsvm" else (2, 1):
            with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as process:
                rows[threads] = process.submit(measure, library, case, threads).result()
            if rows[threads]["seconds"] > 4:  # So long a fit is not slowed by a second thread.
                break
        best = min(rows, key=lambda threads: rows[threads]["seconds"])
        row = rows[best] | {"predict": min(each.get("predict", np.nan) for each in rows.values())}
        row["two threads"] = rows[1]["seconds"] / rows[2]["seconds"] if len(rows) == 2 else np.nan
        row |= {"job": case.job, "case": name(case), "library": library, "threads": best}
        print(row, file=sys.stderr, flush=True)
        yield row | {"model": case.model, "data": case.data, "rows": case.rows}


def name(case):
    cost = "".join(f", {name} = {value:g}" for name, value in case.settings.items() if name != "gamma")
    return f"{case.model}, {case.data}, {case.rows:,}{cost}"


def show(results):
    print("| Case | Library | Threads | Seconds | Ours faster by | MB | Test error | Vectors | Optimum |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for row in results.itertuples():
        ours = row.library == "ours"
        optimum = "" if np.isnan(row.optimum) else f"{row.optimum:.{'1f' if abs(row.optimum) > 5 else '3g'}}"
        print(
            f"| {row.case if ours else ''} | {row.library} | {row.threads} | {row.seconds:.3g} | "
            f"{'' if ours else f'{row.faster:.1f}×'} | {row.MB:.0f} | {row.error:.4g} | {row.vectors} | {optimum} |"
        )


def summarise(results):
    ours = results[results.library == "ours"].set_index("case")
    peers = results[results.library != "ours"].assign(
        predicting=lambda t: t.predict / t.case.map(ours.predict),
        error_ratio=lambda t: t.case.map(ours.error) / t.error,
        optimum_lead=lambda t: t.case.map(ours.optimum) - t.optimum,
    )
    groups = peers.groupby(["job", "library"], sort=False)
    table = groups[["faster", "predicting", "error_ratio"]].agg(lambda ratios: np.exp(np.log(ratios).mean()))
    print(
        "\nGeometric means\n",
        table.assign(least=groups.faster.min(), lead=groups.optimum_lead.mean()).round(3),
    )
    print(
        "\nOne thread's time over two's\n", ours.groupby("job", sort=False)["two threads"].describe().round(2)
    )
    print("\nBLAS:", {(pool["internal_api"], pool.get("architecture")) for pool in threadpool_info()})


def plot(results):
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = [("RVR", "friedman1"), ("RVC", "clusters20"), ("SVC", "clusters20")]
    colours = {"ours": "#0b62a4", "fastrvm": "#d1620a", "libsvm": "#d1620a", "oneDAL": "#2c8a57"}
    for ax, (model, data) in zip(figure.subplots(1, 3, sharex=True, sharey=True), panels, strict=True):
        chosen = results[
            (results.model == model) & (results.data == data) & ~results.case.str.endswith("C = 100")
        ]
        for library, line in chosen.sort_values("rows").groupby("library", sort=False):
            ax.loglog(line.rows, line.seconds, "o-", color=colours[library], label=library)
        ax.set(title=f"{model}, {data}", xlabel="rows")
        ax.grid(alpha=0.3)
        ax.legend()
    figure.axes[0].set_ylabel("seconds to fit")
    figure.savefig(PLOT, dpi=110)


def main(words):
    cases = [case for case in CASES + LARGE if all(word in f"{case.job} {name(case)}" for word in words)]
    results = pd.DataFrame([row for case in cases for row in run(case)])
    ours = results[results.library == "ours"].set_index("case")
    results["faster"] = results.seconds / results.case.map(ours.seconds)
    show(results)
    if len(results) > len(ours):
        summarise(results)
    if not words:
        plot(results)


if __name__ == "__main__":
    main(sys.argv[1:])
