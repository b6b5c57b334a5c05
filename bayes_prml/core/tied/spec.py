"""All that decides a fit with tied precisions, besides its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayes_prml.core.arrays import Ints
from bayes_prml.core.families.response import Response
from bayes_prml.core.sparse.spec import Bands
from bayes_prml.core.terms.effects import KINDS


@dataclass(frozen=True, eq=False)
class TiedSpec:
    response: Response = field(default_factory=Response)
    kinds: tuple[str, ...] = KINDS
    kernel: str | None = "matern"  # of the joint surface, a key of `surface.PROFILES`; None leaves it out
    categories: tuple[int, ...] = ()  # the inputs whose values are labels
    # The days in one unit of each input that is a date.
    dates: Mapping[int, float] = field(default_factory=dict)
    # The rows that are held out together for the error bars: a number of folds, or each fold's training and test
    # rows by their `numbers`. None holds out one row at a time, or whole groups if the rows have any.
    folds: int | Sequence[tuple[Ints, Ints]] | None = None
    # Its `error_scale` multiplies the one that held-out rows ask for.
    bands: Bands = field(default_factory=Bands)
    calibrated: bool = True  # False asks no held-out rows at all
    monotone: Mapping[int, int] = field(default_factory=dict)  # as `Monotone.directions`
    max_functions: int | None = None
    tol: float = 1e-3  # The fit stops when a step would gain fewer nats.
    max_iter: int | None = None
