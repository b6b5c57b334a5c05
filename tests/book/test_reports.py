"""Holds the committed reports to the code. To renew them: `bayes-prml reproduce --data DIR --full`."""

import pkgutil
import re

import pytest

from bayes_prml.book import benchmark, published
from bayes_prml.book.kinds import KINDS
from bayes_prml.book.run import pages
from bayes_prml.book.sheet import Sheet

TOPICS = {topic.name: topic for page in pages() for topic in page.topics}
KIND = {kind.name: kind for kind in KINDS}
# Table 1.2 was not computed at the λ printed over its columns.
MISPRINTS = {
    "Coefficients at the printed ln λ = −18 (worst of 10)",
    "Coefficients at the printed ln λ = 0 (worst of 10)",
}


def approximately(number):
    kind = KIND[number["kind"]]
    return pytest.approx(number["value"], abs=kind.absolute + kind.relative * abs(number["value"]))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, topic in TOPICS.items() if not topic.slow])
def test_topic(name, committed, committed_folder, request):
    sheet = TOPICS[name].run(None, full=False)
    if sheet.not_run:
        assert "--data" in sheet.not_run
        sheet = TOPICS[name].run(request.getfixturevalue("data_dir"), full=False)
    assert sheet.verdicts
    assert [v for v in sheet.verdicts if v.agrees == (v.subject in MISPRINTS)] == []
    stored = committed[name]
    assert {v.subject: v.agrees for v in sheet.verdicts} == {
        v["subject"]: v["agrees"] for v in stored["verdicts"]
    }
    values = {key: value for key, (value, _) in sheet.numbers.items()}
    assert values == {key: approximately(number) for key, number in stored["numbers"].items()}
    assert all((committed_folder / path).is_file() for path in sheet.figures)


@pytest.mark.parametrize("name", [name for name, topic in TOPICS.items() if topic.slow])
def test_benchmark(name, committed):
    """Too slow to regenerate here, so the committed errors are held to what the project promises."""
    assert "--full" in TOPICS[name].run(None, full=False).not_run
    errors = [v for v in committed[name]["verdicts"] if "error" in v["subject"]]
    assert errors
    for v in errors:
        assert v["ours"] <= (0.5 if name == "width_per_input" else v["reference"] + v["tolerance"]), v


def test_the_benchmarks_protocol_repeats_on_pima(committed, data_dir):
    (split,) = benchmark.classification_splits(Sheet("", data_dir), "Pima")
    keys = ["SVM error, %", "RVM error, %", "SVM vectors", "RVM vectors"]
    stored = committed["classification_benchmarks"]["numbers"]
    assert list(benchmark.classify(split)) == [approximately(stored[f"Pima: {key}"]) for key in keys]


def test_the_benchmarks_protocol_fits_sinc_as_well_as_published():
    scores = benchmark.regress(next(benchmark.regression_splits("sinc, uniform noise")), squared=False)
    assert max(scores[:2]) < 0.1 / 3**0.5  # the noise
    assert scores.rvm_vectors < scores.svm_vectors


def test_raetschs_test_rows_are_the_rest(data_dir):
    for split in benchmark.classification_splits(Sheet("", data_dir), "banana"):
        assert (len(split.y), len(split.y_test)) == (400, 4900)
        assert len({*map(tuple, split.X)} & {*map(tuple, split.X_test)}) < 10  # a few rows occur twice


def test_the_published_figures_are_the_printed_ones(reference):
    assert published.TEN_T.tolist() == pytest.approx(reference("bishop/curvefitting").t.tolist())
    for degree, column in published.TABLE_1_1.items():
        assert column == pytest.approx(reference("bishop/table_1_1")[f"M{degree}"].dropna().tolist())
    for column, name in zip(published.TABLE_1_2.values(), ["ln_lambda_minus_18", "ln_lambda_0"], strict=True):
        assert column == pytest.approx(reference("bishop/table_1_2")[name].tolist())
    paper = reference("papers/tipping2001_results").set_index("dataset")[list(published.Scores._fields)]
    paper.loc[["sinc_gaussian_noise", "sinc_uniform_noise"], ["svm_error", "rvm_error"]] /= 10
    ours = published.REGRESSION | published.CLASSIFICATION
    ours |= {"sinc_noise_free_spline": published.SINC_NOISE_FREE, "ripley_synth_100": published.RIPLEY}
    for name, scores in ours.items():
        row = name.lower().replace("friedman ", "friedman").replace(",", "").replace(" ", "_")
        assert list(scores) == pytest.approx(paper.loc[row].tolist())


def test_the_committed_reports_are_complete_and_their_links_lead_somewhere(committed, committed_folder):
    assert list(committed) == list(TOPICS)
    assert not any(topic["not_run"] for topic in committed.values())
    linked = set()
    for page in committed_folder.glob("*.md"):
        for target in re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text(encoding="utf-8")):
            linked.add(committed_folder / target)
    # The manual's pages have their own tests.
    assert [path for path in linked if not path.exists() and "docs" not in path.parts[-2:]] == []
    assert set(committed_folder.glob("figures/*")) <= linked


def test_the_index_names_real_functions():
    for topic in TOPICS.values():
        assert all(callable(pkgutil.resolve_name(f"bayes_prml.{name}")) for name in topic.uses)
