"""What the solvers maximise: the log evidence, less a penalty for each function that is kept."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.solvers.posterior import Posterior, Sums


@dataclass(frozen=True)
class Objective:
    """`penalties` holds the nats that each weight costs. They are a prior on the model's size; the book's are 0.

    `floors` holds the least ridge that each weight may have. The book's are 0 too.
    """

    likelihood: Sums
    penalties: Floats
    floors: Floats

    def __call__(self, posterior: Posterior) -> float:
        return posterior.log_evidence - float(self.penalties[posterior.design.numbers].sum())

    def waived_for(self, posterior: Posterior) -> "Objective":
        """Return the objective under which the weights of `posterior` stay for free.

        Laplace's approximation values a function differently with it and without it. If its penalty lies between
        the two values, it would be added and deleted for ever. `removals` judges such functions from both sides.
        """
        if self.likelihood.quadratic:
            return self
        penalties = self.penalties.copy()
        penalties[posterior.design.numbers] = 0.0
        return replace(self, penalties=penalties)


def automatic_penalty(n_tests: float, copies: float) -> float:
    """Return what a function is worth at the threshold z of q²/s, which is (z − 1 − ln z) / 2 nats."""
    z = copies * threshold(n_tests)  # Copying every row multiplies q²/s, for useless functions too.
    return float(z - 1 - np.log(z)) / 2


def threshold(n_tests: float) -> float:
    """For a useless function q²/s is χ² with one degree of freedom, and the largest of P seldom passes 2 ln P.

    This is the risk inflation criterion of Foster and George (1994).
    """
    return max(2 * float(np.log(n_tests)), 1.0)
