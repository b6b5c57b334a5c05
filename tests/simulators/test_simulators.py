"""Functions without noise, against a Gaussian process and what is known of them exactly."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from bayes_prml import RVR, AutoRVC, AutoRVR, cross_check, sensitivity, suggest
from bayes_prml.report import plot_sensitivity

BOX = [[-np.pi, np.pi]] * 3


@pytest.fixture(scope="module")
def ishigami(simulators):
    return AutoRVR().fit(*simulators.runs(simulators.ishigami, 200, 7))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("ishigami", 60),
        pytest.param(
            "circuit",
            60,
            marks=pytest.mark.xfail(
                reason="Our error is 1% above the peer's.", strict=True, raises=AssertionError
            ),
        ),
        ("borehole", 80),
    ],
)
def test_over_some_designs_it_is_as_good_as_a_gaussian_process_and_closes_at_the_runs(simulators, name, n):
    cases = [(getattr(simulators, name), n, seed) for seed in range(5, 10)]
    found = pd.DataFrame([simulators.ours(*case) | simulators.peer(*case) for case in cases]).mean()
    assert found["Ours"] < found["GP"]
    assert found["Covered"] > 0.9
    assert found["Band at the runs"] < 0.5


def test_noisy_rows_are_not_taken_for_exact_and_exact_ones_get_a_notice(ishigami):
    for rng in map(np.random.default_rng, range(6)):
        X = rng.random((30, 3))
        assert (
            AutoRVR().fit(X, np.sin(4 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, 30)).estimator_.noise
            != "little"
        )
    assert "holds the inputs of each" in ishigami.notices_[-1]
    assert ishigami.choices_.query("chosen")["noise"].tolist() == ["little"]


def test_errors_between_the_runs_go_together_only_where_rows_are_near():
    X = np.random.default_rng(0).random((25, 2))
    model = RVR(precisions="tied", kernel="matern", noise="little").fit(X, np.abs(X - 0.5).sum(axis=1))
    new = np.random.default_rng(1).random((40, 2))
    _, covariance = model.predict(np.r_[new, new + 1e-4], return_cov=True)
    correlation = covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
    assert correlation.diagonal(40).min() > 0.9
    assert np.median(np.abs(correlation[:40, :40])) < 0.3
    assert_allclose(
        model.sample_y(np.r_[new, new + 1e-4], 4000).std(axis=1) ** 2, covariance.diagonal(), rtol=0.15
    )


@pytest.mark.slow
def test_a_close_fit_agrees_with_its_twin(simulators, monkeypatch):
    monkeypatch.setattr("bayes_prml.checks.bayesian.procedure.MAX_SAMPLED_WEIGHTS", 0)
    X, y = simulators.runs(simulators.ishigami, 60, 7)
    result = cross_check(AutoRVR().fit(X, y), X, y, random_state=0)
    assert result.passed, result.table.to_string()


def test_sobols_indices_of_ishigamis_function(ishigami):
    found = sensitivity(ishigami, BOX)
    for name, exact in {"first": [0.3139, 0.4424, 0.0], "total": [0.5576, 0.4424, 0.2437]}.items():
        assert_allclose(found[name], exact, atol=0.02)
        assert ((found[f"{name}_lower"] <= exact) & (exact <= found[f"{name}_upper"])).all()
    bars = plot_sensitivity(found, ax=Figure().subplots()).patches
    assert_allclose([bar.get_width() for bar in bars], [*found["first"], *found["total"]])
    held = sensitivity(ishigami, {"x0": 0.0, "x1": BOX[1], 2: BOX[2]})
    assert_allclose(held["total"], [1, 0], atol=0.01)


def test_a_steep_corner_is_not_excused_as_noise_that_varies(simulators):
    (new, truth), errors = simulators.runs(simulators.beam, 2000, 99), []
    for seed in range(4):
        errors.append(AutoRVR().fit(*simulators.runs(simulators.beam, 40, seed)).predict(new) - truth)
    assert np.sqrt(np.mean(np.square(errors))) < truth.std() / 3


@pytest.mark.slow
def test_the_intervals_of_a_steep_function_hold_its_indices(simulators):
    assert np.mean([simulators.held(simulators.beam, 40, seed) for seed in range(10)]) > 0.85


def test_few_runs_leave_the_indices_open(simulators, ishigami):
    few, many = (
        sensitivity(each, BOX)
        for each in (AutoRVR().fit(*simulators.runs(simulators.ishigami, 25, 7)), ishigami)
    )
    assert ((few["total_upper"] - few["total_lower"]) > 5 * (many["total_upper"] - many["total_lower"])).all()


@pytest.mark.slow
@pytest.mark.parametrize(("goal", "sign"), [("minimise", 1), ("maximise", -1)])
def test_it_finds_the_bottom_of_the_camel(simulators, goal, sign):
    _, y = simulators.searched(lambda *x: sign * simulators.camel(*x), ([-2, -1], [2, 1]), 10, 30, 17, goal)
    assert np.min(sign * y) < simulators.LEAST_OF_THE_CAMEL + 0.01


def test_exploring_goes_where_there_are_no_runs_and_spreads_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.uniform(0, 1, 40), "b": rng.uniform(10, 20, 40), "mode": rng.choice(["on", "off"], 40)}
    )
    model = AutoRVR().fit(X, np.sin(4 * X["a"]) * X["b"] + (X["mode"] == "on"))
    with pytest.warns(UserWarning, match="extrapolation"):
        found = suggest(model, {"b": (10, 20), "a": (0, 2), "mode": "on"}, 5)
    assert [*found] == [*X]
    assert (found["mode"] == "on").all()
    assert found["a"].between(1, 2).sum() >= 4
    assert pdist(found[["a", "b"]] / [2, 10]).min() > 0.05


@pytest.mark.parametrize(
    ("bounds", "options", "words"),
    [
        (BOX[:2], {}, "each of the 3 inputs"),
        ({"x0": (0, 1)}, {}, "lacks 'x1', 'x2'"),
        ({"z": (0, 1)}, {}, "'z', which is no input"),
        ([(1, 0), (0, 1), (0, 1)], {}, "bounds of 'x0' must be"),
        ([(0, np.inf), (0, 1), (0, 1)], {}, "bounds of 'x0' must be"),
        (BOX, {"goal": "win"}, "goal must be one of"),
        (BOX, {"n": 0}, "n must be"),
    ],
)
def test_bad_arguments_are_refused(ishigami, bounds, options, words):
    with pytest.raises(ValueError, match=words):
        suggest(ishigami, bounds, **options)


def test_other_models_are_refused(wave):
    X, y = wave
    for model in (RVR().fit(X, y), AutoRVC().fit(X, y > 0)):
        with pytest.raises(ValueError, match="must be an AutoRVR"):
            sensitivity(model, BOX[:2])
    with pytest.raises(ValueError, match="noise='little' needs precisions='tied'"):
        RVR(noise="little").fit(X, y)


def test_bounds_in_other_units_get_a_warning():
    runs = pd.DataFrame(np.random.default_rng(0).uniform(0.05, 0.2, (20, 2)), columns=["width", "length"])
    model = AutoRVR().fit(runs, runs["width"] ** 2 * runs["length"])
    with pytest.warns(UserWarning, match="'width' reach far outside"):
        sensitivity(model, {"width": (50, 200), "length": (0.05, 0.2)})
