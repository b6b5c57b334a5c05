"""Section 7.1: the support vector machine."""

from itertools import pairwise

import numpy as np
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import log_loss

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CONVEX, CONVEX_COUNT
from bayes_prml.book.samples import blobs, error_percent, growing, overlapping, path
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.book.statements import solved
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.svm.nu import NuSVC, NuSVR, OneClassSVM
from bayes_prml.estimators.svm.platt import PlattScaling
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.models import convex

PAGE = Page(
    "svm",
    "The support vector machine",
    """Section 7.1, on generated data: 40 rows that a line separates, and 200 that overlap, with 4,000 more
    for testing. Figures ring the support vectors and dash the edges of the margin.""",
)
X, T = overlapping(200)
TEST = overlapping(4000, seed=1)
TIGHT = 1e-8
COUNTS = dict.fromkeys(["vectors", "misclassified", "test error, %", "at the bound"], CONVEX_COUNT)


def _hard_margin() -> tuple[Floats, Ints, SVC]:
    rows, which = blobs(40, [(-1, -1), (1, 1)], 0.5)
    return rows, 2 * which - 1, SVC(C=np.inf, kernel="linear", tol=TIGHT).fit(rows, 2 * which - 1)


def _multipliers(model: SVC, n_rows: int) -> Floats:
    a = np.zeros(n_rows)
    a[model.support_] = np.abs(model.dual_coef_[0])
    return a


@PAGE.topic("Functional and geometric margin", "SVC")
def margins(sheet: Sheet) -> None:
    """The functional margin t y(x) says how firmly a row is classified, but grows when w and b are merely
    rescaled. Divided by ‖w‖ it is a distance. The SVM uses up the free scale by setting the least functional
    margin to 1, so the widest geometric margin is the shortest w. The reference tries 100,000 directions for
    the widest gap."""
    sheet.equation(
        "7.2", r"\text{distance}_n=\frac{t_n\,(\mathbf w^\top\mathbf x_n+b)}{\lVert\mathbf w\rVert}"
    )
    rows, t, model = _hard_margin()
    with sheet.figure("The widest margin between two separable classes") as ax:
        drawing.boundary(ax, rows, t, model, "hard margin")
        ax.set_aspect("equal")
    table = {}
    for scale in (1, 10):
        w, b = scale * model.coef_[0], scale * model.intercept_[0]
        least = np.min(t * (rows @ w + b))
        table[scale] = {"functional margin": least, "geometric margin": least / np.linalg.norm(w)}
    sheet.table("w and b times", table, CONVEX)
    angles = np.linspace(0, 2 * np.pi, 100_000)
    along = rows @ np.array([np.cos(angles), np.sin(angles)])
    widest = np.max(along[t > 0].min(axis=0) - along[t < 0].max(axis=0)) / 2
    sheet.compare("Margin, 1/‖w‖", model.margin_, widest, 1e-4, "search over directions", CONVEX)


@PAGE.topic("Primal and dual", "SVC", "models.convex.hard_margin_primal", "models.convex.hard_margin_dual")
def primal_and_dual(sheet: Sheet) -> None:
    """The primal minimises ½‖w‖² with every functional margin at least 1. Give each constraint a Lagrange
    multiplier and eliminate w and b: what is left, the dual, sees the rows only through inner products. The
    two optima are equal. Our solver works on the dual; CVXPY solves both."""
    sheet.equation(
        "7.10",
        r"""\max_{\mathbf a\ge0,\ \mathbf a^\top\mathbf t=0}\ \sum_n a_n
        -\frac12\sum_n\sum_m a_na_mt_nt_m\,k(\mathbf x_n,\mathbf x_m)""",
    )
    rows, t, model = _hard_margin()
    primal = solved(convex.hard_margin_primal(rows, t))
    dual = solved(convex.hard_margin_dual(rows @ rows.T, t))
    for name, problem in {"primal": primal, "dual": dual}.items():
        sheet.compare(
            f"Optimum, against the {name}", model.dual_objective_, problem.value, 1e-6, "CVXPY", CONVEX
        )
    sheet.compare("w = Σ a t x", model.coef_[0], primal.var_dict["w"].value, 1e-4, "CVXPY's primal")
    prices = convex.constraint(primal, "margin").dual_value
    sheet.compare("Multipliers a", _multipliers(model, len(t)), prices, 1e-4, "CVXPY's primal")


@PAGE.topic("The KKT conditions", "SVC")
def kkt_conditions(sheet: Sheet) -> None:
    """At the optimum a row outside the margin has a = 0, one inside has a = C, and only one exactly on it can
    lie in between. So every row falls on the step in the figure, and those with a = 0 can be thrown away. The
    bias is averaged over the rows strictly between the bounds. Here C = 1 and the kernel is exp(−‖x −
    x′‖²)."""
    sheet.equation("7.25, 7.28", r"a_n\big(t_ny(\mathbf x_n)-1+\xi_n\big)=0,\qquad(C-a_n)\,\xi_n=0")
    model = SVC(C=1, gamma=1, tol=TIGHT).fit(X, T)
    a, y = _multipliers(model, len(T)), model.decision_function(X)
    with sheet.figure("Each row's multiplier against its functional margin") as ax:
        ax.plot([min(T * y), 1, 1, max(T * y)], [1, 1, 0, 0], color="0.8", linewidth=4)
        ax.plot(T * y, a, "o", markersize=3)
        ax.set(xlabel="functional margin t y(x)", ylabel="multiplier a")
    residuals = {
        "Violation of 0 ≤ a ≤ C": (np.maximum(0, np.maximum(-a, a - 1)), "(7.33)"),
        "Σ a t": (a @ T, "(7.34)"),
        "Violation of t y ≥ 1 − ξ": (np.maximum(0, 1 - model.slack_ - T * y), "(7.24)"),
        "a (t y − 1 + ξ)": (a * (T * y - 1 + model.slack_), "(7.25)"),
        "(C − a) ξ": ((1 - a) * model.slack_, "(7.28)"),
    }
    for name, (values, source) in residuals.items():
        sheet.compare(name, values, 0, 1e-6, source, CONVEX)
    alone = SVC(C=1, gamma=1, tol=TIGHT).fit(X[model.support_], T[model.support_])
    sheet.compare("y(x) from the support vectors alone", alone.decision_function(X), y, 1e-5, "all rows")


@PAGE.topic("SMO's progress", "SVC", "models.convex.soft_margin_dual")
def smo_progress(sheet: Sheet) -> None:
    """Sequential minimal optimisation moves two multipliers at a time, the fewest that can keep Σ a t = 0, to
    their exact best. The dual can only rise, the primal is always above it, and the gap bounds the distance
    left. Each point is a fit stopped by `max_iter`, at C = 10."""
    fits = path(SVC(C=10, gamma=1, tol=1e-6), X, T, growing(100_000))
    dual, gap = np.array([(fit.dual_objective_, fit.duality_gap_) for fit in fits.values()]).T
    last = list(fits.values())[-1]
    with sheet.figure("The primal and dual objectives, and their gap, against SMO's steps", 2) as (
        left,
        right,
    ):
        left.semilogx(list(fits), dual + gap, "o-", label="primal")
        left.semilogx(list(fits), dual, "o-", label="dual")
        left.set(xlabel="steps", ylabel="objective")
        left.legend()
        right.loglog(list(fits), gap, "o-", color=drawing.INK)
        right.set(xlabel="steps", ylabel="duality gap")
    best = solved(convex.soft_margin_dual(last.kernel_matrix(X, X), T, C=10)).value
    sheet.compare("Final dual objective", dual[-1], best, 1e-6 * best, "CVXPY", CONVEX)
    sheet.claim("The dual never falls.", np.all(np.diff(dual) > -1e-9 * best))
    sheet.claim(
        "The optimum always lies between dual and primal.",
        np.all(np.abs(dual + gap / 2 - best) <= gap / 2 + 1e-6 * best),
    )


@PAGE.topic("The soft margin as C varies", "SVC")
def soft_margin(sheet: Sheet) -> None:
    """Where classes overlap, each row may fall short of the margin by a slack ξ, at a price of C per unit. A
    small C buys a wide margin and a smooth boundary; a large one bends the boundary round single rows."""
    sheet.equation("7.21", r"\min_{\mathbf w,b,\boldsymbol\xi}\ C\sum_n\xi_n+\frac12\lVert\mathbf w\rVert^2")
    fits = {C: SVC(C=C, gamma=1, tol=TIGHT).fit(X, T) for C in (0.1, 1, 10, 100, 1000)}
    with sheet.figure("Boundaries and margins at three values of C", 3) as axes:
        for ax, C in zip(axes, (0.1, 10, 1000), strict=True):
            drawing.boundary(ax, X, T, fits[C], f"C = {C}")
    rows = {
        C: {
            "margin": fit.margin_,
            "Σ ξ": fit.slack_.sum(),
            "misclassified": np.sum(fit.predict(X) != T),
            "vectors": len(fit.support_),
            "test error, %": error_percent(fit, *TEST),
        }
        for C, fit in fits.items()
    }
    sheet.table("C", rows, COUNTS | {"margin": CONVEX, "Σ ξ": CONVEX})
    falling = all(a[key] > b[key] for a, b in pairwise(rows.values()) for key in ("margin", "Σ ξ"))
    sheet.claim("The margin and the total slack both shrink as C grows.", falling)
    sheet.claim(
        "The total slack bounds the training errors.",
        all(r["Σ ξ"] >= r["misclassified"] for r in rows.values()),
    )


@PAGE.topic("The ν machines", "NuSVC", "NuSVR", "OneClassSVM")
def nu_machines(sheet: Sheet) -> None:
    """C has no meaning of its own, but a share of the rows has. The ν-SVM bounds each multiplier by 1/N and asks
    that they sum to ν. So at most a share ν of the rows can be at the bound, as every margin error is, and at
    least that share must be support vectors. The same argument holds for the rows outside the tube of
    ν-regression (7.70), and for those outside the boundary that a one-class SVM draws round its data."""
    sheet.equation("7.39 to 7.41", r"0\le a_n\le\frac1N,\qquad\sum_na_nt_n=0,\qquad\sum_na_n\ge\nu")
    shares, amounts = np.arange(4, 10) / 10, np.sin(X[:, 0]) + T
    machines = {"classes": (NuSVC, T), "regression": (NuSVR, amounts), "one class": (OneClassSVM, T)}
    rows: dict[float, dict[str, float]] = {nu: {} for nu in shares}
    with sheet.figure("The shares of errors and of support vectors lie on either side of ν", 3) as axes:
        for ax, (name, (kind, targets)) in zip(axes, machines.items(), strict=True):
            fits = [kind(nu=nu, gamma=1, tol=TIGHT).fit(X, targets) for nu in shares]
            errors = np.array([np.sum(fit.slack_ > 1e-6) for fit in fits])
            vectors = np.array([len(fit.support_) for fit in fits])
            ax.plot(shares, vectors / len(T), "o-", label="support vectors")
            ax.plot(shares, shares, "--", color="0.5", linewidth=1, label="ν")
            ax.plot(shares, errors / len(T), "s-", label="errors")
            ax.set(title=name, xlabel="ν", ylim=(0.2, 1))
            for nu, low, high in zip(shares, errors, vectors, strict=True):
                rows[nu] |= {f"{name}: errors": low, f"{name}: vectors": high}
            bound = np.round(shares * len(T))
            sheet.claim(
                f"For {name}, errors ≤ νN ≤ support vectors.", np.all((errors <= bound) & (bound <= vectors))
            )
        axes[0].set_ylabel("share of the rows")
        axes[0].legend()
    sheet.table("ν", rows, CONVEX_COUNT)
    model = NuSVC(nu=0.5, gamma=1, tol=TIGHT).fit(X, T)
    stated = solved(convex.nu_svc_dual(model.kernel_matrix(X, X), T, nu=0.5)).value
    optimum = -((model.C_ * model.margin_) ** -2) / 2
    sheet.compare(
        "The optimum of (7.38) at ν = 0.5, times N²", optimum, stated, -1e-6 * stated, "CVXPY", CONVEX
    )


@PAGE.topic("Kernels", "SVC")
def kernels(sheet: Sheet) -> None:
    """A kernel is an inner product in a space of features that need never be built. The quadratic one is
    small enough to build anyway: a linear SVM on its six features must give the same function. All fits have
    C = 10."""
    sheet.equation("7.13", r"y(\mathbf x)=\sum_n a_nt_n\,k(\mathbf x,\mathbf x_n)+b")
    fits = {
        "linear": SVC(C=10, kernel="linear", tol=TIGHT).fit(X, T),
        "cubic": SVC(C=10, kernel="poly", degree=3, gamma=0.5, coef0=1, tol=TIGHT).fit(X, T),
        "Gaussian": SVC(C=10, gamma=0.5, tol=TIGHT).fit(X, T),
    }
    with sheet.figure("Boundaries of a linear, a cubic and a Gaussian kernel", 3) as axes:
        for ax, (name, fit) in zip(axes, fits.items(), strict=True):
            drawing.boundary(ax, X, T, fit, name)
    rows = {
        name: {"vectors": len(f.support_), "test error, %": error_percent(f, *TEST)}
        for name, f in fits.items()
    }
    sheet.table("Kernel", rows, CONVEX_COUNT)
    features = np.column_stack([np.ones(len(X)), 2**0.5 * X, X**2, 2**0.5 * X.prod(axis=1)])
    implicit = SVC(C=10, kernel="poly", degree=2, gamma=1, coef0=1, tol=TIGHT).fit(X, T).decision_function(X)
    explicit = SVC(C=10, kernel="linear", tol=TIGHT).fit(features, T).decision_function(features)
    sheet.compare("y(x) with the kernel (1 + xᵀx′)²", implicit, explicit, 1e-4, "the features (7.42)")


@PAGE.topic("Hinge and logistic loss", "SVC", "models.convex.hinge_loss", "models.convex.logistic_loss")
def hinge_and_logistic(sheet: Sheet) -> None:
    """With the slacks eliminated, the SVM is a penalised loss like logistic regression (Figure 7.5). The
    hinge is exactly flat past 1, so rows there have no pull on the solution; the logistic loss never quite
    lets go. Both are fitted with the same Gaussian kernel and C = 10."""
    sheet.equation(
        "7.44, 7.47",
        r"""\sum_n[1-t_ny_n]_++\lambda\lVert\mathbf w\rVert^2,\qquad
        \sum_n\ln(1+e^{-t_ny_n})+\lambda\lVert\mathbf w\rVert^2,\qquad\lambda=\frac1{2C}""",
    )
    model = SVC(C=10, gamma=0.5, tol=TIGHT).fit(X, T)
    features = convex.kernel_features(model.kernel_matrix(X, X))
    hinge, logistic = (solved(loss(features, T, C=10)) for loss in (convex.hinge_loss, convex.logistic_loss))
    y = features @ logistic.var_dict["w"].value + logistic.var_dict["b"].value
    pulls = {"hinge": _multipliers(model, len(T)) / 10, "logistic": expit(-T * y)}
    z = np.linspace(-2, 3, 501)
    with sheet.figure("The losses, and how hard each row pulls on the solution", 2) as (left, right):
        left.plot(z, np.maximum(0, 1 - z), label="hinge")
        left.plot(z, np.logaddexp(0, -z) / np.log(2), label="logistic ÷ ln 2")
        left.plot(z, z < 0, color=drawing.INK, linewidth=1, label="misclassification")
        left.set(xlabel="t y(x)", ylabel="loss")
        left.legend()
        for name, pull in pulls.items():
            right.plot(np.sort(pull)[::-1], label=name)
        right.set(xlabel="rows, strongest first", ylabel="pull, a / C")
        right.legend()
    sheet.compare(
        "The SVM's optimum", model.dual_objective_, hinge.value, 1e-6 * hinge.value, "hinge in CVXPY", CONVEX
    )
    sheet.claim("Most rows have no pull at all under the hinge.", np.mean(pulls["hinge"] == 0) > 0.5)
    sheet.claim("The two agree on over 95% of the rows.", np.mean(np.sign(y) == model.predict(X)) > 0.95)


@PAGE.topic("Platt scaling", "PlattScaling", "SVC")
def platt_scaling(sheet: Sheet) -> None:
    """An SVM's output is no probability, but a sigmoid of it can be fitted afterwards. It must be fitted to
    rows that the SVM has not seen, since its own rows sit conveniently beyond the margin. A flexible SVM (γ =
    10, C = 100) shows what ignoring this costs. No sigmoid mends its over-fitted scores, but one claims far
    more certainty than the other."""
    sheet.equation("7.43", r"p(t=1\mid\mathbf x)=\sigma\big(A\,y(\mathbf x)+B\big)")
    svm, everything = SVC(C=100, gamma=10, tol=TIGHT), np.arange(len(T))
    fits = {
        "held-out rows": PlattScaling(svm).fit(X, T),
        "training rows": PlattScaling(svm, cv=[(everything, everything)]).fit(X, T),
    }
    rows = {}
    with sheet.figure("Reliability on the test rows of the two sigmoids") as ax:
        ax.plot([0.02, 0.98], [0.02, 0.98], "--", color="0.6", linewidth=1)
        for name, fit in fits.items():
            p = fit.predict_proba(TEST[0])[:, 1]
            ax.plot(*calibration_curve(TEST[1], p, n_bins=10, strategy="quantile")[::-1], "o-", label=name)
            rows[name] = {"A": fit.slope_, "B": fit.offset_, "test log loss": log_loss(TEST[1], p)}
        ax.set(xscale="logit", yscale="logit", xlabel="predicted probability", ylabel="observed rate")
        for axis, ticks in (
            (ax.xaxis, [0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999]),
            (ax.yaxis, [0.1, 0.5, 0.9]),
        ):
            axis.set_ticks(ticks, [str(tick) for tick in ticks])
        ax.minorticks_off()
        ax.legend(title="sigmoid fitted to")
    sheet.table("Fitted to", rows, CONVEX)
    held_out, training = (row["test log loss"] for row in rows.values())
    sheet.claim("Held-out rows give the lower test log loss.", held_out < training)
