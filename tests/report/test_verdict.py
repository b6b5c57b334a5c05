from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from bayes_prml.checks import CheckResult
from bayes_prml.evaluation.measures import clearly_lower, error_interval, share_interval
from bayes_prml.report.content import ComparisonContent, Contender
from bayes_prml.report.text import number, percent, shorten
from bayes_prml.report.verdict import judge_comparison, judge_fit


def leads(findings):
    return {finding.lead: finding.tone for finding in findings}


def test_scores_equal_scikit_learns(values, labels):
    v, c = values(), labels(classes=("a", "b", "c"))
    assert v.error == pytest.approx(metrics.root_mean_squared_error(v.observed, v.predicted))
    assert v.baseline_error == pytest.approx(metrics.root_mean_squared_error(v.observed, v.baseline))
    low, high = stats.norm.interval(0.95, v.predicted, v.std)
    assert v.coverage == np.mean((low <= v.observed) & (v.observed <= high))
    assert c.error == pytest.approx(metrics.zero_one_loss(c.observed, c.predicted))
    assert c.baseline_error == pytest.approx(metrics.zero_one_loss(c.observed, c.baseline))
    assert c.log_loss == pytest.approx(metrics.log_loss(c.observed, c.proba))


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (5, 5), (3, 10), (950, 1000)])
def test_share_interval_is_wilsons(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert share_interval(hits / n, n) == pytest.approx(tuple(expected), abs=1e-12)


def test_rms_interval_is_the_bootstraps(values):
    v = values()
    expected = stats.bootstrap((v.losses,), np.mean, n_resamples=1000, method="percentile", random_state=0)
    assert error_interval(v) == pytest.approx(np.sqrt(expected.confidence_interval), rel=0.01)


def test_a_lead_is_clear_when_the_paired_t_test_says_so():
    rng = np.random.default_rng(0)
    pairs = [(rng.normal(size=12), rng.normal(0.8, size=12)) for _ in range(60)]
    expected = [stats.ttest_rel(a, b, alternative="less").pvalue < 0.025 for a, b in pairs]
    assert 0 < sum(expected) < len(pairs)
    assert [clearly_lower(a, b) for a, b in pairs] == expected


@pytest.mark.parametrize(
    ("arguments", "lead", "tone"),
    [
        ({"n": 50_000}, "68% less error than always guessing the mean", "good"),  # 1 − 1/√10
        ({"signal": 0, "miss": 0.5}, "No better than always guessing the mean", "bad"),
        ({"signal": 0}, "No better than always guessing the mean", "bad"),
        ({"signal": 0.3}, "Only slightly better than always guessing the mean", "caution"),
        ({"n": 3}, "Not clearly better than always guessing the mean", "caution"),
        ({}, "Error bars hold up", "good"),
        ({"std": 0.7}, "Error bars are too narrow", "bad"),
        ({"std": 2.0}, "Error bars are wider than they need be", "caution"),
        ({"n": 10}, "Too few rows to vouch for the error bars", "caution"),
        ({"std": None}, "No error bars", "plain"),
    ],
)
def test_regression_verdict(values, fit_content, arguments, lead, tone):
    assert leads(judge_fit(fit_content(values(**arguments))))[lead] == tone


@pytest.mark.parametrize(
    ("arguments", "lead", "tone"),
    [
        ({}, "Probabilities hold up on average", "good"),
        ({"sharpen": 3}, "Probabilities are too confident", "bad"),
        ({"sharpen": 0.4}, "Probabilities are too timid", "caution"),
        ({"sharpen": 0}, "Probabilities say no more than the class rates", "caution"),
        ({"prior": np.array([6, 0])}, "One class is mostly missed", "caution"),
    ],
)
def test_classification_verdict(labels, fit_content, arguments, lead, tone):
    assert leads(judge_fit(fit_content(labels(**arguments))))[lead] == tone


def test_naming_only_the_commonest_class_is_no_better_however_low_the_error(labels, fit_content):
    rare = labels(prior=np.array([6, 0]))
    assert rare.baseline_error < 0.05
    assert judge_fit(fit_content(replace(rare, predicted=rare.baseline)))[0].tone == "bad"


@pytest.mark.parametrize(
    ("vectors", "lead"),
    [
        (np.arange(1), "Sparse: 1 vector"),
        (np.arange(1500), "Not sparse: 1,500 vectors"),
        (np.arange(0), "Keeps no vectors"),
        (None, "Keeps none of the rows"),
    ],
)
def test_sparsity(values, fit_content, vectors, lead):
    assert lead in leads(judge_fit(fit_content(values(), vectors=vectors)))


@pytest.mark.parametrize(
    ("status", "tone"), [("passed", "good"), ("failed", "bad"), ("inconclusive", "caution")]
)
def test_the_check_is_reported_as_it_ended(values, fit_content, status, tone):
    table = pd.DataFrame({"quantity": ["mean", "covariance"], "verdict": ["passed", status]})
    finding = judge_fit(fit_content(values(), check=CheckResult(table)))[-1]
    assert (finding.tone, finding.lead.split()[-1]) == (tone, status)
    assert ("covariance" in finding.detail) == (status != "passed")


@pytest.mark.parametrize(
    ("rival", "ours", "lead"),
    [
        ({"miss": 1.0}, {}, "The second predicts best"),
        ({"n": 3, "miss": 1.0}, {"n": 3}, "No model clearly beats the baseline"),
        ({"miss": 0.01}, {}, "No clear winner"),
        ({"signal": 0, "miss": 2.0}, {"signal": 0, "miss": 1.0}, "No model beats the baseline"),
    ],
)
def test_comparison_verdict(run, values, rival, ours, lead):
    contenders = tuple(
        Contender(name=name, held_out=values(**arguments), vectors=None, seconds=1)
        for name, arguments in [("first", rival), ("second", ours)]
    )
    assert judge_comparison(ComparisonContent(run=run, contenders=contenders))[0].lead == lead


def test_one_wild_prediction_does_not_pass_for_a_draw(run, values):
    sound = values(100)
    wild = replace(sound, predicted=sound.predicted + 1e4 * (np.arange(100) == 0))
    contenders = tuple(
        Contender(name=name, held_out=held_out, vectors=None, seconds=1)
        for name, held_out in [("wild", wild), ("sound", sound)]
    )
    assert (
        judge_comparison(ComparisonContent(run=run, contenders=contenders))[0].lead
        == "The sound predicts best"
    )


def test_rounding_never_claims_none_or_all():
    assert [percent(share) for share in (0, 1e-4, 0.5, 0.9999, 1)] == [
        "0%",
        "under 0.1%",
        "50.0%",
        "over 99.9%",
        "100%",
    ]
    assert percent(0.999, digits=0) == "over 99%"


def test_numbers_and_names_are_short():
    assert [number(value) for value in (0, 0.012345, 54321.9, 2e-9, np.nan)] == [
        "0",
        "0.0123",
        "54,322",
        "2e-09",
        "–",
    ]
    assert shorten("temperature at\nthe inlet, 2", 11) == "tempe…et, 2"
