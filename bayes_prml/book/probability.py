"""Section 1.2: the rules of probability, and curve fitting in their light."""

import numpy as np
from numpy.random import RandomState
from scipy.optimize import minimize
from scipy.stats import norm

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CONVEX, SAMPLED
from bayes_prml.book.published import TEN_T, TEN_X
from bayes_prml.book.samples import GRID
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.book.statements import draw_weights, monte_carlo_error, solved
from bayes_prml.core.arrays import Floats
from bayes_prml.decision import combine_posteriors, correct_priors
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor
from bayes_prml.models import bayesian, convex

PAGE = Page(
    "probability",
    "Probability",
    "Section 1.2: from two rules on a small table to a predictive distribution for the ten points.",
)
BOXES, FRUITS = ("red", "blue"), ("apple", "orange")
PRIOR = np.array([0.4, 0.6])
LIKELIHOOD = np.array([[2 / 8, 6 / 8], [3 / 4, 1 / 4]])
ALPHA, BETA = 5e-3, 11.1  # those of Figure 1.17


def _posterior() -> BayesianPolynomialRegressor:
    model = BayesianPolynomialRegressor(9, weight_precision=ALPHA, noise_precision=BETA, standardize=False)
    return model.fit(TEN_X, TEN_T)


@PAGE.topic("The sum and product rules")
def sum_and_product_rules(sheet: Sheet) -> None:
    """A red box holds 2 apples and 6 oranges, a blue one 3 apples and 1 orange; the red one is picked 4 times
    in 10. The product rule fills the table of box and fruit, and the sum rule adds up its columns."""
    sheet.equation("1.10, 1.11", r"p(X)=\sum_Y p(X,Y),\qquad p(X,Y)=p(Y\mid X)\,p(X)")
    joint = PRIOR[:, None] * LIKELIHOOD
    rows = dict(zip((*BOXES, "either"), (*joint, joint.sum(axis=0)), strict=True))
    sheet.table("Box", {box: dict(zip(FRUITS, row, strict=True)) for box, row in rows.items()})
    sheet.compare("p(apple)", joint[:, 0].sum(), 11 / 20, 1e-12, "(1.22)")


@PAGE.topic("Bayes' theorem", "decision.correct_priors", "decision.combine_posteriors")
def bayes_theorem(sheet: Sheet) -> None:
    """Seeing the fruit changes the odds on the box: the posterior is the prior times the likelihood, scaled
    to sum to one. Further fruit from the same box, each put back, multiply in the same way."""
    sheet.equation("1.12", r"p(Y\mid X)=\frac{p(X\mid Y)\,p(Y)}{p(X)}")
    at_even_odds = (LIKELIHOOD / LIKELIHOOD.sum(axis=0)).T
    apple, orange = correct_priors(at_even_odds, trained=[0.5, 0.5], actual=PRIOR)
    twice = combine_posteriors([orange, orange], prior=PRIOR)
    red = {"nothing": PRIOR[0], "an apple": apple[0], "an orange": orange[0], "two oranges": twice[0]}
    with sheet.figure("The probability of the red box after each observation") as ax:
        ax.bar_label(ax.bar(list(red), list(red.values()), width=0.6), fmt="%.3f")
        ax.set(xlabel="seen", ylabel="p(red box)", ylim=(0, 1))
    sheet.compare("p(red given an orange)", orange[0], 2 / 3, 1e-12, "(1.23)")
    sheet.compare("p(red given two oranges)", twice[0], 6 / 7, 1e-12, "fractions")


@PAGE.topic("Maximum likelihood", "PolynomialRegressor")
def maximum_likelihood(sheet: Sheet) -> None:
    """Under Gaussian noise the likeliest coefficients are those of least squares, and the likeliest variance
    is the mean squared residual. Together they give the predictive distribution (1.64), equally wide
    everywhere. The reference is a general optimiser run on the likelihood itself."""
    sheet.equation(
        "1.63",
        r"\frac1{\beta_{\mathrm{ML}}}=\frac1N\sum_{n=1}^N\big(y(x_n,\mathbf w_{\mathrm{ML}})-t_n\big)^2",
    )
    model = PolynomialRegressor(3).fit(TEN_X, TEN_T)
    design = model.design_matrix(TEN_X)

    def minus_log_likelihood(point: Floats) -> float:
        return float(-norm.logpdf(TEN_T, design @ point[1:], np.exp(-point[0] / 2)).sum())

    best = minimize(minus_log_likelihood, np.zeros(5)).x
    with sheet.figure("The cubic of maximum likelihood with its noise band") as ax:
        drawing.curve(ax, TEN_X, TEN_T, model, "M = 3", band=True)
        ax.legend()
    sheet.compare("Coefficients", model.coef_, best[1:], 0.01, "BFGS on (1.62)")
    sheet.compare("Noise precision", model.noise_precision_, np.exp(best[0]), 0.01, "BFGS on (1.62)")


@PAGE.topic("The biased variance", "PolynomialRegressor")
def biased_variance(sheet: Sheet) -> None:
    """Residuals are measured from a mean that was itself fitted to the points, so the likeliest variance is
    too small on average. Each dot averages 300 constant fits to N draws of unit variance; bars and tolerances
    are two and four standard errors."""
    sheet.equation("1.58", r"\mathbb E[\sigma^2_{\mathrm{ML}}]=\frac{N-1}N\,\sigma^2")
    random, sizes = RandomState(0), np.linspace(2, 12, 50)
    with sheet.figure("The mean estimated variance against the number of points") as ax:
        ax.plot(sizes, (sizes - 1) / sizes, color=drawing.GREEN, label="(N − 1)/N")
        ax.axhline(1, color=drawing.INK, linestyle="--", linewidth=1, label="true variance")
        for n in (2, 4, 10):
            fits = [PolynomialRegressor(0).fit(np.zeros((n, 1)), t) for t in random.normal(size=(300, n))]
            variances = np.array([1 / fit.noise_precision_ for fit in fits])
            error = variances.std(ddof=1) / np.sqrt(len(fits))
            ax.errorbar(n, variances.mean(), 2 * error, fmt="o", color=drawing.BLUE)
            sheet.compare(f"Mean variance at N = {n}", variances.mean(), (n - 1) / n, 4 * error, "(1.58)")
        ax.set(xlabel="N", ylabel="mean estimated variance")
        ax.legend(loc="lower right")


@PAGE.topic("MAP is ridge regression", "PolynomialRegressor", "models.convex.ridge")
def map_is_ridge(sheet: Sheet) -> None:
    """A Gaussian prior of precision α adds a quadratic to the negative log likelihood, so the most probable
    coefficients are those of ridge regression at λ = α/β. Here M = 9, α = 0.005 and β = 11.1."""
    sheet.equation(
        "1.67", r"\frac\beta2\sum_{n=1}^N\big(y(x_n,\mathbf w)-t_n\big)^2+\frac\alpha2\mathbf w^\top\mathbf w"
    )
    ridge = PolynomialRegressor(9, penalty=ALPHA / BETA, penalize_intercept=True).fit(TEN_X, TEN_T)
    stated = solved(convex.ridge(ridge.design_matrix(TEN_X), TEN_T, penalty=ALPHA / BETA))
    mode = _posterior().coef_
    sheet.table("Power", {j: {"posterior mode": mode[j], "ridge": ridge.coef_[j]} for j in range(10)})
    sheet.compare("Posterior mode", mode, stated.var_dict["w"].value, 1e-4, "ridge in CVXPY", CONVEX)


@PAGE.topic(
    "The predictive distribution", "BayesianPolynomialRegressor", "models.bayesian.gaussian_regression"
)
def predictive_distribution(sheet: Sheet) -> None:
    """Averaging over all coefficients, not picking one set, adds their uncertainty to the noise (Figure
    1.17). The band is the closed form. The dashed lines and the grey curves come from NUTS on the PyMC
    statement of the same prior and likelihood; tolerances are five Monte Carlo errors."""
    sheet.equation(
        "1.71, 1.72",
        r"""s^2(x)=\beta^{-1}+\boldsymbol\phi(x)^\top\mathbf S\,\boldsymbol\phi(x),\qquad
        \mathbf S^{-1}=\alpha\mathbf I+\beta\sum_{n=1}^N\boldsymbol\phi(x_n)\boldsymbol\phi(x_n)^\top""",
    )
    model = _posterior()
    statement = bayesian.gaussian_regression(
        model.design_matrix(TEN_X), TEN_T, weight_precision=ALPHA, noise_precision=BETA
    )
    weights = draw_weights(sheet, statement)
    curves = weights @ model.design_matrix(GRID).T
    sampled_mean, curve_std = curves.mean(axis=(0, 1)), curves.std(axis=(0, 1))
    sampled_std = np.sqrt(curve_std**2 + 1 / BETA)
    with sheet.figure("The closed-form predictive band over the one sampled by NUTS") as ax:
        ax.plot(GRID, curves[0, ::50].T, color="0.75", linewidth=0.5)
        drawing.curve(ax, TEN_X, TEN_T, model, "M = 9", band=True)
        lines = ax.plot(GRID, sampled_mean[:, None] + sampled_std[:, None] * [-1, 0, 1], "k--", linewidth=0.8)
        lines[0].set_label("NUTS")
        ax.legend(loc="lower left")
    mean, std = model.predict(GRID, return_std=True)
    error = monte_carlo_error(weights)
    sheet.compare("Predictive mean", mean, sampled_mean, 5 * error * curve_std, "NUTS")
    sheet.compare("Predictive deviation", std, sampled_std, 5 * error * curve_std**2 / (2**0.5 * std), "NUTS")
    rows = {
        GRID[i, 0]: {"mean": mean[i], "deviation": std[i], "by NUTS": sampled_std[i]} for i in (0, 100, 200)
    }
    sheet.table("x", rows, {"by NUTS": SAMPLED})
