"""The rows that rest on NUTS, and the draws that a check hands over. Runs are few, and shared."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

from bayes_prml import RVC, RVR, BayesianPolynomialRegressor, cross_check
from bayes_prml.checks import draw_posterior, stack
from bayes_prml.checks.bayesian import nuts
from bayes_prml.checks.bayesian.density import Peak
from bayes_prml.checks.stack import az

GROUPS = ("posterior", "posterior_predictive", "log_likelihood", "observed_data")


@pytest.fixture(scope="module")
def sampled(curve):
    """An RVR, its check, and the run that the check made."""
    model, runs, sample = RVR(gamma=0.1, variance="augmented").fit(*curve), [], nuts.sample
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            nuts, "sample", lambda *args, **options: runs.append(sample(*args, **options)) or runs[-1]
        )
        return model, cross_check(model, *curve, random_state=0), runs[-1]


def test_a_correct_fit_agrees_with_nuts(sampled):
    result = sampled[1]
    assert result.passed, result
    judged = set(result.table.query("verdict == 'passed'")["quantity"])
    assert {"NUTS: mean", "NUTS: covariance", "NUTS: predictive mean", "NUTS: predictive variance"} < judged


def test_the_books_degree_nine_polynomial_passes(reference):
    table = reference("bishop/curvefitting")
    model = BayesianPolynomialRegressor(9, weight_precision=5e-3, noise_precision=11.1, standardize=False)
    result = cross_check(
        model.fit(table[["x"]], table["t"]), table[["x"]], table["t"], hierarchical=True, random_state=0
    )
    assert result.passed, result
    assert list(result.idata.posterior["basis"].values[:3]) == ["constant", "x^1", "x^2"]
    assert "no hierarchical model" in result.notes[-1]


def test_nuts_alone_sees_planted_faults(sampled, curve, planted, failures, monkeypatch):
    model, _, run = sampled
    monkeypatch.setattr(nuts, "sample", lambda *_, **__: run)
    deviations = np.sqrt(np.diag(model.sigma_))[1:]
    faulty = planted(model, sigma_=lambda s: 1.3 * s, dual_coef_=lambda w: w + 0.25 * deviations)
    expected = {"NUTS: mean", "NUTS: covariance", "NUTS: predictive mean", "NUTS: predictive variance"}
    assert expected < failures(cross_check(faulty, *curve, random_state=0))


@pytest.mark.parametrize("flaw", ["r_hat", "effective_size", "divergences"])
def test_an_unconverged_run_is_inconclusive(sampled, curve, monkeypatch, flaw):
    model, _, run = sampled
    statistics = run.statistics.copy(deep=True)
    statistics["diverging"].values[0, 0] = True
    flaws = {"r_hat": {"r_hat": 1.02}, "effective_size": {"effective_size": 399}}
    monkeypatch.setattr(
        nuts, "sample", lambda *_, **__: replace(run, **flaws.get(flaw, {"statistics": statistics}))
    )
    assert cross_check(model, *curve, random_state=0).status == "inconclusive"


def test_the_diagnostics_see_a_stray_chain_and_slow_mixing():
    draws = np.random.default_rng(0).normal(size=(4, 500, 2))
    r_hat, size = stack.mixing(draws)
    assert r_hat < 1.01
    assert size > 1000
    assert stack.mixing(np.repeat(draws[:, :50], 10, axis=1))[1] < 400
    draws[0, :, 1] += 1
    assert stack.mixing(draws)[0] > 1.05


def test_arviz_reads_the_draws(sampled, curve, tmp_path):
    model, result, _ = sampled
    result.to_netcdf(tmp_path / "draws.nc")
    idata = az.from_netcdf(tmp_path / "draws.nc")
    assert f"w[row {model.relevance_[0]}]" in az.summary(idata).index
    np.testing.assert_array_equal(idata.observed_data["y"], curve[1])
    mean, std = model.predict(curve[0], return_std=True, variance="book")
    predicted = idata.posterior_predictive["y"]
    np.testing.assert_allclose(predicted.mean(("chain", "draw")), mean, atol=0.1 * std.max())
    np.testing.assert_allclose(predicted.std(("chain", "draw")), std, rtol=0.06)
    loo = az.loo(idata, pointwise=True)
    in_sample = stats.norm.logpdf(curve[1], mean, std).sum()
    assert in_sample - 2 * len(model.alpha_) < (loo["elpd_loo"] if stack.LEGACY else loo.elpd) < in_sample


def test_diagnostic_figures_are_labelled_and_detached(sampled):
    model, result, _ = sampled
    before = pyplot.get_fignums()
    figures = stack.diagnostic_figures(result.idata, at_most=2)
    assert pyplot.get_fignums() == before
    assert list(figures) == ["Trace", "Forest"]
    for figure in figures.values():
        figure.draw_without_rendering()
        texts = [text.get_text() for text in figure.findobj(pyplot.Text)]
        assert any(f"row {model.relevance_[0]}" in text for text in texts)


def test_closed_form_draws_have_the_same_form_and_the_fitted_moments(sampled, curve):
    model, result, _ = sampled
    idata = draw_posterior(model, *curve, random_state=0)
    for name in GROUPS:
        ours, theirs = stack.group(idata, name), stack.group(result.idata, name)
        assert set(ours) == set(theirs)
        assert set(ours.coords) == set(theirs.coords)
        assert all(ours[dim].equals(theirs[dim]) for dim in set(ours.coords) - {"draw"})
    w, kept = idata.posterior["w"].values.reshape(4000, -1), np.isfinite(model.alpha_)
    mean = np.r_[model.intercept_ - model.y_offset_, model.dual_coef_][kept]
    white = np.linalg.solve(np.linalg.cholesky(model.sigma_[np.ix_(kept, kept)]), (w - mean).T)
    np.testing.assert_allclose(white @ white.T / len(w), np.eye(len(mean)), atol=0.1)


def test_draws_of_a_classifier_name_classes_and_skip_rows_of_no_weight(blobs, counts):
    X, y = blobs
    weights = counts(len(y))
    model = RVC().fit(X, y, weights)
    idata = draw_posterior(model, X, y, sample_weight=weights, draws=200, random_state=0)
    np.testing.assert_array_equal(idata.observed_data["row"], np.flatnonzero(weights))
    np.testing.assert_array_equal(
        np.take(idata.observed_data.attrs["classes"], idata.observed_data["y"]), y[weights > 0]
    )
    assert str(idata.posterior["basis"].values[0]).split(":")[0] in model.classes_
    shares = (idata.posterior_predictive["y"].values[..., None] == np.arange(3)).mean(axis=(0, 1))
    np.testing.assert_allclose(shares, model.predict_proba(X[weights > 0]), atol=0.15)


def test_a_fully_pruned_model_draws_noise_alone(curve):
    X, y = curve[0], np.full(len(curve[0]), 3.0)
    model = RVR().fit(X, y)
    predicted = draw_posterior(model, X, y, draws=5, random_state=0).posterior_predictive["y"].values
    assert np.sqrt(np.mean((predicted - 3) ** 2)) == pytest.approx(model.noise_precision_**-0.5, rel=0.1)


def test_ctrl_c_stops_the_sampler(request):
    # A test run started in the background inherits an ignored Ctrl-C.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    calls = []

    def interrupted(x):
        calls.append(x)
        if len(calls) == 50:
            signal.raise_signal(signal.SIGINT)
        return -x @ x / 2, -x

    with pytest.raises(KeyboardInterrupt):
        nuts.sample(
            interrupted, Peak(np.zeros(2), np.eye(2), 0.0, True), np.random.default_rng(0), draws=100_000
        )
    assert len(calls) < 400_000
