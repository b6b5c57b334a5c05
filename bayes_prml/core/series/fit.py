"""Forecasts one series, on each scale that suits it, from its whole past and from the latest part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import softmax

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.distributions import Distribution, Normal, Steadied
from bayes_prml.core.series.evidence import Evidence, Posterior, bias_variance, weights_of
from bayes_prml.core.series.terms import ERRORS, TREND, Term, structural_terms
from bayes_prml.core.transforms import TRANSFORMS, Clipped

MOST_ROWS = 1200  # The time grows with their cube, and earlier ones say little of the future.
_PERIODS_FOR_A_SEASON = 1.5
# The second fit has this share of the rows, but at least so many, and so many of the longest season.
_LATEST, _FEWEST_LATEST, _LATEST_PERIODS = 1 / 3, 16, 4
_WIDEST_LOG = 3.0
_FAR = 3.5  # deviations


@dataclass(frozen=True, eq=False)
class OnScale:
    """One fit. Its `components` add up to its mean on its scale, at the rows that it saw and those to come."""

    transform: str | None
    log_evidence: float
    distribution: Distribution
    components: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Outlook:
    """Several fits, whose means and quantiles are averaged by their `shares`. The first is the leading one."""

    fits: tuple[OnScale, ...]
    shares: Floats

    def mean(self) -> Floats:
        return self.shares @ [each.distribution.mean() for each in self.fits]

    def std(self) -> Floats:
        return self.shares @ [each.distribution.std() for each in self.fits]

    def interval(self, level: float) -> Floats:
        return np.tensordot(self.shares, [each.distribution.interval(level) for each in self.fits], 1)


def fit_series(steps: Floats, y: Floats, cycles: Mapping[str, float], more: Sequence[Term] = ()) -> Outlook:
    """Forecast the rows that follow those of y. `steps` has the time of every row, in rising order.

    How fast a series wanders changes over the years, so a fit to its latest rows counts as much as one to all.
    """
    first = max(len(y) - MOST_ROWS, 0)
    span = steps[len(y) - 1] - steps[first] + 1
    cycles = {name: period for name, period in cycles.items() if span >= _PERIODS_FOR_A_SEASON * period}
    reach = max(_LATEST * span, _LATEST_PERIODS * max(cycles.values(), default=0))
    latest = min(int(np.searchsorted(steps, steps[len(y) - 1] - reach, "right")), len(y) - _FEWEST_LATEST)
    if any(_only_earlier(each.features[first:], max(latest - first, 0), len(y) - first) for each in more):
        latest = first
    transforms = (None, "sqrt", "log") if y[first:].min() > 0 else (None,)
    fits, shares = list[OnScale](), list[float]()
    for start in sorted({first, max(first, latest)}):
        own = steps[start:] - steps[start]
        terms = [
            *structural_terms(own, cycles),
            *(replace(each, features=each.features[start:]) for each in more),
        ]
        evidence = Evidence(terms, own, len(y) - start)
        found = [_on_scale(evidence, y[start:], each, cycles, signed=y.min() < 0) for each in transforms]
        fits += (found := sorted(found, key=lambda each: -each.log_evidence))
        shares += softmax([each.log_evidence for each in found]).tolist()
    return Outlook(tuple(fits), np.divide(shares, sum(shares)))


def _only_earlier(features: Floats, latest: int, now: int) -> bool:
    """Say whether a feature will change, and has done so before, but never in the latest rows."""
    changes = features != features[now - 1]
    return bool(
        np.any(changes[:latest].any(axis=0) & ~changes[latest:now].any(axis=0) & changes[now:].any(axis=0))
    )


def _on_scale(
    evidence: Evidence, y: Floats, transform: str | None, cycles: Mapping[str, float], *, signed: bool
) -> OnScale:
    way = TRANSFORMS[transform] if transform or signed else Clipped()
    z = way.forward(y)
    peak, unit, components, variances = _fitted(evidence, z, cycles)
    # An outlier would pass for a season or a change of level. The band still allows for more like it.
    (wild, excesses), usual = _outliers(peak), unit * np.sqrt(variances)
    if len(wild):
        marks = 1.0 * (np.arange(len(evidence.steps))[:, None] == wild)
        calm = Evidence([*evidence.terms, Term(ERRORS, 2.0, marks)], evidence.steps, len(y))
        _, own_unit, components, own = _fitted(calm, z - unit * marks[: len(y)] @ excesses, cycles)
        usual = own_unit * np.sqrt(own)
    # The past shows only about n/h moves over h steps, which widens the band as Student's t does.
    ahead = evidence.steps[len(y) :] - evidence.steps[len(y) - 1]
    deviations = unit * np.sqrt(variances * np.minimum(1 + (2 + 2 * ahead) / len(y), 4))
    means = np.sum([*components.values()], axis=0)[len(y) :]
    if transform == "log":
        means, deviations = np.minimum(means, np.log(y.max()) + 50), np.minimum(deviations, _WIDEST_LOG)
    # That the far future is uncertain is no reason to predict much more for it.
    mean = way.target(Normal(means, np.minimum(usual, z.std() + unit))).mean()
    stated = Steadied(way.target(Normal(means, deviations)), mean)
    log_evidence = peak.log_density + float(way.log_slopes(y).sum() - len(y) * np.log(unit))
    return OnScale(transform, log_evidence, stated, components)


def _fitted(
    evidence: Evidence, z: Floats, cycles: Mapping[str, float]
) -> tuple[Posterior, float, dict[str, Floats], Floats]:
    """Return the peak, the unit in which it is, the components in z's own units, and the variances to come."""
    centre, unit = float(z.mean()), _unit(z, cycles)
    peak = evidence.peak(z := (z - centre) / unit)
    components, variances = predicted(evidence, peak, bias_variance(z))
    return (
        peak,
        unit,
        {name: unit * each + centre * (name == TREND) for name, each in components.items()},
        variances,
    )


def predicted(evidence: Evidence, posterior: Posterior, of_bias: float) -> tuple[dict[str, Floats], Floats]:
    """Return each component's mean at every row, and the variance of each coming target: (7.90) and (7.91)."""
    steps, past, pulls = evidence.steps, evidence.past, weights_of(posterior)
    every, (*variances, noise) = np.arange(len(steps)), np.exp(posterior.logs)
    coming, components = every[len(past) :], {TREND: np.full(len(steps), of_bias * pulls.sum())}
    across, own = np.full((len(past), len(coming)), of_bias), np.full(len(coming), of_bias + noise)
    for variance, term in zip(variances, evidence.terms, strict=True):
        covariance = variance * term.between(steps, past, every)
        components[term.component] = components.get(term.component, 0.0) + pulls @ covariance
        across, own = across + covariance[:, coming], own + variance * term.at(steps, coming)
    explained = np.square(solve_triangular(posterior.root, across, lower=True, check_finite=False)).sum(
        axis=0
    )
    return components, np.maximum(own - explained, noise)


def _outliers(peak: Posterior) -> tuple[Ints, Floats]:
    """Return the rows that the others predict far worse than usual, and by how much. The last may start a change."""
    inverse, pulls = lapack.dtrtri(peak.root, lower=1)[0], weights_of(peak)
    scores = np.abs(pulls) / np.linalg.norm(inverse, axis=0)
    wild = np.flatnonzero(scores[:-1] > _FAR * max(float(np.median(scores)) / 0.6745, 0.5))
    return wild, np.linalg.solve(inverse[:, wild].T @ inverse[:, wild], pulls[wild])


def _unit(z: Floats, cycles: Mapping[str, float]) -> float:
    """Return the usual size of one step's change, apart from the seasons."""
    size = float(np.abs(changes := np.diff(z)).max())
    if not size:
        return 1e-9 * (abs(float(z[0])) or 1.0)
    changes, lags = changes / size, [round(period) for period in cycles.values() if period + 4 < len(changes)]
    sizes = [
        np.sqrt(np.mean(changes**2)),
        *(np.std(changes[lag:] - changes[:-lag]) / np.sqrt(2) for lag in lags),
    ]
    return size * float(max(min(sizes), 1e-3 * sizes[0]))
