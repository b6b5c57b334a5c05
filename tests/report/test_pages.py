"""The pages, opened from a file in a real browser."""

import base64
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray
from playwright.sync_api import sync_playwright

from bayes_prml import AutoRVR
from bayes_prml.checks import CheckResult
from bayes_prml.checks.stack import container
from bayes_prml.report.content import ComparisonContent, Contender
from bayes_prml.report.pages import render_comparison, render_fit

PHONE, TABLET, LAPTOP = 320, 740, 1280
CHECK_COLUMNS = ["quantity", "fitted", "reference", "tolerance", "verdict"]
MARKUP = "<i id=odd>&amp;"
ODD = (MARKUP, "$5 to $10", "_hidden", "温度 تجربة 🙂", "温" * 300, "W" * 300, "bell\x07", "{{ 6 * 7 }}")


@pytest.fixture(scope="module")
def browser(unavailable):
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page, having required of it what every page must meet."""
    page = browser.new_page(offline=True)

    def open_page(html):
        file = tmp_path / "report.html"
        file.write_text(html, encoding="utf-8")
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
        assert complaints == []
        widths = page.evaluate(
            "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
        )
        assert min(widths) > 0
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        for width in (PHONE, TABLET, LAPTOP):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("#verdict li").first.bounding_box()["y"] < 500
        return page

    yield open_page
    page.close()


def titles(page):
    """The titles of the pictures, but for those of the inputs' effects."""
    return page.locator("section:not(#effects) figure h3").all_inner_texts()


def picture_text(page, title):
    address = page.get_by_alt_text(f"Plot: {title}").get_attribute("src")
    svg = ElementTree.fromstring(base64.b64decode(address.split(",")[1]))
    return [node.text or "" for node in svg.findall(".//{*}text")]


def test_a_curve_with_error_bars(show, values, fit_content):
    page = show(render_fit(fit_content(values(200), inputs=["x"], evidence_by_degree={0: -9.0, 1: -2.0})))
    expected = [
        "The fit",
        "Evidence by degree",
        "Predicted against observed",
        "Residuals",
        "Interval coverage",
    ]
    assert titles(page) == expected
    assert {"95% band", "2 vectors", "x", "y"} <= set(picture_text(page, "The fit"))
    # Twice the normal quantiles 0.674, 1.282, 1.960 and 2.576.
    assert page.locator("#intervals td:last-child").all_inner_texts() == ["1.35", "2.56", "3.92", "5.15"]
    assert page.inner_text("#repeat pre") == "bayes-prml fit"
    assert f"numpy {np.__version__}" in page.inner_text("#repeat")
    assert page.locator("#check").count() == 0


def test_a_constant_target_without_error_bars(show, values, fit_content):
    constant = replace(
        values(20, std=None), observed=np.ones(20), predicted=np.ones(20), baseline=np.ones(20)
    )
    page = show(render_fit(fit_content(constant, inputs=["u", "v"])))
    assert titles(page) == ["The fit", "Which inputs matter", "Predicted against observed", "Residuals"]
    assert page.inner_text("#verdict li").startswith("No better than")


def test_a_failed_check_beside_a_classifier_without_probabilities(show, labels, fit_content):
    table = pd.DataFrame(
        [
            ("dual objective", -123456.7, -1.234567e-12, 1e-6, "failed"),
            ("margin", 0.5, np.nan, np.nan, "reported"),
        ],
        columns=CHECK_COLUMNS,
    )
    check = CheckResult(table, notes=("Only 500 rows were solved.",))
    page = show(render_fit(fit_content(replace(labels(200), proba=None), check=check)))
    assert titles(page) == ["Which inputs matter", "Confusion matrix"]
    assert "The check failed" in page.inner_text("#verdict")
    assert check.notes[0] in page.inner_text("#check")
    assert page.locator("tr.failed td").all_inner_texts() == ["failed", "-123,457", "-1.23457e-12", "1e-06"]


@pytest.mark.parametrize("verdict", ["passed", "failed"])
def test_the_checks_table_is_folded_away_unless_it_failed(values, fit_content, verdict):
    check = CheckResult(pd.DataFrame([("mean", 1.0, 1.0, 0.1, verdict)], columns=CHECK_COLUMNS))
    html = render_fit(fit_content(values(30, std=None), importance=None, check=check))
    opening = html[html.index(f"The check: {verdict}") :].split("<details")[1].split(">")[0]
    assert opening.endswith(" open") == (verdict == "failed")


def test_effects_and_terms_are_in_the_tables_own_words(show, values, fit_content):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({MARKUP: rng.uniform(30, 150, 200), "district": rng.choice(["hill", ODD[1]], 200)})
    X["day"] = pd.date_range("2024-01-01", periods=200)
    y = X[MARKUP] + 40 * (X["district"] == "hill") + 0.3 * np.arange(200) + rng.normal(0, 5, 200)
    model = AutoRVR().fit(X, y)
    fitted = {"model": model, "X": X, "y": y.to_numpy(), "terms": model.terms_, "choices": model.choices_}
    page = show(render_fit(fit_content(values(200), importance=None, **fitted)))
    assert page.locator("#effects h3").all_inner_texts() == list(X)
    assert {"hill", ODD[1]} <= set(picture_text(page, "district"))
    assert "last date seen" in picture_text(page, "day")
    assert page.locator("#terms tbody th").all_inner_texts() == model.terms_["term"].tolist()
    assert page.locator("#odd").count() == 0


def test_the_checks_draws_are_plotted_under_their_names(show, values, fit_content):
    w = np.random.default_rng(0).normal(size=(2, 300, 3))
    posterior = xarray.Dataset(
        {"w": (("chain", "draw", "basis"), w)},
        {"chain": range(2), "draw": range(300), "basis": [r"$\bad{$", "温度\x07", "W" * 300]},
    )
    table = pd.DataFrame([("mean", 1.0, 1.0, 0.1, "passed")], columns=CHECK_COLUMNS)
    check = CheckResult(table, idata=container({"posterior": posterior}))
    page = show(render_fit(fit_content(values(30, std=None), importance=None, check=check)))
    assert titles(page)[-2:] == ["Trace", "Forest"]
    for title in ("Trace", "Forest"):
        assert any(r"$\bad{$" in text for text in picture_text(page, title))


def test_odd_names_stay_text(show, run, labels, fit_content):
    source = f"{MARKUP}\udcff.csv"  # How Python holds a file name that is not UTF-8.
    odd = replace(run, source=source, target=MARKUP, command=" ".join(ODD), notices=ODD, warnings=ODD)
    content = fit_content(labels(300, classes=ODD), inputs=ODD[4:6], run=odd, settings={MARKUP: ODD[4]})
    page = show(render_fit(content))
    as_shown = [name.replace("\x07", "\ufffd") for name in ODD]
    assert page.locator("#odd").count() == 0
    assert page.title() == f"Predicting “{MARKUP}”"
    assert page.locator("#data li").all_inner_texts() == as_shown
    assert page.locator("details tbody th").all_inner_texts() == as_shown
    for title in ("The decision boundary", "Confusion matrix"):
        assert set(ODD[1:4]) <= set(picture_text(page, title))


def test_the_rejection_table(show, labels, fit_content):
    second = np.array([0.02, 0.15, 0.65, 0.85])
    observed, proba = np.array([0, 1, 0, 1]), np.c_[1 - second, second]
    held_out = replace(labels(4), observed=observed, predicted=proba.argmax(axis=1), proba=proba)
    cells = (
        show(render_fit(fit_content(held_out, importance=None))).locator("#rejection td").all_inner_texts()
    )
    assert cells[::2] == ["0%", "25.0%", "25.0%", "75.0%", "75.0%", "100%"]
    assert cells[1::2] == ["50.0%", "33.3%", "33.3%", "0%", "0%", "–"]


def test_the_class_table_counts_the_right_way_round(show, labels, fit_content):
    observed, predicted = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1])
    held_out = replace(labels(5), observed=observed, predicted=predicted, proba=None)
    cells = show(render_fit(fit_content(held_out, inputs=["x"]))).locator("#held-out td").all_inner_texts()
    assert cells == ["4", "75.0%", "100%", "b (1)", "1", "100%", "50.0%", "–"]


@pytest.mark.parametrize("task", ["values", "labels"])
def test_fifty_thousand_rows_and_fifty_classes_make_a_small_page(show, values, labels, fit_content, task):
    held_out = values(50_000) if task == "values" else labels(50_000, classes=[f"c{k}" for k in range(50)])
    html = render_fit(fit_content(held_out, inputs=["u", "v"], vectors=np.arange(20_000)))
    assert len(html) < 2_000_000
    assert len(titles(show(html))) == 5


@pytest.mark.parametrize("task", ["values", "labels"])
def test_comparison(show, run, values, labels, task):
    good = values(300) if task == "values" else labels(300)
    poor = (
        replace(good, predicted=good.baseline, distribution=None)
        if task == "values"
        else replace(good, proba=good.rates)
    )
    contenders = (
        Contender(name="polynomial", held_out=poor, vectors=None, seconds=0.01),
        Contender(name="relevance vector machine", held_out=good, vectors=7.2, seconds=1234),
    )
    page = show(render_comparison(ComparisonContent(run=run, contenders=contenders)))
    assert page.inner_text("#verdict strong") == "The relevance vector machine predicts best"
    assert page.locator("tbody th").all_inner_texts()[:2] == ["Relevance vector machine", "Polynomial"]
    assert page.locator("tbody tr").first.locator("td").all_inner_texts()[-2:] == ["7.2", "21 min"]
    curves = ["Interval coverage"] if task == "values" else ["Reliability", "Error against rejection"]
    assert titles(page) == ["Held-out RMS error" if task == "values" else "Held-out log loss", *curves]
    assert "Relevance vector machine" in picture_text(page, curves[0])


def test_the_page_neither_follows_nor_changes_the_users_settings(values, fit_content):
    content = fit_content(values(30, std=None), importance=None)
    plain = render_fit(content)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert render_fit(content) == plain
        assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["svg.fonttype"]) == (30, "path")


def test_the_page_is_drawn_without_pyplot(labels, fit_content, monkeypatch):
    for name in ("figure", "switch_backend"):
        monkeypatch.setattr(f"matplotlib.pyplot.{name}", lambda *_, **__: pytest.fail("pyplot was used"))
    content = fit_content(replace(labels(100), proba=None), inputs=["u", "v"], importance=None)
    assert render_fit(content).count("<img") == 4
