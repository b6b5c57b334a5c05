"""What a fitted Bayesian estimator claims, in the one form that all of its checks read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax

from bayes_prml.checks.data import OtherData, Training, blocks, triangle
from bayes_prml.core.arrays import Floats, Ints

Family = Literal["gaussian", "bernoulli", "softmax", "ovr"]
BIAS = -1
# Keeps 1/√p finite. A probability this small adds nothing to a curvature.
_LEAST_PROBABILITY = 1e-20


@dataclass(frozen=True)
class FittedPosterior:
    """The posterior N(mean, covariance) over M unpruned weights, of a model with K outputs, on N rows."""

    family: Family
    design: Floats  # (N, M)
    t: NDArray[Any]  # y less the offset, or positions in classes_
    weights: Floats  # (N,)
    alpha: Floats  # (M,)
    mean: Floats
    covariance: Floats
    names: list[str]
    owner: Ints  # (M,) the output that each weight feeds
    source: Ints  # (M,) the row that each basis sits on, or BIAS; for a polynomial, the term
    n_outputs: int = 1
    beta: float = 1.0
    offset: float = 0.0
    shared_precision: bool = False
    learned_alpha: bool = True
    learned_beta: bool = False

    def outputs(self, w: Floats, at: Ints | slice = slice(None)) -> Floats:
        """Return Φw, shape (..., rows, K), for weights of shape (..., M)."""
        feeds = [self.owner == k for k in range(self.n_outputs)]
        return np.stack([w[..., mine] @ self.design[at][:, mine].T for mine in feeds], axis=-1)

    def log_probabilities(self, outputs: Floats) -> Floats:
        """Return the log probability of each class; one-against-rest probabilities are normalised."""
        if self.family == "bernoulli":
            return np.asarray(log_expit(outputs * [-1, 1]))
        return np.asarray(log_softmax(log_expit(outputs) if self.family == "ovr" else outputs, axis=-1))

    def log_likelihood(self, outputs: Floats, at: Ints | slice = slice(None)) -> Floats:
        """Return each row's weighted log likelihood, shape (..., rows)."""
        target = self._targets[at]
        if self.family == "gaussian":
            terms = (np.log(self.beta / (2 * np.pi)) - self.beta * (target - outputs) ** 2) / 2
        elif self.family == "softmax":
            terms = target * log_softmax(outputs, axis=-1)
        else:
            terms = log_expit((2 * target - 1) * outputs)
        return np.asarray(self.weights[at] * terms.sum(axis=-1))

    def linearise(self, w: Floats) -> tuple[Floats, Floats]:
        """Return U (N, K, K) and r (N, K): near w, row n's log likelihood is −½‖rₙ − UₙΔaₙ‖² plus a constant.

        UᵀU is the B of (7.111), and r carries the linearised targets (7.117).
        """
        a, root = self.outputs(w), np.sqrt(self.weights)[:, None]
        identity = np.eye(self.n_outputs)
        if self.family == "gaussian":
            return np.sqrt(self.beta) * root[..., None], np.sqrt(self.beta) * root * (self._targets - a)
        if self.family == "softmax":
            p = np.exp(log_softmax(a, axis=1))
            spread, mixing = np.sqrt(np.maximum(p, _LEAST_PROBABILITY)), identity - p[:, None, :]
        else:
            p, mixing = np.exp(log_expit(a)), identity[None]
            spread = np.sqrt(np.maximum(p * np.exp(log_expit(-a)), _LEAST_PROBABILITY))
        return (root * spread)[..., None] * mixing, root * (self._targets - p) / spread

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
            np.sqrt(self.weights[at, None]) * np.column_stack([self.design[at], self.t[at]])
            for at in blocks(len(self.t), len(self.mean) + 1)
        )
        return share_rows(R, self.weights.sum())

    @cached_property
    def _targets(self) -> Floats:
        if self.n_outputs == 1:
            return self.t[:, None].astype(float)
        return np.asarray(np.eye(self.n_outputs)[self.t])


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
        "gaussian",
        model.design_matrix(data.inputs()),
        data.y - model.y_offset_,
        data.weights,
        alpha=np.full(size, model.weight_precision_),
        mean=model.design_coef_,
        covariance=model.design_sigma_,
        names=[
            " ".join(form.format(*factor) for factor in term if factor[1]) or "constant" for term in terms
        ],
        owner=np.zeros(size, dtype=np.intp),
        source=np.arange(size),
        beta=model.noise_precision_,
        offset=model.y_offset_,
        shared_precision=True,
        learned_alpha=model.weight_precision is None,
        learned_beta=model.noise_precision is None,
    )


def sparse_posterior(data: Training) -> FittedPosterior:
    """Read an RVR or RVC."""
    model = data.model
    data.require_vectors(model.relevance_, model.relevance_vectors_)
    alpha, values = np.atleast_2d(model.alpha_), all_weights(model)
    sources = np.r_[BIAS, model.relevance_] if model.fit_intercept else np.asarray(model.relevance_)
    active = np.isfinite(alpha)
    stored = active | (sources == BIAS)
    if model.sigma_.shape != (stored.sum(),) * 2 or not np.all(alpha > 0):
        raise OtherData("alpha_ is not positive, or does not fit the shape of sigma_.")
    owner, basis = np.nonzero(active)
    names = ["bias" if row == BIAS else f"row {row}" for row in sources[basis]]
    family: Family = "bernoulli" if hasattr(model, "classes_") else "gaussian"
    if len(alpha) > 1:
        family = model.multi_class
        names = [f"{model.classes_[k]}: {name}" for k, name in zip(owner, names, strict=True)]
    offset = getattr(model, "y_offset_", 0)
    return FittedPosterior(
        family,
        basis_columns(data, sources[basis]),
        data.y - offset,
        data.weights,
        alpha=alpha[active],
        mean=values[active],
        covariance=model.sigma_[np.ix_(active[stored], active[stored])],
        names=names,
        owner=owner,
        source=sources[basis],
        n_outputs=len(alpha),
        beta=getattr(model, "noise_precision_", 1.0),
        offset=offset,
        learned_beta=family == "gaussian" and model.noise_precision is None,
    )


def all_weights(model: Any) -> Floats:
    """Return an RVM's weights in the layout of `alpha_`, shape (K, columns)."""
    bias = np.atleast_1d(model.intercept_) - getattr(model, "y_offset_", 0.0)
    weights = np.atleast_2d(model.dual_coef_)
    return np.column_stack([bias, weights]) if model.fit_intercept else weights


def basis_columns(data: Training, sources: Ints) -> Floats:
    """Return an RVM's basis functions at the training rows, shape (N, len(sources))."""
    columns = np.ones((len(data.rows), len(sources)))
    columns[:, sources != BIAS] = data.kernel(data.rows, sources[sources != BIAS])
    return columns
