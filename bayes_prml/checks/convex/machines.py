"""Reads a fitted support vector machine as one or more machines y(x) = Σ cₙ k(x, xₙ) + b, in one notation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from bayes_prml.checks.data import OtherData, Training, blocks
from bayes_prml.core.arrays import Floats, Ints, Mask

# A fit is held to its own `tol`, but to no looser one than this share of the margin, or of y's deviation.
LOOSEST_TOL = 0.01


@dataclass(frozen=True)
class Machine:
    """A two-class problem (t = ±1, c = at, `epsilon` None) or a regression (c = a − â)."""

    rows: Ints  # the caller's row numbers
    t: Floats
    bound: Floats  # on |c|; infinite for the hard margin
    c: Floats
    b: float
    epsilon: float | None
    tol: float
    unit: float  # of t
    slack: Floats  # as the estimator reports it
    # For a ν machine, what Σ|c| must come to. The other fields are those of the ordinary machine that it equals.
    budget: float | None = None
    one_class: bool = False  # Then t is 1, the margin lies at y = 0, and Σc is the budget.

    @property
    def aims(self) -> Floats:
        """What y is at a free support vector, but for ε."""
        return np.zeros(len(self.t)) if self.one_class else self.t

    @property
    def total(self) -> float:
        """What Σc must be."""
        return (self.budget or 0.0) * self.one_class

    @property
    def hard(self) -> bool:
        """Whether no slack is allowed."""
        return bool(np.isinf(self.bound).any())

    @property
    def at_bound(self) -> Mask:
        """The rows whose multiplier is C."""
        return np.abs(self.c) >= self.bound * (1 - 1e-9)

    def overshoot(self, y: Floats) -> Floats:
        """Return how far each row is inside its margin, or outside the tube; negative if it is not."""
        return self.t * (self.aims - y) if self.epsilon is None else np.abs(self.t - y) - self.epsilon

    def linear_term(self, c: Floats) -> float:
        """Return the dual objective, (7.32) or (7.61), without its −½‖w‖²."""
        return float(self.aims @ c - (self.epsilon or 0.0) * np.abs(c).sum())


def machines(data: Training) -> Iterator[Machine]:
    """Yield the regression, or each pair of classes in scikit-learn's order and signs."""
    model = data.model
    data.require_vectors(model.support_, model.support_vectors_)
    slack = np.atleast_2d(model.slack_)
    if slack.shape[1] != len(data.all_X):
        raise OtherData(
            f"The model was fitted on {slack.shape[1]:,} rows, and there are {len(data.all_X):,}."
        )
    coef = np.zeros(slack.shape)
    coef[:, model.support_] = model.dual_coef_
    coef, slack, bound = coef[:, data.rows], slack[:, data.rows], getattr(model, "C", 1.0) * data.weights
    tol, b = min(model.tol, LOOSEST_TOL), model.intercept_[0]

    def budget(bounds: Floats) -> float | None:
        return float(model.nu * bounds.sum()) if hasattr(model, "nu") else None

    if is_outlier_detector(model):
        yield Machine(
            data.rows, np.ones(len(bound)), bound, coef[0], b, None, tol, 1.0, slack[0], budget(bound), True
        )
        return
    if not hasattr(model, "classes_"):
        unit, epsilon = float(data.y.std()) or 1.0, model.epsilon_ if hasattr(model, "nu") else model.epsilon
        tol = max(min(model.tol * min(1.0, unit), LOOSEST_TOL * unit), 1e-13 * unit)
        yield Machine(data.rows, data.y, bound, coef[0], b, epsilon, tol, unit, slack[0], budget(bound))
        return
    pairs = list(combinations(range(len(model.classes_)), 2))
    costs = np.broadcast_to(getattr(model, "C_", 1.0), len(pairs))
    for (first, second), b, cost in zip(pairs, model.intercept_, costs, strict=True):
        at = np.flatnonzero(np.isin(data.y, (first, second)))
        if len(set(data.y[at])) < 2:
            raise OtherData("y lacks a class that the model knows.")
        place = np.where(data.y[at] == first, second - 1, first), at
        t = np.where(data.y[at] == (second if len(pairs) == 1 else first), 1.0, -1.0)
        own = cost * bound[at]
        yield Machine(data.rows[at], t, own, coef[place], b, None, tol, 1.0, slack[place], budget(own))


def expansion(data: Training, rows: Ints, centres: Ints, c: Any) -> tuple[Floats, Floats]:
    """Return K[rows, centres] @ c, and the same in absolute values, a block of the kernel at a time."""
    used = np.flatnonzero(np.reshape(c, (len(c), -1)).any(axis=1))
    sums, sizes = [], []
    for part in blocks(len(rows), len(used)):
        kernel = data.kernel(rows[part], centres[used])
        sums.append(kernel @ c[used])
        sizes.append(np.abs(kernel) @ np.abs(c[used]))
    return np.concatenate(sums), np.concatenate(sizes)
