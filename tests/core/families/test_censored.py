"""Floors, ceilings and censored rows, against the truth that they hide."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayes_prml import RVR, AutoRVR


def hidden(n, seed):
    """Return the inputs, the curve, and the truth, whose noise has the deviation 1."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 2))
    return X, (curve := X[:, 0] + np.sin(X[:, 1])), curve + rng.normal(size=n)


@pytest.mark.parametrize("limits", [(0.0, np.inf), (-np.inf, 1.0), (-1.0, 1.5), (-0.5, np.inf)])
def test_a_pile_is_found_and_gets_its_probability(limits):
    (X, _, y), (new, curve, _) = hidden(800, 0), hidden(500, 1)
    model = AutoRVR().fit(X, np.clip(y, *limits))
    stated = model.predict_distribution(new)
    assert model.estimator_.limits == limits
    assert "cut off at" in model.notices_[-1]
    for limit, chances in zip(
        limits, (stats.norm.cdf(limits[0] - curve), stats.norm.sf(limits[1] - curve)), strict=True
    ):
        if np.isfinite(limit):
            assert np.abs(np.exp(stated.logpdf(limit)) - chances).mean() < 0.04
    for values in (model.predict_distribution(9 * new).interval(0.999), model.sample_y(new[:50], 20)):
        assert limits[0] <= np.min(values) <= np.max(values) <= limits[1]


def test_the_ends_of_a_scale_of_whole_numbers_are_no_piles_and_a_pile_can_be_disowned():
    X, _, y = hidden(400, 0)
    assert AutoRVR().fit(X, np.round(y) + 100).estimator_.limits is None
    assert AutoRVR(fixed={"limits": None}).fit(X, np.maximum(y, -1)).estimator_.limits is None


@pytest.mark.parametrize("side", [1, -1])
def test_censored_rows_leave_the_curve_and_the_noise_unbiased(side):
    (X, _, y), (new, curve, fresh) = hidden(800, 0), hidden(3000, 1)
    bounds = np.random.default_rng(2).normal(size=len(y))
    cut = side * y > side * bounds
    stated = AutoRVR().fit(X, np.where(cut, bounds, y), censored=side * cut).predict_distribution(new)
    assert np.sqrt(np.mean((stated.mean() - curve) ** 2)) < 0.2
    assert np.mean(np.abs(stated.cdf(fresh) - 0.5) < 0.475) == pytest.approx(0.95, abs=0.02)


def test_lives_are_predicted_beyond_the_end_of_a_short_study():
    X, curve, y = hidden(1500, 0)
    model = AutoRVR().fit(X, np.exp(np.minimum(y, 0)), censored=y > 0)
    assert model.estimator_.transform_ == "log"
    longest = curve > 1.5
    assert_allclose(
        np.log(model.predict_distribution(X[longest]).median()).mean(), curve[longest].mean(), atol=0.4
    )


@pytest.mark.parametrize(
    ("model", "more", "words"),
    [
        (AutoRVR(), {"censored": np.full(50, 2)}, "censored holds 2"),
        (AutoRVR(), {"censored": np.ones(50)}, "Every target is censored"),
        (RVR(), {"censored": np.zeros(50)}, "censored needs precisions='tied'"),
        (RVR(limits=(0, 1)), {}, "limits needs precisions='tied'"),
        (AutoRVR(fixed={"limits": (1, 0)}), {}, "a floor and a higher ceiling"),
        (AutoRVR(fixed={"likelihood": "student"}), {"censored": np.zeros(50)}, "likelihood='student'"),
        (AutoRVR(fixed={"noise": "varying"}), {"censored": np.zeros(50)}, "noise='varying'"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(model, more, words):
    X, _, y = hidden(50, 0)
    with pytest.raises(ValueError, match=words):
        model.fit(X, y, **more)
