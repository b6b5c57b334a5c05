"""How a fit went. No prediction depends on it."""

from dataclasses import dataclass

from bayes_prml.core.arrays import Floats, Ints, Mask
from bayes_prml.core.terms.factors import TermFunctions


@dataclass(frozen=True, eq=False)
class Tried:
    """Kernels on these `rows` of the training inputs, and these `terms`. Any bias was tried too."""

    rows: Ints
    terms: TermFunctions
    offered: Mask  # (K, kernels and terms): whether each was offered to each output


@dataclass(frozen=True, eq=False)
class Overview:
    """What the summary of a model with tied precisions needs of its training rows."""

    n_rows: float
    means: Floats  # (inputs, K): of each input's own part of each output
    sizes: Floats  # the deviations of those parts, and lastly that of their interactions
    shapes: tuple[str, ...]  # of each input's part, such as "rises"


@dataclass(frozen=True, eq=False)
class Diagnostics:
    log_evidence: float = 0.0  # for y in its own units, and without the penalties
    sparsity: float = 0.0  # the penalty for each function
    n_iter: int = 0
    converged: bool = True
    copies: float = 1.0  # what the rows' weights were divided by
    n_cases: int | None = (
        None  # the rows that differ in their inputs or their target; of the sample, if staged
    )
    products: TermFunctions | None = None  # those that were among the candidates, if effects were
    # Whether rows were weighed down, for subjects too many for an intercept each.
    weighed_by_subject: bool = False
    tried: Tried | None = None  # the candidates among which a staged fit is an optimum
    # With tied precisions and Gaussian or Student-t noise, the RMS error of the median on rows left out, in y's units.
    left_out_error: float | None = None
    overview: Overview | None = None
