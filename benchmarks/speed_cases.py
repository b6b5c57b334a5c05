"""The problems on which the solvers are timed. Each gives training and test data, and the settings for all."""

from dataclasses import dataclass, field

import numpy as np
from data import FOLDER, reference
from sklearn import datasets
from sklearn.preprocessing import scale
from tables import AMOUNTS, CLASSES, inputs_and_target, real

from bayes_prml.tables.encoding.encoder import ColumnEncoder

TEST_ROWS = 5000


@dataclass(frozen=True)
class Case:
    job: str
    model: str  # the estimator's name
    data: str
    rows: int
    settings: dict = field(default_factory=dict)

    def load(self):
        X, y = DATA[self.data](self.rows + (20_000 if self.model == "SVC" else TEST_ROWS))
        order = np.random.default_rng(0).permutation(len(y))
        X, y = np.ascontiguousarray(X[order]), y[order]
        if self.model == "RVR":
            y = y - y[: self.rows].mean()
        return X[: self.rows], y[: self.rows], X[self.rows :], y[self.rows :]


def _sinc(n):
    rng = np.random.default_rng(0)
    X = rng.uniform(-10, 10, size=(n, 2))
    return X, np.sinc(np.hypot(*X.T) / np.pi) + 0.1 * rng.normal(size=n)


def _scaled(X, y):
    return scale(X), y


def _clusters(inputs, classes=2):
    options = {"n_informative": inputs // 2, "n_classes": classes, "random_state": 0}
    return lambda n: _scaled(*datasets.make_classification(n, inputs, **options))


def _digits(_):
    X, y = datasets.load_digits(return_X_y=True)
    return X / 16, y


def _real(name):
    def load(_):
        X, y = inputs_and_target(name)
        return ColumnEncoder().fit(X).transform(X), y

    return load


def _flights(_):
    """The minutes in the air of the flights that left New York in 2013, from 133 encoded inputs."""
    table = real("nycflights13/flights").dropna(subset="air_time")
    inputs = table.drop(columns=["air_time", "arr_time", "arr_delay", "tailnum", "flight"])
    return ColumnEncoder().fit(inputs).transform(inputs), table["air_time"].to_numpy(float)


def _hundred_classes(n):
    options = {"n_informative": 16, "n_clusters_per_class": 1, "class_sep": 2.0, "random_state": 0}
    return _scaled(*datasets.make_classification(n, 20, n_classes=100, **options))


DATA = {
    **{name.split("/")[1]: _real(name) for name in AMOUNTS | CLASSES},
    "flights": _flights,
    "100 classes": _hundred_classes,
    "sinc": _sinc,
    "friedman1": lambda n: _scaled(*datasets.make_friedman1(n, noise=1.0, random_state=0)),
    "linear": lambda n: datasets.make_regression(n, 50, noise=50, random_state=0),
    "moons": lambda n: _scaled(*datasets.make_moons(n, noise=0.3, random_state=0)),
    "clusters20": _clusters(20),
    "clusters50": _clusters(50),
    "clusters100": _clusters(100),
    "ten classes": _clusters(30, 10),
    "digits": _digits,
    "diabetes": lambda _: _scaled(*datasets.load_diabetes(return_X_y=True)),
    "cancer": lambda _: _scaled(*datasets.load_breast_cancer(return_X_y=True)),
    **{
        name: lambda _, name=name: reference(f"raetsch/{name}", "label")
        for name in ("banana", "waveform", "image")
    },
}

_ALL = [
    *(Case("RVR fit", "RVR", "sinc", n, {"gamma": 0.1}) for n in (1000, 4000)),
    *(Case("RVR fit", "RVR", "friedman1", n, {"gamma": 0.05}) for n in (1000, 2000, 4000)),
    Case("RVR fit", "RVR", "linear", 2000, {"gamma": 0.005}),
    # On the real tables, γ is about 1 / (2 × the total variance of the encoded inputs).
    Case("RVR fit", "RVR", "SaratogaHouses", 1000, {"gamma": 0.04}),
    Case("RVR fit", "RVR", "Wage", 2000, {"gamma": 0.1}),
    Case("RVR fit", "RVR", "ames", 2000, {"gamma": 0.01}),
    Case("RVR fit", "RVR", "Computers", 2000, {"gamma": 0.075}),
    Case("RVR fit", "RVR", "deliveries", 4000, {"gamma": 0.015}),
    Case("RVR fit", "RVR", "flights", 4000, {"gamma": 0.04}),
    Case("RVC fit", "RVC", "clusters20", 1000, {"gamma": 0.02}),
    *(Case("RVC fit", "RVC", "banana", n, {"gamma": 1.0}) for n in (1000, 4000)),
    Case("RVC fit", "RVC", "waveform", 2000, {"gamma": 0.025}),
    Case("RVC fit", "RVC", "image", 1300, {"gamma": 0.1}),
    Case("RVC fit", "RVC", "attrition", 1000, {"gamma": 0.02}),
    Case("RVC fit", "RVC", "mlc_churn", 1000, {"gamma": 0.03}),
    Case("RVC fit", "RVC", "credit_data", 2000, {"gamma": 0.045}),
    Case("RVC, for the plot", "RVC", "clusters20", 500, {"gamma": 0.02}),
    Case("RVC, ten classes", "RVC", "digits", 1200, {"gamma": 0.1}),
    Case("RVC, 100 classes", "RVC", "100 classes", 1000, {"gamma": 0.05}),
    *(
        Case("SVC fit", "SVC", f"clusters{d}", 20_000, {"gamma": 1 / d, "C": C})
        for d in (20, 50, 100)
        for C in (1.0, 100.0)
    ),
    *(Case("ν machines", "NuSVC", "clusters20", 20_000, {"gamma": 0.05, "nu": nu}) for nu in (0.15, 0.5)),
    Case("ν machines", "NuSVR", "friedman1", 20_000, {"gamma": 0.1, "nu": 0.5}),
    Case("ν machines", "OneClassSVM", "clusters20", 20_000, {"gamma": 0.05, "nu": 0.1}),
    Case("SVC fit", "SVC", "ten classes", 20_000, {"gamma": 1 / 30, "C": 1.0}),
    Case("SVC, real data", "SVC", "waveform", 4000, {"gamma": 0.05, "C": 1.0}),
    Case("SVC, real data", "SVC", "banana", 4000, {"gamma": 1.0, "C": 100.0}),
    Case("SVC, real data", "SVC", "digits", 1200, {"gamma": 0.1, "C": 10.0}),
    Case("200 rows", "RVR", "diabetes", 200, {"gamma": 0.05}),
    Case("200 rows", "RVR", "sinc", 200, {"gamma": 0.1}),
    Case("200 rows", "RVR", "friedman1", 200, {"gamma": 0.05}),
    Case("200 rows", "RVC", "cancer", 200, {"gamma": 0.03}),
    Case("200 rows", "RVC", "banana", 200, {"gamma": 1.0}),
    Case("200 rows", "SVC", "cancer", 200, {"gamma": 0.03, "C": 1.0}),
    Case("200 rows", "SVC", "banana", 200, {"gamma": 1.0, "C": 10.0}),
    Case("200 rows", "SVC", "digits", 200, {"gamma": 0.1, "C": 10.0}),
]
CASES = [case for case in _ALL if FOLDER.is_dir() or case.data not in ("banana", "waveform", "image")]

# Ours alone: the peers would take hours, or more memory than there is.
LARGE = [
    Case("large", "RVR", "friedman1", 10_000, {"gamma": 0.05}),
    Case("large", "RVC", "clusters20", 10_000, {"gamma": 0.02}),
    Case("large", "SVC", "clusters20", 100_000, {"gamma": 0.05, "C": 1.0}),
]
