"""Where the relevance vector machine's approximations show."""

import numpy as np
from numpy.random import RandomState
from scipy.special import expit

from bayes_prml.book import drawing
from bayes_prml.book.benchmark import friedman
from bayes_prml.book.kinds import CONVEX_COUNT, LOCAL, LOCAL_COUNT, SAMPLED_LOCAL
from bayes_prml.book.rvm import T, X, book_rvr, kept_basis
from bayes_prml.book.samples import noisy_sine, overlapping, rms
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.book.statements import draw_weights
from bayes_prml.cautions import quietly
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.models import bayesian

PAGE = Page(
    "rvm-limits",
    "The RVM's strengths and weaknesses",
    """What its approximations cost and what its sparsity gains, with the data and kernels of [its
    page](rvm.md) unless others are named. The other usual complaint, slow training, is measured in [the
    manual](../docs/performance.md).""",
)


@PAGE.topic("Laplace against NUTS", "RVC", "models.bayesian.bernoulli_classifier", "checks.sample_statement")
def laplace_against_nuts(sheet: Sheet) -> None:
    """The classifier replaces its posterior by a Gaussian with the same mode and curvature. NUTS samples the
    true posterior at the same precisions. A logistic likelihood falls steeply on one side of the mode and
    gently on the other, which a Gaussian cannot follow; the question is how much of that reaches the
    probabilities."""
    sheet.equation(
        "7.113",
        r"\boldsymbol\Sigma=(\boldsymbol\Phi^\top\mathbf B\boldsymbol\Phi+\mathbf A)^{-1},"
        r"\qquad B_{nn}=y_n(1-y_n)",
    )
    rows, t = overlapping(200)
    model = RVC(gamma=1).fit(rows, t)
    (design, alpha), kept = kept_basis(model, rows), np.isfinite(model.alpha_)
    statement = bayesian.bernoulli_classifier(design, (t > 0).astype(int), weight_precision=alpha)
    w = draw_weights(sheet, statement).reshape(-1, len(alpha))
    mode, deviation = (
        np.append(model.intercept_, model.dual_coef_)[kept],
        np.sqrt(np.diag(model.sigma_))[kept],
    )
    shift, ratio = (w.mean(axis=0) - mode) / deviation, w.std(axis=0) / deviation
    ours, sampled = model.predict_proba(rows)[:, 1], expit(design @ w.T).mean(axis=1)
    with sheet.figure("The weights and the probabilities, by Laplace and by NUTS", 2) as (left, right):
        position = np.arange(len(mode))
        left.errorbar(position - 0.12, np.zeros(len(mode)), 1, fmt="o", label="Laplace")
        left.errorbar(position + 0.12, shift, ratio, fmt="o", label="NUTS")
        left.set(xlabel="weight", ylabel="mean ± deviation, in Laplace's units", xticks=position)
        left.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        right.axhline(0, color="0.6", linewidth=1)
        right.plot(sampled, ours - sampled, "o", markersize=3)
        right.set(xlabel="probability by NUTS", ylabel="Laplace's, less NUTS's")
    measures = {
        "shift of a mean, in deviations": np.abs(shift).max(),
        "ratio of NUTS's deviation to Laplace's": ratio.max(),
        "change in a probability": np.max(np.abs(ours - sampled)),
    }
    sheet.table("", {name: {"largest": value} for name, value in measures.items()}, SAMPLED_LOCAL, ".2f")
    sheet.claim(
        "Both choose the same class for over 95% of the rows.",
        np.mean((ours > 0.5) == (sampled > 0.5)) > 0.95,
    )


@PAGE.topic("Error bars far from the data", "RVR")
def shrinking_error_bars(sheet: Sheet) -> None:
    """Far from every relevance vector all kernels vanish, and the weights' uncertainty with them. So the
    book's model is surest where it knows least. `variance="augmented"` makes the deviation grow away from the
    data instead, and leaves the mean as it is."""
    sheet.equation(
        "7.91",
        r"\sigma^2(\mathbf x)=\beta^{-1}"
        r"+\boldsymbol\phi(\mathbf x)^\top\boldsymbol\Sigma\,\boldsymbol\phi(\mathbf x)",
    )
    wide, rows = np.linspace(-1, 2, 301)[:, None], {}
    with sheet.figure("The book's and the augmented band, inside and outside the data", 2) as axes:
        for ax, variance in zip(axes, ("book", "augmented"), strict=True):
            mean, std = book_rvr(variance=variance).fit(X, T).predict(wide, return_std=True)
            ax.fill_between(wide[:, 0], mean - 2 * std, mean + 2 * std, color=drawing.ORANGE, alpha=0.2, lw=0)
            ax.plot(X, T, "o", markersize=2.5)
            ax.plot(wide, mean, color=drawing.ORANGE)
            ax.set(title=f"{variance}, ±2 deviations", xlabel="x", ylabel="t", ylim=(-2.4, 2.4))
            rows[variance] = {
                "mean deviation on the data": std[100:201].mean(),
                "deviation at x = 2": std[-1],
            }
    sheet.table("Variance", rows, LOCAL)
    near, far = rows["book"].values()
    sheet.claim("The book's deviation is smaller far away than on the data.", far < near)
    sheet.claim(
        "The augmented one is at least 0.8 of the targets' far away.",
        rows["augmented"]["deviation at x = 2"] >= 0.8 * T.std(),
    )


@PAGE.topic("The evidence and the kernel's width", "RVR")
def evidence_and_width(sheet: Sheet) -> None:
    """The evidence integrates out the weights but not their N precisions, which are fitted. Narrow kernels
    let each precision answer to one row's noise, so the evidence can rise while predictions get worse. That
    is why `gamma="learn"` does not simply maximise it. The effect needs sparse data, so this uses 240 rows of
    Friedman's first function, in ten inputs."""
    split = friedman(1, RandomState(0)).standardised()
    gammas, train, test = np.geomspace(0.003, 0.3, 9), split[:2], split[2:]
    with quietly():  # The narrowest kernels memorise the rows, which is what this shows.
        fits = [RVR(gamma=gamma, variance="book").fit(*train) for gamma in gammas]
    evidence, errors = np.array([(fit.log_evidence_, rms(fit, *test)) for fit in fits]).T
    with sheet.figure("Evidence, test error and vectors against γ", 3) as axes:
        curves = {"log evidence": evidence, "test RMS": errors, "vectors": [len(f.relevance_) for f in fits]}
        for ax, (name, values) in zip(axes, curves.items(), strict=True):
            ax.semilogx(gammas, values, "o-")
            ax.set(xlabel="γ (larger is narrower)", ylabel=name)
    rows = {
        "highest evidence": {"test RMS": errors[evidence.argmax()]},
        '`gamma="learn"`': {"test RMS": rms(RVR(gamma="learn", variance="book").fit(*train), *test)},
        "lowest test error on the grid": {"test RMS": errors.min()},
    }
    sheet.table("Width of", rows, LOCAL)
    sheet.claim(
        "The evidence favours a narrower kernel than the test error does.",
        evidence.argmax() > errors.argmin(),
    )


@PAGE.topic("Local maxima", "RVR")
def local_maxima(sheet: Sheet) -> None:
    """The SVM's problem is convex; the RVM's is not. On ten samples of the sine, with the narrower kernel γ =
    100, the two solvers start from opposite ends and need not meet. The figure shows how far apart they
    stop."""
    test, solvers = noisy_sine(2000, seed=100), ("sequential", "reestimate")
    fits = [[book_rvr(gamma=100, solver=s).fit(*noisy_sine(50, seed)) for seed in range(10)] for s in solvers]
    evidence = np.array([[fit.log_evidence_ for fit in row] for row in fits])
    errors = np.array([[rms(fit, *test) for fit in row] for row in fits])
    with sheet.figure("The difference between the solvers' evidences on ten samples") as ax:
        ax.bar(range(10), evidence[0] - evidence[1])
        ax.axhline(0, color=drawing.INK, linewidth=0.8)
        ax.set(xlabel="sample", ylabel="log evidence, sequential less loop", xticks=range(10))
    rows = {
        s: {"mean log evidence": evidence[i].mean(), "mean test RMS": errors[i].mean()}
        for i, s in enumerate(solvers)
    }
    sheet.table("Solver", rows, LOCAL)
    sheet.claim("On some sample they end over 0.1 nats apart.", np.ptp(evidence, axis=0).max() > 0.1)
    sheet.claim(
        "Their mean test errors are within 5% of each other.",
        np.ptp(errors.mean(axis=1)) < 0.05 * errors.mean(),
    )


@PAGE.topic("Sparsity as the data grow", "RVC", "SVC")
def sparsity_with_size(sheet: Sheet) -> None:
    """Every misclassified row is a support vector, so with overlapping classes an SVM grows in proportion to
    its data. The RVM keeps what the shape of the posterior needs. The cost of a prediction follows these
    counts."""
    sizes, rows = (100, 200, 400, 800, 1600), {}
    for n in sizes:
        sample = overlapping(n)
        rvm, svm = RVC(gamma=1).fit(*sample), SVC(gamma=1, tol=1e-6).fit(*sample)
        rows[n] = {"RVM": len(rvm.relevance_), "SVM": len(svm.support_)}
    with sheet.figure("Vectors kept against the number of rows") as ax:
        for name in ("RVM", "SVM"):
            ax.plot(sizes, [row[name] for row in rows.values()], "o-", label=name)
        ax.set(xlabel="rows", ylabel="vectors")
        ax.legend()
    sheet.table("Rows", rows, {"RVM": LOCAL_COUNT, "SVM": CONVEX_COUNT})
    growth = {name: rows[sizes[-1]][name] / rows[sizes[0]][name] for name in ("RVM", "SVM")}
    sheet.claim("The RVM grows by a smaller factor than the SVM.", growth["RVM"] < growth["SVM"])
