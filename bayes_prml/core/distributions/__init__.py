"""Predictive distributions, one for each row. Every interval, score and band is asked of these."""

from bayes_prml.core.distributions.base import LEAST_SHARE, Distribution, Seed, generator
from bayes_prml.core.distributions.classes import Categorical
from bayes_prml.core.distributions.counts import NegativeBinomial
from bayes_prml.core.distributions.joined import Joined, concatenate
from bayes_prml.core.distributions.normal import ClippedNormal, LogNormal, Normal, SquaredNormal
from bayes_prml.core.distributions.positive import Gamma
from bayes_prml.core.distributions.steadied import Steadied
from bayes_prml.core.distributions.student import Student

__all__ = [
    "LEAST_SHARE",
    "Categorical",
    "ClippedNormal",
    "Distribution",
    "Gamma",
    "Joined",
    "LogNormal",
    "NegativeBinomial",
    "Normal",
    "Seed",
    "SquaredNormal",
    "Steadied",
    "Student",
    "concatenate",
    "generator",
]
