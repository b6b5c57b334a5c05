"""The untuned RVMs against a Gaussian process and a grid-searched SVM on numeric data. Prints Markdown tables."""

import warnings

import numpy as np
import pandas as pd
from data import FOLDER, reference
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayes_prml import RVC, RVR, AutoRVC, AutoRVR

SEEDS = (10, 11, 12)  # not those on which the width search was designed
OIL = "bishop/oil_train bishop/oil_test"
OIL_INPUTS = [f"x{i}" for i in range(1, 13)]
PIMA = "mass/pima_train mass/pima_test"


def regression_sets():
    yield "diabetes", *datasets.load_diabetes(return_X_y=True)
    wine, cancer = datasets.load_wine().data, datasets.load_breast_cancer().data
    yield "wine: alcohol", wine[:, 1:], wine[:, 0]
    yield "cancer: mean concavity", np.delete(cancer[:, :10], 6, axis=1), cancer[:, 6]
    if FOLDER.is_dir():
        yield "mcycle", *reference("mass/mcycle", "accel")
        yield "faithful", *reference("bishop/faithful", "waiting")
        yield "oil: fraction 1", *reference(OIL, "fraction1", OIL_INPUTS)
        yield "pima: body mass", *reference(PIMA, "bmi", ["npreg", "glu", "bp", "skin", "ped", "age"])


def classification_sets():
    yield "cancer", *datasets.load_breast_cancer(return_X_y=True)
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "iris", *datasets.load_iris(return_X_y=True)
    yield "digits", *datasets.load_digits(return_X_y=True)
    if FOLDER.is_dir():
        yield "pima", *reference(PIMA, "type")
        yield "oil", *reference(OIL, "label", OIL_INPUTS)
        for name in ("german", "image", "titanic", "banana", "waveform"):
            yield name, *reference(f"raetsch/{name}", "label")


def split(X, y, seed, *, classes):
    """Train on 70% of the rows, and at most 700 for classes or 500 for the Gaussian process's sake."""
    rows = min(int(0.7 * len(y)), 700 if classes else 500)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=rows, random_state=seed, stratify=y if classes else None
    )
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


def size(model):
    """Count a plain model's vectors, or an automatic one's degrees of freedom."""
    return model.terms_["freedom"].sum() if hasattr(model, "estimator_") else len(model.relevance_)


def our_regressors(X, y, X_test, y_test):
    found = {"test rows": len(y_test)}
    for name, model in {"RVR": RVR(gamma="learn_per_input", variance="augmented"), "Auto": AutoRVR()}.items():
        stated = model.fit(X, y).predict_distribution(X_test)
        low, high = stated.interval(0.95)
        found |= {
            name: np.sqrt(np.mean((stated.mean() - y_test) ** 2)),
            f"{name} functions": size(model),
            f"{name} coverage, %": 100 * np.mean((low <= y_test) & (y_test <= high)),
        }
    return found


def gaussian_process(X, y, X_test, y_test):
    kernel = ConstantKernel() * RBF(np.full(X.shape[1], np.sqrt(X.shape[1]))) + WhiteKernel(0.1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # An idle input's scale runs to its bound.
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    return {"GP": np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))}


def our_classifiers(X, y, X_test, y_test):
    found = {}
    for name, model in {"RVC": RVC(gamma="learn_per_input"), "Auto": AutoRVC()}.items():
        found |= {
            f"{name} error, %": 100 * (1 - model.fit(X, y).score(X_test, y_test)),
            f"{name} functions": size(model),
            f"{name} log loss": log_loss(y_test, model.predict_proba(X_test)),
        }
    return found


def searched_svm(X, y, X_test, y_test):
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": 4.0 ** np.arange(-3, 3) / X.shape[1]}
    model = GridSearchCV(SVC(), grid).fit(X, y).best_estimator_
    platt = CalibratedClassifierCV(model, ensemble=False).fit(X, y)
    return {
        "SVC error, %": 100 * (1 - model.score(X_test, y_test)),
        "SVC functions": len(model.support_),
        "SVC log loss": log_loss(y_test, platt.predict_proba(X_test)),
    }


def measure(sets, methods, *, classes):
    """Return each method's figures for each data set, averaged over the splits."""
    cases = [(name, split(X, y, seed, classes=classes)) for name, X, y in sets for seed in SEEDS]
    columns = [pd.DataFrame(Parallel(-1)(delayed(method)(*data) for _, data in cases)) for method in methods]
    return pd.concat(columns, axis=1).groupby([name for name, _ in cases], sort=False).mean()


def friedman(gamma, seed):
    X, y = datasets.make_friedman1(240, noise=1.0, random_state=seed)
    X_test, y_test = datasets.make_friedman1(1000, random_state=1000 + seed)
    model = RVR(gamma=gamma).fit(X, y)
    return np.mean((model.predict(X_test) - y_test) ** 2), len(model.relevance_)


def show(table):
    print("| Data | " + " | ".join(table.columns) + " |\n|---" + "|--:" * table.shape[1] + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.3g}" for value in row) + " |")
    print()


def columns_like(table, *words):
    return pd.concat([table.filter(like=word) for word in words], axis=1)


def main():
    table = measure(regression_sets(), [gaussian_process, our_regressors], classes=False)
    ratios = table[["RVR", "Auto"]].div(table["GP"], axis=0).add_suffix(" / GP")
    show(pd.concat([table["GP"], ratios, columns_like(table, "functions", "coverage")], axis=1))
    pooled = table.filter(like="coverage").apply(np.average, weights=table["test rows"])
    print(pd.concat([ratios.mean(), pooled.add_prefix("pooled ")]).round(3).to_string(), "\n")

    table = measure(classification_sets(), [searched_svm, our_classifiers], classes=True)
    show(table := columns_like(table, "error", "log loss", "functions"))
    print(table.mean().round(3).to_string(), "\n")

    for gamma in ("learn", "learn_per_input"):
        error, vectors = np.mean(Parallel(-1)(delayed(friedman)(gamma, seed) for seed in range(10)), axis=0)
        print(f"Friedman 1, gamma={gamma!r}: squared error {error:.2f}, {vectors:.1f} vectors")


if __name__ == "__main__":
    main()
