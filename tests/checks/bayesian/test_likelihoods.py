"""The check of each likelihood passes on true fits, and fails on planted faults and on the wrong likelihood."""

from dataclasses import replace

import numpy as np
import pytest

from bayes_prml import RVR, cross_check, draw_posterior
from bayes_prml.checks import stack

GAMMA = [0.2, 0.02, 0.001]


@pytest.fixture
def fitted(kinds):
    """Return a fit to a kind of table, and a function that checks any model on that table."""

    def fit(kind, weights=None, **changes):
        table = kinds.draw(kind, 200, 0)
        model = RVR(gamma=GAMMA, **kinds.KINDS[kind][0] | changes).fit(
            table.X, table.y, weights, **table.errors
        )
        given = {"sample_weight": weights, "random_state": 0, **table.errors}
        return model, lambda model, **others: cross_check(model, table.X, table.y, **given | others)

    return fit


@pytest.mark.parametrize(
    "kind",
    ["log", "sqrt", "varying", "student", "student, varying", "poisson", "negative binomial", "known errors"],
)
@pytest.mark.slow
def test_a_true_fit_passes_and_a_moved_one_fails(
    fitted, kind, counts, planted, failures, no_sampling, unsettled
):
    model, check = fitted(kind, counts(200))
    assert not unsettled(result := check(model)), result
    faulty = planted(
        model, dual_coef_=lambda w: 1.02 * w, sigma_=lambda s: 1.1 * s, log_evidence_=lambda e: e + 0.1
    )
    assert {"posterior mode", "covariance against the inverse Hessian", "log evidence"} <= failures(
        check(faulty)
    )


@pytest.mark.parametrize(
    ("kind", "name", "row"),
    [
        (
            "student",
            "degrees_of_freedom_",
            "nats gained by PyMC's best noise precision and degrees of freedom",
        ),
        ("negative binomial", "dispersion_", "nats gained by PyMC's best dispersion"),
        ("known errors", "noise_precision_", "nats gained by PyMC's best noise precision"),
    ],
)
def test_a_parameter_off_its_optimum_fails(fitted, kind, name, row, planted, failures, no_sampling):
    model, check = fitted(kind)
    assert row in failures(check(planted(model, **{name: lambda value: 1.2 * value})))


@pytest.mark.slow
def test_a_faulty_noise_model_fails_and_nuts_measures_a_true_one(fitted, planted, failures, request):
    model, check = fitted("varying")
    result = check(model)
    assert result.passed, result
    measured = result.table.set_index("quantity")["reference"]
    assert measured["Joint: median ratio of the curve's deviations"] == pytest.approx(1, abs=0.15)
    request.getfixturevalue("no_sampling")
    faulty = planted(model, noise_model_=lambda noise: replace(noise, weights=1.05 * noise.weights))
    assert "Noise model: posterior mode" in failures(check(faulty))


def test_a_fit_that_stopped_early_fails(fitted, failures, no_sampling):
    model, check = fitted("poisson", tol=3.0)
    assert any("evidence" in row for row in failures(check(model)))


@pytest.mark.parametrize(
    ("kind", "used", "claimed"),
    [
        ("student", {"likelihood": "gaussian"}, {"likelihood": "student", "degrees_of_freedom_": 4.0}),
        ("student", {}, {"likelihood": "gaussian"}),
        (
            "negative binomial",
            {"likelihood": "poisson"},
            {"likelihood": "negative_binomial", "dispersion_": 0.3},
        ),
        ("negative binomial", {}, {"likelihood": "poisson"}),
        ("negative binomial", {}, {"likelihood": "gaussian"}),
        ("poisson", {"likelihood": "gaussian"}, {"likelihood": "poisson"}),
        ("log", {}, {"transform": "sqrt", "transform_": "sqrt"}),
        ("varying", {"noise": "constant"}, {"noise": "varying"}),
        ("varying", {}, {"noise": "constant", "noise_model_": None}),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_fit_under_another_likelihood_fails(fitted, kind, used, claimed, no_sampling, planted):
    model, check = fitted(kind, **used)
    claimed = claimed | {"likelihood_": claimed.get("likelihood", model.likelihood)}
    assert (
        check(planted(model, **{name: lambda _, v=value: v for name, value in claimed.items()})).status
        == "failed"
    )


def test_other_known_errors_fail(fitted, no_sampling):
    model, check = fitted("known errors")
    assert check(model, y_std=None).status == check(model, y_std=0.5).status == "failed"


def test_loo_is_in_the_targets_own_units_and_prefers_the_true_likelihood(kinds):
    def elpd(table, **options):
        model = RVR(gamma=GAMMA, **options).fit(table.X, table.y)
        idata = draw_posterior(model, table.X, table.y, draws=250, random_state=0)
        # Only the plain Gaussian can draw a negative amount.
        assert (stack.group(idata, "posterior_predictive")["y"].min() >= 0) == bool(options)
        likelihood = stack.group(idata, "log_likelihood")["y"]
        return float(-np.log(np.exp(-likelihood).mean(("chain", "draw"))).mean())

    for kind, rival in [("log", {}), ("negative binomial", {"likelihood": "poisson"})]:
        table = kinds.draw(kind, 300, 0)
        ours = elpd(table, **kinds.KINDS[kind][0])
        assert ours == pytest.approx(kinds.log_density(table.truth, table.y).mean(), abs=0.05)
        assert ours > elpd(table, **rival) + 0.1
