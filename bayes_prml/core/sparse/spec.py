"""All that decides a sparse Bayesian fit, besides its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from bayes_prml.core.families.observations import Observations
from bayes_prml.core.families.response import Response
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.terms.candidates import Candidates
from bayes_prml.core.workers import Workers


class Basis(Protocol):
    """One kind of function that the model may choose from. `bases.py` has the kernels, the columns and the effects."""

    def candidates(self, spec: "Spec", observed: Observations, workers: Workers) -> Candidates:
        """Settle whatever depends on the rows, such as a width or the knots, and return the functions at them."""


@dataclass(frozen=True)
class Prior:
    """Each weight is N(0, 1/α), with the α that maximise the evidence less a penalty for each function that is kept."""

    bias: bool = True  # whether a constant is among the candidates
    sparsity: float | None = 0.0  # the penalty, in nats; None is the automatic one
    min_alpha: float = 0.0  # bounds each precision but the bias's; for classes, which need no change of units


@dataclass(frozen=True)
class Bands:
    """How the error bars of an amount go beyond (7.91)."""

    # Whether the variance grows away from the training rows, and with a forecast's length.
    augmented: bool = False
    error_scale: float = 1.0
    nonnegative: bool = False
    calibrated: bool = False  # whether the deviations are widened to suit held-out rows
    uncertain_mean: bool = False  # whether a pruned bias has the variance of the mean of y


@dataclass(frozen=True, eq=False)
class Spec:
    terms: tuple[Basis, ...]
    response: Response = field(default_factory=Response)
    prior: Prior = field(default_factory=Prior)
    solver: Solver = field(default_factory=Solver)
    bands: Bands = field(default_factory=Bands)
    dates: Mapping[int, float] = field(
        default_factory=dict
    )  # the days in one unit of each input that is a date
