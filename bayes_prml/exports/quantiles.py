"""The quantiles that Python finds by a search, which an export has to reach in another way."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import stats

from bayes_prml.core.arrays import Floats
from bayes_prml.core.distributions.counts import count_quantile
from bayes_prml.core.distributions.student import student_quantile
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import CannotExport, Value
from bayes_prml.exports.symbols import Symbols, formula

# A series stands for a smooth function only where it is right to this share.
_SERIES_ERROR = 1e-12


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
