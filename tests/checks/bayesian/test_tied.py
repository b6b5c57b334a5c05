"""Models with tied precisions against their hierarchical twin in PyMC."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_prml import RVC, RVR, AutoRVR, cross_check
from bayes_prml.checks import draw_posterior, stack
from bayes_prml.core.tied import climb, evidence

rng = np.random.default_rng(0)
X = np.c_[rng.uniform(-2, 2, (60, 2)), rng.integers(0, 3, 60)]
CURVE = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] / 2 + X[:, 2] / 2
Y = CURVE + rng.normal(0, 0.3, 60)
X[:4, 1] = np.nan
COUNTS = rng.poisson(np.exp(CURVE) * rng.gamma(3, 1 / 3, 60))
THREE = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))
GROUPS = np.array([*"abcdefghij"] * 6)
EXPOSED = {"exposure": rng.uniform(0.2, 3, 60)}
SUMS = rng.gamma(2 * rng.poisson(EXPOSED["exposure"] * np.exp(CURVE - 1)), 500)
SIZES, LIVES = rng.gamma(3, np.exp(CURVE)), rng.exponential(6, 60)
TIED = {"precisions": "tied", "categories": [2]}
LINES = {**TIED, "kernel": None, "terms": "linear"}


@pytest.fixture
def unsampled(monkeypatch):
    monkeypatch.setattr("bayes_prml.checks.bayesian.procedure.MAX_SAMPLED_WEIGHTS", 0)


def failures(result):
    return result.table["quantity"][result.table["verdict"] == "failed"].tolist()


@pytest.fixture(scope="module")
def fitted():
    return RVR(**TIED).fit(X, Y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "y", "more"),
    [
        (RVR(**TIED, kernel="matern", noise="varying", transform="log"), np.exp(Y), {}),
        (RVR(**TIED, likelihood="student"), Y, {"sample_weight": 1 + np.arange(60) % 3}),
        (RVR(**TIED, kernel=None), Y, {"y_std": np.linspace(0, 0.3, 60), "groups": GROUPS}),
        (RVR(**TIED, likelihood="negative_binomial"), COUNTS, {}),
        (RVR(**TIED, kernel=None, likelihood="poisson"), COUNTS, EXPOSED),
        (RVR(**TIED, kernel=None, likelihood="gamma"), SIZES, EXPOSED),
        (RVR(**TIED, kernel=None, likelihood="tweedie"), SUMS, EXPOSED),
        (RVR(**TIED, kernel=None, transform="sqrt", limits=(0, 3)), np.clip(Y, 0, 3**0.5) ** 2, {}),
        (RVR(**TIED, transform="log"), np.minimum(np.exp(Y), LIVES), {"censored": np.exp(Y) > LIVES}),
        (RVR(**TIED, transform="log", monotonic_cst={0: 1, 1: -1}), np.exp(Y), {}),
        (RVC(**TIED, kernel=None, order=[2, 1, 0], monotonic_cst={0: -1}), THREE, {}),
        (RVC(**TIED), Y > 0.5, {"groups": GROUPS}),
        (RVC(**TIED), THREE, {}),
        (RVC(**TIED, multi_class="ovr"), THREE, {}),
    ],
    ids=[
        "varying",
        "student",
        "groups",
        "counts",
        "exposure",
        "gamma",
        "tweedie",
        "limits",
        "censored",
        "monotone",
        "ordinal",
        "two classes",
        "softmax",
        "ovr",
    ],
)
def test_every_family_agrees_with_its_twin(unsampled, model, y, more):
    result = cross_check(model.fit(X, y, **more), X, y, random_state=0, **more)
    assert result.passed, result.table.to_string()
    assert "nats gained by better precisions" in result.table["quantity"].tolist()


def test_a_wrong_weight_covariance_or_noise_fails(unsampled, fitted):
    record = fitted.record_
    faults = {
        "posterior mode": {"weights": record.weights * 1.01},
        "covariance against the inverse Hessian": {"covariance": record.covariance * 1.1},
        "log evidence": {"parameters": {"noise_precision": 1.5 * record.noise_precision}},
    }
    for quantity, change in faults.items():
        faulty = deepcopy(fitted)
        faulty.record_ = replace(record, **change)
        assert quantity in failures(cross_check(faulty, X, Y, random_state=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "y", "more", "family", "name", "quantity"),
    [
        (RVR(**LINES, likelihood="gamma"), SIZES, {}, "gamma.Gamma", "log_normaliser", "log evidence"),
        (
            RVR(**LINES, likelihood="tweedie"),
            SUMS,
            EXPOSED,
            "tweedie.Tweedie",
            "refitted",
            "dispersion and power",
        ),
        (
            RVR(**LINES, limits=(0, None)),
            np.maximum(Y, 0),
            {},
            "censored.Censored",
            "refitted",
            "noise precision",
        ),
        (RVC(**LINES, order=[0, 1, 2]), THREE, {}, "ordinal.Ordinal", "refitted", "thresholds"),
    ],
    ids=["gamma", "tweedie", "censored", "ordinal"],
)
def test_a_family_that_misjudges_its_own_parameters_fails(
    unsampled, monkeypatch, model, y, more, family, name, quantity
):
    with monkeypatch.context() as patch:
        wrong = (lambda self, _: (self, 0.0)) if name == "refitted" else lambda self: 0.0
        patch.setattr(f"bayes_prml.core.families.{family}.{name}", wrong)
        model.fit(X, y, **more)
    assert any(quantity in each for each in failures(cross_check(model, X, y, random_state=0, **more)))


@pytest.mark.slow
def test_monotone_weights_that_are_not_the_nearest_fail(unsampled, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bayes_prml.core.tied.monotone._MARGIN", 1.0)
        timid = RVR(**TIED, kernel=None, monotonic_cst={0: 1}).fit(X, Y)
        patch.setattr("bayes_prml.core.tied.monotone._shortest_move", lambda _, root, __: 0 * root[0])
        free = RVR(**TIED, kernel=None, monotonic_cst={0: 1}).fit(X, Y)
    assert failures(cross_check(timid, X, Y, random_state=0)) == [
        "distance from CVXPY's monotone weights, in deviations"
    ]
    assert "greatest step against a monotone constraint" in failures(cross_check(free, X, Y, random_state=0))


def test_an_exposure_or_censoring_that_the_check_is_not_given_fails(unsampled):
    assert (
        cross_check(RVR(**LINES, likelihood="poisson").fit(X, COUNTS, **EXPOSED), X, COUNTS).status
        == "failed"
    )
    assert cross_check(RVR(**LINES).fit(X, Y, censored=Y > 1), X, Y).status == "failed"


def test_a_solver_that_climbs_the_wrong_hill_fails_on_its_precisions_alone(unsampled, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(evidence, "determined", lambda posterior: 0.6 * climb.determined(posterior))
        faulty = RVR(**TIED).fit(X, Y)
    assert failures(cross_check(faulty, X, Y, random_state=0)) == ["nats gained by better precisions"]


def test_other_rows_or_missing_groups_fail(unsampled, fitted):
    assert cross_check(fitted, X, Y[::-1], random_state=0).status == "failed"
    result = cross_check(RVR(**TIED, kernel=None).fit(X, Y, groups=GROUPS), X, Y)
    assert result.status == "failed"
    assert "Pass the groups" in result.notes[-1]


def test_a_reduced_model_is_not_passed_unseen():
    assert cross_check(RVR(**TIED, max_functions=5).fit(X, Y), X, Y).status == "inconclusive"


def test_each_term_is_a_named_variable_in_the_units_of_the_table_of_terms(tmp_path):
    frame = pd.DataFrame(
        {"km/h": 10 * X[:, 0], "b": X[:, 1], "shop": np.array([*"xyz"])[X[:, 2].astype(int)]}
    )
    model = AutoRVR().fit(frame, Y)
    posterior = stack.group(draw_posterior(model, frame, Y, random_state=0), "posterior")
    terms = model.terms_.set_index(model.terms_["term"].str.replace("/", "∕"))
    assert {*posterior} == {"intercept", *terms.index}
    assert posterior["levels of shop: level"].values.tolist() == [*"xyz"]
    line, scale = posterior["km∕h"].values, model.estimator_.error_scale_
    assert_allclose(
        [line.mean(), scale * line.std()], terms.loc["km∕h", ["coef", "std"]].tolist(), atol=0.06 * line.std()
    )
    posterior.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")


@pytest.mark.slow
def test_nuts_confirms_the_closed_form_and_measures_full_bayes():
    model = RVR(**TIED, kernel=None, terms="linear").fit(X, Y)
    result = cross_check(model, X, Y, random_state=0, hierarchical=True)
    assert result.passed, result.table.to_string()
    table = result.table.set_index("quantity")
    assert table.loc["NUTS: covariance", "verdict"] == "passed"
    assert 0.9 < table.loc["Hierarchical: median ratio of the curve's deviations", "reference"] < 1.3
    assert [*stack.diagnostic_figures(result.idata)] == ["Trace", "Forest"]
