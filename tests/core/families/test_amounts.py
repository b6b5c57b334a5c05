"""Each kind of noise is learned well enough to predict almost as the true model does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from bayes_prml import RVR, BayesianPolynomialRegressor, SparseBayesRegressor, load, save

GAMMA = [0.2, 0.02, 0.001]
each_kind = pytest.mark.parametrize(
    "kind",
    ["log", "sqrt", "varying", "student", "student, varying", "poisson", "negative binomial", "known errors"],
)


@each_kind
def test_held_out_density_and_coverage_are_near_the_true_models(kinds, kind):
    seen, new = kinds.draw(kind, 500, 0), kinds.draw(kind, 5000, 1)
    model = RVR(gamma="learn_per_input", **kinds.KINDS[kind][0]).fit(seen.X, seen.y, **seen.errors)
    stated = model.predict_distribution(new.X, **new.errors)
    assert np.mean(kinds.log_density(new.truth, new.y) - stated.logpdf(new.y)) < 0.1
    lower, upper = stated.interval(0.95)
    halves = np.array_split(np.argsort(new.truth.std() * np.ones(5000), kind="stable"), 2)
    for rows in halves:
        assert 0.92 <= np.mean(((lower <= new.y) & (new.y <= upper))[rows]) <= 0.98
    assert (lower.min() >= 0) == (new.y.min() >= 0)


@each_kind
def test_weights_are_frequencies_and_a_saved_model_is_the_same(kinds, kind, tmp_path):
    table, weights = kinds.draw(kind, 150, 0), np.arange(150) % 3
    rows, options = np.repeat(np.arange(150), weights), kinds.KINDS[kind][0]
    weighted = RVR(gamma=GAMMA, **options).fit(table.X, table.y, weights, **table.errors)
    repeated = RVR(gamma=GAMMA, **options).fit(
        table.X[rows], table.y[rows], **{name: errors[rows] for name, errors in table.errors.items()}
    )
    mean, std = weighted.predict(table.X, return_std=True)
    assert_allclose((np.array(repeated.predict(table.X, return_std=True)) - [mean, std]) / std, 0, atol=0.01)
    save(weighted, tmp_path / "model.npz")
    ends = [
        model.predict_distribution(table.X).interval(0.9)
        for model in (weighted, load(tmp_path / "model.npz"))
    ]
    assert np.array_equal(*ends)


@pytest.mark.parametrize("kind", ["log", "sqrt", "varying", "student"])
def test_the_units_of_y_play_no_part(kinds, kind):
    table = kinds.draw(kind, 150, 0)
    small, large = (
        RVR(gamma=GAMMA, **kinds.KINDS[kind][0]).fit(table.X, unit * table.y) for unit in (1e-6, 1e6)
    )
    mean, std = small.predict(table.X, return_std=True)
    assert_allclose(
        (np.array(large.predict(table.X, return_std=True)) / 1e12 - [mean, std]) / std, 0, atol=0.01
    )
    assert small.log_evidence_ - large.log_evidence_ == pytest.approx(150 * np.log(1e12), abs=0.05)


def test_the_evidence_finds_the_true_transform(kinds):
    for kind in ("log", "sqrt"):
        table = kinds.draw(kind, 400, 0)
        evidence = {
            name: RVR(gamma=GAMMA, transform=name).fit(table.X, table.y).log_evidence_
            for name in (None, "log", "sqrt")
        }
        assert max(evidence, key=evidence.get) == kind


def test_the_likelihoods_own_parameters_are_learned(kinds):
    heavy, counts, even = (kinds.draw(kind, 2000, 0) for kind in ("student", "negative binomial", "sqrt"))
    model = RVR(gamma=GAMMA, likelihood="student").fit(heavy.X, heavy.y)
    assert (model.degrees_of_freedom_, model.noise_precision_**-0.5) == pytest.approx((3, 0.2), rel=0.2)
    assert RVR(gamma=GAMMA, likelihood="negative_binomial").fit(
        counts.X, counts.y
    ).dispersion_ == pytest.approx(1 / 3, rel=0.15)
    noise = RVR(gamma=GAMMA, noise="varying").fit(even.X, np.sqrt(even.y)).predict(even.X, return_std=True)[1]
    assert_allclose(noise, 0.4, rtol=0.15)


def test_the_motorcycle_data(reference):
    table = reference("mass/mcycle")
    X, y, losses = table[["times"]].to_numpy(), table["accel"].to_numpy(), []
    for train, test in KFold(10, shuffle=True, random_state=0).split(X):
        model = RVR(gamma="learn", noise="varying").fit(X[train], y[train])
        losses += [*-model.predict_distribution(X[test]).logpdf(y[test])]
    assert np.mean(losses) <= 4.35
    before, during = model.predict([[8.0], [30.0]], return_std=True)[1]
    assert before < 4 < 20 < during


def test_student_noise_passes_ruined_targets_by():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-3, 3, (2, 600, 2))
    y, y_new = (np.sin(x[:, 0]) + x[:, 1] / 4 + 0.2 * rng.normal(size=600) for x in (X, new))
    ruined = np.where(np.arange(600) % 12, y, y + rng.choice([5, 1000], 600))
    clean, robust = RVR(gamma="learn").fit(X, y), RVR(gamma="learn", likelihood="student").fit(X, ruined)
    assert np.linalg.norm(robust.predict(new) - y_new) < 1.15 * np.linalg.norm(clean.predict(new) - y_new)


@pytest.mark.parametrize("model", [SparseBayesRegressor(), BayesianPolynomialRegressor(1)], ids=repr)
def test_known_errors_give_weighted_least_squares(model):
    rng = np.random.default_rng(0)
    x, errors = rng.uniform(-1, 1, 400), np.exp(rng.uniform(-3, 2, 400))
    y = 1 + 2 * x + rng.normal(0, np.hypot(errors, 0.3))
    model.fit(x[:, None], y, y_std=errors)
    assert model.noise_precision_**-0.5 == pytest.approx(0.3, rel=0.2)
    line, covariance = np.polyfit(
        x, y, 1, w=1 / np.sqrt(errors**2 + 1 / model.noise_precision_), cov="unscaled"
    )
    rise, joint = np.array([-1, 1]), model.predict([[0.0], [1.0]], return_cov=True)
    assert rise @ joint[0] == pytest.approx(line[0], abs=0.2 * np.sqrt(covariance[0, 0]))
    assert rise @ joint[1] @ rise - 2 / model.noise_precision_ == pytest.approx(covariance[0, 0], rel=0.05)
    with_error, without = (model.predict_distribution([[1.0]], y_std=given).var() for given in (2.0, None))
    assert with_error - without == pytest.approx(4)


@pytest.mark.parametrize("options", [{"transform": "log"}, {"likelihood": "poisson"}], ids=str)
def test_a_wild_input_cannot_blow_an_exponential_up(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = 1.0 + rng.poisson(np.exp(2 + X[:, 0] / 2))
    mean, std = RVR(kernel="linear", **options).fit(X, y).predict([[1e4, 0], [-1e4, 0]], return_std=True)
    assert 0 < mean.min() < mean.max() < 10 * y.max()
    assert np.isfinite(std).all()


@pytest.mark.parametrize(
    ("options", "y", "given", "words"),
    [
        (
            {"likelihood": "student", "transform": "log"},
            1.0,
            {},
            "likelihood='student' cannot be combined with transform='log'",
        ),
        ({"likelihood": "poisson", "transform": "sqrt"}, 1.0, {}, "cannot be combined with transform='sqrt'"),
        ({"likelihood": "poisson", "noise": "varying"}, 1.0, {}, "cannot be combined with noise='varying'"),
        ({"likelihood": "poisson"}, 1.0, {"y_std": 1.0}, "cannot be combined with y_std"),
        ({"noise": "varying", "noise_precision": 1.0}, 1.0, {}, "cannot be combined with noise_precision"),
        ({"likelihood": "cauchy"}, 1.0, {}, "likelihood must be one of"),
        ({"likelihood": "poisson"}, 0.5, {}, "whole numbers from 0"),
        ({"transform": "log"}, 0.0, {}, "needs a positive target"),
        ({"transform": "sqrt"}, -1.0, {}, "never negative"),
        ({}, 1.0, {"y_std": -1.0}, "negative"),
        ({}, 1.0, {"y_std": [1.0, 2.0]}, "shape"),
    ],
)
def test_refusals(options, y, given, words):
    with pytest.raises(ValueError, match=words):
        RVR(**options).fit(np.arange(5.0)[:, None], [y, 2, 3, 4, 5], **given)
