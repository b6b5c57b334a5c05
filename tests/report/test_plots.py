import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import calibration, metrics, svm
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bayes_prml import RVR, SVR, report

RNG = np.random.default_rng(0)
X1 = RNG.uniform(-3, 3, (60, 1))
Y1 = np.sin(X1[:, 0]) + 0.1 * RNG.normal(size=60)
X2 = RNG.normal(size=(60, 2))
Y2 = np.where(X2.sum(axis=1) + RNG.normal(size=60) > 0, "yes", "no")


def drawn_text(ax):
    """The strings that reach the picture. Mathematics would arrive letter by letter."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return [node.text for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def ringed(ax):
    return [line.get_xydata() for line in ax.lines if line.get_markerfacecolor() == "none"]


def test_the_band_is_the_95_percent_interval(ax):
    model = make_pipeline(StandardScaler(), BayesianRidge()).fit(X1, Y1)
    assert report.plot_fit(model, X1, Y1, ax=ax) is ax
    x, curve = ax.lines[0].get_data()
    np.testing.assert_allclose(curve, model.predict(x[:, None]))
    x, edge = ax.collections[0].get_paths()[0].vertices.T
    level = stats.norm.cdf(edge, *model.predict(x[:, None], return_std=True))
    assert set(level.round(9)) == {0.025, 0.975}


def test_vectors_are_ringed_on_the_training_rows_only(ax):
    model = svm.SVR().fit(X1, Y1)
    report.plot_fit(model, X1, Y1, ax=ax)
    np.testing.assert_array_equal(ringed(ax)[0], np.c_[X1, Y1][model.support_])
    assert not ax.collections
    ax.clear()
    assert not ringed(report.plot_fit(model, X1[::-1], Y1[::-1], ax=ax))


@pytest.mark.parametrize(("estimator", "bands"), [(RVR(), 1), (SVR(), 0)])
def test_our_own_models_show_their_vectors_and_a_band_if_they_have_one(ax, estimator, bands):
    model = estimator.fit(X1, Y1)
    kept = model.relevance_vectors_ if bands else model.support_vectors_
    np.testing.assert_array_equal(ringed(report.plot_fit(model, X1, Y1, ax=ax))[0][:, :1], kept)
    assert len(ax.collections) == bands


def test_a_gap_does_not_shift_the_rings(ax):
    X = X1.copy()
    X[0] = np.nan
    report.plot_fit(LinearRegression().fit(X1, Y1), X, Y1, vectors=[0, 5], ax=ax)
    np.testing.assert_array_equal(ringed(ax)[0], [[X1[5, 0], Y1[5]]])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_curve_passes_through_dated_rows(ax, zone):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30, tz=zone)})
    days = FunctionTransformer(lambda table: (table - X["day"][0]) / pd.Timedelta(days=1))
    report.plot_fit(make_pipeline(days, LinearRegression()).fit(X, np.arange(30)), X, np.arange(30), ax=ax)
    curve, rows = ax.lines
    np.testing.assert_allclose(np.interp(rows.get_xdata(), *curve.get_data()), np.arange(30), atol=1e-6)
    assert any("2020" in text for text in drawn_text(ax))


def test_the_surface_holds_the_predictions(ax):
    y = X2 @ [1.0, -2.0]
    mesh = report.plot_fit(LinearRegression().fit(X2, y), X2, y, ax=ax).collections[0]
    np.testing.assert_allclose(mesh.get_array(), mesh.get_coordinates() @ [1.0, -2.0], atol=1e-9)


@pytest.mark.parametrize(
    ("model", "dashed"), [(LogisticRegression(), np.log(9)), (svm.SVC(kernel="linear"), 1)]
)
def test_the_boundary_lies_where_the_decision_changes(ax, model, dashed):
    report.plot_boundary(model.fit(X2, Y2), X2, Y2, ax=ax)
    lines = [path for contours in ax.collections if not contours.filled for path in contours.get_paths()]
    for path, level in zip(lines, [0, 0, -dashed, dashed], strict=True):
        np.testing.assert_allclose(model.decision_function(path.vertices), level, atol=0.01)


def test_one_input_gives_each_class_its_probability(ax):
    y = np.digitize(X1[:, 0], [-1, 1])
    model = LogisticRegression().fit(X1, y)
    curves = report.plot_boundary(model, X1, y, ax=ax).lines[:3]
    expected = model.predict_proba(curves[0].get_xdata()[:, None])
    np.testing.assert_allclose(np.transpose([curve.get_ydata() for curve in curves]), expected)


def test_predictions_and_residuals_are_the_right_way_round(ax):
    np.testing.assert_array_equal(
        report.plot_predictions([1, 2], [3, 7], ax=ax).lines[0].get_data(), [[1, 2], [3, 7]]
    )
    ax.clear()
    np.testing.assert_array_equal(
        report.plot_residuals([1, 2], [3, 7], ax=ax).lines[0].get_data(), [[3, 7], [-2, -5]]
    )


def test_coverage_of_intervals_half_as_wide_as_they_should_be(ax):
    noise = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    level, covered = report.plot_coverage(noise, 0 * noise, np.full(2000, 0.5), ax=ax).lines[-1].get_data()
    np.testing.assert_allclose(covered, 2 * stats.norm.cdf(stats.norm.interval(level)[1] / 2) - 1, atol=1e-3)


@pytest.mark.parametrize("classes", [("b", "a"), ("a", "b", "c")])
def test_reliability_is_scikit_learns_calibration_curve(ax, labels, classes):
    c = labels(classes=classes)
    report.plot_reliability(c.classes[c.observed], c.proba, classes=classes, ax=ax)
    event = (
        (c.observed, c.proba[:, 1]) if len(classes) == 2 else (c.observed == c.predicted, c.proba.max(axis=1))
    )
    np.testing.assert_allclose(
        ax.lines[-1].get_data()[::-1], calibration.calibration_curve(*event, n_bins=10, strategy="uniform")
    )


def test_rejection_follows_every_threshold_and_never_splits_a_tie(ax, labels):
    c = labels(1000)
    proba = c.proba.round(1)
    sure, wrong = proba.max(axis=1), proba.argmax(axis=1) != c.observed
    expected = [(np.mean(sure < theta), wrong[sure >= theta].mean()) for theta in np.unique(sure)]
    np.testing.assert_allclose(
        report.plot_rejection(c.observed, proba, ax=ax).lines[0].get_xydata(), expected
    )


def test_confusion_is_scikit_learns(ax, labels):
    c = labels(classes=("z", "a", "m"))
    y_true, y_pred = c.classes[c.observed], c.classes[c.predicted]
    report.plot_confusion(y_true, y_pred, ax=ax)
    np.testing.assert_allclose(
        ax.images[0].get_array(), metrics.confusion_matrix(y_true, y_pred, normalize="true")
    )
    written = {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts}
    assert written == dict(np.ndenumerate(metrics.confusion_matrix(y_true, y_pred)))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "m", "z"]


def test_importance_shows_the_fifteen_largest_first(ax):
    report.plot_importance([f"x{k}" for k in range(40)], np.arange(40.0), ax=ax)
    shown = [
        (label.get_text(), bar.get_width())
        for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    ]
    assert shown == [(f"x{k}", k) for k in range(39, 24, -1)]
    assert ax.yaxis_inverted()


def test_evidence_marks_the_highest(ax):
    report.plot_evidence({2: -3.0, 0: -9.0, 1: -2.0, 3: np.nan}, ax=ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0, -9], [1, -2], [2, -3]], [[1, -2]]]


@pytest.mark.parametrize("name", ["$5 to $10", r"$\bad{$", r"a\$b$c", "_hidden", "<b>&amp;"])
def test_names_are_drawn_as_written(ax, name):
    X, y = pd.DataFrame(X2, columns=[name, "v"]), np.where(Y2 == "yes", name, "no")
    model = LogisticRegression().fit(X, y)
    for draw, times in [
        (lambda: report.plot_boundary(model, X, y, ax=ax), 2),
        (lambda: report.plot_confusion(y, y, ax=ax), 2),
        (lambda: report.plot_importance([name], [1], ax=ax), 1),
        (lambda: report.plot_rejection(y, model.predict_proba(X), label=name, ax=ax), 1),
        (lambda: report.plot_predictions(pd.Series(Y1, name=name), Y1, ax=ax), 2),
    ]:
        ax.clear()
        assert sum(text.endswith(name) for text in drawn_text(draw())) == times


def test_long_names_that_differ_in_the_middle_stay_apart(ax):
    names = [f"temperature_sensor_{place}_daily_mean_celsius" for place in ("inlet", "outlet")]
    first, second = (
        label.get_text() for label in report.plot_importance(names, [2, 1], ax=ax).get_yticklabels()
    )
    assert "_in" in first
    assert "_out" in second


def test_without_axes_a_pyplot_figure_is_made():
    from matplotlib import pyplot

    figure = report.plot_residuals([1, 2], [2, 1]).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: report.plot_fit(svm.SVR(), np.ones((60, 3)), Y1), "one or two columns"),
        (lambda: report.plot_fit(svm.SVR(), X1, Y1, margin=-1), "margin"),
        (lambda: report.plot_fit(svm.SVC(), X2, Y2), "plot_boundary"),
        (lambda: report.plot_boundary(svm.SVR(), X2, Y1), "plot_fit"),
        (lambda: report.plot_residuals([1, 2], [1]), "inconsistent"),
        (lambda: report.plot_predictions([1, np.nan], [1, 2]), "NaN"),
        (lambda: report.plot_coverage([1], [1], [-1]), "negative"),
        (lambda: report.plot_reliability([0, 0], [[0.5, 0.5]] * 2), "classes="),
        (lambda: report.plot_rejection([0, 1], [[2, 1]] * 2), "sum to one"),
        (lambda: report.plot_confusion(["a"], ["b"], classes=["a"]), "'b' is not among"),
        (lambda: report.plot_evidence({}), "finite"),
    ],
)
def test_bad_arguments_are_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
