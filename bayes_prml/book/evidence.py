"""Sections 1.3 and 3.5: the evidence beside full Bayes and cross-validation, on a real table."""

from itertools import product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold

from bayes_prml.book.kinds import LOCAL, SAMPLED, SAMPLED_LOCAL
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.checks.bayesian.tied import full_bayes, tied_posterior
from bayes_prml.checks.data import read_training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.rvm.term_table import tied_names

PAGE = Page(
    "evidence",
    "Evidence, full Bayes and cross-validation",
    "Sections 1.3 and 3.5: three ways to decide how flexible a model may be, on real data.",
)
INPUTS, N_ROWS = ["age", "bmi", "bp"], 80
_GRID = np.arange(-8.0, 3.0, 2.0)


@PAGE.topic("Three ways to set the precisions", "RVR", "models.bayesian.TiedHyperprior")
def three_ways(sheet: Sheet) -> None:
    """An additive model with tied precisions predicts the progress of diabetes from the age, body mass and blood
    pressure of 80 patients, and is tested on the other 362; the data are those of Efron et al. (2004). Each input has a
    line, a smooth curve and steps, and each
    such term has one precision. The evidence takes the most probable precisions, in one fit. Full Bayes averages over
    them, here by NUTS. Cross-validation can afford only one precision for each kind of term, on a grid, and fits five
    times at each point. All three use the same functions and the same noise, and no held-out rows scale their bands."""
    sheet.equation(
        "3.74, 3.75",
        r"""p(t\mid\mathbf t)=\int p(t\mid\mathbf t,\boldsymbol\alpha)\,p(\boldsymbol\alpha\mid\mathbf t)\,
        \mathrm d\boldsymbol\alpha\simeq p(t\mid\mathbf t,\hat{\boldsymbol\alpha})""",
    )
    inputs, targets = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X, y, rng = inputs[INPUTS], targets.to_numpy(), np.random.default_rng(0)
    model = RVR(precisions="tied", kernel=None).fit(X[:N_ROWS], y[:N_ROWS])
    data, functions, beta = (
        read_training(model, X[:N_ROWS], y[:N_ROWS], None),
        model.term_functions_,
        model.noise_precision_,
    )
    posterior, t = tied_posterior(data), y - model.y_offset_
    run, sampled, logs = full_bayes(data, posterior, rng, 500)
    kinds = [term.kind for term in functions.terms]
    validated, n_fits = _cross_validated(
        posterior.design, t[:N_ROWS], posterior.alpha, posterior.source, kinds, beta
    )
    draws = {
        "evidence": rng.multivariate_normal(posterior.mean, posterior.covariance, 2000, method="cholesky"),
        "full Bayes": sampled.reshape(-1, len(posterior.mean)),
        "cross-validation": rng.multivariate_normal(*validated, 2000, method="cholesky"),
    }

    def curves(w: Floats, rows: Floats) -> Floats:
        return np.asarray(w[:, :1] + w[:, 1:] @ functions.of_terms(functions.derived.values(rows)))

    along = np.tile(X[:N_ROWS].median().to_numpy(), (60, 1))
    along[:, 1] = np.linspace(X["bmi"][:N_ROWS].min(), X["bmi"][:N_ROWS].max(), 60)
    with sheet.figure(
        "The effect of body mass with its 95% band, and the posterior of each term's prior deviation", 2
    ) as (left, right):
        for name, w in draws.items():
            low, middle, high = np.quantile(curves(w, along), [0.025, 0.5, 0.975], axis=0) + model.y_offset_
            colour = left.plot(along[:, 1], middle, label=name)[0].get_color()
            left.plot(along[:, 1], np.c_[low, high], ":", color=colour)
        left.set(xlabel="body mass index", ylabel="progress")
        left.legend()
        places, ends = np.arange(len(kinds)), np.exp(np.quantile(logs, [0.025, 0.975], axis=(0, 1)) / 2)
        right.hlines(places, *ends, color="C1", label="full Bayes, 95%")
        right.plot(
            [posterior.alpha[posterior.source == k][0] ** -0.5 for k in places], places, "o", label="evidence"
        )
        right.set_yticks(places, [name for name, _ in tied_names(functions, model.input_names)], size="small")
        right.set(xscale="log", xlabel="prior deviation, 1/√α", ylim=(len(kinds) + 1.2, -0.5))
        right.legend(loc="lower center", ncols=2)

    tested = {name: curves(w, X[N_ROWS:].to_numpy()) for name, w in draws.items()}
    scores = {
        name: {
            "RMS error": float(np.sqrt(np.mean((each.mean(axis=0) - t[N_ROWS:]) ** 2))),
            "log density": float(
                np.mean(logsumexp(norm.logpdf(t[N_ROWS:], each, beta**-0.5), axis=0)) - np.log(len(each))
            ),
            "curve's deviation": float(each.std(axis=0).mean()),
        }
        for name, each in tested.items()
    }
    sheet.table(
        "Method",
        scores,
        {"RMS error": SAMPLED, "log density": SAMPLED, "curve's deviation": LOCAL},
        form=".2f",
    )
    sheet.text(
        f"The evidence took {model.n_iter_} steps of one fit, cross-validation {n_fits:,} fits, and NUTS 2,000 draws."
    )
    ours, full = scores["evidence"], scores["full Bayes"]
    sheet.compare(
        "The evidence's RMS error", ours["RMS error"], full["RMS error"], 1.0, "full Bayes", SAMPLED_LOCAL
    )
    sheet.claim("NUTS mixed, with R-hat under 1.05.", run.r_hat < 1.05)
    sheet.claim(
        "The evidence's band is narrower than that of full Bayes, by less than a quarter.",
        0.75 < ours["curve's deviation"] / full["curve's deviation"] < 1,
    )


def _cross_validated(
    design: Floats, t: Floats, alpha: Floats, terms: Ints, kinds: list[str], beta: float
) -> tuple[tuple[Floats, Floats], int]:
    """Return the posterior under the precisions with the least five-fold error, and the number of fits."""
    distinct, folds = sorted({*kinds}), list(KFold(5).split(t))
    kind = np.array([*map(distinct.index, kinds), -1])[terms]

    def solved(logs: tuple[float, ...], rows: Ints) -> tuple[Floats, Floats]:
        precisions = np.where(kind < 0, alpha, beta * np.exp(-np.array(logs))[kind])
        covariance = np.linalg.inv(np.diag(precisions) + beta * design[rows].T @ design[rows])
        return beta * covariance @ design[rows].T @ t[rows], (covariance + covariance.T) / 2

    def error(logs: tuple[float, ...]) -> float:
        return sum(
            float(np.sum((design[test] @ solved(logs, train)[0] - t[test]) ** 2)) for train, test in folds
        )

    grid = list(product(_GRID.tolist(), repeat=len(distinct)))
    return solved(min(grid, key=error), np.arange(len(t))), 5 * len(grid)
