"""The likelihoods. Each file is named after one, and gives its class as `LIKELIHOOD`."""

from functools import cache
from typing import TYPE_CHECKING

from bayes_prml.plugins import module_named

if TYPE_CHECKING:
    from bayes_prml.core.families.base import Likelihood


@cache
def named(name: str) -> "type[Likelihood]":
    """Return the likelihood of this name, or raise a ValueError."""
    found: type[Likelihood] = module_named(__name__, name, "The solver has no likelihood").LIKELIHOOD
    return found
