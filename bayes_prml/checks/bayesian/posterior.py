"""The posterior of a fitted Bayesian estimator, in the one form that all of its checks read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_prml.checks.bayesian.likelihood import Likelihood, Rows
from bayes_prml.checks.data import blocks, triangle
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
    elsewhere: Callable[[Floats], Floats] | None = None  # the design at other rows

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
