"""The four answers for an amount, asked of a distribution whose parameters are symbols."""

from typing import Any, NamedTuple

import bayes_prml.exports.quantiles  # noqa: F401  (registers the quantiles of symbols)
from bayes_prml.core.distributions import Distribution, Normal
from bayes_prml.exports.formulas import Value
from bayes_prml.exports.symbols import Symbols, formula


class Amount(NamedTuple):
    prediction: Value
    std: Value
    lower: Value
    upper: Value

    @classmethod
    def of(cls, distribution: Distribution, level: float) -> "Amount":
        return cls(*map(formula, (distribution.mean(), distribution.std(), *distribution.interval(level))))


def normal(mean: Value, std: Value, level: float) -> Amount:
    parameters: list[Any] = [Symbols(mean), Symbols(std)]
    return Amount.of(Normal(*parameters), level)
