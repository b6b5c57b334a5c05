"""The posterior that a fitted Bayesian estimator states, in the one form that all of its checks read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_prml.checks.bayesian import likelihoods
from bayes_prml.checks.bayesian.bases import BIAS, Bases
from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.data import OtherData, Training, blocks, triangle
from bayes_prml.core.arrays import Floats, Ints


@dataclass(frozen=True)
class FittedPosterior:
    """The posterior N(mean, covariance) over M unpruned weights, of a model with K outputs, on N rows."""

    likelihood: Likelihood
    design: Floats  # (N, M)
    alpha: Floats  # (M,)
    mean: Floats
    covariance: Floats
    names: list[str]
    owner: Ints  # (M,) the output that each weight feeds
    source: Ints  # (M,) the row or column behind each basis, or BIAS; for a polynomial, the term
    # The size of the offsets that cancel in the intercept, whose rounding the outputs inherit.
    cancelled: float
    n_outputs: int = 1
    shared_precision: bool = False
    learned_alpha: bool = True

    def outputs(self, w: Floats, at: Rows = slice(None)) -> Floats:
        """Return Φw, shape (..., rows, K), for weights of shape (..., M)."""
        feeds = [self.owner == k for k in range(self.n_outputs)]
        return np.stack([w[..., mine] @ self.design[at][:, mine].T for mine in feeds], axis=-1)

    def linearise(self, w: Floats) -> tuple[Floats, Floats]:
        """Return the likelihood's U and r near the weights w."""
        return self.likelihood.linearise(self.outputs(w))

    def linear_triangle(self, U: Floats, targets: Floats, design: Floats, owner: Ints) -> Floats:
        """Return the QR triangle of a linearised model's [Φ t], which has K rows for each row of data."""
        width = len(owner) + 1
        return triangle(
            np.dstack([U[at][:, :, owner] * design[at, None, :], targets[at]]).reshape(-1, width)
            for at in blocks(len(design), width * self.n_outputs)
        )

    @cached_property
    def compressed(self) -> tuple[Floats, Floats, Floats]:
        """A regression's design, targets and weights on at most M + 1 rows, with the same likelihood."""
        R = triangle(
            np.sqrt(self.likelihood.weights[at, None])
            * np.column_stack([self.design[at], self.likelihood.t[at]])
            for at in blocks(len(self.likelihood.t), len(self.mean) + 1)
        )
        return share_rows(R, self.likelihood.weights.sum())


def share_rows(R: Floats, total_weight: float) -> tuple[Floats, Floats, Floats]:
    """Turn the triangle of [Φ t] into weighted rows that count for as many as the original ones."""
    share = total_weight / len(R)
    return R[:, :-1] / np.sqrt(share), R[:, -1] / np.sqrt(share), np.full(len(R), share)


def polynomial_posterior(data: Training) -> FittedPosterior:
    """Read a BayesianPolynomialRegressor."""
    model, size = data.model, len(data.model.powers_)
    form = "p{1}({0})" if model.standardize else "{0}^{1}"
    terms = [zip(data.input_names, powers, strict=True) for powers in model.powers_]
    return FittedPosterior(
        likelihoods.named("gaussian", data),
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
    likelihood, alpha = likelihoods.named(model.record_.likelihood, bases.data), np.atleast_2d(model.alpha_)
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
    )
