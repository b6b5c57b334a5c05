"""The terms that each input offers, and its coordinates on the joint surface."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise, product
from typing import Self

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.outliers import wild
from bayes_prml.core.terms.effects import PERIODS, harmonics
from bayes_prml.core.terms.factors import (
    GAP,
    LEVEL,
    LINE,
    LOG,
    NO_FACTOR,
    Factor,
    Factors,
    Term,
    TermFunctions,
    cosine,
)
from bayes_prml.core.tied.derived import Derived, Index, Levels, Warp
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.surface import without_gaps

# The knots of an input, as shares of its rows. Those next to the ends let a threshold in a tail be found.
_KNOTS = np.array([0, 1 / 48, *np.arange(1, 14) / 14, 47 / 48, 1])
_COSINES = 8
_MARGIN = 0.12
# A warp is this much the rank of a value, and otherwise its place in the range.
_RANK_IN_CURVES, _RANK_ON_SURFACE = 0.7, 0.3
# A line is straight for three deviations, and then grows with the logarithm, so that no stray value carries it away.
_BEYOND = np.array([0, 1, 3, 7, 15, 63])
_STRAIGHT = 3.0
_LEAST_IN_A_RIDGE = 0.05  # of the steepest line's slope
_SHARES_IN_PAIRS = (1.0, 0.35, 0.15)
_SKEWED = 0.7
_MOST_LEVELS_ON_SURFACE = 60


@dataclass(frozen=True, eq=False)
class Block:
    """A term before the fit: some functions of Z, each times its gain."""

    kind: str
    inputs: tuple[int, ...]
    functions: TermFunctions
    gains: Floats

    @classmethod
    def plain(cls, kind: str, inputs: Sequence[int], factors: Sequence[Factor]) -> Self:
        functions = TermFunctions.of([(factor, NO_FACTOR) for factor in factors])
        return cls(kind, tuple(map(int, inputs)), functions, np.ones(len(factors)))

    def centred(self, Z: Floats) -> Self:
        """Take off each function its mean over the rows that have no gap."""
        return replace(
            self, functions=replace(self.functions, means=np.nanmean(self.functions.centred(Z), axis=1))
        )

    def standardised(self, Z: Floats, shares: Floats | float = 1.0) -> Self:
        """Centre the functions, weigh them by their `shares`, and make their variances add up to 1."""
        values, gains = self.functions.centred(Z), self.gains * shares
        values = values[:, ~np.isnan(values[0])]
        total = float(values.var(axis=1) @ gains**2) or 1.0
        return replace(
            self, functions=replace(self.functions, means=values.mean(axis=1)), gains=gains / total**0.5
        )

    def values(self, Z: Floats) -> Floats:
        return without_gaps(self.functions.centred(Z)) * self.gains[:, None]


@dataclass
class Offer:
    """All that a table offers, in the order of its columns' content."""

    n_inputs: int
    parts: list[Warp | Levels | Index] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    coordinates: list[Block] = field(default_factory=list)  # those of one input share a width
    steps: dict[int, list[Factor]] = field(default_factory=dict)  # each input's, for products
    broad: dict[int, dict[Factor, float]] = field(default_factory=dict)  # for pairs, with their shares

    @property
    def derived(self) -> Derived:
        return Derived(self.n_inputs, tuple(self.parts))

    def place(self, part: Warp | Levels | Index) -> int:
        """Add a column to Z, and return its position."""
        self.parts.append(part)
        return self.n_inputs + len(self.parts) - 1

    def add_levels(self, kind: str, levels: Levels) -> list[Factor]:
        """Offer a random intercept for each level. They are not centred, so that a new level's is 0."""
        place = self.place(levels)
        indicators = [Factor(place, LEVEL, number) for number in range(len(levels.labels))]
        self.blocks.append(Block.plain(kind, levels.columns.tolist(), indicators))
        return indicators


def offered(
    X: Floats, columns: Ints, spec: TiedSpec, *, cosines: int = _COSINES, rough: bool = True
) -> Offer:
    """Return the terms of these `columns` of the distinct rows X."""
    offer, shares = Offer(X.shape[1]), dict[Block, Floats]()
    for column in columns.tolist():
        known = X[~np.isnan(X[:, column]), column]
        values, counts = np.unique(known, return_counts=True)
        if 0 < len(known) < len(X):
            offer.blocks.append(Block.plain("gaps", [column], [Factor(column, GAP)]))
        if column in spec.categories and len(values):
            _add_category(offer, column, values, counts)
        elif len(values) == 2 and column not in spec.dates:
            _add_two_values(offer, column, values)
        elif len(values) > 1:
            shares |= _add_number(offer, column, known, spec, cosines, rough)
    Z = offer.derived.values(X)
    offer.blocks = [
        block if block.kind in ("levels", "gaps") else block.standardised(Z, shares.get(block, 1.0))
        for block in offer.blocks
        if _ASKED_BY[block.kind] in spec.kinds
    ]
    offer.coordinates = [
        block.standardised(Z) if block.kind == "number" else block.centred(Z)
        for block in offer.coordinates
        if block.inputs[0] not in spec.monotone
    ]
    return offer


_ASKED_BY = {
    **dict.fromkeys(("linear", "levels", "gaps"), "linear"),
    **dict.fromkeys(("logarithm", "smooth", "rough"), "additive"),
    "season": "seasons",
}


def _add_category(offer: Offer, column: int, labels: Floats, counts: Ints) -> None:
    indicators = offer.add_levels("levels", Levels(np.array([column]), np.ones(1), labels))
    if 1 < len(labels) <= _MOST_LEVELS_ON_SURFACE:
        offer.coordinates.append(Block.plain("levels", [column], indicators))
        commonest = [indicators[k] for k in np.argsort(-counts, kind="stable")[:8]]
        offer.broad[column] = dict.fromkeys(commonest[: len(commonest) if len(labels) > 2 else 1], 1.0)
        offer.steps[column] = commonest if len(labels) > 2 else [_ramp(indicators[0].column, 0.0, 1.0)]


def _add_two_values(offer: Offer, column: int, values: Floats) -> None:
    """The two values lie as far apart on the surface as two levels of a category do."""
    low, high = values.tolist()
    offer.steps[column] = [ramp := _ramp(column, low, high)]
    offer.broad[column] = {ramp._replace(location=(low + high) / 2): 1.0}
    offer.blocks.append(Block.plain("linear", [column], [ramp]))
    offer.coordinates.append(replace(Block.plain("levels", [column], [ramp]), gains=np.array([2**0.5])))


def _add_number(
    offer: Offer, column: int, known: Floats, spec: TiedSpec, cosines: int, rough: bool
) -> dict[Block, Floats]:
    """Add the terms of a number or a date, and return the shares of those whose functions do not count alike."""
    tame, dated = known[~wild(known)], column in spec.dates
    least, span = float(tame.min()), float(np.ptp(tame))
    unit = (tame - least) / span  # Squares of the values themselves could underflow.
    centre, deviation = least + span * float(unit.mean()), span * float(unit.std())
    if dated:  # A trend goes on for ever.
        line = Factor(column, LINE, centre, deviation)
    else:
        reach, heights = _STRAIGHT + _BEYOND, _STRAIGHT + np.log1p(_BEYOND)
        compressed = Warp(
            column, centre + deviation * np.r_[-reach[::-1], reach], np.r_[-heights[::-1], heights]
        )
        line = Factor(offer.place(compressed), LINE)
    offer.blocks.append(Block.plain("linear", [column], [line]))

    knots, ranks = _knots(tame)
    places = on_surface = (knots - least) / span
    if not dated and np.mean((unit - unit.mean()) ** 3) > _SKEWED * unit.std() ** 3:
        shift = min(float(np.quantile(tame[tame > least], 0.05)) - least, least if least > 0 else np.inf)
        logarithm = Factor(column, LOG, least - shift, shift, least - shift / 2, least + 4 * span)
        logarithms = _broken(offer, column, [logarithm], knots) if column in spec.monotone else [logarithm]
        offer.blocks.append(Block.plain("logarithm", [column], logarithms))
        on_surface = np.log1p((knots - least) / shift) / np.log1p(span / shift)
    heights = _RANK_ON_SURFACE * ranks + (1 - _RANK_ON_SURFACE) * on_surface
    in_curves = _RANK_IN_CURVES * ranks + (1 - _RANK_IN_CURVES) * places
    # Where there is little noise, the kinks of a warp would show.
    if straight := spec.response.noise == "little":
        reach = np.array([-1.0, 2.0])
        coordinate = offer.place(Warp(column, least + span * reach, reach))
    else:
        coordinate = offer.place(Warp(column, knots, heights))
    if spec.monotone:
        middle = float(np.interp(tame, knots, heights).mean())
        bends = [Warp(column, knots, np.cos(np.pi * order * heights)) for order in (2, 3)][: len(knots) - 2]
        factors = [
            Factor(coordinate, LINE, middle, 0.4),
            *(Factor(offer.place(bend), LINE) for bend in bends),
        ]
        offer.broad[column] = dict(zip(factors, _SHARES_IN_PAIRS, strict=False))
    offer.coordinates.append(Block.plain("number", [column], [Factor(coordinate, LINE)]))

    warp = _with_margins(column, knots, places if straight else in_curves)
    warped = offer.place(warp)
    orders = np.arange(1, min(cosines, len(knots) - 1) + 1)
    waves = [cosine(warped, order) for order in orders.tolist()]
    waves = _broken(offer, column, waves, warp.knots) if column in spec.monotone else waves
    shares = {Block.plain("smooth", [column], waves): 1.0 / orders**2}
    if dated and column not in spec.monotone:
        shares |= dict(_seasons(column, np.sort(tame), spec.dates[column]))
    offer.blocks += shares
    offer.steps[column] = [_ramp(column, low, high) for low, high in pairwise(knots.tolist())]
    if rough and len(knots) > 3 and not straight:
        offer.blocks.append(Block.plain("rough", [column], offer.steps[column]))
    return shares


def _broken(offer: Offer, column: int, factors: list[Factor], knots: Floats) -> list[Factor]:
    """Return broken lines that follow these curves, through the knots and the middles between them."""
    X = np.zeros((2 * len(knots) - 1, offer.n_inputs))
    X[::2, column], X[1::2, column] = knots, (knots[:-1] + knots[1:]) / 2
    X = X[np.unique(X[:, column], return_index=True)[1]]
    curves = Factors.of(factors).values(offer.derived.values(X))
    return [Factor(offer.place(Warp(column, X[:, column].copy(), heights)), LINE) for heights in curves]


def pairs(offer: Offer, columns: Sequence[int], monotone: Collection[int], Z: Floats) -> list[Block]:
    """Return a smooth surface in each two of these `columns`, if either is monotone."""
    found = []
    for both in combinations([column for column in columns if column in offer.broad], 2):
        first, second = (offer.broad[column] for column in both)
        if any(column in monotone for column in both) and not np.isnan(Z[:, both]).any(axis=1).all():
            shares = np.outer([*first.values()], [*second.values()]).ravel()
            block = Block("pair", both, TermFunctions.of([*product(first, second)]), np.ones(len(shares)))
            found.append(block.standardised(Z, shares))
    return found


def ridge(
    offer: Offer, blocks: Sequence[Block], Z: Floats, outputs: Floats, monotone: Mapping[int, int]
) -> Block | None:
    """Return ramps along the sum of the inputs' lines that is nearest to the `outputs`, and add that sum to the offer.

    The sum keeps to the constraints, so any rising function of it does. Effects that level off together need this.
    """
    if len(lines := [block for block in blocks if block.kind == "linear"]) < 2:
        return None
    values = np.vstack([block.values(Z) for block in lines])
    slopes = np.linalg.solve(values @ values.T + np.eye(len(lines)), values @ (outputs - outputs.mean()))
    slopes *= slopes * [monotone.get(block.inputs[0], 0) for block in lines] >= 0
    kept = np.flatnonzero(np.abs(slopes) > _LEAST_IN_A_RIDGE * np.abs(slopes).max())
    inputs = tuple(lines[k].inputs[0] for k in kept)
    if len(kept) < 2 or not monotone.keys() & {*inputs}:
        return None
    weights = slopes[kept] * [lines[k].gains[0] for k in kept]
    index = Index(joined([lines[k].functions for k in kept]), weights / np.linalg.norm(slopes))
    place, knots = offer.place(index), np.unique(np.quantile(index.values(Z), _KNOTS).round(9))
    return Block.plain("ridge", inputs, [_ramp(place, low, high) for low, high in pairwise(knots.tolist())])


def _with_margins(column: int, knots: Floats, heights: Floats) -> Warp:
    """The cosines are level at 0 and 1. With the rows inside a margin, a curve keeps its slope at their ends."""
    heights = _MARGIN + (1 - 2 * _MARGIN) * heights
    below, above = _MARGIN * (np.diff(knots) / np.diff(heights))[[0, -1]]
    return Warp(column, np.r_[knots[0] - below, knots, knots[-1] + above], np.r_[0.0, heights, 1.0])


def _ramp(column: int, low: float, high: float) -> Factor:
    return Factor(column, LINE, low, high - low, low, high)


def _knots(known: Floats) -> tuple[Floats, Floats]:
    """Return some of the values, with their ranks from 0 to 1. Tied values have their middle rank."""
    values, counts = np.unique(known, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    chosen = np.unique(np.searchsorted(ranks, _KNOTS - 1e-9)) if len(values) > len(_KNOTS) else slice(None)
    return values[chosen], ranks[chosen]


def _seasons(column: int, ascending: Floats, days: float) -> Iterator[tuple[Block, Floats]]:
    """Yield a term for each cycle. Its higher harmonics are expected to be the smaller."""
    for cycle, period in PERIODS.items():
        if waves := harmonics(column, ascending, days, [cycle]):
            yield (
                Block.plain("season", [column], waves),
                np.array([wave.scale * days / period for wave in waves]),
            )


def joined(parts: Sequence[TermFunctions]) -> TermFunctions:
    """Return the functions of all the parts, one after another."""
    terms: list[Term] = [term for part in parts for term in part.listed()]
    return replace(
        TermFunctions.of(terms), means=np.concatenate([np.empty(0), *(part.means for part in parts)])
    )
