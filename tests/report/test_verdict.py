from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from bayes_prml.checks import CheckResult
from bayes_prml.evaluation.held_out import scores
from bayes_prml.evaluation.measures import clearly_lower, score_interval, share_interval
from bayes_prml.evaluation.sample import Sample
from bayes_prml.report.content import ComparisonContent, Contender
from bayes_prml.report.text import number, percent, shorten
from bayes_prml.report.verdict import judge_comparison, judge_fit


def leads(findings):
    return {finding.lead: finding.tone for finding in findings}


@pytest.mark.parametrize("weights", [None, np.arange(2000) % 5 + 0.5], ids=["plain", "weighted"])
def test_scores_equal_scikit_learns(values, labels, weights):
    v, c = (replace(one, sample=Sample(weights)) for one in (values(), labels(classes=("a", "b", "c"))))
    given = {"sample_weight": weights}
    low, high = stats.norm.interval(0.95, v.predicted, 1.0)
    assert scores(v) == pytest.approx(
        {
            "rows": 2000,
            "error": metrics.root_mean_squared_error(v.observed, v.predicted, **given),
            "baseline_error": metrics.root_mean_squared_error(v.observed, v.baseline, **given),
            "coverage": np.average((low <= v.observed) & (v.observed <= high), weights=weights),
            "level": 0.95,
        }
    )
    assert scores(c) == pytest.approx(
        {
            "rows": 2000,
            "error": metrics.zero_one_loss(c.observed, c.predicted, **given),
            "baseline_error": metrics.zero_one_loss(c.observed, c.rates.argmax(axis=1), **given),
            "log_loss": metrics.log_loss(c.observed, c.proba, **given),
            "baseline_log_loss": metrics.log_loss(c.observed, c.rates, **given),
            "auc": metrics.roc_auc_score(c.observed, c.proba, multi_class="ovr", **given),
            "cost": None,
            "baseline_cost": None,
        }
    )


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (5, 5), (3, 10), (950, 1000)])
def test_share_interval_is_wilsons(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert share_interval(hits / n, n) == pytest.approx(tuple(expected), abs=1e-12)


def test_rms_interval_is_the_bootstraps(values):
    v = values()
    expected = stats.bootstrap(
        (v.error.losses,), np.mean, n_resamples=1000, method="percentile", random_state=0
    )
    assert score_interval(v.error) == pytest.approx(np.sqrt(expected.confidence_interval), rel=0.01)


def test_a_lead_is_clear_when_the_paired_t_test_says_so():
    rng = np.random.default_rng(0)
    pairs = [(rng.normal(size=12), rng.normal(0.8, size=12)) for _ in range(60)]
    expected = [stats.ttest_rel(a, b, alternative="less").pvalue < 0.025 for a, b in pairs]
    assert 0 < sum(expected) < len(pairs)
    assert [clearly_lower(a, b, Sample()) for a, b in pairs] == expected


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


def test_a_rare_class_is_judged_by_its_probabilities_and_not_by_the_error_rate(labels, fit_content):
    rare = labels(prior=np.array([6, 0]))
    assert rare.error.baseline < 0.05
    never_named = replace(rare, predicted=np.zeros(2000, dtype=int))
    first = judge_fit(fit_content(never_named))[0]
    assert (first.tone, "log loss" in first.lead, "AUC" in first.detail) == ("good", True, True)
    assert judge_fit(fit_content(replace(never_named, proba=rare.rates)))[0].tone == "bad"


def test_the_expected_cost_leads_where_there_are_costs(labels, fit_content):
    held_out = replace(labels(prior=np.array([3, 0])), costs=np.array([[0.0, 1.0], [9.0, 0.0]]))
    alarm, ill = held_out.proba[:, 1] > 0.1, held_out.observed == 1
    assert held_out.cost.value == pytest.approx(np.mean(alarm & ~ill) + 9 * np.mean(~alarm & ill))
    assert held_out.cost.baseline == pytest.approx(min(np.mean(~ill), 9 * np.mean(ill)))
    first, second = judge_fit(fit_content(held_out))[:2]
    assert ("less cost" in first.lead, "less log loss" in second.lead) == (True, True)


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
