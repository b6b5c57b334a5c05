"""The check judges the intervals that a user gets, near the data and away from them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from bayes_prml import RVC, RVR, SparseBayesRegressor, cross_check
from bayes_prml.core import distributions
from bayes_prml.core.sparse.drift import Drift
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.novelty import Coverage
from bayes_prml.core.transforms import Clipped, Identity, Sqrt

pytestmark = pytest.mark.usefixtures("no_sampling")

rng = np.random.default_rng(0)
X = np.column_stack([np.arange(120) // 2, rng.normal(size=120)])  # Each day has two rows.
Z = np.sin(X[:, 0] / 7) + X[:, 1] / 2 + rng.normal(0, 0.2, 120)
COUNTS = rng.poisson(5 * np.exp(Z))
BANDS = {
    "variance": "augmented",
    "error_scale": 1.3,
    "dates": {0: 1.0},
    "terms": "additive",
    "gamma": [0.0, 0.3],
}
CASES = {
    "clipped": ({"nonnegative": True}, np.maximum(Z, 0), {}),
    "log": ({"transform": "log", "nonnegative": True}, np.exp(Z), {"y_std": np.resize([0.0, 0.3], 120)}),
    "sqrt": ({"transform": "sqrt"}, np.maximum(Z, 0) ** 2, {}),
    "student": ({"likelihood": "student"}, Z + 30 * (np.arange(120) == 7), {}),
    "poisson": ({"likelihood": "poisson"}, COUNTS, {}),
    "negative binomial": ({"likelihood": "negative_binomial"}, COUNTS, {}),
}
DEVIATION, INTERVAL = "predictive deviation", "predictive interval"


def fitted(case):
    options, y, errors = CASES[case]
    model = RVR(**BANDS, **options).fit(X, y, **errors)
    return model, lambda model: cross_check(model, X, y, random_state=0, **errors)


@pytest.mark.parametrize("case", CASES)
def test_true_fits_pass_with_every_addition(case, unsettled):
    model, check = fitted(case)
    assert model.record_.coverage.drifts[0].rate > 0
    assert not unsettled(result := check(model)), result
    assert {INTERVAL, "drift: its rate", "no rise at the training rows"} < set(result.table["quantity"])


def test_each_faulty_number_fails_its_own_row(failures):
    model, check = fitted("log")
    record, coverage = model.record_, model.record_.coverage
    drifts = (replace(drift := coverage.drifts[0], rate=1.01 * drift.rate, last=drift.last + 1),)
    changes = {"whitener": 1.001 * coverage.whitener, "far_variance": 0.99 * coverage.far_variance}
    faulty = replace(coverage, usual=coverage.usual / 100, drifts=drifts, **changes)
    model.record_ = replace(record, coverage=faulty, error_scale=1.0, bounds=(*record.bounds[:2], 2.0))
    assert failures(check(model)) >= {
        "whitener of the cluster centres",
        "variance far from the data",
        "no rise at the training rows",
        "drift: its rate",
        "drift: the last date",
        "error_scale against the arguments",
        "bounds on the output",
    }
    model.record_ = replace(record, coverage=replace(coverage, usual=0.99, drifts=()))
    assert failures(check(model)) == {"room for the rise", "a drift for each date"}


def test_an_addition_that_was_left_out_fails(failures):
    model, check = fitted("clipped")
    model.record_ = replace(model.record_, coverage=None, nonnegative=False)
    assert failures(check(model)) == {
        f"{name} against the arguments" for name in ("augmented variance", "nonnegative")
    } | {"mismatches between the model and the data"}


def scaled(factor):
    return lambda right: lambda *args: factor * right(*args)


def without(**fields):
    return lambda right: lambda self, *args: right(replace(self, **fields), *args)


@pytest.mark.parametrize(
    ("case", "owner", "name", "wrong", "row"),
    [
        ("clipped", Coverage, "rise", scaled(1.01), DEVIATION),
        ("clipped", Drift, "variance", scaled(1.01), DEVIATION),
        ("clipped", Clipped, "target", lambda _: Identity.target, INTERVAL),
        ("clipped", SparseModel, "distribution", without(error_scale=1.0), DEVIATION),
        ("sqrt", Sqrt, "curve", lambda _: lambda self, z, noise: self.target(z), "curve's interval"),
        ("log", SparseModel, "_banded", without(transform=None), "predictive mean"),
        ("poisson", SparseModel, "distribution", without(bounds=None), DEVIATION),
        (
            "poisson",
            distributions.NegativeBinomial,
            "ppf",
            lambda right: lambda *args: right(*args) + 1,
            INTERVAL,
        ),
    ],
    ids=[
        "rise",
        "drift",
        "cut at 0",
        "error_scale",
        "band of the curve",
        "log-scale correction",
        "bounds",
        "ends of a count",
    ],
)
def test_a_wrong_formula_fails(case, owner, name, wrong, row, monkeypatch, failures):
    model, check = fitted(case)
    monkeypatch.setattr(owner, name, wrong(getattr(owner, name)))
    assert row in failures(check(model))


def test_nuts_that_did_not_run_has_a_row_and_is_no_pass(curve, moons):
    judged, measured = (
        cross_check(model.fit(*rows), *rows) for model, rows in [(RVR(), curve), (RVC(), moons)]
    )
    assert judged.status == "inconclusive"
    assert judged.table.values[-1, [0, -1]].tolist() == [
        "not judged: the posterior against NUTS",
        "inconclusive",
    ]
    assert measured.passed  # For classes NUTS only measures the approximation, and could not have failed.
    assert measured.table.values[-1, [0, -1]].tolist() == [
        "not measured: the posterior against NUTS",
        "skipped",
    ]


HELD_OUT = "held-out errors against their intervals"
WIDE = np.random.default_rng(1).normal(size=(60, 8))
TARGET = WIDE[:, 0] + np.random.default_rng(2).normal(size=60)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (RVR(error_scale=1.3, dates={1: 1.0}), sparse.csr_array(WIDE)),
        pytest.param(RVR(), 1e-160 * WIDE, marks=pytest.mark.slow),
        pytest.param(RVR(kernel="precomputed"), rbf_kernel(WIDE), marks=pytest.mark.slow),
        (SparseBayesRegressor(sparsity=0), WIDE),
    ],
    ids=["sparse", "tiny", "precomputed", "linear"],
)
def test_only_the_factor_that_held_out_rows_ask_for_passes(model, rows, counts, unsettled, failures):
    def check(**changes):
        model.record_ = replace(record, **changes)
        return cross_check(model, rows, TARGET, sample_weight=counts(60), random_state=0)

    record = model.fit(rows, TARGET, counts(60)).record_
    assert not unsettled(result := check()), result
    assert failures(check(error_scale=0.99 * record.error_scale)) == {HELD_OUT}
    if isinstance(model, SparseBayesRegressor):
        assert failures(check(error_scale=1.01 * record.error_scale)) == {HELD_OUT}
        assert "curve's deviation" in failures(
            check(covariance=record.covariance * (np.indices(model.sigma_.shape).sum(axis=0) > 0))
        )
