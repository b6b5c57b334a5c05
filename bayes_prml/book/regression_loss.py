"""Section 1.5.5: decisions about a number."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.special import softmax
from scipy.stats import expon

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CONVEX
from bayes_prml.book.samples import GRID, NOISE, noisy_sine, rms, sine
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor
from bayes_prml.estimators.svm.svr import SVR

PAGE = Page(
    "regression-loss",
    "Decision theory for regression",
    "Section 1.5.5: which single number to predict, and how much of the loss no model can remove.",
)


@PAGE.topic("The conditional mean and median", "PolynomialRegressor", "SVR")
def mean_and_median(sheet: Sheet) -> None:
    """Squared loss is least at the mean of p(t given x), absolute loss at its median. They part when the
    noise is skewed: here it is exponential, with mean 1 and median ln 2, on 2,000 points of the sine. Least
    squares should find the first, and an SVM with no tube (ε = 0), whose loss is absolute, the second.
    Tolerances are four standard errors, which for both is 1/√N."""
    sheet.equation("1.89", r"y(\mathbf x)=\int t\,p(t\mid\mathbf x)\,dt=\mathbb E[t\mid\mathbf x]")
    X = np.linspace(0, 1, 2000)[:, None]
    t = sine(X) + RandomState(0).exponential(size=len(X))
    squared, absolute = PolynomialRegressor(5).fit(X, t), SVR(epsilon=0, gamma=10).fit(X, t)
    fits: dict[str, tuple[Any, float, str]] = {
        "squared": (squared, expon.mean(), "mean"),
        "absolute": (absolute, expon.median(), "median"),
    }
    with sheet.figure("Fits under squared and absolute loss, with the true mean and median") as ax:
        ax.plot(X, t, ".", color="0.8", markersize=2)
        for loss, (model, height, name) in fits.items():
            (line,) = ax.plot(GRID, model.predict(GRID), label=f"{loss} loss")
            ax.plot(
                GRID, sine(GRID) + height, "--", color=line.get_color(), linewidth=1, label=f"true {name}"
            )
            ours = np.mean(model.predict(GRID) - sine(GRID))
            sheet.compare(
                f"Height above the sine, {loss} loss", ours, height, 4 / len(t) ** 0.5, name, CONVEX
            )
        ax.set(xlabel="x", ylabel="t", ylim=(-1.2, 3.5))
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


@PAGE.topic("The noise term of the expected loss", "PolynomialRegressor")
def noise_term(sheet: Sheet) -> None:
    """The expected squared loss is the model's distance from the conditional mean, plus the variance of t
    about that mean. Only the first depends on the model. The polynomials are fitted to 40 points and their
    loss measured on 50,000; tolerances are four standard errors."""
    sheet.equation(
        "1.90",
        r"""\mathbb E[L]=\int\big(y(\mathbf x)-\mathbb E[t\mid\mathbf x]\big)^2p(\mathbf x)\,d\mathbf x
        +\int\mathrm{var}[t\mid\mathbf x]\,p(\mathbf x)\,d\mathbf x""",
    )
    X, t = noisy_sine(50_000, seed=1)
    predictions = np.array([PolynomialRegressor(m).fit(*noisy_sine(40)).predict(X) for m in range(10)])
    distance, losses = np.mean((predictions - sine(X)) ** 2, axis=1), (predictions - t) ** 2
    with sheet.figure("The measured loss of each degree over its two parts") as ax:
        ax.bar(range(10), NOISE**2, color="0.8", label="noise")
        ax.bar(range(10), distance, bottom=NOISE**2, label="distance from the mean")
        ax.plot(losses.mean(axis=1), "o", color=drawing.ORANGE, label="measured loss")
        ax.set(xlabel="degree M", ylabel="squared loss", xticks=range(10))
        ax.legend()
    for m in (0, 3, 9):
        tolerance = 4 * losses[m].std() / len(t) ** 0.5
        sheet.compare(f"Loss at M = {m}", losses[m].mean(), distance[m] + NOISE**2, tolerance, "(1.90)")


@PAGE.topic("Three approaches to regression", "BayesianPolynomialRegressor", "SVR")
def three_ways_to_regress(sheet: Sheet) -> None:
    """As with classes, one can learn the joint density, the conditional one, or only a function. On the same
    100 points: a Gaussian of deviation 0.04 in x on every point, whose conditional mean is a weighted
    average; the Bayesian polynomial; and an SVM."""
    X, t = noisy_sine(100)
    posterior, svm = BayesianPolynomialRegressor().fit(X, t), SVR(gamma=10).fit(X, t)
    shares = softmax(-((GRID - X.T) ** 2) / (2 * 0.04**2), axis=1)
    with sheet.figure("A joint density, a conditional density and a function for the same points", 3) as axes:
        levels = np.linspace(-1.7, 1.7, 80)
        across, up = (
            np.exp(-((GRID - X.T) ** 2) / (2 * 0.04**2)),
            np.exp(-((levels[:, None] - t) ** 2) / 0.08),
        )
        axes[0].contourf(GRID[:, 0], levels, up @ across.T, levels=8, cmap="Blues")
        axes[0].plot(GRID, shares @ t, color=drawing.ORANGE)
        axes[0].set(title="p(x, t)", xlabel="x", ylabel="t")
        drawing.curve(axes[1], X, t, posterior, "p(t given x)", band=True)
        drawing.curve(axes[2], X, t, svm, "y(x)")
    errors = {
        "joint density": float(np.sqrt(np.mean((shares @ t - sine(GRID)) ** 2))),
        "conditional density": rms(posterior, GRID, sine(GRID)),
        "function": rms(svm, GRID, sine(GRID)),
    }
    sheet.table(
        "Learned", {name: {"RMS from the sine": e} for name, e in errors.items()}, {"function": CONVEX}
    )
    sheet.claim("Each comes closer to the sine than half the noise.", max(errors.values()) < NOISE / 2)
