"""The quantiles that Python finds by a search, which an export has to reach in another way."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import stats

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.counts import count_quantile
from bayes_prml.core.distributions.positive import gamma_quantile
from bayes_prml.core.distributions.student import student_quantile
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.symbols import Symbols, formula

# A series stands for a smooth function only where it is right to this share.
_SERIES_ERROR = 1e-12
_SHIFT, _SPACING = 16, 1 / 40
_PLACES = np.arange(-3.7, 2.6, _SPACING)


@student_quantile.register
def _student(df: Symbols, q: float) -> Any:
    upper = _upper_quantile(formula(df), max(q, 1 - q))
    return Symbols(upper if q > 0.5 else -upper)


@lru_cache(maxsize=1)  # The two ends of an interval share it.
def _upper_quantile(df: Value, share: float) -> Value:
    """The degrees of freedom are above 2, and there ln(1 + quantile) is a smooth function of their inverse."""
    series = power_series(lambda u: np.log1p(_precise_quantile(share, 4 / (1 + u))))
    if series is None:
        raise CannotExport(
            f"Student's quantile for the level {2 * share - 1:g} exactly", "Choose another level."
        )
    logarithm = f.polynomial("quantile_series", series, (4 / df - 1).step("series_argument"))
    return f.expm1(logarithm).step("quantile", "Student's quantile, by a series.")


def _precise_quantile(share: float, freedom: Floats) -> Floats:
    """Older releases of SciPy give too few digits for a series to fit, so a Newton step adds the rest."""
    rough = stats.t.ppf(share, freedom)
    return np.asarray(rough + (stats.t.sf(rough, freedom) - (1 - share)) / stats.t.pdf(rough, freedom))


def power_series(function: Callable[[Floats], Floats]) -> Floats | None:
    """Return the coefficients of a short polynomial that equals a positive function on (−1, 1], if there is one."""
    grid = np.linspace(-1, 1, 201)[1:]
    for degree in range(4, 41, 2):
        series = Chebyshev.interpolate(function, degree).convert(kind=Polynomial)
        if np.abs(series(grid) / function(grid) - 1).max() < _SERIES_ERROR:
            return np.asarray(series.coef)
    return None


@count_quantile.register
def _count(rate: Symbols, std: Symbols, successes: Symbols, chance: Symbols, q: float) -> Any:
    n, p, name = formula(successes), formula(chance), "least_count" if q < 0.5 else "most_count"
    count, log_mass, below = map(f.variable, ("count", "log_mass", "below"))
    # No quantile lies above this, by Cantelli's inequality.
    ceiling = formula(rate + std * np.sqrt(q / (1 - q))).step(f"{name}_ceiling")
    found = f.repeat(
        {count: 0.0, log_mass: n * f.log(p), below: f.exp(n * f.log(p))},
        f.minimum(q - below, ceiling - count),
        [
            (log_mass, log_mass + f.log((n + count) / (count + 1) * (1 - p))),
            (below, below + f.exp(log_mass)),
            (count, count + 1),
        ],
    )
    return Symbols(found.step(name, f"Add up the probabilities of the counts until they reach {q:g}."))


@gamma_quantile.register
def _gamma(shape: Symbols, share: Any) -> Any:
    """Take Newton's steps in t = ln(x / shape), in which the logarithm of the probability below x is concave.

    That probability is the density of t times an integral, for which the exp-sinh rule serves at any shape.
    """
    a, log_share = formula(shape), f.log(formula(share)).step("log_share")
    raised = (a + _SHIFT).step("raised_shape")
    # a ln a − a − ln Γ(a), by Stirling's series at a shape that is raised until the series is exact.
    stirling = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * raised**2)) / raised**2) / raised**2) / raised
    factors = f.total(f.log((a + f.constant("shifts", np.arange(_SHIFT))) / raised))
    peak = (a * f.log(a / raised) + _SHIFT + f.log(raised / (2 * np.pi)) / 2 - stirling + factors).step(
        "log_peak"
    )
    nodes = np.exp(np.pi / 2 * np.sinh(_PLACES))
    spans = (f.constant("nodes", nodes) / f.sqrt(a)).step("spans")
    widths = (f.constant("node_weights", np.pi / 2 * np.cosh(_PLACES) * _SPACING) * spans).step("widths")
    t, integral, change, turns = map(f.variable, ("log_ratio", "integral", "change", "turns"))
    found = f.repeat(
        {t: 0.0, integral: 0.0, change: 1.0, turns: 60.0},
        f.minimum(f.absolute(change) - 1e-9, turns),
        [
            (integral, f.total(widths * f.exp(-a * (spans + f.exp(t) * f.expm1(-spans))))),
            (change, (log_share - peak - a * (t - f.expm1(t)) - f.log(integral)) * integral),
            (t, t + change),
            (turns, turns - 1),
        ],
    )
    return Symbols(
        a * f.exp(found.step("log_quantile", "The quantile of a Gamma variable, by Newton's method."))
    )
