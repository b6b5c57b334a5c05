"""What the solvers maximise: the log evidence, less a penalty for each function that is kept."""

from dataclasses import dataclass, replace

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
