"""The experiments of Tipping (2001), section 4."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import RandomState
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bayes_prml.book import benchmark, drawing, published
from bayes_prml.book.kinds import CONVEX, CONVEX_COUNT, LOCAL_COUNT, LOCAL_ERROR
from bayes_prml.book.published import Scores
from bayes_prml.book.samples import error_percent, rms
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR

PAGE = Page(
    "tipping",
    "Tipping's experiments",
    """Section 4 of the paper that introduced the RVM. His random draws and chosen widths are not published,
    so agreement can only be approximate. We call it agreement when a classification error is within 1.5
    points of his, a regression error within a quarter, and a count of vectors within a third or within
    two.""",
)


def _judge(sheet: Sheet, name: str, ours: Scores, his: Scores, page: int, *, percent: bool = False) -> None:
    prefix, source = f"{name}: " if name else "", f"p. {page}"
    errors = (CONVEX_COUNT, LOCAL_COUNT) if percent else (CONVEX, LOCAL_ERROR)
    for i, (model, count) in enumerate([("SVM", CONVEX_COUNT), ("RVM", LOCAL_COUNT)]):
        label, tolerance = ("error, %", 1.5) if percent else ("error", his[i] / 4)
        sheet.compare(f"{prefix}{model} {label}", ours[i], his[i], tolerance, source, errors[i])
        sheet.compare(
            f"{prefix}{model} vectors", ours[i + 2], his[i + 2], max(his[i + 2] / 3, 2), source, count
        )


def _mean(scores: Sequence[Scores]) -> Scores:
    return Scores(*np.mean(scores, axis=0))


def _draw_ratios(sheet: Sheet, ours: Mapping[str, Scores], his: Mapping[str, Scores]) -> None:
    ratios = np.array([np.divide(ours[name], his[name]) for name in ours])
    with sheet.figure("Our errors and vector counts as multiples of Tipping's", 2) as axes:
        for ax, name, columns in zip(axes, ("error", "vectors"), (ratios[:, :2], ratios[:, 2:]), strict=True):
            ax.axvline(1, color="0.6", linewidth=1)
            for model, marker, column in zip(("SVM", "RVM"), "so", columns.T, strict=True):
                ax.plot(column, list(ours), marker, markersize=6, label=model)
            ax.set(
                xlabel=f"{name}, ours ÷ his",
                xlim=(0, max(2, 1.1 * columns.max())),
                ylim=(len(ours) - 0.5, -0.5),
            )
        axes[0].legend()


@PAGE.topic("Noise-free sinc", "RVR", "SVR")
def noise_free_sinc(sheet: Sheet) -> None:
    """sin(x)/x at 100 even points, with the linear spline kernel, where m = min(x, x′). The SVM has ε = 0.01
    and a C that never binds; the RVM's noise deviation is fixed at 0.01 to match. The error is the largest at
    1,000 test points. This kernel is positive semi-definite only for x ≥ 0. The RVM does not mind, but the
    SVM is given x + 10."""
    sheet.equation("the spline kernel", r"k(x,x')=1+xx'+xx'm-\frac{x+x'}2m^2+\frac{m^3}3")
    split = benchmark.sinc(0)
    svm = SVR(kernel="spline", epsilon=0.01, C=1000, tol=1e-5)
    svm = make_pipeline(FunctionTransformer(lambda X: X + 10), svm).fit(split.X, split.y)
    rvm = RVR(kernel="spline", noise_precision=0.01**-2, center_y=False, variance="book").fit(
        split.X, split.y
    )
    models, vectors = {"SVM": svm, "RVM": rvm}, {"SVM": svm[-1].support_, "RVM": rvm.relevance_}
    with sheet.figure("The SVM and the RVM on sinc, with their vectors ringed", 2) as axes:
        for ax, (name, kept) in zip(axes, vectors.items(), strict=True):
            ax.plot(split.X_test, models[name].predict(split.X_test), color=drawing.ORANGE)
            ax.plot(split.X, split.y, "o", color=drawing.BLUE, markersize=2)
            drawing.rings(ax, split.X[kept], split.y[kept])
            ax.set(title=f"{name}: {len(kept)} vectors", xlabel="x", ylabel="t")
    errors = [np.abs(model.predict(split.X_test) - split.y_test).max() for model in (svm, rvm)]
    _judge(
        sheet,
        "",
        Scores(errors[0], errors[1], len(vectors["SVM"]), len(vectors["RVM"])),
        published.SINC_NOISE_FREE,
        220,
    )


@PAGE.topic("Ripley's synthetic data", "RVC", "SVC")
def ripley(sheet: Sheet) -> None:
    """Two classes of two Gaussians each, with the kernel exp(−‖x − x′‖²/0.5²) and the SVM's C chosen by
    five-fold cross-validation. Tipping drew 100 of the 250 training rows once; we average ten such draws, and
    show the first."""
    data, scores = benchmark.read_split(sheet, "mass/ripley_synth", ["xs", "ys"], "yc"), []
    for seed in range(benchmark.N_SPLITS):
        rows = RandomState(seed).permutation(len(data.y))[:100]
        X, y, folds = data.X[rows], data.y[rows], StratifiedKFold(5, shuffle=True, random_state=0)
        svm = GridSearchCV(SVC(gamma=4, tol=1e-6), {"C": benchmark.COSTS}, cv=folds).fit(X, y).best_estimator_
        rvm = RVC(gamma=4).fit(X, y)
        errors = [error_percent(model, data.X_test, data.y_test) for model in (svm, rvm)]
        scores.append(Scores(errors[0], errors[1], len(svm.support_), len(rvm.relevance_)))
        if seed == 0:
            with sheet.figure("The SVM and the RVM on Ripley's data", 2) as (left, right):
                drawing.boundary(left, X, y, svm, f"SVM: {len(svm.support_)} vectors")
                drawing.boundary(right, X, y, rvm, f"RVM: {len(rvm.relevance_)} vectors")
    _judge(sheet, "", _mean(scores), published.RIPLEY, 222, percent=True)


@PAGE.topic("Regression benchmarks", "RVR", "SVR", slow=True)
def regression_benchmarks(sheet: Sheet) -> None:
    """Means over ten draws, tested on 1,000 noise-free rows. In each draw five-fold cross-validation chooses
    the width of the kernel exp(−‖x − x′‖²/r²) on standardised inputs, and the SVM's C and ε. With D inputs,
    r² is halved from 32 D down to D/8, or to the spacing of the rows. Sinc has 100 rows, with Gaussian noise
    of deviation 0.1 or uniform noise within ±0.1; its errors are RMS, and we take the printed ones to be ten
    times that. Friedman's functions have 240 rows, and mean squared errors."""
    ours = {}
    for name, his in published.REGRESSION.items():
        splits = benchmark.announced(name, benchmark.regression_splits(name))
        ours[name] = _mean(
            [benchmark.regress(split, squared=name.startswith("Friedman")) for split in splits]
        )
        _judge(sheet, name, ours[name], his, 226)
    _draw_ratios(sheet, ours, published.REGRESSION)


@PAGE.topic("One width per input", "RVR", slow=True)
def width_per_input(sheet: Sheet) -> None:
    """Friedman's first function uses only five of its ten inputs, and two of those linearly. With a width for
    each input, `gamma="learn_per_input"`, the RVM can find that out. The same ten draws; each dot is one
    draw's γ."""
    splits = list(benchmark.regression_splits("Friedman 1"))
    fits = [
        RVR(gamma="learn_per_input", variance="book").fit(s.X, s.y)
        for s in benchmark.announced("a width per input", splits)
    ]
    gammas = np.array([fit.gamma_ for fit in fits])
    with sheet.figure("The learned γ of each input") as ax:
        ax.plot(np.arange(1, 11), gammas.T, "o", color=drawing.BLUE, alpha=0.5)
        ax.set(xlabel="input", ylabel="γ", yscale="log", xticks=range(1, 11))
    error = np.mean([rms(fit, s.X_test, s.y_test) ** 2 for fit, s in zip(fits, splits, strict=True)])
    his_error, his_vectors = published.FRIEDMAN_1_PER_INPUT
    sheet.compare("RVM error", error, his_error, his_error / 4, "p. 226", LOCAL_ERROR)
    vectors = np.mean([len(fit.relevance_) for fit in fits])
    sheet.compare("RVM vectors", vectors, his_vectors, his_vectors / 3, "p. 226", LOCAL_COUNT)
    typical = np.median(gammas, axis=0)
    sheet.claim(
        "Every unused input has a smaller median γ than every used one.",
        typical[5:].max() < typical[:5].min(),
    )


@PAGE.topic("Classification benchmarks", "RVC", "SVC", slow=True)
def classification_benchmarks(sheet: Sheet) -> None:
    """Pima's one split, and means over the first ten of Rätsch's splits. In each, five-fold cross-validation
    on the training rows chooses r and the SVM's C. Titanic has only 14 distinct inputs, and our RVM treats
    identical rows as one candidate, so it cannot keep more vectors than that."""
    splits = {name: benchmark.classification_splits(sheet, name) for name in published.CLASSIFICATION}
    ours = {}
    for name, his in published.CLASSIFICATION.items():
        ours[name] = _mean([benchmark.classify(split) for split in benchmark.announced(name, splits[name])])
        _judge(sheet, name, ours[name], his, 227, percent=True)
    _draw_ratios(sheet, ours, published.CLASSIFICATION)
