"""Ordered classes, by cumulative logits: p(class k or a lower one) = σ(θₖ − a), with the thresholds θ learned."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, log_expit, logit

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Categorical
from bayes_prml.core.families.base import Family, Outputs, Own
from bayes_prml.core.families.bernoulli import moderated_logit
from bayes_prml.core.families.laplace import LaplaceFamily
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.own_parameters import improved
from bayes_prml.core.solvers.posterior import Posterior
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.tracing import step

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response

# Classes that never overlap would push their thresholds apart without end.
GAPS = (1e-4, 20.0)
_OUTERMOST = 1e6  # stands in for the infinite thresholds below the first class and above the last


class Ordinal(LaplaceFamily):
    """The middle threshold is 0, since the bias can move them all. `ranks` has each class's place in the order."""

    target, link, has_own_parameters = "class", "logit", True

    def __init__(
        self, dictionary: Dictionary, observed: Observations, ranks: Ints, thresholds: Floats
    ) -> None:
        super().__init__(dictionary)
        self.observed, self.ranks, self.thresholds = observed, ranks, thresholds

    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        ranks = response.ranks
        assert ranks is not None
        counts = np.bincount(ranks[observed.y], observed.weights, len(ranks)) + 0.5
        gaps = np.diff(logit(np.cumsum(counts)[:-1] / counts.sum()))
        return [cls(dictionary, observed, ranks, _with_gaps(np.clip(gaps, *GAPS)))]

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list[LaplaceFamily]:
        return [cls(dictionary, observed, *order_of(own.parameters))]

    def log_density(self, outputs: Floats) -> tuple[float, tuple[Floats, Floats]]:
        lower, upper = (
            ends[self.observed.y] - outputs[0, self.observed.row]
            for ends in _ends(self.ranks, self.thresholds)
        )
        return float(self.observed.weights @ _log_chances(lower, upper)), (expit(lower), expit(upper))

    def slope(self, fitted: tuple[Floats, Floats]) -> Floats:
        return self.observed.sums(fitted[0] + fitted[1] - 1)[None]

    def curvature(self, fitted: tuple[Floats, Floats], k: int) -> Floats:
        lower, upper = fitted
        return self.observed.sums(np.maximum(lower * (1 - lower) + upper * (1 - upper), 1e-16))[None]

    def refitted(self, posterior: Posterior) -> tuple[Family, float]:
        def at(point: Floats) -> "Ordinal":
            other = copy(self)
            other.thresholds = _with_gaps(np.exp(point))
            return other

        return improved(at, np.log(np.diff(self.thresholds)), (np.log(GAPS[0]), np.log(GAPS[1])), posterior)

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        named = {"rank": self.ranks, "threshold": self.thresholds}
        return {
            f"{name}_{k}": float(value) for name, values in named.items() for k, value in enumerate(values)
        }

    @staticmethod
    def predictive(outputs: Outputs) -> Categorical:
        """Each cumulative probability is moderated as that of two classes is."""
        lower, upper = (
            step(moderated_logit(ends - outputs.means, outputs.covariances[:, 0]), "cumulative_logits")
            for ends in _ends(*order_of(outputs.parameters))
        )
        return Categorical(step(_log_chances(lower, upper), "log_probabilities"))


def order_of(parameters: Mapping[str, float]) -> tuple[Ints, Floats]:
    """Return each class's rank, and the thresholds in rising order."""
    count = (len(parameters) + 1) // 2
    ranks = np.array([parameters[f"rank_{k}"] for k in range(count)], dtype=np.intp)
    return ranks, np.array([parameters[f"threshold_{k}"] for k in range(count - 1)])


def _with_gaps(gaps: Floats) -> Floats:
    thresholds = np.r_[0.0, np.cumsum(gaps)]
    return np.asarray(thresholds - thresholds[len(gaps) // 2])


def _ends(ranks: Ints, thresholds: Floats) -> tuple[Floats, Floats]:
    return np.r_[-_OUTERMOST, thresholds][ranks], np.r_[thresholds, _OUTERMOST][ranks]


def _log_chances(lower: Floats, upper: Floats) -> Floats:
    """Return ln(σ(upper) − σ(lower)) as a product, which keeps its digits in the tails."""
    found: Floats = log_expit(upper) + log_expit(-lower) + np.log(-np.expm1(lower - upper))
    return found
