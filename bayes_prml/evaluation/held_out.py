"""A model's predictions for rows that it was not fitted on, and their scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution
from bayes_prml.decision import decide
from bayes_prml.evaluation.sample import Sample

RMS_ERROR, ERROR_RATE, LOG_LOSS, COST = "RMS error", "error rate", "log loss", "expected cost"


@dataclass(frozen=True)
class Score:
    """Each row's loss under the model and under the baseline. For the RMS error those are the squared errors."""

    name: str
    losses: Floats
    baseline_losses: Floats
    sample: Sample
    repeats: bool = False  # whether the baseline repeats a series' last season or value

    @property
    def value(self) -> float:
        return self._of(self.losses)

    @property
    def baseline(self) -> float:
        return self._of(self.baseline_losses)

    def _of(self, losses: Floats) -> float:
        mean = self.sample.mean(losses)
        return float(np.sqrt(mean)) if self.name == RMS_ERROR else mean


@dataclass(frozen=True, kw_only=True)
class HeldOutValues:
    """A regressor's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    observed, predicted : ndarray of shape (n,)
    baseline : ndarray of shape (n,)
        For each row, the mean target of the rows that its model was fitted on, unless it `repeats` a series.
    distribution : Distribution, or None for a model without error bars
    level : float
        Of the intervals that the user has asked for.
    """

    observed: Floats
    predicted: Floats
    baseline: Floats
    distribution: Distribution | None = None
    level: float = 0.95
    sample: Sample = field(default_factory=Sample)
    repeats: bool = False

    @cached_property
    def error(self) -> Score:
        """The root mean squared error."""
        squares = [np.square(self.observed - guess, dtype=float) for guess in (self.predicted, self.baseline)]
        return Score(RMS_ERROR, squares[0], squares[1], self.sample, self.repeats)

    @property
    def leading(self) -> Score:
        """The score by which models are ranked."""
        return self.error

    @cached_property
    def interval(self) -> tuple[Floats, Floats] | None:
        """The ends of each row's interval of the chosen `level`."""
        return None if self.distribution is None else self.distribution.interval(self.level)

    @cached_property
    def coverage(self) -> float | None:
        """The share of rows inside their interval."""
        if self.interval is None:
            return None
        lower, upper = self.interval
        return self.sample.mean((lower <= self.observed) & (self.observed <= upper))

    def inside(self, level: float) -> Floats:
        """Return 1 for each row inside its central interval of this level, and 0 for each outside.

        An interval for a count ends on whole numbers, so it holds more than it states. A row at an end counts only
        for the part of its probability that the level has room for (Czado, Gneiting and Held, 2009).
        """
        (upto, mass), tail = self._ranks, (1 - level) / 2
        overlap = np.minimum(upto, 1 - tail) - np.maximum(upto - mass, tail)
        discrete = mass > 1e-9
        return np.where(discrete, np.clip(overlap / np.where(discrete, mass, 1.0), 0, 1), overlap >= -mass)

    @cached_property
    def _ranks(self) -> tuple[Floats, Floats]:
        assert self.distribution is not None
        return self.distribution.cdf(self.observed), self.distribution.mass(self.observed)


@dataclass(frozen=True, kw_only=True)
class HeldOutClasses:
    """A classifier's predictions for n rows that it was not fitted on.

    Attributes
    ----------
    classes : ndarray of shape (K,)
        The labels, as they are to be shown.
    observed, predicted : ndarray of shape (n,)
        Class numbers: positions in `classes`.
    rates : ndarray of shape (n, K)
        For each row, the shares of the classes among the rows that its model was fitted on. They are the baseline.
    proba : ndarray of shape (n, K), or None for a model without probabilities
    costs : ndarray of shape (K, K), or None
        The user's loss matrix.
    """

    classes: NDArray[Any]
    observed: Ints
    predicted: Ints
    rates: Floats
    proba: Floats | None = None
    costs: Floats | None = None
    sample: Sample = field(default_factory=Sample)

    @cached_property
    def error(self) -> Score:
        """The share of rows misclassified."""
        wrong = [1.0 * (self.observed != guess) for guess in (self.predicted, self.rates.argmax(axis=1))]
        return Score(ERROR_RATE, wrong[0], wrong[1], self.sample)

    @cached_property
    def log_loss(self) -> Score | None:
        """The mean negative log probability of the observed class, in nats."""
        if self.proba is None:
            return None
        return Score(
            LOG_LOSS,
            log_losses(self.proba, self.observed),
            log_losses(self.rates, self.observed),
            self.sample,
        )

    @cached_property
    def cost(self) -> Score | None:
        """The mean cost of taking the decision of least expected loss (1.81)."""
        if self.proba is None or self.costs is None:
            return None
        paid = [self.costs[self.observed, decide(p, self.costs)[0]] for p in (self.proba, self.rates)]
        return Score(COST, paid[0], paid[1], self.sample)

    @property
    def leading(self) -> Score:
        """The score by which models are ranked. The error rate is blind to all but the likeliest class."""
        return self.cost or self.log_loss or self.error

    @cached_property
    def auc(self) -> float | None:
        """The area under the ROC curve; past two classes, its mean over each class against the rest."""
        present = np.unique(self.observed)
        if self.proba is None or len(present) < 2:
            return None
        weights = self.sample.weights
        return float(
            np.mean(
                [roc_auc_score(self.observed == k, self.proba[:, k], sample_weight=weights) for k in present]
            )
        )


HeldOut = HeldOutValues | HeldOutClasses


def log_losses(proba: Floats, observed: Ints) -> Floats:
    """Return the negative log probability of each row's class."""
    return np.asarray(-np.log(np.maximum(proba[np.arange(len(observed)), observed], np.finfo(float).eps)))


def scores(held_out: HeldOut) -> dict[str, float | None]:
    """The held-out figures by name: `error` is the RMS error, or the share misclassified."""
    found: dict[str, float | None] = {"rows": len(held_out.observed), **_named("error", held_out.error)}
    if isinstance(held_out, HeldOutValues):
        return {**found, "coverage": held_out.coverage, "level": held_out.level}
    return {
        **found,
        **_named("log_loss", held_out.log_loss),
        "auc": held_out.auc,
        **_named("cost", held_out.cost),
    }


def _named(name: str, score: Score | None) -> dict[str, float | None]:
    return {
        name: None if score is None else score.value,
        f"baseline_{name}": None if score is None else score.baseline,
    }
