"""The formulas of a predictive distribution's mean, deviation and interval, after `core.distributions`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import stats
from scipy.special import ndtri

from bayes_prml.core.arrays import Floats
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import CannotExport, Value

# A series stands for a smooth function only where it is right to this share.
_SERIES_ERROR = 1e-12


class Amount(NamedTuple):
    prediction: Value
    std: Value
    lower: Value
    upper: Value


def normal(mean: Value, std: Value, level: float) -> Amount:
    reach = (ndtri((1 + level) / 2) * std).step("reach", f"Half the width of the {100 * level:g}% interval.")
    return Amount(mean, std, mean - reach, mean + reach)


def log_normal(z: Amount) -> Amount:
    mean = f.exp(z.prediction + f.square(z.std) / 2).step("mean", "The model is of ln y.")
    return Amount(mean, mean * f.sqrt(f.expm1(f.square(z.std))), f.exp(z.lower), f.exp(z.upper))


def clipped_normal(z: Amount) -> Amount:
    (above, edge), m = _tail(z), z.prediction
    mean = (m * above + edge).step("mean", "What the model predicts below 0 is taken to be 0.")
    variance = f.square(z.std) * above + mean * (m * (1 - above) - edge)
    return Amount(
        f.maximum(mean, 0), f.sqrt(f.maximum(variance, 0)), f.maximum(z.lower, 0), f.maximum(z.upper, 0)
    )


def squared_normal(z: Amount) -> Amount:
    (above, edge), m, s = _tail(z), z.prediction, z.std
    m2, s2 = f.square(m).step("m2"), f.square(s).step("s2")
    second = f.maximum((m2 + s2) * above + m * edge, 0).step("mean", "The model is of the square root of y.")
    fourth = ((m2 * m2 + 6 * m2 * s2 + 3 * s2 * s2) * above + (m2 + 5 * s2) * m * edge).step("fourth_moment")
    variance = f.if_above(m, 9 * s, 4 * m2 * s2 + 2 * s2 * s2, f.maximum(fourth - f.square(second), 0))
    return Amount(second, f.sqrt(variance), f.square(f.maximum(z.lower, 0)), f.square(f.maximum(z.upper, 0)))


def _tail(z: Amount) -> tuple[Value, Value]:
    ratio = f.clip(z.prediction / z.std, -40, 40).step("ratio")
    above = (f.erfc(-ratio / np.sqrt(2)) / 2).step("above", "The probability of a positive output.")
    return above, (z.std * f.exp(-f.square(ratio) / 2) / np.sqrt(2 * np.pi)).step("edge")


def student(mean: Value, variance: Value, noise: Value, freedom: float, level: float) -> Amount:
    """A row's degrees of freedom are at least `freedom`, so its quantile is a smooth function on a known range."""
    both = (noise + variance).step("total_variance")
    df = (2 + (freedom - 2) * both / noise).step("freedom")
    series = power_series(lambda u: _student_quantile((1 + level) / 2, 2 * freedom / (1 + u)))
    if series is None:
        raise CannotExport(f"Student's quantile for the level {level:g} exactly", "Choose a lower level.")
    quantile = f.polynomial("quantile_series", series, (2 * freedom / df - 1).step("series_argument"))
    reach = (quantile.step("quantile", "Student's quantile, by a series.") * f.sqrt(both)).step("reach")
    return Amount(mean, f.sqrt(both * df / (df - 2)), mean - reach, mean + reach)


def _student_quantile(share: float, freedom: Floats) -> Floats:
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


def negative_binomial(rate: Value, dispersion: Value, level: float) -> Amount:
    std = f.sqrt(rate * (1 + dispersion * rate)).step("deviation")
    excess = f.maximum(dispersion * rate, 1e-6).step("excess")
    n, p = (rate / excess).step("successes"), (1 / (1 + excess)).step("chance")

    def quantile(share: float, name: str) -> Value:
        count, log_mass, below = map(f.variable, ("count", "log_mass", "below"))
        # No quantile lies above this, by Cantelli's inequality.
        ceiling = (rate + std * np.sqrt(share / (1 - share))).step(f"{name}_ceiling")
        return f.repeat(
            {count: 0.0, log_mass: n * f.log(p), below: f.exp(n * f.log(p))},
            f.minimum(share - below, ceiling - count),
            [
                (log_mass, log_mass + f.log((n + count) / (count + 1) * (1 - p))),
                (below, below + f.exp(log_mass)),
                (count, count + 1),
            ],
        ).step(name, f"Add up the probabilities of the counts until they reach {share:g}.")

    return Amount(
        rate, std, quantile((1 - level) / 2, "least_count"), quantile((1 + level) / 2, "most_count")
    )
