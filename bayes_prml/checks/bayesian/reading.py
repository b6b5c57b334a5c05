"""Reads the posterior that a fitted estimator states."""

from functools import partial

import numpy as np

from bayes_prml.checks.bayesian import families
from bayes_prml.checks.bayesian.bases import BIAS, Bases
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.data import OtherData, Training


def polynomial_posterior(data: Training) -> FittedPosterior:
    """Read a BayesianPolynomialRegressor."""
    model, size = data.model, len(data.model.powers_)
    form = "p{1}({0})" if model.standardize else "{0}^{1}"
    terms = [zip(data.input_names, powers, strict=True) for powers in model.powers_]
    return FittedPosterior(
        families.stated(data),
        model.design_matrix(data.inputs()),
        alpha=np.full(size, model.weight_precision_),
        mean=model.design_coef_,
        covariance=model.design_sigma_,
        names=[
            " ".join(form.format(*factor) for factor in term if factor[1]) or "constant" for term in terms
        ],
        owner=np.zeros(size, dtype=np.intp),
        source=np.arange(size),
        cancelled=abs(model.y_offset_),
        shared_precision=True,
        learned_alpha=model.weight_precision is None,
    )


def sparse_posterior(bases: Bases) -> FittedPosterior:
    """Read an RVM or a sparse linear model."""
    model = bases.data.model
    likelihood, alpha = families.stated(bases.data), np.atleast_2d(model.alpha_)
    sources = np.r_[BIAS, bases.kept] if model.fit_intercept else bases.kept
    if alpha.shape[1] != len(sources):
        raise OtherData("alpha_ does not have one entry for each function that the model keeps.")
    active = np.isfinite(alpha)
    stored = active | (sources == BIAS)
    if model.sigma_.shape != (stored.sum(),) * 2 or not np.all(alpha > 0):
        raise OtherData("alpha_ is not positive, or does not fit the shape of sigma_.")
    owner, basis = np.nonzero(active)
    names = ["bias" if source == BIAS else bases.name(source) for source in sources[basis]]
    if len(alpha) > 1:
        names = [f"{model.classes_[k]}: {name}" for k, name in zip(owner, names, strict=True)]
    return FittedPosterior(
        likelihood,
        bases.columns(sources[basis]),
        alpha=alpha[active],
        mean=bases.all_weights()[active],
        covariance=model.sigma_[np.ix_(active[stored], active[stored])],
        names=names,
        owner=owner,
        source=sources[basis],
        cancelled=abs(likelihood.offset) + float((np.abs(bases.weights) @ np.abs(bases.means)).max()),
        n_outputs=len(alpha),
        elsewhere=partial(bases.elsewhere, sources[basis]),
    )
