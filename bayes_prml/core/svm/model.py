"""A fitted support vector machine, and its scores."""

from dataclasses import dataclass

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.svm import pairs
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.workers import Workers


@dataclass(frozen=True, eq=False)
class SupportVectorModel:
    """y(x) = Σᵢ cᵢ k(x, xᵢ) + b, for a regression or for each pair of classes, in the layout of `svm.pairs`."""

    functions: KernelFunctions
    weights: Floats  # (1, m), or (classes − 1, m)
    intercept: Floats  # one for each pair
    counts: Ints  # the vectors of each class; one number for a regression

    def scores(self, X: Floats, workers: Workers) -> Floats:
        """Return y(x), equations (7.13) and (7.64), shape (n, pairs)."""
        if len(self.weights) == 1:
            return self.functions.combine(self.weights[0], X, workers)[:, None] + self.intercept
        kernel, vectors, points = self.functions.against(X)
        return pairs.scores(kernel, self.weights, vectors, self.counts, points, workers) + self.intercept
