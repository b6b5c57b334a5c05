"""Write a model file of each kind, with its predictions, into the folder of the current format version.

Run this for a new format version only: the files of a released version must never change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_prml as bp
from bayes_prml.persistence.model_file import FORMAT_VERSION
from bayes_prml.tables.dataset import prepare
from bayes_prml.tables.files.frames import as_table
from bayes_prml.tables.model import TableModel

N = 40
ROWS = {"a": [-1.0, 0.25, 6.0], "b": [0.5, -0.75, 6.0]}
RAW_ROWS = {
    "a": ["-1,5 kg", None, "0,25 kg"],
    "colour": ["rot", "grün", None],
    "day": ["31/01/2024", "15/02/2024", None],
}
DATED_ROWS = {
    "a": [0.5, None, 4.0],
    "colour": ["rot", "grün", "rot"],
    "day": ["2023-09-01", "2024-01-15", "2024-03-01"],
}


def plain_models(rng):
    X = pd.DataFrame(rng.normal(size=(N, 2)), columns=list(ROWS))
    y = np.sin(X["a"]) + 0.5 * X["b"] + 0.1 * rng.normal(size=N)
    three = np.digitize(y, [-0.4, 0.4])
    words = np.array(["low", "middle", "high"])[three]
    return {
        "polynomial": bp.PolynomialRegressor(3, penalty=0.01).fit(X, y),
        "bayesian_polynomial": bp.BayesianPolynomialRegressor("evidence").fit(X, y),
        "rvr": bp.RVR(variance="book").fit(X, y),
        "rvr_augmented": bp.RVR(gamma=np.array([0.3, 0.1]), variance="augmented").fit(X, y),
        "rvr_log_varying": bp.RVR(transform="log", noise="varying").fit(
            X, np.exp(y + (X["a"] > 0) * X["b"] ** 3)
        ),
        "rvr_sqrt": bp.RVR(transform="sqrt").fit(X, y**2),
        "rvr_student": bp.RVR(likelihood="student").fit(X, y + 5 * (np.arange(N) == 0)),
        "rvr_counts": bp.RVR(likelihood="negative_binomial").fit(
            X, np.round(np.exp(2 + y) * (1 + np.arange(N) % 3))
        ),
        "rvc_binary": bp.RVC().fit(X, y > 0),
        "rvc_softmax": bp.RVC(class_weight={0: 2.0, 1: 1.0, 2: 1.0}).fit(X, three),
        "rvc_ovr": bp.RVC(multi_class="ovr").fit(X, words),
        "sparse_regressor": bp.SparseBayesRegressor().fit(X + 10, y),
        "sparse_classifier": bp.SparseBayesClassifier().fit(X, words),
        "svc": bp.SVC().fit(X, words),
        "svc_hard_margin": bp.SVC(C=np.inf, kernel="linear").fit(X, X["a"] > 0),
        "svr": bp.SVR().fit(X, y),
        "nu_svc": bp.NuSVC().fit(X, words),
        "nu_svr": bp.NuSVR().fit(X, y),
        "one_class": bp.OneClassSVM().fit(X),
        "svc_sparse": bp.SVC().fit(X.astype(pd.SparseDtype(float, 0.0)), words),
        "platt": bp.PlattScaling(bp.SVC(), cv=3).fit(X, words),
    }


def table_models(rng):
    a, colour = rng.normal(size=N), rng.choice(["rot", "grün", ""], N)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, N), "D")
    weights = [f"{value:.2f} kg".replace(".", ",") for value in a]
    frame = pd.DataFrame({"a": weights, "colour": colour, "day": days.strftime("%d/%m/%Y")})
    y = np.sin(a) + (colour == "rot") + 0.1 * rng.normal(size=N)

    def fit(estimator, target):
        data = prepare(as_table(frame.assign(y=target)), "y")
        return TableModel(estimator, columns=data.columns, target=data.target).fit(data.rows.X, data.y)

    svr = fit(bp.SVR(), y)
    svr.deviation_ = 0.25
    return {
        "table_rvr": fit(bp.RVR(variance="augmented"), y),
        "table_rvc": fit(bp.RVC(), np.where(y > 0.3, "yes", "no")),
        "table_svr": svr,
    }


def automatic_models(rng):
    """Between them these keep every shape of term, and the drift of a series."""
    n = 5 * N
    days, colour = pd.date_range("2023-08-01", periods=n), rng.choice(["rot", "grün"], n)
    a, t = rng.lognormal(0, 1.5, n), np.arange(n)
    y = (
        np.log(a)
        + (a > 1) * (colour == "rot")
        + 2 * np.sin(2 * np.pi * t / 7)
        + np.cumsum(rng.normal(0, 0.2, n))
    )
    frame = pd.DataFrame(
        {"a": np.where(t % 20, a, np.nan), "colour": colour, "day": days.strftime("%Y-%m-%d")}
    )
    data = prepare(as_table(frame.assign(y=y)), "y")
    return {
        "auto_rvr": bp.AutoRVR().fit(frame, np.maximum(y + 2, 0)),
        "auto_rvc": bp.AutoRVC().fit(frame, np.where(y > np.median(y), "yes", "no")),
        "small_auto_rvr": bp.AutoRVR(max_functions=6).fit(frame, y),
        "rvr_with_terms": TableModel(
            bp.RVR(terms=("linear", "additive", "products", "seasons"), variance="augmented", sparsity=1)
        ).fit(frame, y),
        "table_auto": bp.AutoRVR().fit(data.rows.X, pd.Series(data.y, name=data.target)),
    }


def constrained_models(rng):
    X = pd.DataFrame(rng.normal(size=(2 * N, 2)), columns=list(ROWS))
    years, y = rng.uniform(0.2, 2, len(X)), np.tanh(X["a"] + X["b"]) + 0.3 * rng.normal(size=len(X))
    claims, grades = (
        rng.poisson(years * np.exp(y)),
        np.array(["low", "mid", "high"])[np.digitize(y, [-0.4, 0.4])],
    )
    return {
        "auto_tweedie": bp.AutoRVR(interactions=False).fit(X, rng.gamma(2 * claims, 500), exposure=years),
        "rvr_gamma": bp.RVR(likelihood="gamma").fit(X, rng.gamma(3, np.exp(y))),
        "auto_monotone": bp.AutoRVR(monotonic_cst={"a": 1}).fit(X, np.maximum(y, 0), censored=y > 1.2),
        "auto_little_noise": bp.AutoRVR().fit(X[:N], np.sin(X["a"] * X["b"] / 2)[:N]),
        "auto_targets": bp.AutoRVR(interactions=False).fit(X, np.c_[y, y + years]),
        "auto_ordinal": bp.AutoRVC(interactions=False, order=["low", "mid", "high"]).fit(X, grades),
    }


def answers(name, model, rows):
    """Record each call that the model supports, with its result."""
    calls = [(method, {}) for method in ("predict", "predict_proba", "decision_function")]
    if name not in ("svr", "nu_svr", "one_class") and not hasattr(model, "classes_"):
        calls.append(("predict", {"return_std": True}))
    return [
        {
            "method": method,
            "options": options,
            "result": np.array(call(pd.DataFrame(rows), **options)).tolist(),
        }
        for method, options in calls
        if (call := getattr(model, method, None))
    ]


def main():
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    rng, expected = np.random.default_rng(0), {}
    groups = (ROWS, plain_models(rng)), (RAW_ROWS, table_models(rng)), (DATED_ROWS, automatic_models(rng))
    for rows, models in (*groups, (ROWS, constrained_models(rng))):
        for name, model in models.items():
            bp.save(model, folder / f"{name}.npz")
            expected[name] = {"rows": rows, "calls": answers(name, model, rows)}
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
