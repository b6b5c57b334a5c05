"""Intervals are judged in parts, and standard errors respect the clusters."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bayes_prml.core.distributions import NegativeBinomial, Normal
from bayes_prml.evaluation.coverage import coverage_table
from bayes_prml.evaluation.held_out import HeldOutValues
from bayes_prml.report import plot_coverage
from bayes_prml.report.calibration import judge_calibration, negative_bounds


def held_out(observed, distribution, **more):
    mean = distribution.mean()
    return HeldOutValues(
        observed=observed, predicted=mean, baseline=0 * mean, distribution=distribution, **more
    )


def test_intervals_that_hold_only_on_average_are_not_green():
    rng = np.random.default_rng(0)
    mean = rng.uniform(10, 20, 1500)
    scatter = 0.1 * mean
    observed = rng.normal(mean, scatter)
    average = held_out(observed, Normal(mean, np.full(1500, np.sqrt(np.mean(scatter**2)))))
    assert average.coverage == pytest.approx(0.95, abs=0.015)
    finding = judge_calibration(average, ["--transform log", "--noise varying"])
    assert (finding.lead, finding.tone, finding.alarming) == (
        "Error bars are too narrow for the highest predictions",
        "bad",
        True,
    )
    assert finding.detail.endswith("Try --transform log or --noise varying.")
    assert judge_calibration(held_out(observed, Normal(mean, scatter))).tone == "good"


def test_intervals_that_hold_only_at_one_level_are_not_green():
    rng = np.random.default_rng(0)
    mean = rng.normal(size=3000)
    heavy = held_out(
        mean + rng.standard_t(2.5, 3000), Normal(mean, np.full(3000, stats.t.ppf(0.975, 2.5) / 1.96))
    )
    assert heavy.coverage == pytest.approx(0.95, abs=0.015)
    assert judge_calibration(heavy).tone != "good"


def test_honest_intervals_are_seldom_faulted_and_hardly_ever_alarm():
    rng, stated = np.random.default_rng(0), Normal(np.arange(400.0), np.ones(400))
    findings = [judge_calibration(held_out(stated.rvs(random_state=rng), stated)) for _ in range(200)]
    assert np.mean([finding.tone == "good" for finding in findings]) > 0.8
    assert np.mean([finding.alarming for finding in findings]) < 0.08


def test_whole_number_ends_are_allowed_for():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.1, 1, 20_000)
    counts = held_out(rng.poisson(rates).astype(float), NegativeBinomial(rates, 0 * rates))
    assert counts.coverage > 0.98
    assert [one.share for one in coverage_table(counts)] == pytest.approx(
        [one.level for one in coverage_table(counts)], abs=0.015
    )
    assert judge_calibration(counts).tone == "good"


def test_negative_bounds_on_a_positive_target_are_pointed_out():
    observed = np.random.default_rng(0).lognormal(size=200)
    wide = held_out(observed, Normal(np.full(200, 1.6), np.full(200, 2.0)))
    (finding,) = negative_bounds(wide, ["--transform log", "--noise varying"])
    assert "100% of the intervals" in finding.detail
    assert "--transform log, none" in finding.detail
    assert negative_bounds(replace(wide, observed=observed - 1), []) == []


def test_the_plot_takes_a_distribution(ax):
    stated = NegativeBinomial(np.full(5000, 3.0), np.full(5000, 0.5))
    curve = plot_coverage(stated.rvs(random_state=0), stated.mean(), stated, ax=ax).lines[-1]
    np.testing.assert_allclose(curve.get_ydata(), curve.get_xdata(), atol=0.02)
