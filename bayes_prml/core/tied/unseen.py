"""What the training rows cannot show: a new level, a gap, a value beyond the range, a place far from every centre.

Each gets a function that is 0 at the usual rows and a weight that keeps its prior. So it widens the band of a row that
needs it, and every use of the model allows for it without knowing of it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import logsumexp

from bayes_prml.core.arrays import Floats
from bayes_prml.core.outliers import wild
from bayes_prml.core.sparse.drift import drift_rate
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.terms.factors import GAP, LEVEL, LINE, NO_FACTOR, ONE, ROOT, Factor, TermFunctions
from bayes_prml.core.tied.derived import NEW, Levels
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.spec import TiedSpec
from bayes_prml.core.tied.surface import without_gaps

_ROWS_FOR_GAPS, _ROWS_FOR_SLOPES = 400, 24
# Beyond the range the deviation is the line's rise over this, so that a 95% band holds a line that goes on and one
# that stops.
_DEVIATIONS_IN_THE_BAND = 1.8
# It grows to so many deviations of the output. Under a square or an exponential it raises the mean too, so a mistyped
# value must not carry it far.
_MOST_DEVIATIONS: dict[str | None, float] = {None: 8.0, "sqrt": 1.5}
_MOST_LOG_DEVIATION = 0.7
_GAPS_TO_LEARN_FROM = 10


class Probe:
    """Finds how the outputs of some rows change when one input is given another value."""

    def __init__(self, functions: TiedFunctions, weights: Floats, X: Floats) -> None:
        self._functions, self._weights, self._Z = functions, weights, functions.derived.values(X)
        self.n_rows = len(X)
        self._places, surface = functions.derived.places(), functions.surface
        self._indices = functions.derived.indices()
        if surface is not None:
            self._coefficients = weights[:, len(functions.gains) :] @ surface.whitener
            self._on_surface = self._coefficients @ surface.profile(surface.points(self._Z))[0]

    def change(self, column: int, source: Floats) -> Floats:
        """Return the change, shape (K, n), when the input takes its value from this row of Z."""
        effects, surface, places, Z = (
            self._functions.effects,
            self._functions.surface,
            self._places[column],
            self._Z,
        )
        places = [*places, *self._indices]
        touched = np.isin(effects.first.columns, places)
        own = np.flatnonzero(
            touched | (np.isin(effects.second.columns, places) & (effects.second.shapes != ONE))
        )
        before, kept = without_gaps(effects[own].centred(Z)), Z[:, places]
        Z[:, places] = source[places]
        for place, index in self._indices.items():
            Z[:, place] = index.values(Z)
        change = (self._weights[:, own] * self._functions.gains[own]) @ (
            without_gaps(effects[own].centred(Z)) - before
        )
        if surface is not None and np.isin(surface.coordinates.first.columns, places).any():
            change += self._coefficients @ surface.profile(surface.points(Z))[0] - self._on_surface
        Z[:, places] = kept
        return np.asarray(change)


def with_unseen(
    model: SparseModel,
    spec: TiedSpec,
    X: Floats,
    unit: float,
    errors: Floats | None,
    least_of_subjects: float,
    lost: float,
) -> SparseModel:
    """Add them to a model of the terms alone, given its distinct rows X and the variance `unit` of its output.

    `errors` are those of an amount's output at the rows, from which the drift of a series is judged. Every row gains
    the variance that monotone constraints have `lost`.
    """
    functions, count = cast(TiedFunctions, model.functions[1]), len(model.weights)
    inputs = list(
        dict.fromkeys(k for term in functions.terms if term.kind != "subjects" for k in term.inputs)
    )
    shifts, of_gaps = _gaps(model, functions, X, inputs)
    scatter = dict(zip(inputs, np.einsum("kii->ik", of_gaps), strict=True))
    # Only a constant noise cannot have learned from the gaps that the training rows had.
    if model.noise is not None or model.noise_precision is None:
        shares = np.sqrt(_GAPS_TO_LEARN_FROM / (_GAPS_TO_LEARN_FROM + np.isnan(X[:, inputs]).sum(axis=0)))
        of_gaps = of_gaps * shares * shares[:, None]
    numbers = [column for column in inputs if column not in spec.categories]
    ends, of_ends = _beyond_the_range(model, functions, X, spec, numbers, unit)
    levels = [*_new_levels(model, functions, scatter, least_of_subjects)]
    others: list[tuple[Factor, Floats | float]] = [
        *((factor, variance) for factor, variance, _ in levels),
        *(_drifts(model, functions, X, spec, errors) if errors is not None else ()),
        *[(NO_FACTOR, lost)] * bool(lost),
    ]
    for column, days in spec.dates.items():
        if (weekdays := _weekdays(X, column, days)) is not None:
            derived = replace(functions.derived, parts=(*functions.derived.parts, weekdays))
            functions = replace(functions, derived=derived)
            others.append((Factor(derived.n_inputs + len(derived.parts) - 1, LEVEL, NEW), unit))
    remainder = np.empty((count, 0)) if functions.surface is None else 1 / model.alpha[:, -1:]
    variances = np.array([np.broadcast_to(variance, count) for _, variance in others]).reshape(-1, count).T
    priors = [
        block_diag(np.diag(own), gaps, rises, np.diag(rest))
        for own, gaps, rises, rest in zip(remainder, of_gaps, of_ends, variances, strict=True)
    ]
    priors = [prior + 1e-12 * unit * np.eye(len(prior)) for prior in priors]
    factors = [*(Factor(column, GAP) for column in inputs), *ends, *(factor for factor, _ in others)]
    functions = replace(functions, unseen=TermFunctions.of([(factor, NO_FACTOR) for factor in factors]))
    of_others = np.zeros_like(variances)
    of_others[:, : len(levels)] = [shift for *_, shift in levels]
    means = np.hstack([0 * remainder, shifts, np.zeros((count, len(ends))), of_others])
    return replace(
        model,
        functions=(model.functions[0], functions),
        weights=np.hstack([model.weights, means]),
        alpha=np.hstack([model.alpha, [1 / prior.diagonal() for prior in priors]]),
        covariance=extended(model.covariance, priors),
        pilot=None if model.pilot is None else np.r_[model.pilot, means[0]],
    )


def extended(covariance: Floats, priors: list[Floats]) -> Floats:
    """Put each output's new weights behind its old ones."""
    if covariance.ndim == 3:
        return np.array([block_diag(old, new) for old, new in zip(covariance, priors, strict=True)])
    old = np.arange(len(covariance)).reshape(len(priors), -1)
    new = len(covariance) + np.arange(len(priors) * len(priors[0])).reshape(len(priors), -1)
    order = np.hstack([old, new]).ravel()
    return np.asarray(block_diag(covariance, *priors)[np.ix_(order, order)])


def _gaps(
    model: SparseModel, functions: TiedFunctions, X: Floats, inputs: list[int]
) -> tuple[Floats, Floats]:
    """Blank each input in the training rows, and return the mean and the covariance of what the outputs then lack.

    An input that had gaps in training has learned their mean.
    """
    rows, blank = X[:_ROWS_FOR_GAPS], functions.derived.values(np.full((1, X.shape[1]), np.nan))[0]
    probe = Probe(functions, model.weights, rows)
    lacking = -np.array([probe.change(column, blank) for column in inputs]).reshape(
        -1, len(model.weights), len(rows)
    )
    means = lacking.mean(axis=2)
    shifts = _average(lacking) if model.family.link == "log" else means
    lacking = (lacking - means[:, :, None]).transpose(1, 0, 2)
    return shifts.T * ~np.isnan(X[:, inputs]).any(axis=0), lacking @ lacking.transpose(0, 2, 1) / len(rows)


def _new_levels(
    model: SparseModel, functions: TiedFunctions, scatter: dict[int, Floats], least_of_subjects: float
) -> Iterator[tuple[Factor, Floats, float]]:
    """Yield a new level's function, its variance and its mean.

    It scatters as the known ones do. Few levels show that only roughly, which Student's t allows for.
    """
    determined = 1 - model.alpha[:, 1:] * model.deviations**2
    for term, span in zip(functions.terms, functions.slices, strict=True):
        if term.kind in ("levels", "subjects", "groups"):
            # The joint surface may hold a part of what sets the levels apart.
            least = scatter[term.inputs[0]] if term.kind == "levels" else least_of_subjects
            freedom = max(min(term.count - 1, determined[:, span].sum(axis=1).mean() + 2), 2)
            widening = (stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975)) ** 2
            variance = widening * np.maximum(1 / model.alpha[:, 1 + span.start], least)
            shift = _average_level(model, span) if model.family.link == "log" else 0.0
            yield Factor(int(functions.effects.first.columns[span.start]), LEVEL, NEW), variance, shift


def _average_level(model: SparseModel, span: slice) -> float:
    """The doubt that all levels share is the bias's, and says nothing of how they differ."""
    covariance = model.covariance[1:, 1:][span, span]
    return float(_average(model.weights[0, span] + (covariance.diagonal() - covariance.mean()) / 2))


def _average(logs: Floats) -> Floats:
    """Under a log link the output is the logarithm of a mean, so it is the means that are averaged."""
    return np.asarray(logsumexp(logs, axis=-1) - np.log(logs.shape[-1]))


def _beyond_the_range(
    model: SparseModel, functions: TiedFunctions, X: Floats, spec: TiedSpec, inputs: list[int], unit: float
) -> tuple[list[Factor], Floats]:
    """Return a function for each end of each number, and the covariance (K, 2p, 2p) of their weights.

    A weight is the rise over the last quarter of the range. Those of several inputs go together, since where all
    their lines stop, or all go on, rises of opposite signs cancel.
    """
    marks = np.zeros((4, X.shape[1]))
    for column in inputs:
        known = X[~np.isnan(X[:, column]), column]
        low, high = known[~wild(known)].min(), known[~wild(known)].max()
        marks[:, column] = low + (high - low) / 4, low, high - (high - low) / 4, high
    probe = Probe(functions, _without_seasons(model, functions), X[:_ROWS_FOR_SLOPES])
    sources, factors, rises = (
        functions.derived.values(marks),
        [],
        [np.empty((len(model.weights), 0, probe.n_rows))],
    )
    greatest = (
        _MOST_LOG_DEVIATION if spec.response.exponential else _MOST_DEVIATIONS[model.transform] * unit**0.5
    )
    for column in inputs:
        for inner, outer in ((0, 1), (2, 3)) if np.ptp(marks[:, column]) else ():
            rise = (
                probe.change(column, sources[outer]) - probe.change(column, sources[inner])
            ) / _DEVIATIONS_IN_THE_BAND
            end, quarter = float(marks[outer, column]), float(marks[outer, column] - marks[inner, column])
            farthest = end + quarter * greatest / max(float(np.sqrt(np.square(rise).mean())), 1e-6 * greatest)
            factors.append(Factor(column, LINE, end, quarter, min(end, farthest), max(end, farthest)))
            rises.append(rise[:, None])
    joined = np.concatenate(rises, axis=1)
    return factors, joined @ joined.transpose(0, 2, 1) / probe.n_rows


def _without_seasons(model: SparseModel, functions: TiedFunctions) -> Floats:
    counts = [term.count for term in functions.terms]
    return np.asarray(model.weights * np.repeat([term.kind != "season" for term in functions.terms], counts))


def _drifts(
    model: SparseModel, functions: TiedFunctions, X: Floats, spec: TiedSpec, errors: Floats
) -> Iterator[tuple[Factor, float]]:
    """Past the last date the level walks at random, as far as it has strayed from a line."""
    for column in spec.dates:
        known = ~np.isnan(X[:, column])
        if len(np.unique(dates := X[known, column])) > 1:
            probe = Probe(functions, _without_seasons(model, functions), X[known])
            levels = errors[known] - probe.change(column, functions.derived.values(X[known][:1])[0])[0]
            last, span = float(dates.max()), float(np.ptp(dates))
            yield (
                Factor(column, ROOT, last, span, low=last),
                span * drift_rate(dates, levels, np.ones(len(dates))),
            )


def _weekdays(X: Floats, column: int, days: float) -> Levels | None:
    """Return the days of the week that occur, if the rows are daily and yet leave some out."""
    levels = Levels(np.array([column]), np.array([days]), np.empty(0), weekly=True)
    known = X[~np.isnan(X[:, column])]
    dates, seen = np.unique(np.floor(known[:, column] * days)), np.unique(levels.keys(known))
    return replace(levels, labels=seen) if leaves_out_weekdays(dates, len(seen)) else None


def leaves_out_weekdays(days: Floats, n_weekdays: int) -> bool:
    """Say whether these distinct whole days, in order, keep to some days of the week by more than chance."""
    return 1 < n_weekdays < 7 and len(days) >= 3 * n_weekdays and float(np.median(np.diff(days))) <= 3
