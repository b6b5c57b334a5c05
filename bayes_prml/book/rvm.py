"""Section 7.2: the relevance vector machine."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss

from bayes_prml.book import drawing
from bayes_prml.book.benchmark import friedman
from bayes_prml.book.kinds import CONVEX, CONVEX_COUNT, LOCAL, LOCAL_COUNT
from bayes_prml.book.samples import (
    GRID,
    blobs,
    error_percent,
    growing,
    noisy_sine,
    overlapping,
    path,
    rms,
    sine,
)
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.core.arrays import Floats
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR

PAGE = Page(
    "rvm",
    "The relevance vector machine",
    """Section 7.2. Regression uses 50 noisy points of the sine and the kernel exp(−20 (x − x′)²);
    classification the overlapping classes of [the SVM's page](svm.md). Figures ring the vectors that a model
    keeps.""",
)
X, T = noisy_sine(50)
GAMMA = 20.0


def book_rvr(**options: Any) -> RVR:
    """The book's model, which does not centre the targets."""
    return RVR(**{"gamma": GAMMA, "center_y": False, "variance": "book", **options})


def kept_basis(model: RVR | RVC, X: Floats) -> tuple[Floats, Floats]:
    """Return the unpruned basis functions at the rows X, and their precisions."""
    design = np.column_stack([np.ones(len(X)), model.kernel_matrix(X, model.relevance_vectors_)])
    kept = np.isfinite(model.alpha_)
    return design[:, kept], model.alpha_[kept]


@PAGE.topic("Posterior, evidence and prediction", "RVR")
def posterior_and_evidence(sheet: Sheet) -> None:
    """The RVM is Bayesian linear regression with a kernel on every row and a precision α for each weight.
    Given the precisions all is Gaussian: the posterior, the evidence and the prediction. The references write
    these out with dense matrices."""
    sheet.equation(
        "7.82, 7.83",
        r"""\mathbf m=\beta\,\boldsymbol\Sigma\boldsymbol\Phi^\top\mathbf t,\qquad
        \boldsymbol\Sigma=(\mathrm{diag}\,\boldsymbol\alpha+\beta\,\boldsymbol\Phi^\top\boldsymbol\Phi)^{-1}""",
    )
    model = book_rvr().fit(X, T)
    (design, alpha), beta, at = kept_basis(model, X), model.noise_precision_, kept_basis(model, GRID)[0]
    sigma = np.linalg.inv(np.diag(alpha) + beta * design.T @ design)
    marginal = multivariate_normal(cov=np.eye(len(T)) / beta + design / alpha @ design.T)
    mean, std = model.predict(GRID, return_std=True)
    sheet.compare("Log evidence", model.log_evidence_, marginal.logpdf(T), 1e-8, "(7.85)", LOCAL)
    sheet.compare("Predictive mean", mean, beta * at @ sigma @ design.T @ T, 1e-8, "(7.90)")
    sheet.compare("Predictive variance", std**2, 1 / beta + np.sum(at @ sigma * at, axis=1), 1e-8, "(7.91)")


@PAGE.topic("Precisions diverge and bases are pruned", "RVR")
def diverging_precisions(sheet: Sheet) -> None:
    """The book's loop alternates the posterior with new precisions. Most of them run off to infinity, which
    pins their weights at zero and removes their kernels. Each line follows one row's α, through fits stopped
    by `max_iter`, until it is pruned; the coloured ones survive."""
    sheet.equation(
        "7.87, 7.88",
        r"""\alpha_i\leftarrow\frac{\gamma_i}{m_i^2},\qquad
        \beta^{-1}\leftarrow\frac{\lVert\mathbf t-\boldsymbol\Phi\mathbf m\rVert^2}{N-\sum_i\gamma_i},\qquad
        \gamma_i=1-\alpha_i\Sigma_{ii}""",
    )
    fits = path(book_rvr(solver="reestimate"), X, T, growing(20_000))
    alphas, last = np.full((len(fits), len(T)), np.nan), list(fits.values())[-1]
    for row, fit in zip(alphas, fits.values(), strict=True):
        row[fit.relevance_] = fit.alpha_[1:]
    with sheet.figure("Every precision, and the kernels left, against the sweeps", 2) as (left, right):
        left.loglog(list(fits), alphas, color="0.7", linewidth=0.6)
        left.loglog(list(fits), alphas[:, last.relevance_])
        left.set(xlabel="sweeps", ylabel="precision α")
        right.semilogx(list(fits), np.isfinite(alphas).sum(axis=1), "o-", color=drawing.INK)
        right.set(xlabel="sweeps", ylabel="kernels left", ylim=(0, None))
    sheet.table("", {"at the end": {"vectors": len(last.relevance_)}}, LOCAL_COUNT)
    sheet.claim(
        "The loop converges with under a fifth of the rows.",
        last.converged_ and len(last.relevance_) < len(T) / 5,
    )


@PAGE.topic("The two solvers' paths", "RVR")
def solver_paths(sheet: Sheet) -> None:
    """The loop starts with every kernel and sheds them. The sequential solver starts with none, and uses the
    fact that one precision's best value has a closed form, infinite unless the kernel's quality q exceeds its
    overlap s with the rest. One of its rounds makes many such moves, and a small problem needs only one
    round; so this uses 240 rows of Friedman's first function, with γ = 0.02."""
    sheet.equation("7.101", r"\alpha_i=\frac{s_i^2}{q_i^2-s_i}\ \text{ if }q_i^2>s_i,\ \text{ else }\infty")
    split, rows, lengths = friedman(1, RandomState(0)).standardised(), {}, []
    with sheet.figure("Evidence and kernels against the iterations of each solver", 2) as (left, right):
        for solver in ("reestimate", "sequential"):
            fits = path(
                RVR(gamma=0.02, solver=solver, variance="book"), split.X, split.y, growing(20_000, 25)
            )
            left.semilogx(list(fits), [fit.log_evidence_ for fit in fits.values()], "o-", label=solver)
            right.semilogx(list(fits), [len(fit.relevance_) for fit in fits.values()], "o-")
            last = list(fits.values())[-1]
            rows[solver] = {"log evidence": last.log_evidence_, "vectors": len(last.relevance_)}
            lengths.append(last.n_iter_ if last.converged_ else np.inf)
        left.set(xlabel="sweeps or rounds", ylabel="log evidence")
        left.legend()
        right.set(xlabel="sweeps or rounds", ylabel="kernels", ylim=(0, None))
    sheet.table("Solver", rows, {"log evidence": LOCAL, "vectors": LOCAL_COUNT})
    sheet.claim("Both converge, the sequential solver in fewer iterations.", lengths[1] < lengths[0] < np.inf)


@PAGE.topic("Regression beside the SVM", "RVR", "SVR")
def regression_beside_svm(sheet: Sheet) -> None:
    """With the same kernel, the SVM keeps every row on or outside its tube, and needs C and ε to be set (here
    1 and 0.2). The RVM finds the noise level itself and gives error bars (Figures 7.8 and 7.9)."""
    rvm, svm = book_rvr().fit(X, T), SVR(gamma=GAMMA, C=1, epsilon=0.2, tol=1e-8).fit(X, T)
    vectors = {"RVM": rvm.relevance_, "SVM": svm.support_}
    with sheet.figure("The RVM with its band and the SVM with its tube", 2) as axes:
        drawing.curve(axes[0], X, T, rvm, "RVM, ±1 deviation", band=True)
        drawing.curve(axes[1], X, T, svm, "SVM, ±ε")
        axes[1].plot(
            GRID, svm.predict(GRID)[:, None] + [-0.2, 0.2], "--", color=drawing.ORANGE, linewidth=0.8
        )
        for ax, kept in zip(axes, vectors.values(), strict=True):
            drawing.rings(ax, X[kept], T[kept])
    rows = {
        name: {"vectors": len(vectors[name]), "RMS from the sine": rms(model, GRID, sine(GRID))}
        for name, model in {"RVM": rvm, "SVM": svm}.items()
    }
    sheet.table(
        "Model",
        rows,
        {"RVM: vectors": LOCAL_COUNT, "SVM: vectors": CONVEX_COUNT, "RVM": LOCAL, "SVM": CONVEX},
    )
    sheet.compare("Noise deviation", rvm.noise_precision_**-0.5, 0.3, 0.09, "truth, 3 standard errors", LOCAL)
    sheet.claim("The RVM keeps under a third as many vectors.", 3 * len(rvm.relevance_) < len(svm.support_))


@PAGE.topic("Classification beside the SVM", "RVC", "SVC", "PlattScaling")
def classification_beside_svm(sheet: Sheet) -> None:
    """A sigmoid on the same model gives a classifier. Its posterior is no longer Gaussian, so a Gaussian at
    the mode stands in for it. Support vectors crowd the boundary; relevance vectors tend to lie away from it
    (Figure 7.12). The SVM has C = 1, and its probabilities come from Platt scaling."""
    sheet.equation(
        "7.108", r"p(t=1\mid\mathbf x,\mathbf w)=\sigma\big(\mathbf w^\top\boldsymbol\phi(\mathbf x)\big)"
    )
    train, test = overlapping(200), overlapping(4000, seed=1)
    rvm, platt = RVC(gamma=1).fit(*train), PlattScaling(SVC(gamma=1, tol=1e-8)).fit(*train)
    svm = platt.estimator_
    with sheet.figure("Boundaries and vectors of the RVM and the SVM", 2) as (left, right):
        drawing.boundary(left, *train, rvm, "RVM; dashes at logits of ±1")
        drawing.boundary(right, *train, svm, "SVM; dashes at the margin")
    rows = {"RVM": _scores(rvm, len(rvm.relevance_), *test), "SVM": _scores(platt, len(svm.support_), *test)}
    kinds = {
        "RVM: test log loss": LOCAL,
        "SVM: test log loss": CONVEX,
        "RVM": LOCAL_COUNT,
        "SVM": CONVEX_COUNT,
    }
    sheet.table("Model", rows, kinds)
    sheet.compare(
        "Test error, %", rows["RVM"]["test error, %"], rows["SVM"]["test error, %"], 1.5, "the SVM", None
    )
    sheet.claim("The RVM keeps under a fifth as many vectors.", 5 * len(rvm.relevance_) < len(svm.support_))


@PAGE.topic("Softmax for several classes", "RVC")
def softmax_classes(sheet: Sheet) -> None:
    """With a set of weights for each class, the RVM models all classes jointly, where the SVM needs votes
    among pairs. The shading mixes the classes' colours by their probabilities. The 150 rows come from three
    Gaussians, so the true posterior is known."""
    sheet.equation(
        "7.121",
        r"y_k(\mathbf x)=\frac{\exp a_k}{\sum_j\exp a_j},"
        r"\qquad a_k=\mathbf w_k^\top\boldsymbol\phi(\mathbf x)",
    )
    centres = np.array([(-1.0, 0.0), (1.0, 0.0), (0.0, 1.5)])
    (rows, labels), test = blobs(150, centres, 0.6), blobs(3000, centres, 0.6, seed=1)
    fits = {name: RVC(gamma=0.5, multi_class=name).fit(rows, labels) for name in ("softmax", "ovr")}
    with sheet.figure("The softmax RVM's probabilities for three classes") as ax:
        drawing.shade_classes(ax, rows, fits["softmax"])
        drawing.classes(ax, rows, labels)
        drawing.rings(ax, *fits["softmax"].relevance_vectors_.T)
    table = {name: _scores(fit, len(fit.relevance_), *test) for name, fit in fits.items()}
    sheet.table(
        "`multi_class`", table, {"vectors": LOCAL_COUNT, "test error, %": LOCAL_COUNT, "test log loss": LOCAL}
    )
    densities = np.column_stack([multivariate_normal(centre, 0.6**2).pdf(test[0]) for centre in centres])
    best = log_loss(test[1], densities / densities.sum(axis=1, keepdims=True))
    sheet.compare("Softmax log loss", table["softmax"]["test log loss"], best, 0.1, "true posterior", None)


def _scores(model: Any, n_vectors: int, X: Floats, labels: Any) -> dict[str, float]:
    return {
        "vectors": n_vectors,
        "test error, %": error_percent(model, X, labels),
        "test log loss": log_loss(labels, model.predict_proba(X)),
    }
