"""The terms of single inputs that a sparse model is offered beside its kernels, and terms as candidates."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.outliers import wild
from bayes_prml.core.terms.candidates import Probes
from bayes_prml.core.terms.factors import LINE, LOG, NO_FACTOR, ONE, STEP, WAVE, Factor, Term, TermFunctions
from bayes_prml.core.terms.functions import Functions
from bayes_prml.core.workers import Workers

KINDS = ("linear", "additive", "products", "seasons")
PERIODS = {"day": 1.0, "week": 7.0, "year": 365.25}
# A line goes on beyond the training range by this share of the span of the middle 80% of the rows, and then levels off.
# Few rows do not show the whole range, so it also goes on for this many times the mean gap between them.
_REACH, _REACH_IN_GAPS = 0.15, 3
# Where the output is magnified by an exponential or a square, a line's range leaves out this share of the rows at
# each end. Otherwise a row in the long tails of several inputs would be predicted far above the largest target.
_TAIL = 0.01
# Each input's rows are cut into this many equal parts, at each of four fineness levels, with a step at every cut.
_PARTS = (2, 4, 8, 16)
_STEP_WIDTH = 1.2  # of the distance between the middles of two parts
# How much farther the 95th percentile lies above the median than the least value lies below it.
_LONG_TAIL = 2.0
# A trend may bend at these shares of the training period. With a later bend, a forecast would follow a passing swing.
_TREND_BENDS = (0.25, 0.5)
# Its level may also shift at each tenth of the period, over about this share of it.
_SHIFTS, _SHIFT_WIDTH = 10, 0.025
_HARMONICS = {"day": 8, "week": 6, "year": 10}


def single_input_terms(
    X: Floats, kinds: Collection[str], dates: Mapping[int, float], *, magnified: bool
) -> list[Term]:
    """Return the terms of these `kinds` for the distinct rows X. `dates` has the days in a unit of each date."""
    factors: list[Factor] = []
    for column, values in enumerate(np.sort(X.T, axis=1)):
        if values[0] == values[-1]:
            continue
        if column in dates:
            factors += (
                _trend(column, values, bends="additive" in kinds) if {"linear", "additive"} & {*kinds} else []
            )
            factors += harmonics(column, values, dates[column]) if "seasons" in kinds else []
        elif is_two_valued(values):
            factors += [indicator(column, values)] if {"linear", "additive"} & {*kinds} else []
        else:
            straight = line(column, values, magnified=magnified)
            factors += [straight] if "linear" in kinds else []
            if "additive" in kinds:
                factors += steps(column, values, _PARTS, _STEP_WIDTH)
                factors += _bends(straight, values) + _logarithms(column, values)
    return [(factor, NO_FACTOR) for factor in factors]


def is_two_valued(ascending: Floats) -> bool:
    return bool(ascending[np.searchsorted(ascending, ascending[0], side="right")] == ascending[-1])


def indicator(column: int, ascending: Floats) -> Factor:
    """Return the factor that is 0 at the lower of an input's two values, and 1 at the higher."""
    low, high = float(ascending[0]), float(ascending[-1])
    return Factor(column, LINE, low, high - low, low, high)


def line(column: int, ascending: Floats, *, magnified: bool) -> Factor:
    """Return the input itself, less its median. It is bounded, so that no far value can carry a prediction away."""
    low, high = ascending[~wild(ascending)][[0, -1]].tolist()
    if magnified and np.ptp(bulk := np.clip(_at(ascending, np.array([_TAIL, 1 - _TAIL])), low, high)):
        low, high = bulk.tolist()
    middle = float(np.clip(_at(ascending, 0.5), low, high))
    span = min(float(np.ptp(_at(ascending, np.array([0.1, 0.9])))), high - low)
    reach = _REACH * span + _REACH_IN_GAPS / len(ascending) * (high - low)
    return Factor(column, LINE, middle, high - low, low - reach, high + reach)


def steps(column: int, ascending: Floats, fineness: Sequence[int], width: float) -> list[Factor]:
    """Return steps that each rise from the middle of one part to the middle of the next. Ties leave fewer."""
    found = {
        ((high + low) / 2, width * (high - low))
        for parts in fineness
        for low, high in pairwise(sorted({*_at(ascending, (np.arange(parts) + 0.5) / parts).tolist()}))
    }
    return [Factor(column, STEP, knot, scale) for knot, scale in sorted(found)]


def _bends(straight: Factor, ascending: Floats) -> list[Factor]:
    """Return the line above the median, and below it. Along a long tail a few rows would set their slopes."""
    knot = straight.location
    if not ascending[0] < knot < ascending[-1] or any(map(_has_long_tail, (ascending, -ascending[::-1]))):
        return []
    return [straight._replace(low=knot), straight._replace(high=knot, scale=-straight.scale)]


def _has_long_tail(ascending: Floats) -> bool:
    """Look at the upper end alone."""
    low, middle, upper = _at(ascending, np.array([0.0, 0.5, 0.95])).tolist()
    return bool(upper - middle > _LONG_TAIL * (middle - low))


def _logarithms(column: int, ascending: Floats) -> list[Factor]:
    """Return two logarithms of an input with a long upper tail. Their zeros lie a little below its least value."""
    low, middle = _at(ascending, np.array([0.0, 0.5])).tolist()
    if middle == low or not _has_long_tail(ascending):
        return []
    gap, high = float(_at(ascending[ascending > low], 0.05)) - low, low + 2 * float(np.ptp(ascending))
    return [Factor(column, LOG, low - shift, middle - low + shift, low, high) for shift in (gap, gap / 4)]


def _trend(column: int, ascending: Floats, *, bends: bool) -> list[Factor]:
    """Unlike other lines, a trend goes on for ever. That is what a forecast is."""
    first, last = ascending[~wild(ascending)][[0, -1]].tolist()
    span = last - first
    trend = Factor(column, LINE, first, span, low=first - span)
    if not bends:
        return [trend]
    knots = [first + share * span for share in _TREND_BENDS]
    shifts = [
        Factor(column, STEP, first + span * k / _SHIFTS, _SHIFT_WIDTH * span) for k in range(1, _SHIFTS)
    ]
    return [trend, *(trend._replace(location=knot, low=knot) for knot in knots), *shifts]


def harmonics(column: int, ascending: Floats, days: float, cycles: Collection[str] = PERIODS) -> list[Factor]:
    """Return a sine and a cosine for each harmonic that the dates are dense enough, and go on long enough, to show."""
    spacing, span = days * float(np.median(np.diff(np.unique(ascending)))), days * float(np.ptp(ascending))
    periods = [
        PERIODS[name] / order
        for name in cycles
        for order in range(1, _HARMONICS[name] + 1)
        # Months are uneven, so the sixth harmonic of monthly rows is a little short of two spacings.
        if span >= 1.5 * PERIODS[name] and PERIODS[name] / order >= 1.9 * spacing
    ]
    waves = [
        Factor(column, WAVE, float(ascending[0]) - turn * period / days, period / days / (2 * np.pi))
        for period in periods
        for turn in (0.0, 0.25)
    ]
    # At two rows to a period one of the pair is all but 0 at every row, and would only magnify their jitter.
    return [wave for wave in waves if np.std(np.sin((ascending - wave.location) / wave.scale)) > 0.3]


def _at(ascending: Floats, shares: Floats | float) -> Floats:
    return np.asarray(ascending[np.rint(np.asarray(shares) * (len(ascending) - 1)).astype(np.intp)])


class TermCandidates:
    """The `terms` at the distinct rows X. Given the rows' `frequencies`, each term has its mean taken off."""

    worth_storing = False  # It holds their values itself, if they fit.
    sparse = False

    def __init__(
        self, terms: Sequence[Term], X: Floats, frequencies: Floats | None, workers: Workers
    ) -> None:
        self._terms, self._X = TermFunctions.of(terms), X
        self.labels, self.units = np.arange(len(terms)), np.ones(len(terms))
        self._values = self._terms.centred(X) if workers.fits(4 * len(terms) * len(X)) else None
        self.cost = 30.0 if self._values is None else 8.0
        if frequencies is not None:
            shares, length = frequencies / frequencies.sum(), workers.block_length(256, len(X))
            means = np.concatenate(
                workers.map(lambda part: self._at(self.labels[part]) @ shares, len(terms), length, 0)
            )
            self._terms = replace(self._terms, means=means)
            if self._values is not None:
                self._values -= means[:, None]

    @property
    def interactions(self) -> TermFunctions:
        """The products among the terms."""
        return self._terms[np.flatnonzero(self._terms.second.shapes != ONE)]

    def at(self, some: Ints) -> "TermCandidates":
        """Return the same terms, with the same means taken off, at some of the rows alone."""
        fewer = copy(self)
        fewer._X, fewer._values = (
            self._X[some],
            None if self._values is None else self._values.take(some, axis=1),
        )
        return fewer

    def fill(self, numbers: Ints, out: Floats, workers: Workers) -> None:
        out[...] = self._at(numbers)

    def products(self, numbers: Ints, probes: Probes) -> Floats:
        return probes.products(self._at(numbers))

    def functions(self, numbers: Ints) -> Functions:
        return self._terms[numbers]

    def _at(self, numbers: Ints) -> Floats:
        return self._terms[numbers].centred(self._X) if self._values is None else self._values[numbers]
