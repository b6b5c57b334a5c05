"""Section 1.3: choosing the degree."""

from functools import cache

import numpy as np
from scipy.stats import multivariate_normal, norm
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

from bayes_prml.book.kinds import SAMPLED
from bayes_prml.book.samples import noisy_sine, rms
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.book.statements import arviz_loo
from bayes_prml.core.arrays import Floats
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor

PAGE = Page(
    "model-selection",
    "Model selection",
    "Section 1.3: several ways to choose a polynomial's degree from the same 40 noisy points of the sine.",
)
X, T = noisy_sine(40)
DEGREES = range(10)


@cache
def _held_out_rms(n_folds: int) -> Floats:
    folds = KFold(n_folds, shuffle=True, random_state=0)
    errors = [cross_val_predict(PolynomialRegressor(degree), X, T, cv=folds) - T for degree in DEGREES]
    return np.asarray(np.sqrt(np.mean(np.square(errors), axis=1)))


def _penalised_likelihoods() -> dict[str, Floats]:
    fits = [PolynomialRegressor(degree).fit(X, T) for degree in DEGREES]
    fit = np.array([norm.logpdf(T, *model.predict(X, return_std=True)).sum() for model in fits])
    n_parameters = np.array(DEGREES) + 2  # the coefficients and the noise
    return {"log likelihood": fit, "AIC": fit - n_parameters, "BIC": fit - n_parameters / 2 * np.log(len(T))}


@PAGE.topic("Cross-validation", "PolynomialRegressor")
def cross_validation(sheet: Sheet) -> None:
    """Each of S folds is predicted by a fit to the others, so every point serves for both training and
    testing, at the price of S fits per candidate. Leave-one-out is S = N. For least squares its residuals
    also follow from one fit, through the diagonal of the hat matrix, which is the reference here."""
    sheet.equation("leave-one-out", r"t_n-y_{\setminus n}(x_n)=\frac{t_n-y(x_n)}{1-H_{nn}}")
    fits = [PolynomialRegressor(degree).fit(X, T) for degree in DEGREES]
    with sheet.figure("Cross-validated and true error against the degree") as ax:
        ax.plot(_held_out_rms(5), "o-", label="5-fold")
        ax.plot(_held_out_rms(len(T)), "o-", label="leave-one-out")
        ax.plot([rms(fit, *noisy_sine(2000, seed=1)) for fit in fits], "o-", label="2,000 new points")
        ax.set(xlabel="degree M", ylabel="RMS error", xticks=DEGREES)
        ax.legend()
    leverages = [np.sum(np.linalg.qr(fit.design_matrix(X))[0] ** 2, axis=1) for fit in fits]
    residuals = np.array([T - fit.predict(X) for fit in fits]) / (1 - np.array(leverages))
    shortcut = np.sqrt(np.mean(residuals**2, axis=1))
    sheet.compare("Leave-one-out RMS", _held_out_rms(len(T)), shortcut, 1e-8, "hat matrix")


@PAGE.topic("AIC, BIC and the evidence", "PolynomialRegressor", "BayesianPolynomialRegressor")
def information_criteria(sheet: Sheet) -> None:
    """These need one fit per candidate. AIC and BIC charge the best log likelihood for each of the P
    parameters. The evidence averages the likelihood over the prior, and so charges only for freedom that the
    prior really allows. Ours prefers smooth curves, which makes surplus degrees cheap."""
    sheet.equation(
        "1.73, 4.139",
        r"""\mathrm{AIC}=\ln p(\mathcal D\mid\mathbf w_{\mathrm{ML}})-P,\qquad
        \mathrm{BIC}=\ln p(\mathcal D\mid\mathbf w_{\mathrm{ML}})-\frac P2\ln N""",
    )
    model = BayesianPolynomialRegressor().fit(X, T)
    scores = _penalised_likelihoods() | {"log evidence": model.log_evidences_[: len(DEGREES)]}
    with sheet.figure("Log likelihood, AIC, BIC and log evidence against the degree") as ax:
        for name, values in scores.items():
            ax.plot(values, "o-", label=name)
        ax.set(xlabel="degree M", ylabel="nats (higher is better)", xticks=DEGREES)
        ax.legend()
    design = model.design_matrix(X)
    covariance = np.eye(len(T)) / model.noise_precision_ + design @ design.T / model.weight_precision_
    dense = multivariate_normal(cov=covariance).logpdf(T - model.y_offset_)
    sheet.compare("Highest log evidence", model.log_evidence_, dense, 1e-8, "the Gaussian (3.77)")
    sheet.claim(
        "The likelihood alone picks the highest degree.", scores["log likelihood"].argmax() == DEGREES[-1]
    )
    sheet.claim("BIC picks no higher a degree than AIC.", scores["BIC"].argmax() <= scores["AIC"].argmax())


@PAGE.topic("Side by side, with ArviZ's LOO", "BayesianPolynomialRegressor", "checks.draw_posterior")
def criteria_side_by_side(sheet: Sheet) -> None:
    """ArviZ estimates the leave-one-out log predictive density from the posterior draws of a single fit, by
    importance sampling. That gets rough where single rows have much influence, as at high degrees. The exact
    value is a ratio of evidences with and without each row; the two are compared at the degree that the
    evidence picks. RMS errors should be low, and the other scores high."""
    fits = [BayesianPolynomialRegressor(degree).fit(X, T) for degree in DEGREES]
    scores = {
        "5-fold RMS": _held_out_rms(5),
        "leave-one-out RMS": _held_out_rms(len(T)),
        **{name: _penalised_likelihoods()[name] for name in ("AIC", "BIC")},
        "log evidence": np.array([fit.log_evidence_ for fit in fits]),
        "exact LOO": np.array([_exact_loo(fit) for fit in fits]),
        "ArviZ LOO": np.array([arviz_loo(fit, X, T) for fit in fits]),
    }
    rows = {degree: {name: values[degree] for name, values in scores.items()} for degree in DEGREES}
    sheet.table("Degree", rows, {"ArviZ LOO": SAMPLED}, form=".3f")
    picks = {name: int(np.argmin(v) if "RMS" in name else np.argmax(v)) for name, v in scores.items()}
    sheet.text("The best degrees: " + "; ".join(f"{name}, {pick}" for name, pick in picks.items()) + ".")
    best = picks["log evidence"]
    sheet.compare("ArviZ's LOO", scores["ArviZ LOO"][best], scores["exact LOO"][best], 0.5, "exact", SAMPLED)
    sheet.claim("Every criterion rules out the degrees below 3.", min(picks.values()) >= 3)


def _exact_loo(model: BayesianPolynomialRegressor) -> float:
    """Sum ln p(tₙ | the other rows), with the basis, the offset and both precisions held fixed."""
    design, t, total = model.design_matrix(X), T - model.y_offset_, 0.0
    covariance = np.eye(len(t)) / model.noise_precision_ + design @ design.T / model.weight_precision_
    for rest, _ in LeaveOneOut().split(t):
        others = multivariate_normal(cov=covariance[np.ix_(rest, rest)]).logpdf(t[rest])
        total += model.log_evidence_ - others
    return total
