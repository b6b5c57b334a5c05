"""The candidates among which a staged fit is an optimum."""

from dataclasses import dataclass

from bayes_prml.core.arrays import Ints, Mask
from bayes_prml.core.terms.factors import TermFunctions


@dataclass(frozen=True, eq=False)
class Tried:
    """Kernels on these `rows` of the training inputs, and these `terms`. Any bias was tried too."""

    rows: Ints
    terms: TermFunctions
    offered: Mask  # (K, kernels and terms): whether each was offered to each output
