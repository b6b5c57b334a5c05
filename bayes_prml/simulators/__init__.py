"""What a fitted model says of the function behind it: which inputs move it, and where to run it next."""

from bayes_prml.simulators.next_runs import suggest
from bayes_prml.simulators.sobol import sensitivity

__all__ = ["sensitivity", "suggest"]
