"""What a pruned basis gains once the model is refitted with it, which can be far less than (7.97) predicts."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_prml.checks.bayesian.density import find_peak
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.core.arrays import Floats


def with_basis(posterior: FittedPosterior, column: Floats, owner: int, alpha: float) -> FittedPosterior:
    """Return the model with one more weight, which starts at 0. It is good only for finding a mode."""
    place = int(np.searchsorted(posterior.owner, owner))
    return replace(
        posterior,
        design=np.insert(posterior.design, place, column, axis=1),
        alpha=np.insert(posterior.alpha, place, alpha),
        mean=np.insert(posterior.mean, place, 0.0),
        owner=np.insert(posterior.owner, place, owner),
    )


def quick_log_evidence(posterior: FittedPosterior) -> float:
    """Return Laplace's evidence without PyMC, which would take a second for each of hundreds of bases."""
    peak = find_peak(_LogPosterior(posterior), posterior.mean)
    return peak.log_evidence + float(np.log(posterior.alpha / (2 * np.pi)).sum()) / 2


@dataclass(frozen=True)
class _LogPosterior:
    """The log likelihood, and the log prior without its normaliser."""

    model: FittedPosterior

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        model = self.model
        with np.errstate(all="ignore"):  # A step that overflows is taken back.
            value = model.likelihood.log_likelihood(model.outputs(x)).sum() - model.alpha @ x**2 / 2
            slopes = np.einsum("njk,nj->nk", *model.linearise(x))
            return float(value), np.sum(model.design * slopes[:, model.owner], axis=0) - model.alpha * x

    def curvature(self, x: Floats, axes: Floats) -> Floats:
        model, hessian = self.model, np.diag(self.model.alpha)
        for part in model.linearise(x)[0].transpose(1, 0, 2):
            scaled = part[:, model.owner] * model.design
            hessian += scaled.T @ scaled
        return axes.T @ hessian @ axes
