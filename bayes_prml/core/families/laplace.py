"""The Laplace approximation of section 7.2.3, for any likelihood with a concave log density."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.base import Family, RowDesign
from bayes_prml.core.solvers.factors import sparsity_and_quality
from bayes_prml.core.solvers.newton import Point, laplace_posterior
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.candidates import Probes
from bayes_prml.core.terms.products import weighted_gram


class _AtRows:
    """The family's notes on the rows. A trial step that is refused never needs their slopes."""

    def __init__(self, family: "LaplaceFamily", fitted: Any) -> None:
        self._slope, self.fitted = family.slope, fitted

    @cached_property
    def slopes(self) -> Floats:
        return self._slope(self.fitted)


class LaplaceFamily(Family):
    """A subclass gives the log density of the rows, and its slope and curvature in their outputs."""

    @abstractmethod
    def log_density(self, outputs: Floats) -> tuple[float, Any]:
        """Return the log likelihood of `outputs` (K, N), and whatever `slope` and `curvature` need of them."""

    @abstractmethod
    def slope(self, fitted: Any) -> Floats:
        """Return the derivative in each output at each row, shape (K, N)."""

    @abstractmethod
    def curvature(self, fitted: Any, k: int) -> Floats:
        """Return Bₖⱼ at each row, shape (K, N): minus the second derivative in output k and each output j."""

    def hessian(self, fitted: Any, design: RowDesign) -> Floats:
        """Return ΦᵀBΦ, equation (7.111). A likelihood with several outputs must supply its own."""
        (curvature,) = self.curvature(fitted, 0)
        return weighted_gram(design.values, curvature, self.dictionary.workers)

    def posterior(
        self, design: RowDesign, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior:
        def evaluate(mean: Floats, fresh: bool) -> Point:
            value, fitted = self.log_density(design.combine(mean, self.n_outputs))
            rows = _AtRows(self, fitted)
            return Point(
                float(value), lambda: (design.project(rows.slopes), self.hessian(fitted, design)), rows
            )

        return laplace_posterior(design, ridges, start, evaluate)

    def gram(self, posterior: Posterior, design: RowDesign) -> Floats:
        return self.hessian(posterior.at_rows.fitted, design)

    def gradient(self, posterior: Posterior, design: RowDesign) -> Floats:
        return design.project(posterior.at_rows.slopes)

    def scan(self, posterior: Posterior, numbers: Ints) -> Floats:
        active, fitted, slopes = (
            cast(RowDesign, posterior.design),
            posterior.at_rows.fitted,
            posterior.at_rows.slopes,
        )
        (outputs, functions), parts = np.divmod(numbers, self.dictionary.size), []
        for k in range(self.n_outputs):
            if not len(own := functions[outputs == k]):
                continue
            curvature = self.curvature(fitted, k)
            probes = Probes(np.vstack([active.values * curvature[active.outputs], slopes[k]]), curvature[k])
            factors = partial(sparsity_and_quality, posterior)
            parts.append(self.dictionary.products(probes, own, factors))
        return np.concatenate(parts)
