"""The families. Each is one class, with its link, its domain, its own parameters and its predictive law."""

from bayes_prml.core.families.base import Family
from bayes_prml.core.families.bernoulli import Bernoulli
from bayes_prml.core.families.gamma import Gamma
from bayes_prml.core.families.gaussian import Gaussian
from bayes_prml.core.families.log_variance import LogVariance
from bayes_prml.core.families.negative_binomial import NegativeBinomial
from bayes_prml.core.families.ordinal import Ordinal
from bayes_prml.core.families.ovr import OneAgainstRest
from bayes_prml.core.families.poisson import Poisson
from bayes_prml.core.families.softmax import Softmax
from bayes_prml.core.families.student import Student
from bayes_prml.core.families.tweedie import Tweedie

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "student": Student,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "bernoulli": Bernoulli,
    "softmax": Softmax,
    "ovr": OneAgainstRest,
    "ordinal": Ordinal,
    "log_variance": LogVariance,
}


def named(name: str) -> type[Family]:
    """Return the family of this name, which may come from a model file."""
    if name not in FAMILIES:
        raise ValueError(f"There is no likelihood named {name!r}, only {', '.join(map(repr, FAMILIES))}.")
    return FAMILIES[name]


def of_amounts() -> list[str]:
    """Return the names that a regressor takes as its `likelihood`."""
    return [name for name, family in FAMILIES.items() if family.target == "amount"]
